#include "worker/supervisor.h"

#include <stdio.h>

#include "os/host.h"
#include "os/process.h"
#include "stack/diagnosis.h"

enum { BAR_CELLS = 24, TITLE_COLUMNS = 32 };

/* The worker only counts, in shared memory. This process draws, and seldom, so the timing is not disturbed. */
static const double REDRAW_S = 0.25;

static void record_status(struct arena *arena, struct outcome *outcome, enum status status)
{
    outcome->status = status;
    outcome->cause = text_copy(arena, status_cause());
    outcome->fix = text_copy(arena, status_remedy());
    outcome->message = text_copy(arena, status_message());
}

struct outcome outcome_new(struct arena *arena, enum status status)
{
    struct outcome outcome;

    record_status(arena, &outcome, status);
    for (int type = 0; type < MESSAGE_TYPES; type++)
        outcome.reports[type] = table_new(arena, "");
    table_add_row(outcome.reports[MESSAGE_METADATA]);
    return outcome;
}

const char *outcome_metadata(const struct outcome *outcome, const struct column *column)
{
    return cell_get(outcome->reports[MESSAGE_METADATA], 0, column);
}

static void draw_progress(const struct job *job, const char *title)
{
    int epoch = job->epoch;

    fprintf(stderr, "\r\033[K%.*s  ", TITLE_COLUMNS, title);
    if (job->is_at_op) {
        fprintf(stderr, "operation %d of %d", job->next_op + 1, job->op_count);
        return;
    }
    if (!epoch) {
        fputs("working...", stderr);
        return;
    }

    double share = MIN((double)job->images_done / job_epoch_images(job, epoch), 1);
    fprintf(stderr, "epoch %d/%d [%-*.*s] %3.0f%%", epoch, job->epochs, BAR_CELLS, (int)(share * BAR_CELLS),
            "########################", 100 * share);
}

/* Returns false if it hangs. */
static bool watch(struct process *worker, const struct job *job, const char *title, double timeout_s)
{
    bool draws = host_is_watched() && !host_variable("NO_COLOR");
    double drawn_s = host_clock_s();
    double silent_s = 0;
    size_t signs = 0;

    while (!worker->ended && !process_interrupted() && silent_s < timeout_s) {
        double start_s = host_clock_s();

        process_listen(worker, REDRAW_S);

        /* What it prints is no sign of life: a library can repeat a warning for ever. Nor is Ctrl-Z a silence. */
        size_t signs_now = worker->reports.length + job->images_done;
        silent_s = signs_now == signs ? silent_s + MIN(host_clock_s() - start_s, 2 * REDRAW_S) : 0;
        signs = signs_now;

        if (draws && host_clock_s() - drawn_s >= REDRAW_S) {
            draw_progress(job, title);
            (void)fflush(stderr);
            drawn_s = host_clock_s();
        }
    }
    if (draws)
        fputs("\r\033[K", stderr);
    (void)fflush(stderr);

    bool ended = worker->ended;
    process_kill(worker);
    return ended;
}

static enum status explain_end(const struct process *worker, const struct table *end)
{
    if (!end->row_count || worker->signal || worker->exit_code)
        return diagnosis_explain_abort(FAIL(STATUS_FAILED, "the worker %s", process_describe_end(worker)),
                                       worker->output.bytes);
    return status_fix(FAIL((enum status)cell_number(end, 0, COL(status)), "%s", cell_get(end, 0, COL(cause))), "%s",
                      cell_get(end, 0, COL(fix)));
}

struct outcome supervisor_run(struct arena *arena, const struct shared_memory *job, const struct stack *stack,
                              const char *title, double timeout_s)
{
    const char *const arguments[] = {process_own_program(), WORKER_COMMAND, text_format(arena, "%d", job->handle),
                                     NULL};
    struct process_launch launch = {.arguments = arguments, .environment = stack_environment(arena, stack)};
    struct process worker;

    launch.with_descendants = ((struct job *)job->bytes)->kind == JOB_COMMAND;
    ((struct job *)job->bytes)->epoch = 0;
    struct outcome outcome = outcome_new(arena, process_start(arena, &launch, &worker));
    if (outcome.status != STATUS_OK)
        return outcome;

    bool ended = watch(&worker, job->bytes, title, timeout_s);
    channel_receive(worker.reports.bytes, worker.reports.length, outcome.reports);
    record_status(arena, &outcome,
                  ended ? explain_end(&worker, outcome.reports[MESSAGE_END])
                        : FAIL(STATUS_FAILED,
                               "the worker hung: it was silent for %g s, and was killed; "
                               "if it is only slow, raise --timeout",
                               timeout_s));
    return outcome;
}
