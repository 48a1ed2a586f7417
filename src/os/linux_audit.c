/* audit.h for Linux, through the loader's rtld-audit(7). The module and its log are files in our memory. */
#include "os/audit.h"

#include <unistd.h>

#include "base/embedded.h"
#include "os/files.h"
#include "os/host.h"
#include "os/linux_audit_module.h"
#include "os/system.h"

enum { MOST_LOG_BYTES = 1 << 30, MOST_PROC_BYTES = 1 << 26 };

/* Of one core's time. On a machine with many processes, a poll takes long. */
static const double POLLING_SHARE = 0.005;

/* Under an audit, a program's thread-local variables must fit into a small reserve, and jemalloc's do not. */
static const char MORE_STATIC_TLS[] = "glibc.rtld.optional_static_tls=8192";

/* By our number, since the program's processes need not inherit the handle. */
static const char *path_of(struct arena *arena, const struct shared_memory *memory)
{
    return text_format(arena, "/proc/%d/fd/%d", getpid(), memory->handle);
}

static const char *prepend(struct arena *arena, const char *variable, const char *item)
{
    const char *inherited = host_variable(variable);

    return text_format(arena, inherited ? "%s=%s:%s" : "%s=%s", variable, item, inherited);
}

enum status audit_open(struct arena *arena, struct strings files, struct audit *audit, struct strings *environment)
{
    *audit = (struct audit){.arena = arena};
    TRY(shared_memory_create(&audit->module, embedded_audit_module->size_bytes));
    memcpy(audit->module.bytes, embedded_audit_module->content, embedded_audit_module->size_bytes);
    TRY(shared_memory_create(&audit->log, 1));
    *(char *)audit->log.bytes = '\n';

    strings_add(arena, environment, prepend(arena, "LD_AUDIT", path_of(arena, &audit->module)));
    strings_add(arena, environment, prepend(arena, "GLIBC_TUNABLES", MORE_STATIC_TLS));
    strings_add(arena, environment, text_format(arena, AUDIT_LOG_VARIABLE "=%s", path_of(arena, &audit->log)));
    strings_add(arena, environment, text_format(arena, AUDIT_FILES_VARIABLE "=%s", strings_join(arena, files, ":")));
    return STATUS_OK;
}

/* Its environment as it was at the start, in which each setting ends in a NUL. */
static bool is_audited(struct arena *arena, const struct audit *audit, int process_id)
{
    const char *module = path_of(arena, &audit->module);
    struct text settings;

    return file_read(arena, text_format(arena, "/proc/%d/environ", process_id), MOST_PROC_BYTES, &settings) ==
               STATUS_OK &&
           memmem(settings.bytes, settings.length, module, strlen(module));
}

void audit_poll(struct audit *audit)
{
    double start_s = host_clock_s();
    SCOPED_ARENA(arena);

    if (start_s < audit->next_poll_s)
        return;

    struct process_ids ids = system_list_descendants(&arena, (struct process_ids){0});
    FOR_EACH (id, ids) {
        struct strings paths = is_audited(&arena, audit, *id) ? (struct strings){0} : linux_list_mapped(&arena, *id);

        FOR_EACH (path, paths)
            string_set_add(audit->arena, &audit->seen, *path);
    }
    audit->next_poll_s = start_s + (host_clock_s() - start_s) / POLLING_SHARE;
}

enum status audit_list_loaded(struct arena *arena, struct audit *audit, struct strings *paths)
{
    SCOPED_ARENA(scratch);
    struct text log;

    if (file_read(&scratch, path_of(&scratch, &audit->log), MOST_LOG_BYTES, &log) != STATUS_OK)
        return FAIL(STATUS_FAILED, "cannot tell which libraries the program loaded: %s", status_message());

    struct strings lines = text_split(&scratch, log.bytes, "\n");
    FOR_EACH (line, lines)
        string_set_add(audit->arena, &audit->seen, *line);
    *paths = (struct strings){0};
    FOR_EACH (path, audit->seen.keys)
        strings_add(arena, paths, *path);
    strings_sort(paths);
    return STATUS_OK;
}

void audit_close(struct audit *audit)
{
    shared_memory_free(&audit->module);
    shared_memory_free(&audit->log);
}
