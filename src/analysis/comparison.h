/* Two sets of saved runs, or the stacks within one, held against each other: a finding for each mode. */
#pragma once

#include "analysis/cluster.h"

/* A series and its counterpart: the same mode, on the same machine and workload if there is such a one. */
struct pair {
    const struct series *before; /* either may be NULL */
    const struct series *after;
};

struct pairs LIST_OF(struct pair);

struct comparison_side {
    const char *name; /* as the user gave it */
    struct saved_runs runs;
    struct series_list list;
};

struct comparison_options {
    double threshold_percent;
    bool force;
    const char *results; /* the folder whose runs tell the noise between days */
};

struct comparison {
    struct comparison_side before;
    struct comparison_side after;
    struct comparison_options options;
    bool spans_machines;
    struct pairs pairs;
    struct findings findings;
    enum verdict verdict; /* the worst */
    enum status status;
};

struct comparison_side comparison_side_of(struct arena *arena, const char *name, struct saved_runs runs);

struct comparison comparison_of_sides(struct arena *arena, struct comparison_side before, struct comparison_side after,
                                      struct comparison_options options);

/* It has no findings if no mode ran on more than one stack. */
struct comparison comparison_of_stacks(struct arena *arena, const char *name, struct saved_runs runs,
                                       struct comparison_options options);

/* Of the runs that the user names, as store_find() takes them. If `after` is NULL, of the stacks of `before`. */
enum status comparison_of_names(struct arena *arena, const char *before, const char *after,
                                struct comparison_options options, struct comparison *comparison);
