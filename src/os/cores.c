#include "os/cores.h"

#include <math.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

#include "os/files.h"
#include "os/host.h"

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
    struct arena arena = {0};
    struct strings lines = text_split(&arena, file_peek(&arena, host_system_path(&arena, "/proc/self/cgroup")), "\n");

    for (int i = 0; i < lines.count; i++) {
        const char *line = lines.items[i];
        const char *group = strchr(line, '/');

        if (group && text_starts_with(line, "0::"))
            add_lineage(&arena, "/sys/fs/cgroup", group, &cores);
        else if (group && strings_contain(text_split(&arena, line, ":,"), "cpu"))
            add_lineage(&arena, "/sys/fs/cgroup/cpu", group, &cores);
    }
    arena_free(&arena);
    return cores;
}

/* Rounded down: threads that wait for each other all stall when one is throttled. */
int cores_usable(struct cores cores)
{
    return (int)fmax(1, fmin(cores.affinity, cores.quota));
}
