#include "os/host.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "os/files.h"

double host_clock_s(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

void host_sleep(double seconds)
{
    nanosleep(&(struct timespec){(time_t)seconds, (long)(fmod(seconds, 1) * 1e9)}, NULL);
}

char *host_utc(struct arena *arena)
{
    struct timespec now;
    struct tm parts;
    char seconds[32];

    clock_gettime(CLOCK_REALTIME, &now);
    strftime(seconds, sizeof seconds, "%Y-%m-%dT%H:%M:%S", gmtime_r(&now.tv_sec, &parts));
    return text_format(arena, "%s.%03ldZ", seconds, now.tv_nsec / 1000000);
}

uint32_t host_random(void)
{
    uint32_t value;

    if (getrandom(&value, sizeof value, 0) != sizeof value)
        value = (uint32_t)(uint64_t)(host_clock_s() * 1e9) ^ (uint32_t)getpid() << 16;
    return value;
}

const char *host_variable_or_empty(const char *name)
{
    return getenv(name);
}

const char *host_variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

char *host_system_path(struct arena *arena, const char *path)
{
    const char *root = host_variable("BENCH_SYSTEM_ROOT");
    return text_format(arena, "%s%s", root ? root : "", path);
}

char *host_name(struct arena *arena)
{
    struct utsname names;
    return text_copy(arena, uname(&names) == 0 ? names.nodename : "");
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

bool host_is_watched(void)
{
    const char *terminal = host_variable("TERM");
    return isatty(STDERR_FILENO) && terminal && !text_equal(terminal, "dumb");
}
