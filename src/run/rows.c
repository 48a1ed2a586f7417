#include "run/rows.h"

#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "os/files.h"
#include "os/host.h"
#include "stack/libraries.h"
#include "version.h"

/* Variables that change how the libraries behave. Those that are set go into each row. */
static const char *const TELLING_VARIABLES[] = {
    "CUDA_VISIBLE_DEVICES", "CUDA_MODULE_LOADING", "CUDA_CACHE_DISABLE", "CUDA_FORCE_PTX_JIT", "CUDA_LAUNCH_BLOCKING",
    "NVIDIA_TF32_OVERRIDE", "OPENBLAS_CORETYPE",   "OMP_WAIT_POLICY",    "OMP_PROC_BIND",
};

/* The columns that tie the rows of the other files to a process in timings.csv. */
static struct table *identify(struct arena *arena, const struct job *job, const struct configuration *configuration,
                              int repeat)
{
    struct table *row = table_new(arena, "");

    table_add_row(row);
    TABLE_SET(row, "mode", "%s", mode_names[configuration->mode]);
    TABLE_SET(row, "stack", "%s", configuration->stack.name);
    TABLE_SET(row, "net", "%s", job->net.name);
    TABLE_SET(row, "batch", "%d", job->options.batch);
    TABLE_SET(row, "repeat", "%d", repeat);
    return row;
}

static void describe_workload(struct table *row, const struct job *job, const struct settings *settings)
{
    TABLE_SET(row, "net_hash", "%.*s", DIGEST_SHORT_DIGITS, job->net.hash.hex);
    TABLE_SET(row, "dataset", "%s", job->dataset.name);
    TABLE_SET(row, "dataset_hash", "%.*s", DIGEST_SHORT_DIGITS, job->dataset.hash.hex);
    TABLE_SET(row, "optimizer", "%s", optimizer_names[job->options.optimizer.kind]);
    TABLE_SET(row, "lr", "%.15g", job->options.optimizer.rate);
    TABLE_SET(row, "seed", "%d", settings->seed);
    TABLE_SET(row, "device", "%d", settings->device);
    TABLE_SET(row, "shuffle", "%s", job->shuffle ? "yes" : "no");
    TABLE_SET(row, "epochs", "%d", job->epochs);
    if (job->steps)
        TABLE_SET(row, "step_limit", "%d", job->steps);
    if (settings->data)
        TABLE_SET(row, "data_folder", "%s", path_resolve(row->arena, settings->data));
}

static void describe_software(struct table *row, const struct configuration *configuration)
{
    struct text environment = text_new(row->arena);

    for (int i = 0; i < COUNT_OF(TELLING_VARIABLES); i++) {
        if (host_variable(TELLING_VARIABLES[i]))
            text_add_item(&environment, " ", "%s=%s", TELLING_VARIABLES[i], host_variable(TELLING_VARIABLES[i]));
    }
    TABLE_SET(row, "environment", "%s", environment.bytes);
    TABLE_SET(row, "stack_folders", "%s", configuration->stack.origin);
    TABLE_SET(row, "stack_borrows", "%s", configuration->stack.borrowed);
    TABLE_SET(row, "bench_version", "%s", BENCH_VERSION);
    TABLE_SET(row, "engine_revision", "%d", engine_for_mode(configuration->mode)->revision);
}

/* The GPU is sampled under the warm-up's load, and again as each epoch ends. Bad news from either counts. */
static void merge_epoch(struct table *timings, const struct table *process, const struct table *epochs, int epoch)
{
    const char *throttle = table_get(process, 0, "throttle");
    double others = table_number(process, 0, "other_compute_processes");

    table_merge_row(timings, epochs, epoch);
    if (strstr(throttle, "thermal") || strstr(throttle, "hardware") ||
        text_equal(table_get(epochs, epoch, "throttle"), "none"))
        TABLE_SET(timings, "throttle", "%s", *throttle ? throttle : "none");
    if (others > 0)
        TABLE_SET(timings, "other_compute_processes", "%.0f", others);
}

static void add_timings(struct run *run, const struct table *process, const struct outcome *outcome)
{
    struct table *timings = run->files[RUN_TIMINGS];
    const struct table *epochs = outcome->reports[MESSAGE_EPOCHS];

    for (int epoch = 0; epoch < epochs->row_count; epoch++) {
        run_add_timing(run);
        table_merge_row(timings, process, 0);
        merge_epoch(timings, process, epochs, epoch);
    }

    /* A wrong epoch has its row already. Any other bad end gets one, for the epoch that it cost. */
    if (outcome->status == STATUS_OK || (outcome->status == STATUS_REGRESSION && epochs->row_count))
        return;
    run_add_timing(run);
    table_merge_row(timings, process, 0);
    TABLE_SET(timings, "epoch", "%d", epochs->row_count + 1);
    TABLE_SET(timings, "status", "%s", outcome->status == STATUS_REGRESSION ? "wrong" : "failed");
    TABLE_SET(timings, "reason", "%s", outcome->message);
}

static void add_all(struct table *file, const struct table *identity, const struct table *rows)
{
    for (int row = 0; row < rows->row_count; row++) {
        table_add_row(file);
        table_merge_row(file, identity, 0);
        table_merge_row(file, rows, row);
    }
}

void rows_add(struct run *run, const struct experiment *experiment, const struct job *job,
              const struct configuration *configuration, int repeat, const struct outcome *outcome)
{
    const struct table *metadata = outcome->reports[MESSAGE_METADATA];
    struct table *libraries = outcome->reports[MESSAGE_LIBRARIES];
    struct table *identity = identify(metadata->arena, job, configuration, repeat);
    struct table *process = identify(metadata->arena, job, configuration, repeat);

    describe_workload(process, job, experiment->settings);
    describe_software(process, configuration);
    table_merge_row(process, metadata, 0);
    TABLE_SET(process, "setup_data_s", "%.6f", experiment->data_s);
    if (!isnan(table_number(metadata, 0, "setup_s")))
        TABLE_SET(process, "setup_s", "%.6f", experiment->data_s + table_number(metadata, 0, "setup_s"));

    for (int row = 0; row < libraries->row_count; row++)
        table_put(libraries, row, "version", libraries_version(table_get(libraries, row, "path"), metadata));

    add_timings(run, process, outcome);
    add_all(run->files[RUN_LOSS], identity, outcome->reports[MESSAGE_LOSSES]);
    add_all(run->files[RUN_CALLS], identity, outcome->reports[MESSAGE_CALLS]);
    add_all(run->files[RUN_LIBRARIES], identity, libraries);
}
