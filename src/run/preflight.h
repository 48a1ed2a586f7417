/* Finds out before any training whether a stack's libraries can work, so that nobody waits for a refusal. */
#pragma once

#include "run/settings.h"
#include "stack/libraries.h"
#include "worker/supervisor.h"

/* A mode on a stack. The CPU has no stack. */
struct configuration {
    enum mode mode;
    struct stack stack;
    const char *title;
    bool required; /* it was asked for by name, so it is not simply left out if it cannot run */
    bool graphs;
    enum cudnn_api_choice api;
    struct strings libraries;      /* the stack's files, which a user's program is made to load */
    const struct outcome *refusal; /* why its stack cannot work, of which the user has been told; or NULL */
};

/* What a stack's own libraries can tell without any training. */
struct fitness {
    struct outcome of[STACK_LIBRARIES];
};

/* `capability` is the compute capability of the GPU that the libraries must fit, or 0 for none. */
struct outcome preflight_probe(struct arena *arena, const struct settings *settings, const struct stack *stack,
                               enum check check, int capability);

/* From the outcome of CHECK_DEVICES; 0 if there is no GPU. */
int preflight_capability(const struct outcome *devices);

/* Probes the libraries that `mode` needs. The others have an empty outcome. */
struct fitness preflight_fitness(struct arena *arena, const struct settings *settings, const struct stack *stack,
                                 enum mode mode, int capability);

/* The first failure among the libraries that `mode` needs, or NULL. */
const struct outcome *preflight_obstacle(const struct fitness *fitness, enum mode mode);

/* The outcome of CHECK_DEVICES, which needs no stack. */
struct outcome preflight_devices(struct arena *arena, const struct settings *settings);

/* The fitness of each of a stack's sets, those that can run the most modes first. */
struct ranked_set {
    struct library_set *set;
    struct fitness fitness;
};

struct ranked_set *preflight_rank_sets(struct arena *arena, const struct settings *settings, const struct stack *stack,
                                       int capability);

/* Leaves each stack with its best set, and says why where that is not the set that it would prefer. */
void preflight_choose_sets(struct arena *arena, const struct settings *settings, struct stacks stacks);

/* Refuses, with a note, those that cannot work. Holds all of a mode's stacks to what its oldest can do. */
void preflight_apply(struct arena *arena, const struct settings *settings, struct configuration *configurations,
                     int count);

/* What one file says that it is, with its parts from that folder; or "". A wheel's name does not tell. */
const char *preflight_version(struct arena *arena, const struct settings *settings, enum library_id library,
                              const char *path, const char *parts_folder);
