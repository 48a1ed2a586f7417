/* The value of --algo: autotune, heuristic, or pins such as conv1.forward=fft,conv2.weight-gradient=algo1. */
#pragma once

#include "engines/cudnn/autotune.h"
#include "engines/engine.h"

enum { PIN_NONE = -1 };

struct pins {
    bool heuristic; /* how whatever is not pinned is chosen */
    int algorithms[NET_MAX_LAYERS][DIRECTION_COUNT];
};

enum status pins_parse(const char *text, const struct net *net, struct pins *pins);

/* Times a layer's call, chooses its candidate as the pins say, and adds a row for each to the engine's calls. */
enum status pins_choose(const struct pins *pins, const struct autotuner *tuner, const struct engine_setup *setup,
                        const struct layer *layer, struct call *call, struct op_buffers buffers);
