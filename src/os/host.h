/* Facts about this machine and this process: clocks, names, the terminal, cores. */
#pragma once

#include <stdint.h>

#include "base/text.h"

/* Monotonic. */
double host_clock_s(void);

void host_sleep(double seconds);

/* Since 1970. */
double host_time_s(void);

/* Differs from call to call and between machines. For names, never for experiments. */
uint32_t host_random(void);

/* What an error of libuv means. */
const char *host_error_text(int error);

void host_set_variable(const char *name, const char *value);

/* NULL if it is unset or empty. */
const char *host_variable(const char *name);

/* NULL only if it is unset. */
const char *host_variable_or_empty(const char *name);

/* The user's own folder, or NULL. */
const char *host_home(void);

const char *host_temporary_folder(void);

/* A path under /proc, /sys, /dev or /usr. Tests put BENCH_SYSTEM_ROOT in front, to stage a broken machine. */
char *host_system_path(struct arena *arena, const char *path);

char *host_name(struct arena *arena);
char *host_cpu_name(struct arena *arena);

/* The operating system and its release: "Ubuntu 24.04.1 LTS", or "Windows 11 (build 26100)". */
char *host_system_name(struct arena *arena);

/* What the operating system has, which is a little less than is installed. */
double host_ram_bytes(void);

/* Whether this is Linux inside Windows. */
bool host_is_wsl(struct arena *arena);

/* Whether a person is watching standard error, so that it can take a progress bar. */
bool host_is_watched(void);

/* How much CPU this process may use, by its affinity mask and its control group. */
struct cores {
    int affinity;
    double quota;       /* in cores: the tightest of the group's and its parents'; INFINITY if there is none */
    double throttled_s; /* for which those quotas have stopped their groups so far, summed over the cores */
};

struct cores cores_now(void);

/* Lets this thread, and the threads and processes that it starts, run on these cores only. */
void cores_set_affinity(const int *cores, int count);

/* How many threads can run without a stop. Rounded down: threads that wait for each other stall if one is throttled. */
static inline int cores_usable(struct cores cores)
{
    return (int)fmax(1, fmin(cores.affinity, cores.quota));
}
