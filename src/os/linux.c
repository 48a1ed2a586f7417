/* What os/ declares, and neither libuv nor POSIX has, for Linux. */
#include "os/system.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "os/files.h"
#include "os/host.h"
#include "os/library.h"
#include "os/process.h"

const char system_library_path_variable[] = "LD_LIBRARY_PATH";

/* Processes */

void process_end_with_parent(void)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

void posix_set_up(void)
{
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

void system_interrupt_with_parent(void)
{
    prctl(PR_SET_PDEATHSIG, SIGTERM);
}

void system_adopt_orphans(void)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

/* The file reads "ID (NAME) STATE PARENT ...", and a name may hold anything. 0 if there is no such process. */
static int parent_of(const char *process_id)
{
    SCOPED_ARENA(arena);
    const char *name_end = strrchr(file_peek(&arena, text_format(&arena, "/proc/%s/stat", process_id)), ')');

    return name_end && strlen(name_end) > strlen(") S") ? (int)strtol(name_end + strlen(") S"), NULL, 10) : 0;
}

struct process_ids system_list_descendants(struct arena *arena, struct process_ids spared)
{
    struct strings names = folder_list(arena, "/proc");
    int *parents = ARENA_NEW(arena, int, names.count);
    struct process_ids found = {0};

    for (int i = 0; i < names.count; i++)
        parents[i] = *names.items[i] <= '9' ? parent_of(names.items[i]) : 0;

    /* Breadth first, starting from ourselves. */
    for (int next = -1; next < found.count; next++) {
        int parent = next < 0 ? getpid() : found.items[next];

        for (int i = 0; i < names.count; i++) {
            int id = parents[i] == parent ? (int)strtol(names.items[i], NULL, 10) : 0;

            if (id && !posix_is_among(spared, id) && !posix_is_among(found, id))
                LIST_ADD(arena, found) = id;
        }
    }
    return found;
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

char *host_system_name(struct arena *arena)
{
    static const char key[] = "PRETTY_NAME=";
    const char *line = strstr(file_peek(arena, host_system_path(arena, "/etc/os-release")), key);
    struct utsname kernel = {0};

    if (line) {
        line += strlen(key) + strspn(line + strlen(key), "\"'");
        return text_format(arena, "%.*s", (int)strcspn(line, "\"'\n"), line);
    }
    (void)uname(&kernel);
    return text_format(arena, "%s %s", kernel.sysname, kernel.release);
}

bool host_is_wsl(struct arena *arena)
{
    const char *kernel = file_peek(arena, host_system_path(arena, "/proc/sys/kernel/osrelease"));
    return strstr(kernel, "microsoft") || strstr(kernel, "Microsoft");
}

int posix_anonymous_file(void)
{
    return memfd_create("lenet-bench", MFD_CLOEXEC);
}

/* Libraries */

static struct strings list_mapped(struct arena *arena, const char *maps)
{
    struct strings lines = text_split(arena, file_peek(arena, maps), "\n");
    struct strings paths = {0};

    for (int i = 0; i < lines.count; i++) {
        const char *path = strchr(lines.items[i], '/');

        if (path && strstr(path_name(path), ".so") && !strings_contain(paths, path))
            strings_add(arena, &paths, path);
    }
    strings_sort(&paths);
    return paths;
}

struct strings library_list_mapped(struct arena *arena)
{
    return list_mapped(arena, "/proc/self/maps");
}

struct strings linux_list_mapped(struct arena *arena, int process_id)
{
    return list_mapped(arena, text_format(arena, "/proc/%d/maps", process_id));
}

/* What ldconfig writes. Before glibc 2.32, a table in an older format comes first. */
struct strings library_list_registered(struct arena *arena)
{
    static const char magic[] = "glibc-ld.so.cache1.1";
    enum { HEADER_BYTES = 48, ENTRY_BYTES = 24, PATH_AT = 8, LIMIT_BYTES = 1 << 24 };
    struct strings paths = {0};
    struct text file;
    uint32_t count;
    uint32_t offset;

    if (file_read(arena, host_system_path(arena, "/etc/ld.so.cache"), LIMIT_BYTES, &file) != STATUS_OK)
        return paths;

    const char *table = memmem(file.bytes, file.length, magic, strlen(magic));
    size_t bytes = table ? file.length - (size_t)(table - file.bytes) : 0;
    if (bytes < HEADER_BYTES)
        return paths;

    memcpy(&count, table + strlen(magic), sizeof count);
    for (size_t i = 0; i < MIN(count, (bytes - HEADER_BYTES) / ENTRY_BYTES); i++) {
        memcpy(&offset, table + HEADER_BYTES + i * ENTRY_BYTES + PATH_AT, sizeof offset);
        if (offset < bytes)
            strings_add(arena, &paths, table + offset);
    }
    return paths;
}

/* The loader's words start with the file that it missed or refused, which may be a dependency. */
const char *system_explain_load(struct arena *arena, const char *name, const char *error)
{
    return text_starts_with(error, name) && strstr(error, "No such file") ? NULL : text_copy(arena, error);
}

const char *library_version_in_name(const char *path)
{
    const char *suffix = strstr(path_name(path), ".so.");
    return suffix ? suffix + strlen(".so.") : "";
}
