/* From a saved run back to the flags that made it: for `check` to do the work again, and for a report to print. */
#pragma once

#include "analysis/series.h"
#include "results/store.h"

struct flag {
    const char *name;
    const char *value; /* NULL for a switch */
};

struct flags LIST_OF(struct flag);

enum rerun_style {
    RERUN_EXACT, /* spells out the defaults, and takes every net from the run's own copy: both may change with us */
    RERUN_SHORT, /* as a person would type it */
};

/* `list` has series of `runs`: of one, or of several that did different work with the same flags. */
struct flags rerun_flags(struct arena *arena, struct series_list list, struct saved_runs runs, enum rerun_style style);
