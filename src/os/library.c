#include "os/library.h"

#include <dlfcn.h>
#include <string.h>

#include "os/files.h"
#include "os/host.h"

static void add_files(struct arena *arena, const char *folders, const char *const *names, struct strings *candidates)
{
    struct strings list = text_split(arena, folders ? folders : "", ":");

    for (int i = 0; i < list.count; i++) {
        for (const char *const *name = names; *name; name++) {
            const char *path = path_join(arena, list.items[i], *name);

            if (file_is_regular(path))
                strings_add(arena, candidates, path);
        }
    }
}

static enum status bind_symbols(void *handle, const char *name, const struct library *library, void *functions)
{
    for (int i = 0; i < library->symbol_count; i++) {
        const struct library_symbol *symbol = &library->symbols[i];
        void *address = dlsym(handle, symbol->name);

        if (!address && symbol->required)
            return FAIL(STATUS_FAILED, "this version of %s is not supported: it has no %s", name, symbol->name);
        memcpy((char *)functions + symbol->offset, &address, sizeof address);
    }
    return STATUS_OK;
}

static enum status load_first(struct strings candidates, const struct library *library, void *functions)
{
    for (int i = 0; i < candidates.count; i++) {
        const char *name = candidates.items[i];
        void *handle = dlopen(name, RTLD_LAZY | RTLD_LOCAL);

        if (handle)
            return bind_symbols(handle, name, library, functions);

        /* The loader's words start with the file that it missed or refused, which may be a dependency. */
        const char *reason = dlerror();
        if (!text_starts_with(reason, name) || !strstr(reason, "No such file"))
            return FAIL(STATUS_FAILED, "%s is there but does not load: %s", name, reason);
    }
    return FAIL(STATUS_UNAVAILABLE, "%s was not found", library->names[0]);
}

enum status library_load(const struct library *library, const char *last_resort, void *functions)
{
    struct arena arena = {0};
    struct strings candidates = {0};

    add_files(&arena, host_variable("LD_LIBRARY_PATH"), library->names, &candidates);
    for (const char *const *name = library->names; *name; name++)
        strings_add(&arena, &candidates, *name);
    add_files(&arena, last_resort, library->names, &candidates);

    enum status status = load_first(candidates, library, functions);
    arena_free(&arena);
    return status;
}

struct strings library_list_mapped(struct arena *arena)
{
    struct strings lines = text_split(arena, file_peek(arena, "/proc/self/maps"), "\n");
    struct strings paths = {0};

    for (int i = 0; i < lines.count; i++) {
        const char *path = strchr(lines.items[i], '/');

        if (path && strstr(path_name(path), ".so") && !strings_contain(paths, path))
            strings_add(arena, &paths, path);
    }
    strings_sort(&paths);
    return paths;
}

const char *library_version_in_name(const char *path)
{
    const char *suffix = strstr(path_name(path), ".so.");
    return suffix ? suffix + strlen(".so.") : "";
}

const char *library_find_mapped(struct arena *arena, const char *prefix)
{
    struct strings paths = library_list_mapped(arena);

    for (int i = 0; i < paths.count; i++) {
        if (text_starts_with(path_name(paths.items[i]), prefix))
            return paths.items[i];
    }
    return "";
}
