/*
 * audit.h for Windows, whose loader has no such hook. The stack's folders only lead PATH, and a thread looks at the
 * DLLs of our descendants. NVIDIA's take longer than its interval to start, and stay until the process ends.
 */
#include "os/audit.h"

#include <uv.h>

#include "os/library.h"
#include "os/system.h"
#include "os/windows/wide.h"

enum { INTERVAL_MS = 50 };

struct audit_watcher {
    struct arena arena; /* the thread's own, until it is joined */
    struct process_ids earlier;
    struct string_set modules; /* process and address, to ask for each name only once */
    struct string_set paths;
    uv_thread_t thread;
    HANDLE stop;
};

static void look_at(struct audit_watcher *watcher, int id)
{
    SCOPED_ARENA(arena);
    HANDLE process = OpenProcess(PROCESS_QUERY_INFORMATION | PROCESS_VM_READ, FALSE, (DWORD)id);

    if (!process)
        return;

    struct modules modules = wide_list_dlls(&arena, process);
    FOR_EACH (module, modules) {
        int known = watcher->modules.keys.count;

        if (string_set_add(&watcher->arena, &watcher->modules, text_format(&arena, "%d %p", id, (void *)*module)) <
            known)
            continue;

        const char *path = wide_dll_path(&arena, process, *module);
        if (*path)
            string_set_add(&watcher->arena, &watcher->paths, path);
    }
    CloseHandle(process);
}

static void watch(void *context)
{
    struct audit_watcher *watcher = context;

    while (WaitForSingleObject(watcher->stop, INTERVAL_MS) == WAIT_TIMEOUT) {
        SCOPED_ARENA(arena);
        struct process_ids ids = system_list_descendants(&arena, watcher->earlier);

        FOR_EACH (id, ids)
            look_at(watcher, *id);
    }
}

enum status audit_open(struct arena *arena, struct strings files, struct audit *audit, struct strings *environment)
{
    struct audit_watcher *watcher = ARENA_NEW(arena, struct audit_watcher, 1);
    struct string_set folders = {0};

    FOR_EACH (file, files)
        string_set_add(arena, &folders, path_folder(arena, *file));
    if (files.count)
        strings_add(arena, environment, library_path_setting(arena, folders.keys));

    *audit = (struct audit){0};
    system_adopt_orphans();
    watcher->earlier = system_list_descendants(arena, (struct process_ids){0});
    watcher->stop = CreateEventW(NULL, TRUE, FALSE, NULL);
    if (!watcher->stop || uv_thread_create(&watcher->thread, watch, watcher) != 0)
        return FAIL(STATUS_FAILED, "cannot watch which libraries the program loads: %s", wide_last_error());
    audit->watcher = watcher;
    return STATUS_OK;
}

/* The thread does that. */
void audit_poll(struct audit *audit)
{
    (void)audit;
}

static void stop(struct audit_watcher *watcher)
{
    if (watcher->stop) {
        SetEvent(watcher->stop);
        uv_thread_join(&watcher->thread);
        CloseHandle(watcher->stop);
    }
    watcher->stop = NULL;
}

enum status audit_list_loaded(struct arena *arena, struct audit *audit, struct strings *paths)
{
    stop(audit->watcher);
    *paths = (struct strings){0};
    FOR_EACH (path, audit->watcher->paths.keys)
        strings_add(arena, paths, text_copy(arena, *path));
    strings_sort(paths);
    return STATUS_OK;
}

void audit_close(struct audit *audit)
{
    if (audit->watcher) {
        stop(audit->watcher);
        arena_free(&audit->watcher->arena);
    }
}
