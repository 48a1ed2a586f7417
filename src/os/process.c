#include "os/process.h"

#include <strings.h>
#include <uv.h>

#include "os/files.h"
#include "os/host.h"
#include "os/system.h"

enum { CHILD_STDIN, CHILD_STDOUT, CHILD_STDERR, CHILD_REPORTS, CHILD_HANDLES };
enum { CHUNK_BYTES = 1 << 16, KEPT_OUTPUT_BYTES = 1 << 16, LAST_WORDS_BYTES = 600 };

static const double POLL_S = 0.1;
static const double KILL_ROUND_S = 0.01;
static const double GRACE_S = 2;
static const double LONGEST_DEATH_S = 10;

/* All on libuv's default loop, with the process as their data. */
struct process_handles {
    uv_process_t child;
    uv_pipe_t output;
    uv_pipe_t reports;
    uv_timer_t timeout;
    struct process_listener listener;
    bool with_descendants;
    struct process_ids inherited; /* the descendants that we had before it, such as the tee of `> >(tee log)` */
    int closing;                  /* how many handles */
};

static const char *complete_program(struct arena *arena, const char *path)
{
    for (const char *const *ending = system_program_endings; *ending; ending++) {
        const char *whole =
            text_ends_with(text_lower(arena, path), *ending) ? path : text_format(arena, "%s%s", path, *ending);

        if (file_is_program(whole))
            return whole;
    }
    return NULL;
}

const char *process_find_program(struct arena *arena, const char *name)
{
    if (path_has_folder(name)) {
        const char *path = complete_program(arena, name);

        return path ? path : name;
    }

    struct strings folders = system_program_folders(arena);
    FOR_EACH (folder, folders) {
        const char *path = complete_program(arena, path_join(arena, path_resolve(arena, *folder), name));

        if (path)
            return path;
    }
    return NULL;
}

static char **merge_environment(struct arena *arena, struct strings changes)
{
    struct strings merged = {0};
    uv_env_item_t *ours;
    int count;

    uv_os_environ(&ours, &count);
    for (int i = 0; i < count; i++) {
        const char *setting = text_format(arena, "%s=%s", ours[i].name, ours[i].value);
        int (*compare)(const char *, const char *, size_t) = ON_WINDOWS ? strncasecmp : strncmp;
        bool replaced = false;

        for (int change = 0; change < changes.count; change++)
            replaced |= compare(setting, changes.items[change], strlen(ours[i].name) + 1) == 0;
        if (!replaced)
            strings_add(arena, &merged, setting);
    }
    uv_os_free_environ(ours, count);

    for (int i = 0; i < changes.count; i++)
        strings_add(arena, &merged, changes.items[i]);
    strings_add(arena, &merged, NULL);
    return (char **)merged.items;
}

static void lend_buffer(uv_handle_t *pipe, size_t suggested_bytes, uv_buf_t *buffer)
{
    static char chunk[CHUNK_BYTES];

    (void)pipe;
    *buffer = uv_buf_init(chunk, (unsigned)MIN(suggested_bytes, sizeof chunk));
}

static void on_read(uv_stream_t *pipe, ssize_t length, const uv_buf_t *buffer)
{
    struct process *process = pipe->data;
    struct text *output = &process->output;
    bool is_output = pipe == (uv_stream_t *)&process->handles->output;

    if (length < 0) {
        uv_read_stop(pipe);
        return;
    }
    text_add_bytes(is_output ? output : &process->reports, buffer->base, (size_t)length);
    if (process->handles->listener.hear)
        process->handles->listener.hear(process->handles->listener.context, buffer->base, (size_t)length);

    /* A library can repeat a warning for ever. */
    if (output->length > 2 * (size_t)KEPT_OUTPUT_BYTES) {
        memmove(output->bytes, output->bytes + output->length - KEPT_OUTPUT_BYTES, KEPT_OUTPUT_BYTES + 1);
        output->length = KEPT_OUTPUT_BYTES;
    }
}

/* The pipes do not tell the end: a child may close them early, or leave them to a child of its own. */
static void on_child_exit(uv_process_t *child, int64_t exit_code, int signal)
{
    struct process *process = child->data;

    process->ended = true;
    process->end_s = host_clock_s();
    process->exit_code = (int)exit_code;
    process->signal = signal;
}

static void on_timeout(uv_timer_t *timer)
{
    uv_stop(timer->loop);
}

/* Reads from a new pipe, whose other end is for the child. Returns 0 or a libuv error. */
static int open_pipe(uv_pipe_t *pipe, uv_stdio_container_t *child_end)
{
    uv_file ends[2];
    int error = uv_pipe(ends, UV_NONBLOCK_PIPE, 0);

    if (error)
        return error;
    *child_end = (uv_stdio_container_t){.flags = UV_INHERIT_FD, .data.fd = ends[1]};
    error = uv_pipe_open(pipe, ends[0]);
    return error ? error : uv_read_start((uv_stream_t *)pipe, lend_buffer, on_read);
}

static int spawn(struct process_handles *handles, uv_process_options_t options)
{
    SCOPED_ARENA(arena);
    struct file_handles shared = handles->listener.hear ? (struct file_handles){0} : system_shared_handles(&arena);
    int count = shared.count ? shared.items[shared.count - 1] + 1 : CHILD_HANDLES;
    uv_stdio_container_t *streams = ARENA_NEW(&arena, uv_stdio_container_t, count);
    int error = open_pipe(&handles->output, &streams[CHILD_STDOUT]);

    /* On macOS, libuv closes every handle that is not listed. */
    FOR_EACH (handle, shared)
        streams[*handle] = (uv_stdio_container_t){.flags = UV_INHERIT_FD, .data.fd = *handle};
    streams[CHILD_STDERR] = streams[CHILD_STDOUT];
    options.stdio = streams;
    options.stdio_count = handles->listener.hear ? CHILD_REPORTS : count;
    if (!error && !handles->listener.hear)
        error = open_pipe(&handles->reports, &streams[CHILD_REPORTS]);
    if (!error)
        error = uv_spawn(uv_default_loop(), &handles->child, &options);

    for (int i = CHILD_STDERR; i <= CHILD_REPORTS; i++) {
        if (streams[i].flags == UV_INHERIT_FD)
            uv_fs_close(NULL, &(uv_fs_t){0}, streams[i].data.fd, NULL);
    }
    return error;
}

static void on_close(uv_handle_t *handle)
{
    ((struct process *)handle->data)->handles->closing--;
}

static void close_if_owned(uv_handle_t *handle, void *process)
{
    if (handle->data == process) {
        ((struct process *)process)->handles->closing++;
        uv_close(handle, on_close);
    }
}

/* The first pass of the loop reads what the child wrote in its last moment. */
static void close_handles(struct process *process)
{
    uv_run(uv_default_loop(), UV_RUN_NOWAIT);
    uv_walk(uv_default_loop(), close_if_owned, process);
    while (process->handles->closing)
        uv_run(uv_default_loop(), UV_RUN_NOWAIT);
}

/*
 * libuv lets a child ignore no signal, so under nohup it has to be out of the terminal's reach. And a script that ends
 * with `kill 0` must not reach us. On Windows, a child without our console would open windows of its own.
 */
static bool needs_own_session(const struct process_launch *launch)
{
    return system_ignores_interrupts() || (launch->with_descendants && !ON_WINDOWS);
}

enum status process_start(struct arena *arena, const struct process_launch *launch, struct process *process)
{
    const char *name = launch->arguments[0];
    struct process_handles *handles = ARENA_NEW(arena, struct process_handles, 1);
    uv_loop_t *loop = uv_default_loop();
    uv_process_options_t options = {
        .file = process_find_program(arena, name),
        .args = (char **)launch->arguments,
        .env = merge_environment(arena, launch->environment),
        .cwd = launch->folder,
        .exit_cb = on_child_exit,
        .flags = needs_own_session(launch) ? UV_PROCESS_DETACHED : 0,
    };

    *process =
        (struct process){.handles = handles, .output = text_new(arena), .reports = text_new(arena), .ended = true};
    if (!options.file)
        return FAIL(STATUS_UNAVAILABLE, "%s is not installed", name);
    if (!loop)
        return FAIL(STATUS_FAILED, "cannot start %s: too many files are open, or memory has run out", name);

    uv_pipe_init(loop, &handles->output, false);
    uv_pipe_init(loop, &handles->reports, false);
    uv_timer_init(loop, &handles->timeout);
    handles->child.data = handles->output.data = handles->reports.data = handles->timeout.data = process;

    if (launch->listener.hear)
        uv_disable_stdio_inheritance();
    handles->listener = launch->listener;
    handles->with_descendants = launch->with_descendants;
    if (launch->with_descendants) {
        system_adopt_orphans();
        handles->inherited = system_list_descendants(arena, (struct process_ids){0});
    }

    process->start_s = host_clock_s();

    int error = spawn(handles, options);
    if (error) {
        close_handles(process);
        return FAIL(STATUS_FAILED, "cannot start %s: %s", name, host_error_text(error));
    }
    process->id = handles->child.pid;
    process->ended = false;
    system_sacrifice_first(arena, process->id);
    return STATUS_OK;
}

void process_listen(struct process *process, double timeout_s)
{
    if (process->ended)
        return;

    uv_update_time(uv_default_loop());
    uv_timer_start(&process->handles->timeout, on_timeout, (uint64_t)(timeout_s * 1e3), 0);
    while (uv_is_active((uv_handle_t *)&process->handles->timeout) && !process->ended)
        uv_run(uv_default_loop(), UV_RUN_ONCE);
    if (process->ended)
        close_handles(process);
}

/* Reaps those that have ended, so the child itself must have been heard of. */
static struct process_ids list_running(struct arena *arena, const struct process *process)
{
    struct process_ids all = system_list_descendants(arena, process->handles->inherited);
    struct process_ids running = {0};

    FOR_EACH (id, all) {
        if (!system_reap(*id))
            LIST_ADD(arena, running) = *id;
    }
    return running;
}

int process_await_descendants(const struct process *process)
{
    double deadline_s = host_clock_s() + GRACE_S;

    for (;; host_sleep(KILL_ROUND_S)) {
        SCOPED_ARENA(arena);
        int running = list_running(&arena, process).count;

        if (!running || host_clock_s() > deadline_s)
            return running;
    }
}

/* Only they can end what is out of our reach: a container, a Slurm step, the ranks on other nodes. */
static void ask_to_end(struct process *process)
{
    SCOPED_ARENA(arena);

    if (!process->ended)
        uv_process_kill(&process->handles->child, SIGTERM);
    process_listen(process, GRACE_S);
    if (!process->ended)
        return;

    struct process_ids running = list_running(&arena, process);
    FOR_EACH (id, running)
        uv_kill(*id, SIGTERM);
    process_await_descendants(process);
}

/* In rounds, since one may start another at the last moment. Those that we may not kill, as under sudo, stay. */
static void kill_descendants(const struct process *process)
{
    double deadline_s = host_clock_s() + LONGEST_DEATH_S;

    for (int killed = 1; killed && host_clock_s() < deadline_s;) {
        SCOPED_ARENA(arena);
        struct process_ids running = list_running(&arena, process);

        killed = 0;
        FOR_EACH (id, running)
            killed += uv_kill(*id, SIGKILL) == 0;
        host_sleep(killed ? KILL_ROUND_S : 0);
    }
}

void process_kill(struct process *process)
{
    if (process->handles->with_descendants)
        ask_to_end(process);
    if (!process->ended)
        uv_process_kill(&process->handles->child, SIGKILL);
    process_listen(process, LONGEST_DEATH_S);

    /* One that is stuck in a driver dies only when the driver lets go. */
    if (!process->ended) {
        on_child_exit(&process->handles->child, 0, SIGKILL);
        close_handles(process);
    }
    if (process->handles->with_descendants)
        kill_descendants(process);
}

char *process_describe_end(const struct process *process)
{
    const struct text *output = &process->output;
    struct text text = text_new(output->arena);
    const char *tail = output->bytes + output->length - MIN(output->length, (size_t)LAST_WORDS_BYTES);
    struct strings lines = text_split(text.arena, tail, "\r\n");

    text_add(&text, "%s", system_describe_end(text.arena, process->exit_code, process->signal));
    if (lines.count)
        text_add(&text, ": %s", strings_join(text.arena, lines, " "));
    return text.bytes;
}

enum status process_run(struct arena *arena, const struct process_launch *launch, double timeout_s,
                        struct process *process)
{
    const char *name = launch->arguments[0];
    double deadline_s = host_clock_s() + timeout_s;
    bool was_interrupted = process_interrupted();

    TRY(process_start(arena, launch, process));
    while (!process->ended && host_clock_s() < deadline_s && process_interrupted() == was_interrupted)
        process_listen(process, POLL_S);

    if (!process->ended) {
        process_kill(process);
        if (process_interrupted() != was_interrupted)
            return FAIL(STATUS_FAILED, "%s was interrupted", name);
        return FAIL(STATUS_FAILED, "%s did not finish in %.0f s", name, timeout_s);
    }
    if (process->signal || process->exit_code)
        return FAIL(STATUS_FAILED, "%s %s", name, process_describe_end(process));
    return STATUS_OK;
}

void process_become_guardian(void)
{
    process_defer_interrupts();
    system_interrupt_with_parent();
}

enum status process_report(const void *bytes, size_t length)
{
    int error = file_write_to_handle(CHILD_REPORTS, bytes, length);
    return error ? FAIL(STATUS_FAILED, "cannot report to the parent process: %s", host_error_text(error)) : STATUS_OK;
}
