/* The value of --algo: autotune, heuristic, or pins such as conv1.forward=fft,conv2.weight-gradient=eng20_k2=6. */
#pragma once

#include "engines/cudnn/autotune.h"
#include "engines/engine.h"

/* Starts the name of a candidate that does its layer's bias and activation too. */
#define PIN_FUSED "fused_"

enum { PIN_BYTES = 128 };

struct pins {
    bool heuristic;            /* how whatever is not pinned is chosen */
    enum cudnn_api_choice api; /* that of --api; if that is auto, the one that the pins belong to */
    char names[NET_MAX_LAYERS][DIRECTION_COUNT][PIN_BYTES];
};

enum status pins_parse(const char *text, enum cudnn_api_choice api, const struct net *net, struct pins *pins);

/*
 * Of a layer's timed calls, which are `count` ways to do the same, leaves one with a chosen candidate. The heuristic
 * speaks for the first call. Adds a row for each candidate to the engine's calls, and raises `workspace_bytes` to fit.
 */
enum status pins_choose(const struct pins *pins, const struct engine_setup *setup, const struct layer *layer,
                        struct call *calls, int count, size_t *workspace_bytes);
