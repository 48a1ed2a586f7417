/* The table of modes: ours, which have an engine each, and then the other frameworks whose timings reports can show. */
#pragma once

#include "results/columns.h"

enum mode {
    MODE_CPU,
    MODE_CUDA,
    MODE_CUDNN,
    MODE_COUNT, /* of the modes that train a net, which --mode chooses among */
    MODE_COMMAND = MODE_COUNT,
    MODE_OPS,
    MODE_PEERS, /* the first of the other frameworks */
};

/* In the column ops_skipped, where an empty cell would mean "not stated". No operation can have this name. */
#define NO_OPS_SKIPPED "(none)"

enum { MODE_MOST_LIBRARIES = 4 };

struct mode_info {
    const char *name; /* NULL ends the table */
    const char *title;
    unsigned colour;
    const struct column *libraries[MODE_MOST_LIBRARIES]; /* that it needs, by the columns of their versions */
};

extern const struct mode_info known_modes[];

/* One of ours, in any letter case; or -1. */
int mode_find(const char *name);

/* "CUDA+cuDNN" for cudnn. A mode that is not in the table keeps its own name. */
const char *mode_title(const char *name);

/* pytorch-eager has PyTorch's colour, and a mode of no known family is grey. */
unsigned mode_colour(const char *name);

bool mode_needs(enum mode mode, const struct column *library);

static inline bool mode_is_on_gpu(enum mode mode)
{
    return mode_needs(mode, COL(driver_version));
}
