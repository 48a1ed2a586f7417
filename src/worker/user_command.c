/* The worker's side of `-- COMMAND`: starts the user's program, times it, and sees what it loaded and left behind. */
#include "worker/session.h"

#include "base/unicode.h"
#include "os/audit.h"
#include "os/host.h"
#include "os/process.h"
#include "stack/loaded.h"
#include "stack/monitor.h"

static const double POLL_S = 0.25;

enum { LAST_LINES = 3, LINE_BYTES = 200 };

/* One start of the program. */
struct execution {
    struct session *session;
    const struct command_job *command;
    const struct strings *lists; /* by enum command_list */
    struct process process;
    struct pattern pattern;
    struct monitor_watch watch;
    struct audit audit;
    struct strings loaded;
    double wall_s;
    double reading; /* by the pattern */
    int left_running;
};

static void hear(void *pattern, const char *bytes, size_t length)
{
    if (pattern)
        pattern_feed(pattern, bytes, length);
}

/* What it prints is no sign of life, since a program that hangs may repeat a warning for ever. A reading is. */
static void wait_for_end(struct execution *execution)
{
    struct process *process = &execution->process;
    double timeout_s = execution->command->timeout_s;
    double deadline_s = host_clock_s() + timeout_s;

    while (!process->ended && !process_interrupted() && host_clock_s() < deadline_s) {
        int readings = execution->pattern.readings.count;

        process_listen(process, POLL_S);
        execution->session->job->images_done++;
        if (execution->pattern.readings.count > readings)
            deadline_s = host_clock_s() + timeout_s;
        if (!process->ended) {
            monitor_watch_poll(&execution->watch);
            audit_poll(&execution->audit);
        }
    }
}

/* Indented lines are most often a stack trace, and the error itself stands at the margin. */
static const char *describe_end(struct arena *arena, struct process process)
{
    struct strings lines = text_split(arena, process.output.bytes, "\r\n");
    struct strings kept = {0};

    FOR_EACH (line, lines) {
        if (!strchr(" \t", **line) || line == lines.items + lines.count - 1)
            strings_add(arena, &kept, *line);
    }
    process.output = text_new(arena);

    struct text text = text_new(arena);
    text_add(&text, "%s", process_describe_end(&process));
    for (int i = MAX(kept.count - LAST_LINES, 0), said = 0; i < kept.count; i++)
        text_add(&text, "%s%.*s", said++ ? " " : ": ", LINE_BYTES, kept.items[i]);
    return unicode_clean(arena, text.bytes, " ");
}

static enum status run_to_end(struct execution *execution, struct strings environment)
{
    const struct command_job *command = execution->command;
    struct arena *arena = execution->session->arena;
    struct strings words = execution->lists[COMMAND_WORDS];
    struct process *process = &execution->process;
    struct process_launch launch = {
        .arguments = memcpy(ARENA_NEW(arena, char *, words.count + 1), words.items, words.count * sizeof *words.items),
        .environment = environment,
        .with_descendants = true,
        .listener = {hear, command->timing == TIMING_WALL ? NULL : &execution->pattern},
    };

    if (process_start(arena, &launch, process) != STATUS_OK)
        return status_fix(
            STATUS_FAILED,
            "if it is a script, see that its first line names an installed interpreter, and does not end in CR LF");
    wait_for_end(execution);

    bool has_ended = process->ended;
    bool is_good = has_ended && !process->signal && !process->exit_code;

    /* Some helpers tidy up after the program, as Python's resource tracker does. */
    execution->left_running = is_good ? process_await_descendants(process) : 0;
    process_kill(process);
    execution->wall_s = process->end_s - process->start_s;

    /* From here on the output is text, which would end at a NUL. */
    FOR_EACH_OF (byte, process->output.bytes, (ptrdiff_t)process->output.length)
        *byte = *byte ? *byte : '?';

    if (!has_ended)
        return status_fix(FAIL(STATUS_FAILED, "the program hung: it %s in %g s, and was killed",
                               command->timing == TIMING_WALL ? "did not end" : "neither ended nor gave a reading",
                               command->timeout_s),
                          "if it is only slow, raise --timeout");
    if (!is_good)
        return FAIL(STATUS_FAILED, "the program %s", describe_end(arena, *process));
    return command->timing == TIMING_WALL ? STATUS_OK : pattern_finish(&execution->pattern, &execution->reading);
}

static enum status execute_audited(struct execution *execution)
{
    struct arena *arena = execution->session->arena;
    struct strings environment = {0};
    struct audit *audit = &execution->audit;
    enum status status = audit_open(arena, execution->lists[COMMAND_LIBRARIES], audit, &environment);

    FOR_EACH (setting, execution->lists[COMMAND_ENVIRONMENT])
        strings_add(arena, &environment, *setting);
    if (status == STATUS_OK) {
        status = run_to_end(execution, environment);
        status = audit_list_loaded(arena, audit, &execution->loaded) == STATUS_OK ? status : STATUS_FAILED;
    }
    audit_close(audit);
    if (process_interrupted())
        return FAIL(STATUS_FAILED, "the program was interrupted");

    /* A time on other libraries would pass for "no change". A failure on them is not the stack's doing either. */
    TRY(loaded_check_stack(arena, execution->loaded, execution->lists[COMMAND_LIBRARIES], status == STATUS_OK));
    return status;
}

static enum status execute(struct session *session, const struct strings *lists, struct execution *execution)
{
    const struct command_job *command = &session->job->command;

    *execution = (struct execution){.session = session, .command = command, .lists = lists};
    monitor_watch_begin(session->arena, command->gpu_uuid, &execution->watch);
    if (command->timing == TIMING_WALL)
        return execute_audited(execution);

    TRY(pattern_open(session->arena, command->timing, lists[COMMAND_PATTERN].items[0], &execution->pattern));
    enum status status = execute_audited(execution);
    pattern_close(&execution->pattern);
    return status;
}

static enum status report_time(const struct execution *execution)
{
    struct table *row = table_new(execution->session->arena, "");
    enum timing timing = execution->command->timing;
    double reading = timing == TIMING_WALL ? execution->wall_s : execution->reading;

    table_add_row(row);
    cell_set(row, COL(epoch), "1");
    cell_set(row, COL(status), "ok");
    CELL_SET(row, train_s, "%.9g", timing == TIMING_RATE ? 1 / reading : reading);
    if (timing == TIMING_RATE)
        CELL_SET(row, images_per_s, "%.9g", reading);
    CELL_SET(row, wall_s, "%.6f", execution->wall_s);
    CELL_SET(row, left_running, "%d", execution->left_running);
    return channel_send(MESSAGE_EPOCHS, row);
}

static enum status report_output(struct arena *arena, struct text output)
{
    struct table *row = table_new(arena, "");

    table_add_row(row);
    cell_set(row, COL(detail), output.length ? output.bytes : "");
    return channel_send(MESSAGE_OUTPUT, row);
}

enum status user_command_measure(struct session *session)
{
    struct arena *arena = session->arena;
    struct table *metadata = session->setup.metadata;
    struct strings lists[COMMAND_LISTS];
    struct execution execution;
    double warm_up_s = 0;

    process_become_guardian();
    job_get_lists(arena, session->job, lists);
    cell_set(metadata, COL(gpu_uuid), session->job->command.gpu_uuid);
    monitor_begin(session->job->command.gpu_uuid, metadata);

    enum status status = execute(session, lists, &execution);
    for (int done = 0; done < session->job->command.warm_ups && status == STATUS_OK; done++) {
        warm_up_s += execution.wall_s;
        status = execute(session, lists, &execution);
    }
    if (warm_up_s > 0)
        CELL_SET(metadata, setup_warm_up_s, "%.6f", warm_up_s);
    if (status == STATUS_INCONCLUSIVE)
        cell_set(metadata, COL(stack_mismatch), "yes");

    /* What follows has failures of its own, which change nothing. */
    const char *cause = text_copy(arena, status_cause());
    const char *fix = text_copy(arena, status_remedy());

    monitor_watch_end(&execution.watch, metadata);
    TRY(status == STATUS_OK ? report_time(&execution) : report_output(arena, execution.process.output));
    TRY(channel_send_libraries(execution.loaded));
    return status_fix(FAIL(status, "%s", cause), "%s", fix);
}
