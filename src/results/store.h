/* Loading saved runs, and putting their tables together. */
#pragma once

#include "results/run_folder.h"

struct saved_run {
    const char *name;   /* of its folder, or of its file without the ending */
    const char *path;   /* of its timings */
    const char *folder; /* NULL for a lone CSV file */
    const struct table *timings;
};

struct saved_runs LIST_OF(struct saved_run);

struct damaged_run {
    const char *name; /* of its folder */
    const char *message;
};

/* A folder of runs. Set `folder` to use. */
struct store {
    const char *folder;
    bool is_quiet; /* about damage, since the user has been told */
    bool is_read;
    struct saved_runs runs; /* oldest first */
    struct LIST_OF(struct damaged_run) damaged;
};

/* Reads it the first time. A damaged run is also named in a note. */
struct saved_runs store_runs(struct arena *arena, struct store *store);

/* Those that started at that time or later. */
struct saved_runs store_runs_since(struct arena *arena, struct store *store, double since_s);

/* From a CSV file, or from a run's folder. */
enum status store_load(struct arena *arena, const char *path, struct saved_run *run);

/* Whether there is a run's folder at `path`, or may be one that we cannot look into. */
bool store_is_run_folder(struct arena *arena, const char *path);

/* Unless it is there already. */
void store_add_once(struct arena *arena, struct saved_runs *runs, struct saved_run run);

/* The first value in a column of its timings, or "". Rows of the cpu mode name no GPU. */
const char *store_first_stated(const struct saved_run *run, const struct column *column);

/* Whether it is the run that a row of joined timings names. */
bool store_run_is(const struct saved_run *run, const char *name);

/* A run that has just ended, as if it had been read back. */
struct saved_runs store_view(struct arena *arena, const struct run *run);

/* All their rows, in order. Each states its `run`; and among several runs, a lone file's name is its default label. */
const struct table *store_join_timings(struct arena *arena, struct saved_runs runs);

/*
 * The same for one of their other files, read now, with `run` added. A missing or damaged one adds no rows.
 * `damage`, unless NULL, gets the message of each that is damaged, in place of a note.
 */
const struct table *store_join_file(struct arena *arena, struct saved_runs runs, enum run_file file,
                                    struct strings *damage);
