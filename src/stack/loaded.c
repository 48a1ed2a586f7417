#include "stack/loaded.h"

#include "os/files.h"
#include "os/library.h"

/* Python packages that decide a program's speed, by their folder and by the name that pip gives their record. */
static const struct {
    const char *folder;
    const char *record;
    const char *title;
} FRAMEWORKS[] = {
    {"/torch/", "torch-*", "PyTorch"},
    {"/jaxlib/", "jaxlib-*", "JAX"},
    {"/tensorflow/", "tensorflow-*", "TensorFlow"},
    {"/onnxruntime/", "onnxruntime*", "ONNX Runtime"},
    {"/cupy/", "cupy*", "CuPy"},
    {"/triton/", "triton-*", "Triton"},
    {"/nvidia/nccl/", "nvidia_nccl_*", "NCCL"},
};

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

bool loaded_wants(struct strings wanted, enum library_id library)
{
    FOR_EACH (file, wanted) {
        if (belongs_to(*file, library))
            return true;
    }
    return false;
}

/* The first of `loaded` that stands in for a wanted library and is no wanted file; or NULL. */
static const char *find_foreign(struct arena *arena, struct strings loaded, struct strings wanted)
{
    for (int library = 0; library < STACK_LIBRARIES; library++) {
        FOR_EACH (path, loaded) {
            /* Frameworks preload the builtins of their own NVRTC, which another version has no use for. */
            bool matters = library == LIBRARY_NVRTC ? libraries_is_file_of(*path, library) : belongs_to(*path, library);

            if (matters && loaded_wants(wanted, library) && !is_wanted(arena, *path, wanted))
                return *path;
        }
    }
    return NULL;
}

static bool has_any_wanted(struct arena *arena, struct strings loaded, struct strings wanted)
{
    FOR_EACH (file, wanted) {
        if (strings_contain(loaded, path_resolve(arena, *file)))
            return true;
    }
    return false;
}

enum status loaded_check_stack(struct arena *arena, struct strings loaded, struct strings wanted, bool has_finished)
{
    const char *foreign = find_foreign(arena, loaded, wanted);

    if (foreign)
        return status_fix(FAIL(STATUS_INCONCLUSIVE, "the program loaded %s, which is not in this stack", foreign),
                          "give a complete stack, of the major versions that the program was built for");
    if (has_finished && wanted.count && !has_any_wanted(arena, loaded, wanted))
        return status_fix(FAIL(STATUS_INCONCLUSIVE, "the program loaded none of this stack's libraries"),
                          "check that it uses them, as shared libraries, and outside a container");
    return STATUS_OK;
}

const char *loaded_parts_folder(struct arena *arena, struct strings loaded, const char *path, enum library_id library)
{
    const char *own = path_folder(arena, path);
    const char *other = NULL;

    FOR_EACH (part, loaded) {
        if (!is_part_of(*part, library) || !text_equal(major_version(arena, *part), major_version(arena, path)))
            continue;
        if (text_equal(path_folder(arena, *part), own))
            return own;
        other = path_folder(arena, *part);
    }
    return other ? other : own;
}

/* The record lies beside the package, and is called NAME-VERSION.dist-info. */
static const char *package_version(struct arena *arena, const char *path, const char *folder, const char *record)
{
    for (const char *at = strstr(path, folder); at; at = strstr(at + 1, folder)) {
        const char *packages = path_as_pattern(arena, text_format(arena, "%.*s", (int)(at - path), path));
        struct strings records = path_glob(arena, text_format(arena, "%s/%s.dist-info", packages, record));
        const char *dash = records.count ? strchr(path_name(records.items[0]), '-') : NULL;

        if (dash)
            return text_format(arena, "%.*s", (int)(strlen(dash) - strlen("-.dist-info")), dash + 1);
    }
    return NULL;
}

const char *loaded_frameworks(struct arena *arena, struct strings loaded)
{
    struct text found = text_new(arena);

    FOR_EACH_OF (framework, FRAMEWORKS, COUNT_OF(FRAMEWORKS)) {
        const char *version = NULL;

        for (int i = 0; i < loaded.count && !version; i++)
            version = package_version(arena, loaded.items[i], framework->folder, framework->record);
        if (version)
            text_add_item(&found, ", ", "%s %s", framework->title, version);
    }
    return found.bytes;
}
