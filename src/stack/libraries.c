#include "stack/libraries.h"

#include "os/library.h"

/* clang-format off */
const struct known_library known_libraries[LIBRARY_COUNT] = {
    [LIBRARY_NVRTC] = {"nvrtc", "NVRTC", COL(cuda_version), .on_linux = {"libnvrtc.so", "libnvrtc-builtins", {
        "libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2", "libnvrtc.so.11.1", "libnvrtc.so.11.0",
        "libnvrtc.so.10.2", "libnvrtc.so.10.1", "libnvrtc.so.10.0", "libnvrtc.so.9.2"}}},
    [LIBRARY_CUBLAS] = {"cublas", "cuBLAS", COL(cublas_version), .on_linux = {"libcublas.so", "libcublasLt", {
        "libcublas.so.13", "libcublas.so.12", "libcublas.so.11", "libcublas.so.10", "libcublas.so.10.0",
        "libcublas.so.9.2"}}, .parts_share_version = true},
    [LIBRARY_CUDNN] = {"cudnn", "cuDNN", COL(cudnn_version), .on_linux = {"libcudnn.so", "libcudnn_", {
        "libcudnn.so.9", "libcudnn.so.8", "libcudnn.so.7"}}},

    /* Never the bare libcuda.so, which is the name of the toolkit's stub. */
    [LIBRARY_DRIVER] = {"driver", "libcuda", COL(driver_version), .on_linux = {"libcuda.so", NULL, {"libcuda.so.1"}}},
    [LIBRARY_NVML] = {"nvml", "NVML", NULL, .on_linux = {"libnvidia-ml.so", NULL, {"libnvidia-ml.so.1"}}},
    [LIBRARY_OPENBLAS] = {"openblas", "OpenBLAS", COL(openblas_version), .on_linux = {"libopenblas", NULL, {
        "libopenblas.so.0"}}},
};
/* clang-format on */

const struct library_files *libraries_files(enum library_id library)
{
    return &known_libraries[library].on_linux;
}

const char *libraries_path(struct arena *arena, enum library_id library)
{
    return library_find_mapped(arena, libraries_files(library)->prefix);
}

const char *libraries_version(const char *path, const struct table *metadata)
{
    for (int id = 0; id < LIBRARY_COUNT; id++) {
        const struct known_library *library = &known_libraries[id];
        const struct library_files *files = libraries_files(id);
        bool matches = text_starts_with(path_name(path), files->prefix) ||
                       (library->parts_share_version && text_starts_with(path_name(path), files->part_prefix));

        if (matches && library->column && *cell_get(metadata, 0, library->column))
            return cell_get(metadata, 0, library->column);
    }
    return library_version_in_name(path);
}
