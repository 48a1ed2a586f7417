/* The measured process. It writes no file: it reports to its parent. */
#include "os/host.h"
#include "os/library.h"
#include "stack/monitor.h"
#include "worker/session.h"
#include "worker/verify.h"

static enum status train(struct session *session)
{
    struct table *metadata = session->setup.metadata;
    struct table *tensors = table_new(session->arena, "");

    session->engine = engine_for_mode(session->job->mode);
    TRY(dataset_attach(&session->job->dataset));
    TRY(session->engine->open(&session->setup, &session->state));
    TRY(channel_send(MESSAGE_METADATA, metadata));

    double start_s = host_clock_s();
    enum status verdict = verify_engine(session->engine, session->state, &session->setup, tensors);
    CELL_SET(metadata, setup_check_s, "%.6f", host_clock_s() - start_s);
    TRY(channel_send(MESSAGE_TENSORS, tensors));
    TRY(verdict);
    return session->job->kind == JOB_MEASURE ? measure(session) : STATUS_OK;
}

static enum status work(struct session *session)
{
    switch (session->job->kind) {
    case JOB_PROBE:
        return probe_run(session);
    case JOB_COMMAND:
        return user_command_measure(session);
    case JOB_REPLAY:
        return replay_ops(session);
    case JOB_MEASURE:
    case JOB_VERIFY:
        break;
    }
    return train(session);
}

enum status worker_main(int handle)
{
    static struct arena lifelong;
    struct arena *arena = &lifelong;
    struct shared_memory memory;

    TRY(shared_memory_attach(&memory, handle));

    struct job *job = memory.bytes;
    struct session session = {
        .arena = arena,
        .job = job,
        .setup = {&job->net, &job->dataset, job->options, table_new(arena, ""), table_new(arena, ""),
                  &job->images_done},
        .start_s = host_clock_s(),
    };
    struct table *end = table_new(arena, "");

    table_add_row(session.setup.metadata);
    enum status status = work(&session);

    if (status == STATUS_OK && job->kind != JOB_PROBE && job->kind != JOB_VERIFY)
        monitor_end(cell_get(session.setup.metadata, 0, COL(gpu_uuid)), session.setup.metadata);

    table_add_row(end);
    CELL_SET(end, status, "%d", status);
    if (status != STATUS_OK) {
        cell_set(end, COL(cause), status_cause());
        cell_set(end, COL(fix), status_remedy());
    }
    TRY(channel_send(MESSAGE_METADATA, session.setup.metadata));
    TRY(channel_send(MESSAGE_CALLS, session.setup.calls));
    if (job->kind != JOB_COMMAND)
        TRY(channel_send_libraries(library_list_mapped(arena)));
    TRY(channel_send(MESSAGE_END, end));

    if (session.state)
        session.engine->close(session.state);
    return STATUS_OK;
}
