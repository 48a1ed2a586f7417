/* From flags to a job for each net, batch size, mode and stack, where all bad input shows; and carrying those out. */
#pragma once

#include "model/op_file.h"
#include "run/user_command.h"

/* A net at one batch size, or else a command, or operations. */
struct workload {
    struct net net;
    int batch;
    const struct user_command *command;
    const struct op_file *ops;
};

static inline const char *workload_name(const struct workload *workload)
{
    if (workload->ops)
        return workload->ops->name;
    return workload->command ? workload->command->name : workload->net.name;
}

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
                              const struct configuration *configuration, const char *title, int repeat);

/* Says, in one line for each reason, which configurations were left out. `reasons` has NULL for those that were not. */
void experiment_note_left_out(const struct experiment *experiment, const char *const *reasons);

/*
 * run.c. Round by round, a fresh worker for each configuration, saved as soon as it has ended.
 * Fails only if nothing could be started. `outcome` is the worst that happened after that, of which the user has been
 * told. `run` holds whatever was measured, also after a failure, an interrupt, or a disk that ran full.
 */
enum status run_experiment(struct arena *arena, const struct experiment *experiment, struct run *run,
                           enum status *outcome);

/* The same for the experiment that the flags describe. */
enum status run_measure(struct arena *arena, const struct settings *settings, struct run *run, enum status *outcome);

/* An experiment that times nothing: each mode's outputs and gradients are compared with the float64 reference. */
struct verification {
    struct experiment experiment; /* closed */
    struct outcome *outcomes;     /* [workload][configuration] */
    int outcome_count;
    struct table *comparisons; /* a row for each tensor and quantity in those */
    enum status worst;         /* of which the user has been told */
};

enum status verification_run(struct arena *arena, const struct settings *settings, struct verification *verification);
