/* What the harness asks of a way to train: a few coarse calls over opaque state. */
#pragma once

#include <stdatomic.h>

#include "dataset/dataset.h"
#include "model/op.h"
#include "model/optimizer.h"
#include "results/modes.h"

enum { ALGO_BYTES = 4096 };
enum cudnn_api_choice { API_AUTO, API_GRAPH, API_LEGACY };

extern const char *const cudnn_api_names[];

/* Plain data, so that it can be handed to another process. An engine ignores what does not apply to it. */
struct engine_options {
    int batch;
    struct optimizer optimizer;
    enum precision precision;
    enum cudnn_api_choice api;
    char algo[ALGO_BYTES]; /* "autotune", "heuristic", or pins */
    int most_candidates;   /* of each library call to try, where speed is no concern; 0 for all */
    bool graphs;
    bool is_serial; /* no kernel starts before the last has ended, for tests of those that do */
    int threads;
    int device;
};

/* All of it outlives the engine. */
struct engine_setup {
    const struct net *net;
    const struct dataset *dataset;
    struct engine_options options;
    struct table *metadata; /* one row, to which the engine adds what it runs on and how long its set-up took */
    struct table *calls;    /* a row for each kernel, library call or algorithm that the engine has timed */
    atomic_uint *progress;  /* the engine counts the images that it has done, as a sign of life */
};

/* Parameters are in the order of model/net.h. Every call returns with the device idle. */
struct engine {
    const char *name;
    int revision;        /* goes up whenever a change of ours alters this engine's speed */
    bool has_half_types; /* bf16 and fp16; an engine without them computes in fp32, and says so */
    double warm_up_s;    /* that the hardware needs to reach its working clocks */

    /* Sets `state` before anything can fail. Call close() whatever this returns. */
    enum status (*open)(const struct engine_setup *setup, void **state);

    /* Also resets the optimizer. */
    enum status (*load)(void *state, const float *parameters);

    /* `moment`, unless NULL, gets Nesterov's velocity, Adam's first moment, or SGD's last gradient. */
    enum status (*store)(void *state, float *parameters, float *moment);

    /* Takes a step for each batch of the `count` training images in `order`, and gives each step's mean loss. */
    enum status (*train)(void *state, const uint32_t *order, int count, float *losses);

    /* Gives the logits, [count][classes], of the first `count` test images. */
    enum status (*infer)(void *state, int count, float *logits);

    /* Times each part of a step, into `calls`. It may spoil the parameters. */
    enum status (*profile)(void *state);

    void (*close)(void *state);
};

extern const struct engine engine_reference;
extern const struct engine engine_cpu;
extern const struct engine engine_cuda;
extern const struct engine engine_cudnn;

const struct engine *engine_for_mode(enum mode mode);

/* For engines: adds a row to `setup->calls`, as its last. */
void engine_add_call(const struct engine_setup *setup, const char *layer, const char *direction, const char *call,
                     double time_us, double flops);

/* For engines. One thread at a time may call it. */
static inline void engine_count_images(const struct engine_setup *setup, int images)
{
    atomic_fetch_add_explicit(setup->progress, (unsigned)images, memory_order_relaxed);
}
