/* The parts of a step, from calls.csv: each kernel or library call of a series, over all of its processes. */
#pragma once

#include "analysis/series.h"
#include "results/store.h"

/* One way to make a call. Only some library calls have more than one, and a name. */
struct algorithm {
    const char *name;
    struct numbers log_times; /* of microseconds, from each process */
    int uses;                 /* processes that trained with it */
    int recommendations;      /* processes in which the heuristic put it first */
    double workspace_bytes;
    double build_s; /* of its plan, in the last process */
};

struct call_site {
    const char *layer;
    const char *direction;
    const char *call;
    const char *line; /* of its operations file, or "" */
    double count;     /* how often that says that it runs. Every time here is of all those calls. */
    struct algorithm *algorithms;
    int algorithm_count;
    struct numbers log_times; /* of whichever algorithm each process used */
    double flops;             /* these three are NaN where unknown */
    double registers;
    double spilled_bytes;
};

struct call_sites LIST_OF(struct call_site);

/* `calls` may have the rows of other runs too. Of a series that pools runs, the first speaks. */
struct call_sites calls_collect(struct arena *arena, const struct table *calls, const struct series *series);

/* The same from whichever of `runs` the series is from. `damage` is as for store_join_file(). */
struct call_sites calls_read(struct arena *arena, struct saved_runs runs, const struct series *series,
                             struct strings *damage);

/* The calls of `sites` that go to cuDNN or cuBLAS, and that `others` has too. */
struct call_sites calls_of_libraries(struct arena *arena, struct call_sites sites, struct call_sites others);

/* The rows of calls.csv in which an operation of the series was wrong, failed or was skipped: the first for each. */
struct indices calls_troubles(struct arena *arena, const struct table *calls, const struct series *series);

/* The calls.csv of whichever of `runs` the series is from, or an empty table. */
const struct table *calls_load(struct arena *arena, struct saved_runs runs, const struct series *series,
                               struct strings *damage);

/* These give NULL if there is none. */
const struct call_site *calls_find(struct call_sites sites, const struct call_site *like);
const struct algorithm *calls_find_algorithm(const struct call_site *site, const char *name);
const struct algorithm *calls_most_recommended(const struct call_site *site);

const struct algorithm *calls_fastest(const struct call_site *site);
const struct algorithm *calls_most_used(const struct call_site *site);

/* The median. */
double calls_time_us(struct numbers log_times);

double calls_total_us(struct call_sites sites);
