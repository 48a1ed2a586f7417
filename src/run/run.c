#include "run/run.h"

#include "engines/cpu/blas.h"
#include "model/safetensors.h"
#include "os/process.h"
#include "run/rows.h"

struct runner {
    struct arena *arena;
    const struct experiment *experiment;
    struct run *run;
    const char **left_out; /* by configuration: the reason, or NULL */
    bool *retired;         /* by configuration: it cannot run, so it is not tried again */
    enum status worst;
    enum status saving; /* how the last save went; each one makes up for those before it */
};

static void complain(struct runner *runner, enum status status, const char *title, const char *message)
{
    note("%s: %s", title, message);
    runner->worst = status_worst(runner->worst, status);
}

/* Training goes on when saving fails: the figures can still be printed. */
static void save(struct runner *runner)
{
    enum status status = run_folder_save(runner->run);

    if (status != STATUS_OK && runner->saving == STATUS_OK)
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

static void warn_of_openblas(struct arena *arena, const struct table *metadata)
{
    const char *warning =
        blas_warning(arena, cell_get(metadata, 0, COL(openblas_core)), cell_get(metadata, 0, COL(kernel_target)));

    if (warning)
        note("%s.", warning);
}

static void warn_of_throttling(const struct table *epochs)
{
    const double noticeable_share = 0.05;

    for (int epoch = 0; epoch < epochs->row_count; epoch++) {
        if (cell_number(epochs, epoch, COL(cpu_throttled_s)) >
            noticeable_share * cell_number(epochs, epoch, COL(train_s))) {
            note("A CPU quota (%s) throttled the cpu mode, which flatters the GPU. Raise it, or give fewer --threads.",
                 cell_get(epochs, epoch, COL(cpu_quota)));
            return;
        }
    }
}

static void run_worker(struct runner *runner, const struct shared_memory *job, int index, int repeat)
{
    const struct experiment *experiment = runner->experiment;
    const struct configuration *configuration = &experiment->configurations[index];
    int repeats = experiment->settings->repeat;
    struct arena arena = {0};
    const char *title =
        repeats > 1 ? text_format(&arena, "%s, %d of %d", configuration->title, repeat, repeats) : configuration->title;
    struct outcome outcome = experiment_run(&arena, experiment, job, configuration, title);
    bool interrupted = process_interrupted() && outcome.status == STATUS_FAILED;

    runner->retired[index] = outcome.status == STATUS_UNAVAILABLE;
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
        rows_add(runner->run, experiment, job->bytes, configuration, repeat, &outcome);
        save(runner);
    }
    arena_free(&arena);
}

static enum status run_workload(struct runner *runner, const struct workload *workload)
{
    const struct experiment *experiment = runner->experiment;
    struct shared_memory job = {0};
    enum status status = experiment_make_job(experiment, workload, JOB_MEASURE, &job);

    if (status == STATUS_OK)
        run_folder_attach_workload(runner->run, &workload->net,
                                   experiment->settings->init ? ((struct job *)job.bytes)->parameters : NULL);

    for (int repeat = 1; repeat <= experiment->settings->repeat && status == STATUS_OK; repeat++) {
        for (int i = 0; i < experiment->configuration_count && !process_interrupted(); i++) {
            if (!runner->retired[i])
                run_worker(runner, &job, i, repeat);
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
    process_defer_interrupts();
    for (int i = 0; i < experiment->workload_count && !process_interrupted(); i++) {
        enum status status = run_workload(&runner, &experiment->workloads[i]);

        if (status != STATUS_OK)
            complain(&runner, status, experiment->workloads[i].net.name, status_message());
    }
    experiment_note_left_out(experiment, runner.left_out);
    if (process_interrupted())
        note("Interrupted. Every finished epoch is kept.");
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
