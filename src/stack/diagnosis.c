#include "stack/diagnosis.h"

#include "os/files.h"
#include "os/host.h"
#include "os/process.h"
#include "stack/api/cublas.h"
#include "stack/api/cudnn.h"
#include "stack/api/nvml.h"
#include "stack/api/nvrtc.h"
#include "stack/monitor.h"
#include "stack/places.h"
#include "stack/platform.h"

#define CANNOT(...) FAIL(STATUS_UNAVAILABLE, __VA_ARGS__)

enum { TURING = 75, AMPERE = 80, HOPPER = 90, BLACKWELL = 100 };
enum { MINOR_VERSIONS_FIT_FROM = 11, HANDLE_BYTES = 1 << 30, MODERN_CUDNN_MAJOR = 8, MODERN_CUBLAS_MAJOR = 11 };

static const struct api_version CUDNN_DROPS_BEFORE_TURING = {9, 11, 0};
static const double MODINFO_TIMEOUT_S = 5;

/* For the text of messages. A process diagnoses only a few failures, so it is never freed. */
static struct arena scratch;

static const char *module_version_on_disk(void)
{
    const char *const arguments[] = {"modinfo", "--field", "version", "nvidia", NULL};
    struct process modinfo;

    if (process_run(&scratch, &(struct process_launch){.arguments = arguments}, MODINFO_TIMEOUT_S, &modinfo) !=
        STATUS_OK)
        return "unknown";
    return text_trim(modinfo.output.bytes);
}

/* A reboot helps only if it would load the module that the libraries want, whose version is in their names. */
static enum status explain_mismatch(enum library_id id)
{
    const char *library = library_version_in_name(libraries_path(&scratch, id));
    const char *on_disk = module_version_on_disk();
    const char *fix =
        text_equal(library, on_disk) ? "reboot"
        : text_equal(on_disk, "unknown")
            ? "if `modinfo -F version nvidia` shows the library's version, reboot; if not, reinstall the driver's "
              "packages"
            : "repair the driver's packages, so that module and libraries have one version, and only then reboot";

    return status_fix(CANNOT("the driver was upgraded under the running kernel module: the module is %s, the library "
                             "%s, and the module on disk %s",
                             nvml_module_version(&scratch), strchr(library, '.') ? library : "unknown", on_disk),
                      "%s", fix);
}

enum status diagnosis_check_module(void)
{
    if (platform_advice()->provider || *nvml_module_version(&scratch))
        return STATUS_OK;

    struct module_obstacle obstacle = platform_module_obstacle();
    if (obstacle.cause)
        return status_fix(CANNOT("NVIDIA's kernel module is not loaded, and %s", obstacle.cause), "%s", obstacle.fix);
    return status_fix(CANNOT("NVIDIA's kernel module is not loaded"), "%s", platform_advice()->load_module);
}

/* Passes unless the library is there after all. */
static enum status check_misplaced(enum library_id library)
{
    const char *file = libraries_files(library)->names[0];
    const char *folder = places_driver_folder(&scratch);
    struct strings paths = libraries_of_system(&scratch, library);

    if (folder && file_exists(path_join(&scratch, folder, file)))
        return status_fix(CANNOT("%s is in %s, where the loader does not look", file, folder),
                          "export LD_LIBRARY_PATH=%s${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}", folder);
    if (paths.count && file_check_link(paths.items[0]) != STATUS_OK)
        return status_fix(CANNOT("%s", status_message()), "%s", platform_advice()->get_driver);
    return STATUS_OK;
}

static enum status explain_absence(void)
{
    const char *file = libraries_files(LIBRARY_DRIVER)->names[0];
    const struct platform_advice *advice = platform_advice();
    const char *module = nvml_module_version(&scratch);

    TRY(check_misplaced(LIBRARY_DRIVER));
    return status_fix(advice->provider ? CANNOT("%s was not found; it comes from %s", file, advice->provider)
                      : *module        ? CANNOT("kernel module %s is loaded, but %s was not found", module, file)
                                       : CANNOT("no NVIDIA driver is installed (%s was not found)", file),
                      "%s", advice->get_driver);
}

static enum status explain_no_device(void)
{
    const char *visible = host_variable_or_empty("CUDA_VISIBLE_DEVICES");
    unsigned count = 0;

    if (nvml_load() == STATUS_OK && nvml.nvmlDeviceGetCount_v2(&count) != 0)
        count = 0;
    if (visible)
        return status_fix(CANNOT("CUDA sees no GPU with CUDA_VISIBLE_DEVICES='%s'; NVML sees %u", visible, count),
                          ON_WINDOWS ? "delete the environment variable CUDA_VISIBLE_DEVICES"
                                     : "unset CUDA_VISIBLE_DEVICES");

    TRY(diagnosis_check_module());
    return status_fix(CANNOT("the driver is loaded, but CUDA sees no GPU; NVML sees %u", count), "%s",
                      platform_advice()->show_gpu);
}

static enum status explain_unknown_error(void)
{
    static const char *const nodes[] = {"/dev/nvidiactl", "/dev/nvidia-uvm"};
    const char *finding = "the device nodes open, so nvidia_uvm is probably stale, as after a suspend";

    if (platform_advice()->provider)
        return status_fix(CANNOT("CUDA does not start (error 999)"), "%s", platform_advice()->restart_driver);

    for (int i = 0; i < COUNT_OF(nodes); i++) {
        const char *path = host_system_path(&scratch, nodes[i]);

        if (!file_opens_for_writing(path))
            finding = text_format(&scratch, "%s %s", nodes[i], file_exists(path) ? "does not open" : "is missing");
    }
    return status_fix(CANNOT("CUDA does not start (error 999): %s", finding), "%s", platform_advice()->restart_driver);
}

/*
 * A container's runtime mounts the image's compatibility library among the driver's own, so its path does not give it
 * away. But after an upgrade no library has the module's version, and here the driver's own still do.
 */
static enum status explain_refusal(unsigned result, const char *path)
{
    const char *module = nvml_module_version(&scratch);
    const char *folder = path_folder(&scratch, path);
    const char *own = text_format(&scratch, "%s/%s.%s", folder, libraries_files(LIBRARY_DRIVER)->prefix, module);
    const char *upgrade = platform_advice()->upgrade_driver;

    if (strstr(path, "/compat/"))
        return status_fix(
            CANNOT("the compatibility library %s does not work with this driver or GPU (error %u)", path, result),
            "take %s off the library path, or %s", folder, upgrade);

    (void)nvml_load();
    bool driver_is_whole =
        file_exists(own) || text_equal(library_version_in_name(libraries_path(&scratch, LIBRARY_NVML)), module);
    if (*module && driver_is_whole && !text_equal(library_version_in_name(path), module))
        return status_fix(CANNOT("%s is not from the driver, which is %s: it is a compatibility library or a stray "
                                 "copy, and does not work here (error %u)",
                                 path, module, result),
                          "in a container, remove /usr/local/cuda/compat from the image and recreate it; elsewhere, "
                          "remove that file or its cuda-compat package, and run `sudo ldconfig`");
    return explain_mismatch(LIBRARY_DRIVER);
}

static enum status explain_start(unsigned result)
{
    const char *path = libraries_path(&scratch, LIBRARY_DRIVER);

    if (result == DRIVER_ERROR_NO_DEVICE)
        return explain_no_device();
    if (result == DRIVER_ERROR_UNKNOWN)
        return explain_unknown_error();

    /* On Windows the driver is one package, and has no stub, compatibility library or service to mend. */
    if (result && ON_WINDOWS)
        return status_fix(CANNOT("CUDA does not start with %s (error %u)", path, result), "%s",
                          platform_system()->repair_driver);
    if (result == DRIVER_ERROR_STUB_LIBRARY)
        return status_fix(CANNOT("%s is the toolkit's stub, which is only for linking", path),
                          "take %s, and any link to it, off LD_LIBRARY_PATH", path_folder(&scratch, path));
    if (result == DRIVER_ERROR_SYSTEM_DRIVER_MISMATCH || result == DRIVER_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE)
        return explain_refusal(result, path);
    if (result == DRIVER_ERROR_SYSTEM_NOT_READY)
        return status_fix(
            CANNOT("the GPUs are not ready (error 802), as when Fabric Manager is not running"),
            "install the one of your driver's version, then `sudo systemctl enable --now nvidia-fabricmanager`");
    return driver_check(result, "cuInit");
}

enum status diagnosis_load_driver(void)
{
    TRY(platform_check_cuda());

    enum status status = driver_load();

    return status == STATUS_UNAVAILABLE ? explain_absence() : status;
}

enum status diagnosis_start_driver(void)
{
    TRY(diagnosis_load_driver());
    return explain_start(driver.cuInit(0));
}

enum status diagnosis_start_nvml(void)
{
    enum status status = nvml_load();

    if (status == STATUS_UNAVAILABLE) {
        TRY(check_misplaced(LIBRARY_NVML));
        return status_fix(CANNOT("%s was not found, so clocks and throttling cannot be recorded",
                                 libraries_files(LIBRARY_NVML)->names[0]),
                          "%s", platform_advice()->get_nvml);
    }
    if (ON_WINDOWS)
        return status;
    if (nvml.init_result == MONITOR_ERROR_VERSION_MISMATCH)
        return explain_mismatch(LIBRARY_NVML);
    if (nvml.init_result == MONITOR_ERROR_UNKNOWN)
        return status_fix(CANNOT("%s, as when a systemd reload takes the GPU from a container", status_message()),
                          "recreate the container");
    return status;
}

enum status diagnosis_find_device(int ordinal, int *device)
{
    const char *visible = host_variable("CUDA_VISIBLE_DEVICES");
    int count;
    int mode;

    TRY(diagnosis_start_driver());
    TRY(DRIVER(cuDeviceGetCount, &count));
    if (ordinal >= count)
        return status_fix(FAIL(STATUS_FAILED, "there is no GPU %d: CUDA sees %d, numbered from 0%s%s", ordinal, count,
                               visible ? ", with CUDA_VISIBLE_DEVICES=" : "", visible ? visible : ""),
                          "give a lower --device");

    TRY(DRIVER(cuDeviceGet, device, ordinal));
    TRY(DRIVER(cuDeviceGetAttribute, &mode, DRIVER_DEVICE_COMPUTE_MODE, *device));
    if (mode == DRIVER_COMPUTE_PROHIBITED)
        return status_fix(CANNOT("GPU %d is in the compute mode 'prohibited'", ordinal), "%s",
                          platform_system()->allow_compute);
    return STATUS_OK;
}

enum status diagnosis_explain_context(unsigned result, const char *gpu_uuid)
{
    if (result != DRIVER_ERROR_OUT_OF_MEMORY && result != DRIVER_ERROR_DEVICE_UNAVAILABLE)
        return driver_check(result, "cuDevicePrimaryCtxRetain");

    return status_fix(FAIL(STATUS_FAILED, "the GPU %s%s",
                           result == DRIVER_ERROR_OUT_OF_MEMORY ? "has no memory left for a context"
                                                                : "is in exclusive compute mode, and in use",
                           monitor_describe_holders(&scratch, gpu_uuid)),
                      "wait for the other work or end it; nothing needs reinstalling");
}

enum status diagnosis_explain_module(unsigned result, const char *target)
{
    if (result == DRIVER_ERROR_UNSUPPORTED_PTX_VERSION)
        return status_fix(CANNOT("the driver, made for CUDA %d.%d, cannot compile this toolkit's PTX for %s",
                                 driver.ceiling.major, driver.ceiling.minor, target),
                          "%s, or use a CUDA no newer than it", platform_advice()->upgrade_driver);
    if (result == DRIVER_ERROR_NO_BINARY_FOR_GPU)
        return status_fix(CANNOT("kernels compiled for %s do not run on this GPU", target), "use a newer CUDA");
    return driver_check(result, "cuModuleLoadData");
}

/* From CUDA 11 on, a newer minor version than the driver's is no fault. */
static enum status check_driver_runs(const char *what, struct api_version cuda)
{
    static const struct {
        struct api_version cuda;
        int driver;
    } needs[] = {{{9, 0, 0}, 384},  {{9, 1, 0}, 390},  {{9, 2, 0}, 396},  {{10, 0, 0}, 410}, {{10, 1, 0}, 418},
                 {{10, 2, 0}, 440}, {{11, 0, 0}, 450}, {{12, 0, 0}, 525}, {{13, 0, 0}, 580}};
    struct api_version ceiling = driver.ceiling;
    bool any_minor = ceiling.major >= MINOR_VERSIONS_FIT_FROM;
    int least = 0;

    if (!ceiling.major || !api_is_older(ceiling, cuda) || (any_minor && cuda.major == ceiling.major))
        return STATUS_OK;
    for (int i = 0; i < COUNT_OF(needs) && !api_is_older(cuda, needs[i].cuda); i++)
        least = needs[i].driver;
    return status_fix(CANNOT("%s %d.%d needs driver %d or newer, and this driver stops at CUDA %d.%d", what, cuda.major,
                             cuda.minor, least, ceiling.major, ceiling.minor),
                      "%s, or give --stack a %s %d%s", platform_advice()->upgrade_driver, what, ceiling.major,
                      any_minor ? "" : text_format(&scratch, ".%d or older", ceiling.minor));
}

enum status diagnosis_check_driver_age(void)
{
    return check_driver_runs("CUDA", nvrtc.version);
}

/* The first GPU that the loaded cuDNN is too old for; 0 from cuDNN 9 for CUDA 12, which runs on later ones. */
static int cudnn_first_unknown_gpu(void)
{
    if (cudnn.version.major >= 9 && cudnn.built_for.major >= 12)
        return 0;
    if (cudnn.version.major < MODERN_CUDNN_MAJOR || cudnn.built_for.major < 11)
        return AMPERE;
    return api_is_older(cudnn.built_for, (struct api_version){11, 8, 0}) ? HOPPER : BLACKWELL;
}

static enum status check_generation(int capability)
{
    struct api_version version = cudnn.version;
    int unknown = cudnn_first_unknown_gpu();
    const char *last_known = unknown == AMPERE ? "Turing" : unknown == HOPPER ? "Ada" : "Hopper";

    if (unknown && capability >= unknown)
        return status_fix(CANNOT("cuDNN %d.%d for CUDA %d.%d has no code for GPUs after %s, and this one has compute "
                                 "capability %d.%d: it would fail, or compile for a long time and perhaps give NaN",
                                 version.major, version.minor, cudnn.built_for.major, cudnn.built_for.minor, last_known,
                                 capability / 10, capability % 10),
                          capability >= BLACKWELL ? "use cuDNN 9.7 or later, with CUDA 12.8 or later"
                                                  : "use cuDNN 8.9 or 9, with CUDA 11.8 or later");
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
    TRY(diagnosis_check_driver_age());
    TRY(check_driver_runs("cuDNN for CUDA", cudnn.built_for));
    return capability ? check_generation(capability) : STATUS_OK;
}

/* A library's parts lie in its folder. If one does not, the loader has taken it from another install. */
enum status diagnosis_check_parts(enum library_id library)
{
    struct strings paths = library_list_mapped(&scratch);
    const char *title = known_libraries[library].title;
    const char *main_file = libraries_path(&scratch, library);
    const char *folder = path_folder(&scratch, main_file);

    FOR_EACH (part, paths) {
        if (text_starts_with(path_name(*part), libraries_files(library)->part_prefix) &&
            !text_equal(path_folder(&scratch, *part), folder))
            return status_fix(CANNOT("%s is mixed from two installs: %s has loaded %s", title, main_file, *part),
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
                      "delete cuDNN's files there, and install one complete copy");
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
