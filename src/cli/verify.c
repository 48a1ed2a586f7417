/* verify: every mode's outputs and gradients against the float64 reference. */
#include <math.h>

#include "cli/commands.h"

struct verification {
    struct document document;
    struct table *data; /* a row for each comparison */
    const char **left_out;
    enum status worst;
};

/* The largest error of each tensor and quantity, over the full and the short batch, in a column for the configuration.
 */
static void add_column(struct table *shown, const char *title, const struct table *tensors)
{
    for (int i = 0; i < tensors->row_count; i++) {
        const char *what =
            text_format(shown->arena, "%s %s", table_get(tensors, i, "tensor"), table_get(tensors, i, "quantity"));
        bool wrong = !text_equal(table_get(tensors, i, "status"), "ok");
        int row = 0;

        while (row < shown->row_count && !text_equal(table_get(shown, row, "relative error of"), what))
            row++;
        if (row == shown->row_count)
            table_put(shown, table_add_row(shown), "relative error of", what);

        if (wrong || !*table_get(shown, row, title) ||
            table_number(tensors, i, "error") > table_number(shown, row, title))
            table_put(shown, row, title,
                      text_format(shown->arena, "%s%s", wrong ? "WRONG " : "", table_get(tensors, i, "error")));
    }
}

static double widest_tolerance(const struct table *tensors)
{
    double widest = 0;

    for (int row = 0; row < tensors->row_count; row++)
        widest = fmax(widest, table_number(tensors, row, "tolerance"));
    return widest;
}

static void verify_configuration(struct verification *verification, const struct experiment *experiment,
                                 const struct shared_memory *job, int index, struct table *shown, struct text *passed)
{
    const struct configuration *configuration = &experiment->configurations[index];
    const struct job *own = job->bytes;
    struct outcome outcome = experiment_run(shown->arena, experiment, job, configuration, configuration->title);
    const struct table *tensors = outcome.reports[MESSAGE_TENSORS];

    if (outcome.status == STATUS_UNAVAILABLE && !configuration->required) {
        verification->left_out[index] = outcome.message;
        return;
    }
    if (outcome.status == STATUS_OK)
        text_add_item(passed, ", ", "%s (within %.1e)", configuration->title, widest_tolerance(tensors));
    else if (!configuration->refusal)
        note("%s: %s", configuration->title, outcome.message);
    verification->worst = status_worst(verification->worst, outcome.status);

    add_column(shown, configuration->title, tensors);
    for (int row = 0; row < tensors->row_count; row++) {
        table_add_row(verification->data);
        TABLE_SET(verification->data, "mode", "%s", mode_names[configuration->mode]);
        TABLE_SET(verification->data, "stack", "%s", configuration->stack.name);
        TABLE_SET(verification->data, "net", "%s", own->net.name);
        TABLE_SET(verification->data, "batch", "%d", own->options.batch);
        table_merge_row(verification->data, tensors, row);
    }
}

static enum status verify_workload(struct verification *verification, const struct experiment *experiment,
                                   const struct workload *workload)
{
    struct document *document = &verification->document;
    struct table *shown = table_new(document->arena, "relative error of");
    struct text passed = text_new(document->arena);
    struct text titles = text_new(document->arena);
    struct shared_memory job = {0};
    enum status status = experiment_make_job(experiment, workload, JOB_VERIFY, &job);

    for (int i = 0; i < experiment->configuration_count && status == STATUS_OK; i++) {
        verify_configuration(verification, experiment, &job, i, shown, &passed);
        text_add_item(&titles, ",", "%s", experiment->configurations[i].title);
    }
    shared_memory_free(&job);

    DOCUMENT_ADD(document, BLOCK_HEADING, "%s, batch %d: one step against float64", workload->net.name,
                 workload->batch);
    document_add_table(document, shown, titles.bytes);
    if (passed.length)
        DOCUMENT_ADD(document, BLOCK_PARAGRAPH, "Right: %s.", passed.bytes);
    return status;
}

enum status command_verify(struct arena *arena, const struct settings *settings)
{
    struct experiment experiment;
    enum status status = experiment_open(arena, settings, &experiment);
    struct verification verification = {
        .document = {.arena = arena},
        .data = table_new(arena, "mode,stack,net,batch,images,tensor,quantity,error,tolerance,status"),
        .left_out = ARENA_NEW(arena, const char *, experiment.configuration_count),
    };

    for (int i = 0; i < experiment.workload_count && status == STATUS_OK; i++)
        status = verify_workload(&verification, &experiment, &experiment.workloads[i]);
    experiment_close(&experiment);
    TRY(status);

    experiment_note_left_out(&experiment, verification.left_out);
    command_print(settings, &verification.document, verification.data);
    return command_told(verification.worst);
}
