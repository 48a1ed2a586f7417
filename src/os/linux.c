/* All that os/ declares and libuv lacks, for Linux. A port to another system is a file like this one. */
#include "os/system.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/utsname.h>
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

const char system_library_path_variable[] = "LD_LIBRARY_PATH";
const char system_path_separator[] = ":";

/* Processes */

void process_end_with_parent(void)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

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

    /* libuv has no hook between fork and exec, but the C library has. */
    pthread_atfork(NULL, NULL, process_end_with_parent);

    /* Or top and nvidia-smi would call a worker "exe". */
    prctl(PR_SET_NAME, "lenet-bench");
}

const char *process_own_program(void)
{
    return "/proc/self/exe";
}

char *process_name(struct arena *arena, int id)
{
    return file_peek(arena, text_format(arena, "/proc/%d/comm", id));
}

void system_sacrifice_first(struct arena *arena, int process_id)
{
    FILE *score = fopen(text_format(arena, "/proc/%d/oom_score_adj", process_id), "we");

    if (score) {
        fputs("1000", score);
        fclose(score);
    }
}

/* Signals */

const char *system_signal_name(int signal)
{
    return strsignal(signal);
}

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

/* The machine */

static struct strings words_in(struct arena *arena, const char *folder, const char *name)
{
    return text_split(arena, file_peek(arena, path_join(arena, folder, name)), " \n");
}

/* 0 if it is missing, or no number. */
static double number_at(struct strings words, int index)
{
    double value;
    return index < words.count && text_to_real(words.items[index], &value) ? value : 0;
}

/* Version 2 has "QUOTA PERIOD" in one file, version 1 a file for each. No limit is "max" or -1. */
static void add_group(struct arena *arena, const char *folder, struct cores *cores)
{
    struct strings both = words_in(arena, folder, "cpu.max");
    double quota_us = number_at(both, 0) + number_at(words_in(arena, folder, "cpu.cfs_quota_us"), 0);
    double period_us = number_at(both, 1) + number_at(words_in(arena, folder, "cpu.cfs_period_us"), 0);

    if (!(quota_us > 0 && period_us > 0))
        return;
    cores->quota = fmin(cores->quota, quota_us / period_us);

    struct strings statistics = words_in(arena, folder, "cpu.stat");
    for (int i = 0; i < statistics.count; i++) {
        if (text_equal(statistics.items[i], "throttled_usec"))
            cores->throttled_s += number_at(statistics, i + 1) * 1e-6;
        else if (text_equal(statistics.items[i], "throttled_time"))
            cores->throttled_s += number_at(statistics, i + 1) * 1e-9;
    }
}

/* In a container the mount may be the group itself, and the folders that `group` names missing. */
static void add_lineage(struct arena *arena, const char *mount, const char *group, struct cores *cores)
{
    struct strings levels = text_split(arena, group, "/");
    const char *folder = host_system_path(arena, mount);

    add_group(arena, folder, cores);
    for (int level = 0; level < levels.count; level++) {
        folder = path_join(arena, folder, levels.items[level]);
        add_group(arena, folder, cores);
    }
}

struct cores cores_now(void)
{
    cpu_set_t mask;
    bool has_mask = sched_getaffinity(0, sizeof mask, &mask) == 0;
    struct cores cores = {has_mask ? CPU_COUNT(&mask) : (int)sysconf(_SC_NPROCESSORS_ONLN), .quota = INFINITY};
    SCOPED_ARENA(arena);
    struct strings lines = text_split(&arena, file_peek(&arena, host_system_path(&arena, "/proc/self/cgroup")), "\n");

    for (int i = 0; i < lines.count; i++) {
        const char *line = lines.items[i];
        const char *group = strchr(line, '/');

        if (group && text_starts_with(line, "0::"))
            add_lineage(&arena, "/sys/fs/cgroup", group, &cores);
        else if (group && strings_contain(text_split(&arena, line, ":,"), "cpu"))
            add_lineage(&arena, "/sys/fs/cgroup/cpu", group, &cores);
    }
    return cores;
}

void cores_set_affinity(const int *cores, int count)
{
    cpu_set_t mask;

    CPU_ZERO(&mask);
    for (int i = 0; i < count; i++)
        CPU_SET(cores[i], &mask);
    (void)sched_setaffinity(0, sizeof mask, &mask);
}

char *host_cpu_name(struct arena *arena)
{
    char *line = strstr(file_peek(arena, "/proc/cpuinfo"), "model name");
    char *colon = line ? strchr(line, ':') : NULL;
    struct utsname names;

    if (!colon)
        return text_copy(arena, uname(&names) == 0 ? names.machine : "");
    colon[strcspn(colon, "\n")] = '\0';
    return text_trim(colon + 1);
}

bool host_is_wsl(struct arena *arena)
{
    const char *kernel = file_peek(arena, host_system_path(arena, "/proc/sys/kernel/osrelease"));
    return strstr(kernel, "microsoft") || strstr(kernel, "Microsoft");
}

/* Shared memory */

enum status shared_memory_create(struct shared_memory *memory, size_t size_bytes)
{
    int file = memfd_create("lenet-bench", MFD_CLOEXEC);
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

/* Files and libraries */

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

    if (glob(pattern, 0, NULL, &found) == 0) {
        for (size_t i = 0; i < found.gl_pathc; i++)
            strings_add(arena, &paths, text_copy(arena, found.gl_pathv[i]));
    }
    globfree(&found);
    return paths;
}

struct strings library_list_mapped(struct arena *arena)
{
    struct strings lines = text_split(arena, file_peek(arena, "/proc/self/maps"), "\n");
    struct strings paths = {0};

    for (int i = 0; i < lines.count; i++) {
        const char *path = strchr(lines.items[i], '/');

        if (path && strstr(path_name(path), ".so") && !strings_contain(paths, path))
            strings_add(arena, &paths, path);
    }
    strings_sort(&paths);
    return paths;
}

const char *library_version_in_name(const char *path)
{
    const char *suffix = strstr(path_name(path), ".so.");
    return suffix ? suffix + strlen(".so.") : "";
}
