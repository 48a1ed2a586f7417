#include "run/experiment.h"

static void add_comparisons(struct table *comparisons, const struct workload *workload,
                            const struct configuration *configuration, const struct table *tensors)
{
    for (int row = 0; row < tensors->row_count; row++) {
        table_add_row(comparisons);
        cell_set(comparisons, COL(mode), known_modes[configuration->mode].name);
        cell_set(comparisons, COL(stack), configuration->stack.name);
        cell_set(comparisons, COL(net), workload->net.name);
        CELL_SET(comparisons, batch, "%d", workload->batch);
        table_merge_row(comparisons, tensors, row);
    }
}

static enum status verify_workload(struct arena *arena, struct verification *verification,
                                   const struct workload *workload, const char **left_out)
{
    const struct experiment *experiment = &verification->experiment;
    struct shared_memory job = {0};
    enum status status = experiment_make_job(experiment, workload, JOB_VERIFY, &job);

    for (int i = 0; i < experiment->configuration_count && status == STATUS_OK; i++) {
        const struct configuration *configuration = &experiment->configurations[i];
        struct outcome outcome = experiment_run(arena, experiment, &job, configuration, configuration->title, 1);

        *ARENA_PUSH(arena, verification->outcomes, verification->outcome_count) = outcome;
        if (outcome.status == STATUS_UNAVAILABLE && !configuration->required) {
            left_out[i] = outcome.message;
            continue;
        }
        if (outcome.status != STATUS_OK && !configuration->refusal)
            note("%s: %s", configuration->title, outcome.message);
        verification->worst = status_worst(verification->worst, outcome.status);
        add_comparisons(verification->comparisons, workload, configuration, outcome.reports[MESSAGE_TENSORS]);
    }
    shared_memory_free(&job);
    return status;
}

enum status verification_run(struct arena *arena, const struct settings *settings, struct verification *verification)
{
    struct experiment *experiment = &verification->experiment;

    *verification =
        (struct verification){.comparisons = columns_table(arena, COLUMNS(COL(mode), COL(stack), COL(net), COL(batch),
                                                                          COL(images), COL(tensor), COL(quantity),
                                                                          COL(error), COL(tolerance), COL(status)))};
    enum status status = experiment_open(arena, settings, experiment);
    const char **left_out = ARENA_NEW(arena, const char *, experiment->configuration_count);

    for (int i = 0; i < experiment->workload_count && status == STATUS_OK; i++)
        status = verify_workload(arena, verification, &experiment->workloads[i], left_out);
    experiment_close(experiment);
    if (status == STATUS_OK)
        experiment_note_left_out(experiment, left_out);
    return status;
}
