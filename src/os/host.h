/* Facts about this machine and this process: clocks, names, the terminal. */
#pragma once

#include <stdint.h>

#include "base/text.h"

/* Monotonic. */
double host_clock_s(void);

void host_sleep(double seconds);

/* Now, as 2026-01-31T23:59:59.999Z. */
char *host_utc(struct arena *arena);

/* Differs from call to call and between machines. For names, never for experiments. */
uint32_t host_random(void);

/* What an error of libuv means. */
const char *host_error_text(int error);

void host_set_variable(const char *name, const char *value);

/* NULL if it is unset or empty. */
const char *host_variable(const char *name);

/* NULL only if it is unset. */
const char *host_variable_or_empty(const char *name);

/* A path under /proc, /sys, /dev or /usr. Tests put BENCH_SYSTEM_ROOT in front, to stage a broken machine. */
char *host_system_path(struct arena *arena, const char *path);

char *host_name(struct arena *arena);
char *host_cpu_name(struct arena *arena);

/* Whether this is Linux inside Windows. */
bool host_is_wsl(struct arena *arena);

/* Whether a person is watching standard error, so that it can take a progress bar. */
bool host_is_watched(void);
