/* What is different around two series: the software, and the conditions that the GPU worked under. */
#pragma once

#include "analysis/series.h"

struct change {
    const struct column *column;
    const char *before;
    const char *after;
};

struct changes {
    struct change *items;
    int count;
};

/* `kinds` has bits of enum change_kind. There are none if either series is NULL. */
struct changes changes_find(struct arena *arena, const struct series *before, const struct series *after,
                            unsigned kinds);
