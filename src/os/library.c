#include "os/library.h"

#include <uv.h>

#include "os/files.h"
#include "os/host.h"
#include "os/system.h"

static void add_files(struct arena *arena, struct strings list, const char *const *names, struct strings *candidates)
{
    for (int i = 0; i < list.count; i++) {
        for (const char *const *name = names; *name; name++) {
            const char *path = path_join(arena, list.items[i], *name);

            if (file_is_regular(path))
                strings_add(arena, candidates, path);
        }
    }
}

static enum status bind_symbols(uv_lib_t *opened, const char *name, const struct library *library, void *functions)
{
    FOR_EACH_OF (symbol, library->symbols, library->symbol_count) {
        void *address = NULL;

        if (uv_dlsym(opened, symbol->name, &address) != 0 && symbol->required)
            return FAIL(STATUS_FAILED, "this version of %s is not supported: it has no %s", name, symbol->name);
        memcpy((char *)functions + symbol->offset, &address, sizeof address);
    }
    return STATUS_OK;
}

static enum status load_file(const char *name, const struct library *library, void *functions)
{
    SCOPED_ARENA(arena);
    uv_lib_t opened;
    const char *cause;
    enum status status = STATUS_UNAVAILABLE;

    if (uv_dlopen(system_path_as_native(&arena, name), &opened) == 0)
        status = bind_symbols(&opened, name, library, functions);
    else if ((cause = system_explain_load(&arena, name, uv_dlerror(&opened))))
        status = FAIL(STATUS_FAILED, "%s is there but does not load: %s", name, cause);

    /* This frees libuv's message, and leaves the library open. */
    opened.handle = NULL;
    uv_dlclose(&opened);
    return status;
}

enum status library_load(const struct library *library, const char *last_resort, void *functions)
{
    SCOPED_ARENA(arena);
    struct strings candidates = {0};

    add_files(&arena, library_path_folders(&arena), library->names, &candidates);
    for (const char *const *name = library->names; *name; name++)
        strings_add(&arena, &candidates, *name);
    add_files(&arena, system_split_path(&arena, last_resort), library->names, &candidates);

    enum status status = STATUS_UNAVAILABLE;
    for (int i = 0; i < candidates.count && status == STATUS_UNAVAILABLE; i++)
        status = load_file(candidates.items[i], library, functions);
    return status == STATUS_UNAVAILABLE ? FAIL(status, "%s was not found", library->names[0]) : status;
}

char *library_path_setting(struct arena *arena, struct strings folders)
{
    const char *inherited = host_variable(system_library_path_variable);

    return text_format(arena, "%s=%s%s%s", system_library_path_variable,
                       system_path_as_native(arena, strings_join(arena, folders, PATH_LIST_SEPARATOR)),
                       inherited ? PATH_LIST_SEPARATOR : "", inherited ? inherited : "");
}
