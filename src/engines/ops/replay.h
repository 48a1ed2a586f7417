/* Replays single operations on random numbers: picks an engine as a framework would, checks it, and times it. */
#pragma once

#include "engines/cudnn/call.h"
#include "engines/ops/problem.h"

/* Goes up whenever a change of ours alters the times. */
enum { REPLAY_REVISION = 2 };

/* Zero-initialise, open, and close whatever happened. */
struct replay_device {
    struct gpu gpu;
    struct stream stream;
    struct CUmod_st *reference;
};

enum tensor_role {
    TENSOR_RANDOM,  /* an input */
    TENSOR_DERIVED, /* an input that must fit the others, so the reference computes it; or scratch */
    TENSOR_OUTPUT,
    TENSOR_UPDATED, /* an output that starts as an input */
};

struct replay_tensor {
    const char *name; /* NULL for a slot that is not used */
    enum tensor_role role;
    float mean;
    float deviation;
    int seed;
    size_t bytes;
    bool is_cold; /* a program would not find it in the GPU's cache, so timed runs take copies of it by turns */
};

struct replay {
    struct arena arena;
    struct replay_device *device;
    const struct replay_kind *kind;
    struct call call;
    const struct candidate *recommended; /* the heuristic's pick, which is the chosen one unless autotuned */
    struct graph_builder *graph;         /* of attention */
    struct problem problem;
    struct replay_tensor tensors[PROBLEM_SLOTS];
    device_address memory; /* the tensors, each between two guard zones */
    size_t memory_bytes;
    int cold_slot;
    int cold_copies;
    device_address cold_memory; /* the end of `memory` */
    double planning_s;          /* to ask the heuristic, and to build its pick */
};

/* Adds the names and versions of the GPU and the libraries to `metadata`. */
enum status replay_device_open(struct replay_device *device, int ordinal, bool graphs, struct table *metadata);
void replay_device_close(struct replay_device *device);

/*
 * Runs the operation once with `call.chosen`: the first engine of the heuristic's that builds and runs, or for an
 * autotuned operation the fastest of the first few. Unavailable if there is none, or too little memory. Close it
 * whatever this returns.
 */
enum status replay_open(struct replay *replay, struct replay_device *device, const struct op *op);
void replay_close(struct replay *replay);

/* Of that one run. A regression if any element is wrong, or anything outside the outputs was written. */
enum status replay_check(struct replay *replay, double *error);

/* Sets the chosen engine's time. It spoils the outputs. */
enum status replay_time(struct replay *replay);

/*
 * Then those of the next few in the heuristic's order, as autotuning would. A regression if the fastest is wrong, and a
 * failure if one breaks the GPU. An autotuned operation has these times already.
 */
enum status replay_time_alternatives(struct replay *replay, int count);

double replay_flops(const struct op *op);

/* The part of replay_open() that needs no GPU: it lays out the tensors, and lists the engines. */
enum status replay_describe(struct replay *replay, struct replay_device *device, const struct op *op);
