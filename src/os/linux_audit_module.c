/*
 * A shared library of its own, which the loader calls in each of a user's processes as it looks for a library and as it
 * opens one. It hooks no symbol, so the program's calls go straight to their targets.
 */
#include "os/linux_audit_module.h"

#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

/* Copies, since a program may write its title over its environment. */
static char *log_path;
static char *files; /* one after the other, up to an empty one */

EXPORTED unsigned la_version(unsigned version)
{
    const char *log = getenv(AUDIT_LOG_VARIABLE);
    const char *list = getenv(AUDIT_FILES_VARIABLE);

    log_path = log ? strdup(log) : NULL;
    files = list ? calloc(strlen(list) + 2, 1) : NULL;
    for (size_t i = 0; files && list[i]; i++)
        files[i] = list[i] == ':' ? '\0' : list[i];
    return version;
}

static const char *name_of(const char *path)
{
    return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

/* libcudnn.so.9 agrees with libcudnn.so and libcudnn.so.9.10.2, and not with libcudnn.so.8. */
static bool agree(const char *one, const char *other)
{
    while (*one && *one == *other) {
        one++;
        other++;
    }
    return (!*one && (!*other || *other == '.')) || (!*other && *one == '.');
}

/* NOLINTBEGIN(readability-non-const-parameter, readability-inconsistent-declaration-parameter-name): link.h's */
EXPORTED char *la_objsearch(const char *name, uintptr_t *cookie, unsigned stage)
{
    (void)cookie;
    for (char *file = files; stage == LA_SER_ORIG && file && *file; file += strlen(file) + 1) {
        if (agree(name_of(name), name_of(file)))
            return file;
    }
    return (char *)name;
}

/* The log is open only for a moment, so that the program's own handles keep their numbers. */
EXPORTED unsigned la_objopen(struct link_map *library, Lmid_t space, uintptr_t *cookie)
{
    static char line[PATH_MAX];
    int log = log_path && realpath(library->l_name, line) ? open(log_path, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;

    (void)space;
    (void)cookie;
    if (log >= 0) {
        size_t length = strlen(line);

        line[length] = '\n';
        (void)!write(log, line, length + 1);
        close(log);
    }
    return 0;
}
/* NOLINTEND(readability-non-const-parameter, readability-inconsistent-declaration-parameter-name) */
