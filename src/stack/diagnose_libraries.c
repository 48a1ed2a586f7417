/* Whether NVRTC, cuBLAS and cuDNN fit each other, the driver and the GPU. */
#include "stack/diagnosis.h"

#include <string.h>

#include "base/numbers.h"
#include "os/files.h"
#include "stack/api/cublas.h"
#include "stack/api/cudnn.h"
#include "stack/api/nvrtc.h"
#include "stack/monitor.h"

#define CANNOT(...) FAIL(STATUS_UNAVAILABLE, __VA_ARGS__)

enum { TURING = 75, HANDLE_BYTES = 1 << 30, MODERN_CUDNN_MAJOR = 8, MODERN_CUBLAS_MAJOR = 11 };

static const struct api_version CUDNN_DROPS_BEFORE_TURING = {9, 11, 0};

/* For the text of messages. A process diagnoses only a few failures, so it is never freed. */
static struct arena scratch;

/* A newer minor version than the driver's is no fault. */
enum status diagnosis_check_driver_age(const char *library, struct api_version cuda)
{
    static const int least_driver[] = {[9] = 396, [10] = 440, [11] = 450, [12] = 525, [13] = 580};

    if (cuda.major <= driver.ceiling.major || cuda.major >= COUNT_OF(least_driver))
        return STATUS_OK;
    return status_fix(CANNOT("%s %d.%d needs driver %d or newer, and this driver stops at CUDA %d.%d", library,
                             cuda.major, cuda.minor, least_driver[cuda.major], driver.ceiling.major,
                             driver.ceiling.minor),
                      "upgrade the driver, or give --stack a CUDA %d", driver.ceiling.major);
}

static enum status check_generation(int capability)
{
    struct api_version version = cudnn.version;

    if (version.major == 7 && capability > TURING)
        return status_fix(CANNOT("cuDNN 7 has no code for GPUs after Turing, and this one has compute capability "
                                 "%d.%d: it would compile for tens of minutes, and may give NaN",
                                 capability / 10, capability % 10),
                          "use cuDNN 8 or 9");
    if (capability < TURING && !api_is_older(version, CUDNN_DROPS_BEFORE_TURING))
        return status_fix(
            CANNOT("cuDNN %d.%d has dropped this GPU: it starts at compute capability 7.5, and the GPU has %d.%d",
                   version.major, version.minor, capability / 10, capability % 10),
            "use cuDNN 9.10 or older, with CUDA 12");
    return STATUS_OK;
}

enum status diagnosis_check_cublas(void)
{
    int major = nvrtc.version.major;

    if (cublas.version.major == major)
        return STATUS_OK;
    return status_fix(CANNOT("cuBLAS is from CUDA %d, and this stack's CUDA is %d.%d", cublas.version.major, major,
                             nvrtc.version.minor),
                      "add the cuBLAS of CUDA %d to the stack", major);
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
        return status_fix(
            CANNOT("cuDNN %d.%d was built for CUDA %d, and this stack's CUDA is %d.%d", cudnn.version.major,
                   cudnn.version.minor, cudnn.built_for.major, major, nvrtc.version.minor),
            "add a cuDNN for CUDA %d to the stack; a link from one major version's name to another's does not work",
            major);
    TRY(diagnosis_check_cublas());
    if (!capability)
        return STATUS_OK;

    TRY(diagnosis_check_driver_age("CUDA", nvrtc.version));
    return check_generation(capability);
}

/* A library's parts lie in its folder. If one does not, the loader has taken it from another install. */
enum status diagnosis_check_parts(enum library_id library)
{
    struct strings paths = library_list_mapped(&scratch);
    const char *title = known_libraries[library].title;
    const char *main_file = libraries_path(&scratch, library);
    const char *folder = path_folder(&scratch, main_file);

    for (int i = 0; i < paths.count; i++) {
        const char *part = paths.items[i];

        if (text_starts_with(path_name(part), libraries_files(library)->part_prefix) &&
            !text_equal(path_folder(&scratch, part), folder))
            return status_fix(CANNOT("%s is mixed from two installs: %s has loaded %s", title, main_file, part),
                              "keep one complete copy of %s in %s", title, folder);
    }
    return STATUS_OK;
}

/* One install unpacked over another shares its folder, and shows only when the parts compare versions. */
enum status diagnosis_check_cudnn_parts(void)
{
    unsigned (*compare_versions)(void) =
        cudnn.version.major == 8 ? cudnn.cudnnCnnTrainVersionCheck : cudnn.cudnnCnnVersionCheck;
    unsigned result = compare_versions ? compare_versions() : 0;

    TRY(diagnosis_check_parts(LIBRARY_CUDNN));
    if (!result)
        return STATUS_OK;
    return status_fix(CANNOT("cuDNN is mixed from two installs: its parts in %s do not agree (%s)",
                             path_folder(&scratch, libraries_path(&scratch, LIBRARY_CUDNN)),
                             cudnn.cudnnGetErrorString(result)),
                      "delete the libcudnn files there, and install one complete copy");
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
    return status_fix(
        FAIL(status,
             "%s, most likely because GPU memory is short: the libraries need up to %d MiB, and %zu of %zu are free%s",
             status_message(), HANDLE_BYTES >> 20, free_bytes >> 20, total_bytes >> 20,
             monitor_describe_holders(&scratch, gpu_uuid)),
        "free some; nothing needs reinstalling");
}

/* The name of the first file in `output` that starts with `prefix`, or NULL. */
static const char *named_file(const char *output, const char *prefix)
{
    const char *start = strstr(output, prefix);
    size_t length = start ? strcspn(start, " ,:}\n") : 0;

    while (length && start[length - 1] == '.')
        length--;
    return start ? text_format(&scratch, "%.*s", (int)length, start) : NULL;
}

enum status diagnosis_explain_abort(enum status status, const char *output)
{
    const char *unversioned = libraries_files(LIBRARY_DRIVER)->prefix;
    const char *part = named_file(output, libraries_files(LIBRARY_CUDNN)->part_prefix);
    const char *blas = named_file(output, libraries_files(LIBRARY_CUBLAS)->part_prefix);

    if (!blas)
        blas = named_file(output, libraries_files(LIBRARY_CUBLAS)->prefix);
    if (strstr(output, text_format(&scratch, "%s:", unversioned)))
        return status_fix(
            FAIL(status, "%s It seems that cuDNN wants %s without a version", status_cause(), unversioned),
            "under WSL, add /usr/lib/wsl/lib to LD_LIBRARY_PATH; elsewhere, install the driver's development link");
    if (blas)
        return status_fix(
            FAIL(status, "%s It seems that cuDNN needs %s, so it was built for another CUDA", status_cause(), blas),
            "install the cuDNN for your CUDA's major version");
    if (part && strstr(output, "undefined symbol"))
        return status_fix(FAIL(status, "%s It seems that cuDNN is mixed from two installs", status_cause()),
                          "keep one complete copy of cuDNN");
    if (part)
        return status_fix(FAIL(status, "%s It seems that cuDNN cannot load its part %s", status_cause(), part),
                          "install all of cuDNN in one folder, and give that to --stack");
    return status;
}
