/* From a saved run back to the flags that made it: for `check` to do the work again, and for a report to print. */
#pragma once

#include "analysis/series.h"

struct flag {
    const char *name;
    const char *value; /* NULL for a switch */
};

struct flags LIST_OF(struct flag);

enum rerun_style {
    RERUN_EXACT, /* spells out the defaults, and takes every net from the run's own copy: both may change with us */
    RERUN_SHORT, /* as a person would type it */
};

/* `list` has the series of one run, and `folder` is NULL if that is a lone file. */
struct flags rerun_flags(struct arena *arena, struct series_list list, const char *folder, enum rerun_style style);
