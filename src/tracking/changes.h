/* What is different around two series: the software, and the conditions that the GPU worked under. */
#pragma once

#include "analysis/series.h"
#include "results/columns.h"

struct change {
    const char *column;
    const char *title;
    enum change_kind kind;
    const char *before;
    const char *after;
};

struct changes {
    struct change *items;
    int count;
};

struct changes changes_find(struct arena *arena, const struct series *before, const struct series *after,
                            unsigned kinds);

/* "cuDNN 9.14.0 → 9.19.0, driver 550.54 → 580.95", or "". */
const char *changes_describe(struct arena *arena, const struct series *before, const struct series *after,
                             unsigned kinds);
