/* What os/ declares and libuv lacks, as far as POSIX has it. The rest is in the file of each system. */
#include "os/system.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/files.h"
#include "os/host.h"
#include "os/library.h"
#include "os/process.h"
#include "os/shared_memory.h"

enum { FIRST_SHARED_HANDLE = 10 }; /* clear of a child's pipes, and of the numbers that a shell script may use */

/* A broken pipe is one of them: Ctrl-C also ends the tee that was reading our notes. */
static const int INTERRUPTS[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
static volatile sig_atomic_t deferred_signal;

/* The environment */

const char *host_variable_or_empty(const char *name)
{
    return getenv(name);
}

const char *host_home(void)
{
    return host_variable("HOME");
}

const char *host_temporary_folder(void)
{
    return host_variable("TMPDIR") ? host_variable("TMPDIR") : "/tmp";
}

const char *system_user_folder(struct arena *arena, const char *under_home)
{
    return host_home() ? path_join(arena, host_home(), under_home) : NULL;
}

bool system_terminal_draws(void)
{
    return host_variable("TERM") && !text_equal(host_variable("TERM"), "dumb");
}

/* Processes */

void process_set_up(void)
{
    sigset_t child_ended;

    /* Otherwise our own files would get the numbers of closed standard streams. */
    for (int handle = STDIN_FILENO; handle <= STDERR_FILENO; handle++) {
        if (fcntl(handle, F_GETFD) < 0)
            (void)open("/dev/null", O_RDONLY);
    }

    sigemptyset(&child_ended);
    sigaddset(&child_ended, SIGCHLD);
    sigprocmask(SIG_UNBLOCK, &child_ended, NULL);
    signal(SIGXFSZ, SIG_IGN);
    posix_set_up();
}

bool posix_is_among(struct process_ids ids, int id)
{
    FOR_EACH (each, ids) {
        if (*each == id)
            return true;
    }
    return false;
}

bool system_reap(int process_id)
{
    return waitpid(process_id, NULL, WNOHANG) == process_id;
}

struct process_arguments process_arguments(int argc, char **argv)
{
    return (struct process_arguments){argv, argc};
}

const char *const system_program_endings[] = {"", NULL};

struct strings system_program_folders(struct arena *arena)
{
    return system_split_path(arena, host_variable("PATH") ? host_variable("PATH") : "/usr/bin:/bin");
}

const char *system_describe_end(struct arena *arena, int exit_code, int signal)
{
    if (!signal)
        return text_format(arena, "exited with code %d", exit_code);
    return text_format(arena, "was killed by signal %d (%s)%s", signal, strsignal(signal),
                       signal == SIGKILL ? ", as happens when memory runs out" : "");
}

/* Signals */

static bool is_ignored(int signal)
{
    struct sigaction action;
    return sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

bool system_ignores_interrupts(void)
{
    return is_ignored(SIGINT) || is_ignored(SIGTERM) || is_ignored(SIGHUP);
}

static void remember_signal(int signal)
{
    if (!deferred_signal)
        deferred_signal = signal;
}

static void handle_interrupts(void (*handler)(int))
{
    const struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};

    /* What nohup has told us to ignore stays ignored. */
    for (int i = 0; i < COUNT_OF(INTERRUPTS); i++) {
        if (!is_ignored(INTERRUPTS[i]))
            sigaction(INTERRUPTS[i], &action, NULL);
    }
}

void process_defer_interrupts(void)
{
    handle_interrupts(remember_signal);
}

bool process_interrupted(void)
{
    return deferred_signal != 0;
}

void process_honour_interrupt(void)
{
    (void)fflush(NULL);
    handle_interrupts(SIG_DFL);
    if (deferred_signal)
        raise(deferred_signal);
}

/* Shared memory */

static int last_shared_handle;

struct file_handles system_shared_handles(struct arena *arena)
{
    struct file_handles handles = {0};

    /* All our other files close on exec. */
    for (int handle = FIRST_SHARED_HANDLE; handle <= last_shared_handle; handle++) {
        if (fcntl(handle, F_GETFD) == 0)
            LIST_ADD(arena, handles) = handle;
    }
    return handles;
}

enum status shared_memory_create(struct shared_memory *memory, size_t size_bytes)
{
    int file = posix_anonymous_file();
    int handle = file >= 0 && ftruncate(file, (off_t)size_bytes) == 0 ? fcntl(file, F_DUPFD, FIRST_SHARED_HANDLE) : -1;
    enum status status = handle >= 0
                             ? shared_memory_attach(memory, handle)
                             : FAIL(STATUS_FAILED, "cannot get %zu bytes of memory: %s", size_bytes, strerror(errno));

    if (file >= 0)
        close(file);
    if (status != STATUS_OK && handle >= 0)
        close(handle);
    return status;
}

enum status shared_memory_attach(struct shared_memory *memory, int handle)
{
    struct stat info = {0};
    void *bytes = MAP_FAILED;

    if (fstat(handle, &info) == 0)
        bytes = mmap(NULL, (size_t)info.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, handle, 0);
    if (bytes == MAP_FAILED)
        return FAIL(STATUS_FAILED, "cannot map %.0f MB of memory: %s", info.st_size / 1e6, strerror(errno));

    last_shared_handle = MAX(last_shared_handle, handle);
    *memory = (struct shared_memory){.bytes = bytes, .size_bytes = (size_t)info.st_size, .handle = handle};
    return STATUS_OK;
}

void shared_memory_free(struct shared_memory *memory)
{
    if (memory->bytes) {
        munmap(memory->bytes, memory->size_bytes);
        close(memory->handle);
    }
    *memory = (struct shared_memory){0};
}

/* Files */

char *system_path_as_ours(struct arena *arena, const char *path)
{
    return text_copy(arena, path);
}

char *system_path_as_native(struct arena *arena, const char *path)
{
    return text_copy(arena, path);
}

struct strings system_split_path(struct arena *arena, const char *list)
{
    return text_split(arena, list ? list : "", PATH_LIST_SEPARATOR);
}

enum status folder_make_private(const char *path)
{
    mode_t usual = umask(S_IRWXG | S_IRWXO);
    enum status status = folder_make(path);
    struct stat info;

    umask(usual);
    if (status == STATUS_OK &&
        (stat(path, &info) != 0 || info.st_uid != geteuid() || info.st_mode & (S_IWGRP | S_IWOTH)))
        return FAIL(STATUS_FAILED, "other users can write to %s", path);
    return status;
}

struct strings path_glob(struct arena *arena, const char *pattern)
{
    struct strings paths = {0};
    glob_t found = {0};

    if (glob(pattern, GLOB_NOESCAPE, NULL, &found) == 0) {
        for (size_t i = 0; i < found.gl_pathc; i++)
            strings_add(arena, &paths, text_copy(arena, found.gl_pathv[i]));
    }
    globfree(&found);
    return paths;
}

/* Libraries */

struct strings library_path_folders(struct arena *arena)
{
    return system_split_path(arena, host_variable(system_library_path_variable));
}

const char *library_version_of_file(struct arena *arena, const char *path)
{
    return text_copy(arena, library_version_in_name(path));
}
