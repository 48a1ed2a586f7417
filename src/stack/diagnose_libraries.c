/* The upper links of the chain: whether NVRTC, cuBLAS and cuDNN fit each other, the driver and the GPU. */
#include "stack/diagnosis.h"

#include <string.h>

#include "base/numbers.h"
#include "os/files.h"
#include "stack/api/cublas.h"
#include "stack/api/cudnn.h"
#include "stack/api/nvrtc.h"
#include "stack/monitor.h"

enum { TURING = 75, HANDLE_BYTES = 1 << 30, MODERN_CUDNN_MAJOR = 8, MODERN_CUBLAS_MAJOR = 11 };

static const struct api_version CUDNN_DROPS_BEFORE_TURING = {9, 11, 0};

/* A newer minor version than the driver's is no fault. */
enum status diagnosis_check_driver_age(const char *library, struct api_version cuda)
{
    static const int least_driver[] = {[9] = 396, [10] = 440, [11] = 450, [12] = 525, [13] = 580};

    if (cuda.major <= driver.ceiling.major || cuda.major >= COUNT_OF(least_driver))
        return STATUS_OK;
    return FAIL(STATUS_UNAVAILABLE,
                "%s %d.%d needs driver %d or newer, and this driver stops at CUDA %d.%d" DIAGNOSIS_FIX
                "upgrade the driver, or give --stack a CUDA %d",
                library, cuda.major, cuda.minor, least_driver[cuda.major], driver.ceiling.major, driver.ceiling.minor,
                driver.ceiling.major);
}

static enum status check_generation(int capability)
{
    struct api_version version = cudnn.version;

    if (version.major == 7 && capability > TURING)
        return FAIL(STATUS_UNAVAILABLE,
                    "cuDNN 7 has no code for GPUs after Turing, and this one has compute capability %d.%d: it would "
                    "compile for tens of minutes, and may give NaN" DIAGNOSIS_FIX "use cuDNN 8 or 9",
                    capability / 10, capability % 10);
    if (capability < TURING && !api_is_older(version, CUDNN_DROPS_BEFORE_TURING))
        return FAIL(
            STATUS_UNAVAILABLE,
            "cuDNN %d.%d has dropped this GPU: it starts at compute capability 7.5, and the GPU has %d.%d" DIAGNOSIS_FIX
            "use cuDNN 9.10 or older, with CUDA 12",
            version.major, version.minor, capability / 10, capability % 10);
    return STATUS_OK;
}

enum status diagnosis_check_cublas(void)
{
    int major = nvrtc.version.major;

    if (cublas.version.major == major)
        return STATUS_OK;
    return FAIL(STATUS_UNAVAILABLE,
                "cuBLAS is from CUDA %d, and this stack's CUDA is %d.%d" DIAGNOSIS_FIX
                "add the cuBLAS of CUDA %d to the stack",
                cublas.version.major, major, nvrtc.version.minor, major);
}

bool diagnosis_libraries_are_modern(void)
{
    return cudnn.version.major >= MODERN_CUDNN_MAJOR && cublas.version.major >= MODERN_CUBLAS_MAJOR;
}

enum status diagnosis_check_libraries(int capability)
{
    TRY(diagnosis_check_cudnn_parts());
    TRY(nvrtc_load());

    int major = nvrtc.version.major;
    if (cudnn.built_for.major != major)
        return FAIL(
            STATUS_UNAVAILABLE,
            "cuDNN %d.%d was built for CUDA %d, and this stack's CUDA is %d.%d" DIAGNOSIS_FIX
            "add a cuDNN for CUDA %d to the stack; a link from one major version's name to another's does not work",
            cudnn.version.major, cudnn.version.minor, cudnn.built_for.major, major, nvrtc.version.minor, major);
    TRY(diagnosis_check_cublas());
    if (!capability)
        return STATUS_OK;

    TRY(diagnosis_check_driver_age("CUDA", nvrtc.version));
    return check_generation(capability);
}

/* A library's parts lie in its folder. If one does not, the loader has made up for it from another install. */
static enum status check_parts(const char *title, const char *front_prefix, const char *part_prefix)
{
    struct arena arena = {0};
    struct strings paths = library_list_mapped(&arena);
    const char *front = library_find_mapped(&arena, front_prefix);
    const char *folder = path_folder(&arena, front);
    enum status status = STATUS_OK;

    for (int i = 0; i < paths.count && status == STATUS_OK; i++) {
        const char *part = paths.items[i];

        if (text_starts_with(path_name(part), part_prefix) && !text_equal(path_folder(&arena, part), folder))
            status = FAIL(STATUS_UNAVAILABLE,
                          "%s is mixed from two installs: %s has loaded %s" DIAGNOSIS_FIX
                          "keep one complete copy of %s in %s",
                          title, front, part, title, folder);
    }
    arena_free(&arena);
    return status;
}

enum status diagnosis_check_nvrtc_parts(void)
{
    return check_parts("NVRTC", "libnvrtc.so", "libnvrtc-builtins");
}

/* One install unpacked over another shares its folder, and shows only when the parts compare versions. */
enum status diagnosis_check_cudnn_parts(void)
{
    unsigned (*compare_versions)(void) =
        cudnn.version.major == 8 ? cudnn.cudnnCnnTrainVersionCheck : cudnn.cudnnCnnVersionCheck;
    unsigned result = compare_versions ? compare_versions() : 0;

    TRY(check_parts("cuDNN", "libcudnn.so", "libcudnn_"));
    if (!result)
        return STATUS_OK;

    struct arena arena = {0};
    status_set_message("cuDNN is mixed from two installs: its parts in %s do not agree (%s)" DIAGNOSIS_FIX
                       "delete the libcudnn files there, and install one complete copy",
                       path_folder(&arena, library_find_mapped(&arena, "libcudnn.so")),
                       cudnn.cudnnGetErrorString(result));
    arena_free(&arena);
    return STATUS_UNAVAILABLE;
}

enum status diagnosis_explain_handle(enum status status, const char *gpu_uuid)
{
    size_t free_bytes;
    size_t total_bytes;

    if (status == STATUS_OK)
        return status;
    TRY(diagnosis_check_cudnn_parts());
    if (driver.cuMemGetInfo_v2(&free_bytes, &total_bytes) != 0 || free_bytes >= HANDLE_BYTES)
        return status;

    struct arena arena = {0};
    status_set_message("%s, most likely for want of GPU memory: the libraries need up to %d MiB, and %zu of %zu are "
                       "free%s" DIAGNOSIS_FIX "free some; nothing needs reinstalling",
                       status_message(), HANDLE_BYTES >> 20, free_bytes >> 20, total_bytes >> 20,
                       monitor_describe_holders(&arena, gpu_uuid));
    arena_free(&arena);
    return status;
}

/* The first file name in `words` that starts with `prefix`, or NULL. */
static const char *named_file(struct arena *arena, const char *words, const char *prefix)
{
    const char *start = strstr(words, prefix);
    size_t length = start ? strcspn(start, " ,:}\n") : 0;

    while (length && start[length - 1] == '.')
        length--;
    return start ? text_format(arena, "%.*s", (int)length, start) : NULL;
}

const char *diagnosis_explain_abort(struct arena *arena, const char *last_words)
{
    const char *part = named_file(arena, last_words, "libcudnn_");
    const char *blas = named_file(arena, last_words, "libcublas");

    if (strstr(last_words, "libcuda.so:"))
        return "cuDNN wants libcuda.so without a version" DIAGNOSIS_FIX
               "under WSL, add /usr/lib/wsl/lib to LD_LIBRARY_PATH; elsewhere, install the driver's development link";
    if (blas)
        return text_format(arena,
                           "cuDNN needs %s, so it was built for another CUDA" DIAGNOSIS_FIX
                           "install the cuDNN for your CUDA's major version",
                           blas);
    if (part && strstr(last_words, "undefined symbol"))
        return "cuDNN is mixed from two installs" DIAGNOSIS_FIX "keep one complete copy of cuDNN";
    if (part)
        return text_format(arena,
                           "cuDNN cannot load its part %s" DIAGNOSIS_FIX
                           "install all of cuDNN in one folder, and give that to --stack",
                           part);
    return NULL;
}
