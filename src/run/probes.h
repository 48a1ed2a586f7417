/* The parent's side of a probe: tests one link of one stack, in a worker. */
#pragma once

#include "run/settings.h"
#include "run/supervisor.h"

/* `capability` is that of the GPU which the libraries must fit, or 0 for none. */
struct outcome probes_run(struct arena *arena, const struct settings *settings, const struct stack *stack,
                          enum link link, int capability);

/* One of an outcome's metadata, or "". A link that was not probed has none. */
const char *probes_fact(const struct outcome *outcome, const char *name);

/* From the outcome for LINK_DEVICES; 0 if there is no GPU. */
int probes_capability(const struct outcome *devices);

/* What a stack's own libraries can tell without any training. */
struct fitness {
    struct outcome nvrtc;
    struct outcome cublas;
    struct outcome cudnn;
};

/* Probes the libraries that `mode` needs. */
struct fitness probes_fitness(struct arena *arena, const struct settings *settings, const struct stack *stack,
                              enum mode mode, int capability);

/* The first failure among the libraries that `mode` needs, or NULL. */
const struct outcome *probes_obstacle(const struct fitness *fitness, enum mode mode);
