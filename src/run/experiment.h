/* From flags to a plan: the data, and a job for each net, batch size, mode and stack. All bad input shows here. */
#pragma once

#include "run/preflight.h"

struct workload {
    struct net net;
    int batch;
};

struct experiment {
    const struct settings *settings;
    struct dataset dataset;
    double data_s; /* that reading it took */
    struct workload *workloads;
    int workload_count;
    struct configuration *configurations;
    int configuration_count;
};

/* Close it whatever this returns. */
enum status experiment_open(struct arena *arena, const struct settings *settings, struct experiment *experiment);
void experiment_close(struct experiment *experiment);

/* Makes a workload's job, with its initial parameters. The caller frees it. */
enum status experiment_make_job(const struct experiment *experiment, const struct workload *workload,
                                enum job_kind kind, struct shared_memory *memory);

struct outcome experiment_run(struct arena *arena, const struct experiment *experiment, const struct shared_memory *job,
                              const struct configuration *configuration, const char *title);

/* Says, in one line for each reason, which configurations were left out. `reasons` has NULL for those that were not. */
void experiment_note_left_out(const struct experiment *experiment, const char *const *reasons);
