/* How much a time moves from day to day with nothing changed, learnt from the saved runs. */
#pragma once

#include "analysis/series.h"
#include "base/string_set.h"
#include "results/store.h"

enum { NOISE_LEAST_RUNS = 5 };

/* Healthy machines of one model are taken to differ by at least this, however well a few agree. */
static const double NOISE_BETWEEN_NODES = 0.01;

enum noise_source { NOISE_ASSUMED, NOISE_HISTORY, NOISE_INTERLEAVED };

extern const char *const noise_source_names[];

struct day_noise {
    double deviation; /* of the logarithm of a time */
    enum noise_source source;
};

/* A log for each mode, workload and machine. */
struct noise_history {
    struct arena *arena;
    struct columns setting_columns;
    struct columns stack_columns;
    MAP_OF(struct noise_log) logs;
};

struct noise_history *noise_history_new(struct arena *arena);

/* Takes the series of one run each, oldest first. They must outlive the history. */
void noise_history_add(struct noise_history *history, const struct series *series);

/* From the runs that started before `utc`, so that a verdict is the same whenever it is asked for; "" takes all. */
struct noise_history *noise_history_of_runs(struct arena *arena, struct saved_runs runs, const char *utc);

struct day_noise noise_history_estimate(struct noise_history *history, const struct series *series);
