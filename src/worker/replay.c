/* The worker's side of --ops: checks and times one operation after another. */
#include "worker/session.h"

#include "engines/ops/replay.h"
#include "os/host.h"
#include "stack/diagnosis.h"
#include "stack/monitor.h"
#include "worker/op_rows.h"

struct replayer {
    const struct job *job;
    struct replay_device device;
    double planning_s; /* of the picks */
    double checking_s;
};

static void set_timing(struct table *rows, const struct replay *replay, const struct candidate *candidate)
{
    const struct call *call = &replay->call;

    cell_set(rows, COL(algorithm), candidate->name);
    cell_set(rows, COL(used), candidate == call->chosen ? "yes" : "no");
    cell_set(rows, COL(heuristic), candidate == replay->recommended ? "yes" : "no");
    CELL_SET(rows, time_us, "%.3f", candidate->time_us);
    CELL_SET(rows, workspace_bytes, "%zu", candidate->workspace_bytes);
    CELL_SET(rows, build_s, "%.6f", candidate->build_s);
    if (replay_flops(&call->op) > 0)
        CELL_SET(rows, flops, "%.0f", replay_flops(&call->op));
}

static enum status report_pick(struct replay *replay, const struct op_entry *entry, enum status status, double error)
{
    const struct call *call = &replay->call;
    struct table *row = table_new(&replay->arena, "");

    if (status == STATUS_OK) {
        op_row_add(row, entry, OP_OK, "");
        set_timing(row, replay, call->chosen);
    } else if (status == STATUS_REGRESSION) {
        op_row_add(row, entry, OP_WRONG, status_message());
        cell_set(row, COL(algorithm), call->chosen->name);
    } else if (status == STATUS_UNAVAILABLE) {
        op_row_add(row, entry, OP_SKIPPED, status_message());
    } else {
        return status;
    }
    if (isfinite(error))
        CELL_SET(row, op_error, "%.3g", error);
    return channel_send(MESSAGE_CALLS, row);
}

static enum status report_alternatives(struct replay *replay, const struct op_entry *entry, int count)
{
    const struct call *call = &replay->call;
    struct table *rows = table_new(&replay->arena, "");
    enum status status = replay_time_alternatives(replay, count);

    if (status == STATUS_FAILED)
        return status;
    if (status != STATUS_OK) {
        op_row_add(rows, entry, OP_UNTUNED, status_message());
        return channel_send(MESSAGE_CALLS, rows);
    }

    FOR_EACH_OF (candidate, call->candidates, call->candidate_count) {
        if (candidate != call->chosen && candidate->time_us > 0) {
            op_row_add(rows, entry, NULL, "");
            set_timing(rows, replay, candidate);
        }
    }
    return channel_send(MESSAGE_CALLS, rows);
}

/* Fails only if the GPU has. The parent then writes the operation's row, as it does after a crash. */
static enum status replay_one(struct replayer *replayer, const struct op_entry *entry)
{
    struct replay replay;
    double error = NAN;
    double start_s = host_clock_s();
    enum status status = replay_open(&replay, &replayer->device, &entry->op);

    if (status == STATUS_OK)
        status = replay_check(&replay, &error);
    replayer->planning_s += replay.planning_s;
    replayer->checking_s += host_clock_s() - start_s - replay.planning_s;
    if (status == STATUS_OK)
        status = replay_time(&replay);
    TRY(report_pick(&replay, entry, status, error));

    if (status == STATUS_OK)
        TRY(report_alternatives(&replay, entry, replayer->job->alternatives));
    replay_close(&replay);
    return STATUS_OK;
}

static enum status replay_all(struct session *session, struct replayer *replayer)
{
    struct job *job = session->job;
    struct table *metadata = session->setup.metadata;

    TRY(replay_device_open(&replayer->device, job->options.device, job->options.graphs, metadata));
    double opening_s = host_clock_s() - session->start_s;
    TRY(channel_send(MESSAGE_METADATA, metadata));

    for (job->is_at_op = true; job->next_op < job->op_count; job->next_op++)
        TRY(replay_one(replayer, &job_ops(job)[job->next_op]));
    job->is_at_op = false;

    monitor_sample(replayer->device.gpu.uuid, metadata);
    CELL_SET(metadata, setup_search_s, "%.6f", replayer->planning_s);
    CELL_SET(metadata, setup_check_s, "%.6f", replayer->checking_s);
    CELL_SET(metadata, setup_s, "%.6f", opening_s + replayer->planning_s + replayer->checking_s);
    return diagnosis_check_cudnn_parts();
}

enum status replay_ops(struct session *session)
{
    struct replayer replayer = {.job = session->job};
    enum status status = replay_all(session, &replayer);

    /* After a fault the libraries may hang in their clean-up, and the process is about to end. */
    if (!session->job->is_at_op)
        replay_device_close(&replayer.device);
    return status;
}
