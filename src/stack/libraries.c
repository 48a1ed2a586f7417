#include "stack/libraries.h"

#include "os/files.h"
#include "os/host.h"
#include "os/library.h"

enum { HASH_DIGITS = 8 };

/* clang-format off */
const struct known_library known_libraries[LIBRARY_COUNT] = {
    [LIBRARY_NVRTC] = {"nvrtc", "NVRTC", COL(cuda_version), "BENCH_NVRTC_FILE",
        .on_linux = {"libnvrtc.so", "libnvrtc-builtins", {
        "libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2", "libnvrtc.so.11.1", "libnvrtc.so.11.0",
        "libnvrtc.so.10.2", "libnvrtc.so.10.1", "libnvrtc.so.10.0", "libnvrtc.so.9.2", "libnvrtc.so.9.1",
        "libnvrtc.so.9.0"}},
        .on_windows = {"nvrtc64_", "nvrtc-builtins", {
        "nvrtc64_130_0.dll", "nvrtc64_120_0.dll", "nvrtc64_112_0.dll", "nvrtc64_111_0.dll", "nvrtc64_110_0.dll",
        "nvrtc64_102_0.dll", "nvrtc64_101_0.dll", "nvrtc64_100_0.dll", "nvrtc64_92.dll", "nvrtc64_91.dll",
        "nvrtc64_90.dll"}}},
    [LIBRARY_CUBLAS] = {"cublas", "cuBLAS", COL(cublas_version), "BENCH_CUBLAS_FILE",
        .on_linux = {"libcublas.so", "libcublasLt", {
        "libcublas.so.13", "libcublas.so.12", "libcublas.so.11", "libcublas.so.10", "libcublas.so.10.0",
        "libcublas.so.9.2", "libcublas.so.9.1", "libcublas.so.9.0"}},
        .on_windows = {"cublas64_", "cublasLt", {
        "cublas64_13.dll", "cublas64_12.dll", "cublas64_11.dll", "cublas64_10.dll", "cublas64_100.dll",
        "cublas64_92.dll", "cublas64_91.dll", "cublas64_90.dll"}}, .parts_share_version = true},
    [LIBRARY_CUDNN] = {"cudnn", "cuDNN", COL(cudnn_version), "BENCH_CUDNN_FILE",
        .on_linux = {"libcudnn.so", "libcudnn_", {
        "libcudnn.so.9", "libcudnn.so.8", "libcudnn.so.7"}},
        .on_windows = {"cudnn64_", "cudnn_", {"cudnn64_9.dll", "cudnn64_8.dll", "cudnn64_7.dll"}}},

    /* Never the bare libcuda.so, which is the name of the toolkit's stub. */
    [LIBRARY_DRIVER] = {"driver", "libcuda", COL(driver_version), .on_linux = {"libcuda.so", NULL, {"libcuda.so.1"}},
        .on_windows = {"nvcuda.dll", NULL, {"nvcuda.dll"}}},
    [LIBRARY_NVML] = {"nvml", "NVML", NULL, .on_linux = {"libnvidia-ml.so", NULL, {"libnvidia-ml.so.1"}},
        .on_windows = {"nvml.dll", NULL, {"nvml.dll"}}},
    [LIBRARY_OPENBLAS] = {"openblas", "OpenBLAS", COL(openblas_version), .on_linux = {"libopenblas", NULL, {
        "libopenblas.so.0"}},
        .on_windows = {"openblas.dll", NULL, {"openblas.dll"}},
        .on_macos = {"libopenblas", NULL, {"libopenblas.0.dylib"}}},
};
/* clang-format on */

const struct library_files *libraries_files(enum library_id library)
{
    if (ON_MACOS && library == LIBRARY_OPENBLAS)
        return &known_libraries[library].on_macos;
    return ON_WINDOWS ? &known_libraries[library].on_windows : &known_libraries[library].on_linux;
}

/* A wheel that bundles a library puts a hash into its name: libnvrtc-672ee683.so.11.2. */
bool libraries_is_file_of(const char *path, enum library_id library)
{
    const char *prefix = libraries_files(library)->prefix;
    const char *name = path_name(path);
    size_t stem = strcspn(prefix, ".");

    if (strncmp(name, prefix, stem) != 0)
        return false;
    name += stem;
    if ((*name == '-' || *name == '.') && strspn(name + 1, "0123456789abcdef") == HASH_DIGITS)
        name += 1 + HASH_DIGITS;
    return text_starts_with(name, prefix + stem);
}

struct strings libraries_in_folder(struct arena *arena, const char *folder, enum library_id library)
{
    const struct library_files *files = libraries_files(library);
    struct strings present = path_glob(arena, text_format(arena, "%s/%.*s*", path_as_pattern(arena, folder),
                                                          (int)strcspn(files->prefix, "."), files->prefix));
    struct strings paths = {0};

    for (const char *const *name = files->names; *name; name++) {
        const char *version = library_version_in_name(*name);
        const char *found = NULL;

        /* A hashed name has no link, and may end in the whole version. */
        FOR_EACH (path, present) {
            const char *own = text_format(arena, "%s.", library_version_in_name(*path));
            bool is_hashed = libraries_is_file_of(*path, library) && !text_starts_with(path_name(*path), files->prefix);

            if (text_equal(path_name(*path), *name) ||
                (!found && is_hashed && text_starts_with(own, text_format(arena, "%s.", version))))
                found = *path;
        }
        if (found && !strings_contain(paths, found))
            strings_add(arena, &paths, found);
    }
    return paths;
}

/* The loader takes the first file of each name, and passes over a link that dangles. */
static void add_loadable(struct arena *arena, struct strings *paths, const char *path)
{
    FOR_EACH (known, *paths) {
        if (!text_equal(path_name(*known), path_name(path)))
            continue;
        if (!file_exists(*known))
            *known = path;
        return;
    }
    strings_add(arena, paths, path);
}

static void add_folder(struct arena *arena, struct strings *paths, const char *folder, enum library_id library)
{
    struct strings found = libraries_in_folder(arena, folder, library);

    FOR_EACH (path, found) {
        if (text_starts_with(path_name(*path), libraries_files(library)->prefix))
            add_loadable(arena, paths, *path);
    }
}

struct strings libraries_of_system(struct arena *arena, enum library_id library)
{
    struct strings folders = library_path_folders(arena);
    struct strings registered = library_list_registered(arena);
    struct strings paths = {0};

    FOR_EACH (folder, folders)
        add_folder(arena, &paths, *folder, library);
    for (const char *const *name = libraries_files(library)->names; *name; name++) {
        FOR_EACH (path, registered) {
            if (text_equal(path_name(*path), *name) && file_exists(*path))
                add_loadable(arena, &paths, *path);
        }
    }
    add_folder(arena, &paths, host_system_path(arena, LIBRARIES_LAST_RESORT), library);
    return paths;
}

const char *libraries_path(struct arena *arena, enum library_id library)
{
    struct strings paths = library_list_mapped(arena);

    FOR_EACH (path, paths) {
        if (libraries_is_file_of(*path, library))
            return *path;
    }
    return "";
}

const char *libraries_part_path(struct arena *arena, enum library_id library)
{
    struct strings paths = library_list_mapped(arena);

    FOR_EACH (path, paths) {
        if (text_starts_with(path_name(*path), libraries_files(library)->part_prefix))
            return *path;
    }
    return "";
}

const char *libraries_version(const char *path, const struct table *metadata)
{
    for (int id = 0; id < LIBRARY_COUNT; id++) {
        const struct known_library *library = &known_libraries[id];
        const struct library_files *files = libraries_files(id);
        bool matches = libraries_is_file_of(path, id) ||
                       (library->parts_share_version && text_starts_with(path_name(path), files->part_prefix));

        if (matches && library->column && *cell_get(metadata, 0, library->column))
            return cell_get(metadata, 0, library->column);
    }
    return library_version_of_file(metadata->arena, path);
}
