/* Two sets of saved runs, or the stacks within one, held against each other: a finding for each mode. */
#pragma once

#include "analysis/cluster.h"
#include "analysis/selection.h"

/* A series and its counterpart: the same mode, on the same machine and workload if there is such a one. */
struct pair {
    const struct series *before; /* either may be NULL */
    const struct series *after;
};

struct pairs LIST_OF(struct pair);

struct comparison_options {
    double threshold_percent;
    enum gate gate;
    struct store *store; /* whose runs tell the noise between days, and link engine revisions */
};

struct comparison {
    struct selection before;
    struct selection after;
    struct comparison_options options;
    bool spans_machines;
    bool lacks_run;   /* that is damaged, and could hide a regression */
    bool is_reversed; /* every new run is older than its baseline */
    struct pairs pairs;
    struct findings findings;
    enum verdict verdict; /* the worst */
    enum status status;
};

struct comparison comparison_of_sides(struct arena *arena, struct selection before, struct selection after,
                                      struct comparison_options options);

/* It has no findings if no mode ran on more than one stack. */
struct comparison comparison_of_stacks(struct arena *arena, struct selection side, struct comparison_options options);

/* Of the runs that the user names, as selection_find() takes them. If `after` is NULL, of the stacks of `before`. */
enum status comparison_of_names(struct arena *arena, const char *before, const char *after,
                                struct comparison_options options, struct comparison *comparison);
