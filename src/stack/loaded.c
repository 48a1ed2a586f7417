#include "stack/loaded.h"

#include "os/files.h"
#include "stack/api/api.h"

static bool is_part_of(const char *path, enum library_id library)
{
    return text_starts_with(path_name(path), libraries_files(library)->part_prefix);
}

static bool belongs_to(const char *path, enum library_id library)
{
    return is_part_of(path, library) || libraries_is_file_of(path, library);
}

static const char *major_version(struct arena *arena, const char *path)
{
    const char *version = library_version_in_name(path);

    return text_format(arena, "%.*s", (int)strcspn(version, "."), version);
}

static bool has_version(struct arena *arena, struct strings files, const char *path, enum library_id library)
{
    FOR_EACH (file, files) {
        if (belongs_to(*file, library) && text_equal(major_version(arena, *file), major_version(arena, path)))
            return true;
    }
    return false;
}

/* With the parts and other names of the same major version that lie beside it. */
static void add_library(struct arena *arena, const char *path, enum library_id library, struct strings *wanted)
{
    const char *folder = path_folder(arena, path);
    struct strings names = folder_list(arena, folder);

    if (has_version(arena, *wanted, path, library))
        return;
    FOR_EACH (name, names) {
        if (belongs_to(*name, library) && text_equal(major_version(arena, *name), major_version(arena, path)))
            strings_add(arena, wanted, path_join(arena, folder, *name));
    }
}

/* A set leaves the system's libraries to the loader, and has only their names. */
static const char *locate(struct arena *arena, const char *file, enum library_id library)
{
    struct strings paths = libraries_of_system(arena, library);

    FOR_EACH (path, paths) {
        if (text_equal(path_name(*path), file))
            return *path;
    }
    return file;
}

struct strings loaded_list_wanted(struct arena *arena, const struct stack *stack)
{
    struct strings wanted = {0};

    FOR_EACH (set, stack->sets) {
        for (int library = 0; library < STACK_LIBRARIES; library++) {
            if (*set->files[library] && !strstr(stack->borrowed, known_libraries[library].name))
                add_library(arena, locate(arena, set->files[library], library), library, &wanted);
        }
    }
    return wanted;
}

static bool is_wanted(struct arena *arena, const char *path, struct strings wanted)
{
    FOR_EACH (file, wanted) {
        if (text_equal(path_resolve(arena, *file), path))
            return true;
    }
    return false;
}

static bool wants_library(struct strings wanted, enum library_id library)
{
    FOR_EACH (file, wanted) {
        if (belongs_to(*file, library))
            return true;
    }
    return false;
}

const char *loaded_find_foreign(struct arena *arena, struct strings loaded, struct strings wanted)
{
    for (int library = 0; library < STACK_LIBRARIES; library++) {
        FOR_EACH (path, loaded) {
            /* Frameworks preload the builtins of their own NVRTC, which another version has no use for. */
            bool matters = library == LIBRARY_NVRTC ? libraries_is_file_of(*path, library) : belongs_to(*path, library);

            if (matters && wants_library(wanted, library) && !is_wanted(arena, *path, wanted))
                return *path;
        }
    }
    return NULL;
}

bool loaded_any_wanted(struct arena *arena, struct strings loaded, struct strings wanted)
{
    FOR_EACH (file, wanted) {
        if (strings_contain(loaded, path_resolve(arena, *file)))
            return true;
    }
    return false;
}

/* A wheel's file is called libcudnn.so.9, whatever its version. Falls back on the name. */
static const char *ask_version(struct arena *arena, const char *path, enum library_id library)
{
    static const char *const functions[STACK_LIBRARIES] = {
        [LIBRARY_NVRTC] = "nvrtcVersion", [LIBRARY_CUBLAS] = "cublasGetProperty", [LIBRARY_CUDNN] = "cudnnGetProperty"};
    const struct library file = {(const char *[]){path, NULL}, &(struct library_symbol){functions[library], 0, true},
                                 1};
    struct api_version version;
    union {
        unsigned (*get_version)(int *major, int *minor);
        unsigned (*get_property)(unsigned property, int *value);
    } api;

    if (library_load(&file, NULL, &api) != STATUS_OK)
        return library_version_in_name(path);
    if (library == LIBRARY_NVRTC)
        return api.get_version(&version.major, &version.minor)
                   ? library_version_in_name(path)
                   : text_format(arena, "%d.%d", version.major, version.minor);
    if (api.get_property(API_MAJOR, &version.major) || api.get_property(API_MINOR, &version.minor) ||
        api.get_property(API_PATCH, &version.patch))
        return library_version_in_name(path);
    return text_format(arena, "%d.%d.%d", version.major, version.minor, version.patch);
}

struct table *loaded_describe(struct arena *arena, struct strings loaded, struct table *metadata)
{
    struct table *rows = table_new(arena, "");

    FOR_EACH (path, loaded) {
        table_add_row(rows);
        cell_set(rows, COL(path), *path);
        for (int library = 0; library < STACK_LIBRARIES; library++) {
            if (!libraries_is_file_of(*path, library))
                continue;

            const char *version = ask_version(arena, *path, library);
            cell_set(rows, COL(version), version);
            cell_set(metadata, known_libraries[library].column, version);
        }
    }
    return rows;
}
