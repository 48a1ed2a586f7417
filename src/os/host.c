#include "os/host.h"

#include <errno.h>
#include <uv.h>

#include "os/system.h"

enum { STANDARD_ERROR = 2 };

double host_clock_s(void)
{
    return (double)uv_hrtime() * 1e-9;
}

void host_sleep(double seconds)
{
    uv_sleep((unsigned)ceil(fmax(0, seconds) * 1e3));
}

double host_time_s(void)
{
    uv_timeval64_t now;

    uv_gettimeofday(&now);
    return (double)now.tv_sec + now.tv_usec * 1e-6;
}

uint32_t host_random(void)
{
    uint32_t value;
    return uv_random(NULL, NULL, &value, sizeof value, 0, NULL) == 0 ? value : (uint32_t)uv_hrtime();
}

const char *host_error_text(int error)
{
    /* Where libuv's errors are the C library's, negated, the latter has the words that people know. */
    return UV_ENOENT + ENOENT == 0 ? strerror(-error) : uv_strerror(error);
}

void host_set_variable(const char *name, const char *value)
{
    uv_os_setenv(name, value);
}

const char *host_variable(const char *name)
{
    const char *value = host_variable_or_empty(name);
    return value && *value ? value : NULL;
}

char *host_system_path(struct arena *arena, const char *path)
{
    const char *root = host_variable("BENCH_SYSTEM_ROOT");
    return text_format(arena, "%s%s", root ? root : "", path);
}

char *host_name(struct arena *arena)
{
    char name[UV_MAXHOSTNAMESIZE];
    return text_copy(arena, uv_os_gethostname(name, &(size_t){sizeof name}) == 0 ? name : "");
}

double host_ram_bytes(void)
{
    return (double)uv_get_total_memory();
}

bool host_is_watched(void)
{
    return uv_guess_handle(STANDARD_ERROR) == UV_TTY && system_terminal_draws();
}
