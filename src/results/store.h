/* Finding and loading saved runs. A damaged one that the user did not ask for is named in a note, and skipped. */
#pragma once

#include "results/run_folder.h"

struct saved_run {
    const char *name;   /* of its folder, or of its file without the ending */
    const char *path;   /* of its timings */
    const char *folder; /* NULL for a lone CSV file */
    const struct table *timings;
};

struct saved_runs LIST_OF(struct saved_run);

/*
 * Adds what a RUN stands for, unless it is there already: a CSV file, a run's folder, a run's name, a label (its newest
 * run on each host and GPU, oldest first), or a folder of runs.
 */
enum status store_find(struct arena *arena, const char *results, const char *wanted, struct saved_runs *runs);

/* Adds the newest run. */
enum status store_find_newest(struct arena *arena, const char *results, struct saved_runs *runs);

/* Every saved run, oldest first. */
struct saved_runs store_list(struct arena *arena, const char *results);

/* Whether it is the run that a row of joined timings names. */
bool store_run_is(const struct saved_run *run, const char *name);

/* A run that has just ended, as if it had been read back. */
struct saved_runs store_view(struct arena *arena, const struct run *run);

/* All their rows, in order. Each states its `run`; and among several runs, a lone file's name is its default label. */
const struct table *store_join_timings(struct arena *arena, struct saved_runs runs);

/* The same for one of their other files, read now, with `run` added. A missing or damaged one adds no rows. */
const struct table *store_join_file(struct arena *arena, struct saved_runs runs, enum run_file file);
