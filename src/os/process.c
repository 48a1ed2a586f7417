#include "os/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/numbers.h"
#include "os/files.h"
#include "os/host.h"

enum {
    REPORT_HANDLE = 100, /* in the child; clear of the shared memory that it inherits */
    EXIT_NOT_STARTED = 127,
    CHUNK_BYTES = 1 << 16,
    LAST_CHUNKS = 32,
    KEPT_OUTPUT_BYTES = 1 << 16,
    LAST_WORDS_BYTES = 600,
};
enum { OUTPUT, REPORTS };

static const double POLL_S = 0.1;
static const double ENDING_POLL_S = 0.001;
static const double LONGEST_DEATH_S = 10;

const char *process_find_program(struct arena *arena, const char *name)
{
    if (strchr(name, '/'))
        return name;

    struct strings folders = text_split(arena, host_variable("PATH") ? host_variable("PATH") : "/usr/bin:/bin", ":");
    for (int i = 0; i < folders.count; i++) {
        const char *path = path_join(arena, path_resolve(arena, folders.items[i]), name);

        if (file_is_regular(path) && access(path, X_OK) == 0)
            return path;
    }
    return NULL;
}

static const char **merge_environment(struct arena *arena, struct strings changes)
{
    struct strings merged = {0};

    for (char **variable = environ; *variable; variable++) {
        bool replaced = false;

        for (int i = 0; i < changes.count; i++)
            replaced |= strncmp(*variable, changes.items[i], strcspn(changes.items[i], "=") + 1) == 0;
        if (!replaced)
            strings_add(arena, &merged, *variable);
    }
    for (int i = 0; i < changes.count; i++)
        strings_add(arena, &merged, changes.items[i]);
    strings_add(arena, &merged, NULL);
    return merged.items;
}

/* When the machine runs out of memory, the kernel should take the child, and not the parent with its results. */
static bool volunteer_for_memory_shortage(void)
{
    static const char first_in_line[] = "1000";
    int file = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);

    return file >= 0 && write(file, first_in_line, strlen(first_in_line)) > 0;
}

/* Between fork and exec, so only async-signal-safe calls. */
static bool prepare_child(pid_t parent, const char *folder, int output, int reports)
{
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);

    (void)volunteer_for_memory_shortage();

    /* The parent may have died before the request took effect. */
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent)
        return false;
    return dup2(nothing, STDIN_FILENO) >= 0 && dup2(output, STDOUT_FILENO) >= 0 && dup2(output, STDERR_FILENO) >= 0 &&
           dup2(reports, REPORT_HANDLE) >= 0 && (!folder || chdir(folder) == 0);
}

enum status process_start(struct arena *arena, const struct process_launch *launch, struct process *process)
{
    const char *program = process_find_program(arena, launch->arguments[0]);
    const char **environment = merge_environment(arena, launch->environment);
    int output[2] = {-1, -1};
    int reports[2] = {-1, -1};

    *process = (struct process){.output = text_new(arena), .reports = text_new(arena), .ended = true};
    if (!program)
        return FAIL(STATUS_UNAVAILABLE, "%s is not installed", launch->arguments[0]);

    pid_t parent = getpid();
    pid_t child = pipe2(output, O_CLOEXEC) == 0 && pipe2(reports, O_CLOEXEC) == 0 ? fork() : -1;
    if (child == 0) {
        if (prepare_child(parent, launch->folder, output[1], reports[1]))
            execve(program, (char *const *)launch->arguments, (char *const *)environment);
        _exit(EXIT_NOT_STARTED);
    }

    int error = errno;
    close(output[1]);
    close(reports[1]);
    if (child < 0) {
        close(output[0]);
        close(reports[0]);
        return FAIL(STATUS_FAILED, "cannot start %s: %s", launch->arguments[0], strerror(error));
    }

    process->id = child;
    process->pipes[OUTPUT] = output[0];
    process->pipes[REPORTS] = reports[0];
    process->ended = false;
    return STATUS_OK;
}

static void close_pipe(struct process *process, int which)
{
    if (process->pipes[which] >= 0)
        close(process->pipes[which]);
    process->pipes[which] = -1;
}

static void drain(struct process *process, int which)
{
    struct text *text = which == OUTPUT ? &process->output : &process->reports;
    char chunk[CHUNK_BYTES];
    ssize_t length = read(process->pipes[which], chunk, sizeof chunk);

    if (length > 0)
        text_add_bytes(text, chunk, (size_t)length);
    else if (length == 0 || errno != EINTR)
        close_pipe(process, which);

    /* A library can repeat a warning for ever. */
    if (which == OUTPUT && text->length > 2 * (size_t)KEPT_OUTPUT_BYTES) {
        memmove(text->bytes, text->bytes + text->length - KEPT_OUTPUT_BYTES, KEPT_OUTPUT_BYTES + 1);
        text->length = KEPT_OUTPUT_BYTES;
    }
}

/* Returns whether anything came. */
static bool collect(struct process *process, double timeout_s)
{
    struct pollfd watched[] = {
        [OUTPUT] = {.fd = process->pipes[OUTPUT], .events = POLLIN},
        [REPORTS] = {.fd = process->pipes[REPORTS], .events = POLLIN},
    };

    if (poll(watched, COUNT_OF(watched), (int)(timeout_s * 1e3)) <= 0)
        return false;
    for (int which = OUTPUT; which <= REPORTS; which++) {
        if (watched[which].revents)
            drain(process, which);
    }
    return true;
}

static void mark_ended(struct process *process, int exit_code, int signal)
{
    /* What it wrote in its last moment is still in the pipes. */
    for (int i = 0; i < LAST_CHUNKS && collect(process, 0); i++)
        continue;
    close_pipe(process, OUTPUT);
    close_pipe(process, REPORTS);
    process->ended = true;
    process->exit_code = exit_code;
    process->signal = signal;
}

/* The pipes do not tell the end: a child may close them early, or leave them to a child of its own. */
void process_listen(struct process *process, double timeout_s)
{
    bool is_closed = process->pipes[OUTPUT] < 0 && process->pipes[REPORTS] < 0;
    int outcome = 0;

    collect(process, is_closed ? MIN(timeout_s, ENDING_POLL_S) : timeout_s);
    if (waitpid(process->id, &outcome, WNOHANG) != 0)
        mark_ended(process, WIFEXITED(outcome) ? WEXITSTATUS(outcome) : 0,
                   WIFSIGNALED(outcome) ? WTERMSIG(outcome) : 0);
}

void process_kill(struct process *process)
{
    double deadline_s = host_clock_s() + LONGEST_DEATH_S;

    if (!process->ended)
        kill(process->id, SIGKILL);
    while (!process->ended && host_clock_s() < deadline_s)
        process_listen(process, POLL_S);

    /* One that is stuck in a driver dies only when the driver lets go. */
    if (!process->ended)
        mark_ended(process, 0, SIGKILL);
}

char *process_describe_end(const struct process *process)
{
    const struct text *output = &process->output;
    struct text text = text_new(output->arena);
    const char *tail = output->bytes + output->length - MIN(output->length, (size_t)LAST_WORDS_BYTES);
    struct strings lines = text_split(text.arena, tail, "\r\n");

    if (process->signal)
        text_add(&text, "was killed by signal %d (%s)", process->signal, strsignal(process->signal));
    else
        text_add(&text, "exited with code %d", process->exit_code);
    if (process->signal == SIGKILL)
        text_add(&text, ", as happens when memory runs out");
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

enum status process_report(const void *bytes, size_t length)
{
    for (size_t sent = 0; sent < length;) {
        ssize_t written = write(REPORT_HANDLE, (const char *)bytes + sent, length - sent);

        if (written < 0 && errno != EINTR)
            return FAIL(STATUS_FAILED, "cannot report to the parent process: %s", strerror(errno));
        sent += (size_t)MAX(written, 0);
    }
    return STATUS_OK;
}
