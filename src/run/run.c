#include "run/experiment.h"

#include <limits.h>

#include "engines/cpu/blas.h"
#include "engines/ops/replay.h"
#include "os/files.h"
#include "os/host.h"
#include "os/process.h"
#include "version.h"

/* Variables that change how the libraries behave. Those that are set go into each row. */
static const char *const TELLING_VARIABLES[] = {
    "CUDA_VISIBLE_DEVICES",
    "CUDA_MODULE_LOADING",
    "CUDA_CACHE_DISABLE",
    "CUDA_FORCE_PTX_JIT",
    "CUDA_LAUNCH_BLOCKING",
    "NVIDIA_TF32_OVERRIDE",
    "OPENBLAS_CORETYPE",
    "OMP_WAIT_POLICY",
    "OMP_PROC_BIND",
    "CUBLAS_EMULATE_SINGLE_PRECISION",
    "CUBLAS_EMULATION_STRATEGY",
    "CUDNN_LIB_CONFIG",
};

struct runner {
    struct arena *arena;
    const struct experiment *experiment;
    struct run *run;
    const char **left_out; /* by configuration: the reason, or NULL */
    bool *retired;         /* by configuration: it cannot run, so it is not tried again */
    enum status worst;
    enum status saving; /* how the last save went; each one makes up for those before it */
};

/* The columns that tie the rows of the other files to a process in timings.csv. */
static struct table *identify(struct arena *arena, const struct workload *workload,
                              const struct configuration *configuration, int repeat)
{
    struct table *row = table_new(arena, "");

    table_add_row(row);
    cell_set(row, COL(mode), known_modes[configuration->mode].name);
    cell_set(row, COL(stack), configuration->stack.name);
    cell_set(row, COL(net), workload_name(workload));
    if (workload->batch)
        CELL_SET(row, batch, "%d", workload->batch);
    CELL_SET(row, repeat, "%d", repeat);
    return row;
}

static void describe_ops(struct table *row, const struct op_file *ops)
{
    CELL_SET(row, net_hash, "%.*s", DIGEST_SHORT_DIGITS, ops->hash.hex);
    CELL_SET(row, engine_revision, "%d", REPLAY_REVISION);
}

static void describe_training(struct table *row, const struct job *job, const struct experiment *experiment,
                              enum mode mode)
{
    const struct settings *settings = experiment->settings;

    CELL_SET(row, engine_revision, "%d", engine_for_mode(mode)->revision);
    CELL_SET(row, setup_data_s, "%.6f", experiment->data_s);
    CELL_SET(row, net_hash, "%.*s", DIGEST_SHORT_DIGITS, job->net.hash.hex);
    cell_set(row, COL(dataset), job->dataset.name);
    CELL_SET(row, dataset_hash, "%.*s", DIGEST_SHORT_DIGITS, job->dataset.hash.hex);
    cell_set(row, COL(optimizer), optimizer_names[job->options.optimizer.kind]);
    CELL_SET(row, lr, "%.15g", job->options.optimizer.rate);
    CELL_SET(row, seed, "%d", settings->seed);
    cell_set(row, COL(shuffle), job->shuffle ? "yes" : "no");
    CELL_SET(row, epochs, "%d", job->epochs);
    if (job->steps)
        CELL_SET(row, step_limit, "%d", job->steps);
    if (settings->data)
        cell_set(row, COL(data_folder), path_resolve(row->arena, settings->data));
}

static void describe_software(struct table *row, const struct configuration *configuration)
{
    struct text environment = text_new(row->arena);

    for (int i = 0; i < COUNT_OF(TELLING_VARIABLES); i++) {
        if (host_variable(TELLING_VARIABLES[i]))
            text_add_item(&environment, " ", "%s=%s", TELLING_VARIABLES[i], host_variable(TELLING_VARIABLES[i]));
    }
    cell_set(row, COL(environment), environment.bytes);
    cell_set(row, COL(stack_folders), configuration->stack.origin);
    cell_set(row, COL(stack_borrows), configuration->stack.borrowed);
    cell_set(row, COL(bench_version), BENCH_VERSION);
}

/* The GPU is sampled under the warm-up's load, and again as each epoch ends. Bad news from either counts. */
static void merge_epoch(struct table *timings, const struct table *process, const struct table *epochs, int epoch)
{
    const char *throttle = cell_get(process, 0, COL(throttle));
    double others = cell_number(process, 0, COL(other_compute_processes));

    table_merge_row(timings, epochs, epoch);
    if (strstr(throttle, "thermal") || strstr(throttle, "hardware") ||
        text_equal(cell_get(epochs, epoch, COL(throttle)), "none"))
        cell_set(timings, COL(throttle), *throttle ? throttle : "none");
    if (others > 0)
        CELL_SET(timings, other_compute_processes, "%.0f", others);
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
    CELL_SET(timings, epoch, "%d", epochs->row_count + 1);
    cell_set(timings, COL(status), outcome->status == STATUS_REGRESSION ? "wrong" : "failed");
    cell_set(timings, COL(reason), outcome->message);
}

static void add_all(struct table *file, const struct table *identity, const struct table *rows)
{
    for (int row = 0; row < rows->row_count; row++) {
        table_add_row(file);
        table_merge_row(file, identity, 0);
        table_merge_row(file, rows, row);
    }
}

static void add_rows(struct run *run, const struct experiment *experiment, const struct workload *workload,
                     const struct job *job, const struct configuration *configuration, int repeat,
                     const struct outcome *outcome)
{
    const struct table *metadata = outcome->reports[MESSAGE_METADATA];
    struct table *libraries = outcome->reports[MESSAGE_LIBRARIES];
    struct table *identity = identify(metadata->arena, workload, configuration, repeat);
    struct table *process = identify(metadata->arena, workload, configuration, repeat);

    if (workload->command)
        user_command_describe(process, workload->command);
    else if (workload->ops)
        describe_ops(process, workload->ops);
    else
        describe_training(process, job, experiment, configuration->mode);
    CELL_SET(process, device, "%d", experiment->settings->device);
    describe_software(process, configuration);
    table_merge_row(process, metadata, 0);
    if (!isnan(cell_number(metadata, 0, COL(setup_s))))
        CELL_SET(process, setup_s, "%.6f", experiment->data_s + cell_number(metadata, 0, COL(setup_s)));

    for (int row = 0; row < libraries->row_count; row++) {
        if (!*cell_get(libraries, row, COL(version)))
            table_put(libraries, row, "version", libraries_version(cell_get(libraries, row, COL(path)), metadata));
    }

    add_timings(run, process, outcome);
    if (job->loss_count)
        run_add_curve(run, (struct run_curve){identity, job->parameters + job_losses_at(job), job->loss_count,
                                              .stride = job->loss_stride, .epoch_steps = job_epoch_steps(job)});
    add_all(run->files[RUN_CALLS], identity, outcome->reports[MESSAGE_CALLS]);
    add_all(run->files[RUN_LIBRARIES], identity, libraries);
}

static void complain(struct runner *runner, enum status status, const char *title, const char *message)
{
    note("%s: %s", title, message);
    runner->worst = status_worst(runner->worst, status);
}

/* Training goes on when saving fails: the figures can still be printed. */
static void save(struct runner *runner)
{
    enum status status = run_folder_save(runner->run);

    if (runner->run->is_full)
        note("The run ends here: %s", status_message());
    else if (status != STATUS_OK && runner->saving == STATUS_OK)
        note("The results are not saved: %s", status_message());
    if (status == STATUS_OK && runner->saving != STATUS_OK)
        note("The results are saved after all.");
    runner->saving = status;
}

static void save_weights(struct runner *runner, const struct job *job)
{
    const char *path = runner->experiment->settings->save;

    if (path && safetensors_write(path, &job->net, job->parameters + job->net.parameter_count) != STATUS_OK)
        complain(runner, STATUS_FAILED, "The weights are not saved", status_message());
}

static void save_output(const struct runner *runner, const struct configuration *configuration, int repeat,
                        const char *output)
{
    if (!*output || !runner->run->exists)
        return;

    const char *path = run_folder_output_path(runner->arena, runner->run->folder, configuration->stack.name,
                                              (int)(configuration - runner->experiment->configurations) + 1, repeat);
    if (folder_make(path_folder(runner->arena, path)) == STATUS_OK &&
        file_write(path, output, strlen(output)) == STATUS_OK)
        note("Its output is in %s", path);
    else
        note("Its output is not saved: %s", status_message());
}

static void warn_of_openblas(struct arena *arena, const struct table *metadata)
{
    const char *warning = blas_warning(arena, metadata);

    if (warning)
        note("%s.", warning);
}

static void warn_of_throttling(const struct table *epochs)
{
    const double noticeable_share = 0.05;

    for (int epoch = 0; epoch < epochs->row_count; epoch++) {
        if (cell_number(epochs, epoch, COL(cpu_throttled_s)) >
            noticeable_share * cell_number(epochs, epoch, COL(train_s))) {
            note("A CPU quota (%s) throttled the cpu mode, which makes the GPU's speed-up look larger. Raise it, or "
                 "give fewer --threads.",
                 cell_get(epochs, epoch, COL(cpu_quota)));
            return;
        }
    }
}

static void run_worker(struct runner *runner, const struct workload *workload, const struct shared_memory *job,
                       int index, int repeat)
{
    const struct experiment *experiment = runner->experiment;
    const struct configuration *configuration = &experiment->configurations[index];
    int repeats = experiment->settings->repeat;
    SCOPED_ARENA(arena);
    const char *title =
        repeats > 1 ? text_format(&arena, "%s, %d of %d", configuration->title, repeat, repeats) : configuration->title;

    ((struct job *)job->bytes)->loss_count = 0;
    struct outcome outcome = experiment_run(&arena, experiment, job, configuration, title, repeat);
    bool interrupted = process_interrupted() && outcome.status == STATUS_FAILED;

    runner->retired[index] = outcome.status == STATUS_UNAVAILABLE || outcome.status == STATUS_INCONCLUSIVE;
    if (outcome.status == STATUS_UNAVAILABLE && !configuration->required) {
        runner->left_out[index] = text_copy(runner->arena, outcome.message);
    } else {
        if (configuration->refusal)
            runner->worst = status_worst(runner->worst, outcome.status);
        else if (outcome.status != STATUS_OK && !interrupted)
            complain(runner, outcome.status, title, outcome.message);
        if (outcome.status == STATUS_OK)
            save_weights(runner, job->bytes);
        if (configuration->mode == MODE_CPU && repeat == 1) {
            warn_of_openblas(&arena, outcome.reports[MESSAGE_METADATA]);
            warn_of_throttling(outcome.reports[MESSAGE_EPOCHS]);
        }

        /* An interrupt is no failure of the worker's. Its finished epochs count, and nothing else. */
        if (interrupted)
            outcome.status = STATUS_OK;
        add_rows(runner->run, experiment, workload, job->bytes, configuration, repeat, &outcome);
        save(runner);
        if (!interrupted)
            save_output(runner, configuration, repeat, cell_get(outcome.reports[MESSAGE_OUTPUT], 0, COL(detail)));
    }
}

/* Each process has an equal share of the rows that loss.csv may have. */
static void choose_loss_stride(const struct experiment *experiment, struct job *job)
{
    long long processes =
        (long long)experiment->workload_count * experiment->configuration_count * experiment->settings->repeat;
    long long steps = MIN((long long)job->epochs * job_epoch_steps(job), job->steps ? job->steps : LLONG_MAX);

    job->loss_stride = (int)MIN(CEIL_DIV(steps, MAX(CSV_MOST_ROWS / processes, 1)), INT_MAX);
    if (job->loss_stride > 1)
        note("%s at batch %d takes so many steps that loss.csv keeps one in %d.", job->net.name, job->options.batch,
             job->loss_stride);
}

static bool goes_on(const struct runner *runner)
{
    return !process_interrupted() && !runner->run->is_full;
}

static enum status run_workload(struct runner *runner, const struct workload *workload)
{
    const struct experiment *experiment = runner->experiment;
    struct shared_memory job = {0};
    enum status status = experiment_make_job(experiment, workload, JOB_MEASURE, &job);

    if (status == STATUS_OK && workload->ops)
        run_folder_attach_ops(runner->run, workload->ops);
    else if (status == STATUS_OK && !workload->command)
        run_folder_attach_workload(runner->run, &workload->net,
                                   experiment->settings->init ? ((struct job *)job.bytes)->parameters : NULL);
    if (status == STATUS_OK && ((struct job *)job.bytes)->kind == JOB_MEASURE)
        choose_loss_stride(experiment, job.bytes);

    for (int repeat = 1; repeat <= experiment->settings->repeat && status == STATUS_OK; repeat++) {
        for (int i = 0; i < experiment->configuration_count && goes_on(runner); i++) {
            if (!runner->retired[i])
                run_worker(runner, workload, &job, i, repeat);
        }
    }
    shared_memory_free(&job);
    return status;
}

enum status run_experiment(struct arena *arena, const struct experiment *experiment, struct run *run,
                           enum status *outcome)
{
    struct runner runner = {
        .arena = arena,
        .experiment = experiment,
        .run = run,
        .left_out = ARENA_NEW(arena, const char *, experiment->configuration_count),
        .retired = ARENA_NEW(arena, bool, experiment->configuration_count),
    };

    TRY(run_folder_begin(arena, experiment->settings->results, experiment->settings->label, run));
    if (experiment->settings->checked_against)
        cell_set(run->identity, COL(checked_against), experiment->settings->checked_against);
    process_defer_interrupts();
    for (int i = 0; i < experiment->workload_count && goes_on(&runner); i++) {
        enum status status = run_workload(&runner, &experiment->workloads[i]);

        if (status != STATUS_OK)
            complain(&runner, status, workload_name(&experiment->workloads[i]), status_message());
    }
    experiment_note_left_out(experiment, runner.left_out);
    run_folder_end(run);
    if (run->exists && !run->saved)
        note("Only a part of the run is in %s.", run->folder);
    if (process_interrupted())
        note(runner.saving == STATUS_OK ? "Interrupted. Every finished %s is kept." : "Interrupted.",
             experiment->workloads->command ? "run of the program" : "epoch");
    *outcome = status_worst(runner.worst, runner.saving);
    return STATUS_OK;
}

enum status run_measure(struct arena *arena, const struct settings *settings, struct run *run, enum status *outcome)
{
    struct experiment experiment;
    enum status status = experiment_open(arena, settings, &experiment);

    if (status == STATUS_OK)
        status = run_experiment(arena, &experiment, run, outcome);
    experiment_close(&experiment);
    return status;
}
