#include "run/replay.h"

#include "analysis/statistics.h"
#include "os/process.h"
#include "worker/op_rows.h"

enum { ALTERNATIVES = 5, MOST_NAMED = 3 };

enum status replay_make_job(const struct op_file *ops, int device, struct shared_memory *memory)
{
    TRY(shared_memory_create(memory, sizeof(struct job) + ops->count * sizeof *ops->entries));

    struct job *job = memory->bytes;
    job->kind = JOB_REPLAY;
    job->options.device = device;
    job->op_count = ops->count;
    memcpy(job_ops(job), ops->entries, ops->count * sizeof *ops->entries);
    return STATUS_OK;
}

static void append_rows(struct table *table, const struct table *more)
{
    for (int row = 0; row < more->row_count; row++) {
        table_add_row(table);
        table_merge_row(table, more, row);
    }
}

static struct outcome run_workers(struct arena *arena, const struct shared_memory *memory, const struct stack *stack,
                                  const char *title, double timeout_s)
{
    struct job *job = memory->bytes;
    struct table *calls = table_new(arena, "");

    /* Even with no operation left, a last worker says which libraries the stack has. */
    for (job->next_op = 0;; job->next_op++) {
        job->is_at_op = false;
        struct outcome outcome = supervisor_run(arena, memory, stack, title, timeout_s);

        append_rows(calls, outcome.reports[MESSAGE_CALLS]);
        outcome.reports[MESSAGE_CALLS] = calls;
        if (!job->is_at_op || job->next_op >= job->op_count || process_interrupted())
            return outcome;

        const struct op_entry *entry = &job_ops(job)[job->next_op];
        bool has_timed_pick =
            calls->row_count && text_equal(cell_get(calls, calls->row_count - 1, COL(layer)), entry->name);
        op_row_add(calls, entry, has_timed_pick ? OP_UNTUNED : OP_FAILED, outcome.message);
    }
}

static struct indices find_rows(const struct table *calls, const char *status)
{
    struct indices rows = {0};

    for (int row = 0; row < calls->row_count; row++) {
        if (text_equal(cell_get(calls, row, COL(op_status)), status))
            LIST_ADD(calls->arena, rows) = row;
    }
    return rows;
}

static const char *describe(const struct table *calls, struct indices rows, const char *verb)
{
    struct text text = text_new(calls->arena);

    FOR_EACH_OF (row, rows.items, MIN(rows.count, MOST_NAMED))
        text_add_item(&text, "; ", "%s %s: %s", cell_get(calls, *row, COL(layer)), verb,
                      cell_get(calls, *row, COL(op_reason)));
    if (rows.count > MOST_NAMED)
        text_add(&text, "; and %d more", rows.count - MOST_NAMED);
    return text.bytes;
}

static enum status judge(const struct table *calls)
{
    struct indices wrong = find_rows(calls, OP_WRONG);
    struct indices failed = find_rows(calls, OP_FAILED);

    if (wrong.count)
        return FAIL(STATUS_REGRESSION, "%s", describe(calls, wrong, "is wrong"));
    if (failed.count)
        return FAIL(STATUS_FAILED, "%s", describe(calls, failed, "failed"));
    if (!find_rows(calls, OP_OK).count)
        return FAIL(STATUS_FAILED, "%s", describe(calls, find_rows(calls, OP_SKIPPED), "cannot run"));
    return STATUS_OK;
}

static void add_total(struct table *epochs, const struct table *calls)
{
    struct indices timed = find_rows(calls, OP_OK);
    struct indices skipped = find_rows(calls, OP_SKIPPED);
    struct text names = text_new(calls->arena);
    double total_us = 0;
    double error = 0;

    FOR_EACH (row, timed) {
        total_us += cell_number(calls, *row, COL(op_count)) * cell_number(calls, *row, COL(time_us));
        error = fmax(error, cell_number(calls, *row, COL(op_error)));
    }
    FOR_EACH (row, skipped)
        text_add_item(&names, " ", "%s", cell_get(calls, *row, COL(layer)));

    table_add_row(epochs);
    cell_set(epochs, COL(epoch), "1");
    cell_set(epochs, COL(status), "ok");
    CELL_SET(epochs, train_s, "%.9f", total_us * 1e-6);
    CELL_SET(epochs, check_error, "%.3g", error);
    cell_set(epochs, COL(ops_skipped), skipped.count ? names.bytes : NO_OPS_SKIPPED);
}

struct outcome replay_run(struct arena *arena, const struct shared_memory *job, const struct stack *stack,
                          const char *title, double timeout_s, int repeat)
{
    /* The verdict is on the picks. The other engines only explain it, and one timing of them is enough for that. */
    ((struct job *)job->bytes)->alternatives = repeat == 1 ? ALTERNATIVES : 0;

    struct outcome outcome = run_workers(arena, job, stack, title, timeout_s);
    if (outcome.status != STATUS_OK)
        return outcome;

    struct outcome whole = outcome_new(arena, judge(outcome.reports[MESSAGE_CALLS]));
    memcpy(whole.reports, outcome.reports, sizeof whole.reports);
    if (whole.status == STATUS_OK)
        add_total(whole.reports[MESSAGE_EPOCHS], whole.reports[MESSAGE_CALLS]);
    return whole;
}
