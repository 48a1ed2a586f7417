/* The lower links of the chain: the kernel module, libcuda, NVML and the devices. */
#include "stack/diagnosis.h"

#include <string.h>

#include "base/numbers.h"
#include "os/files.h"
#include "os/host.h"
#include "os/process.h"
#include "stack/api/driver.h"
#include "stack/api/nvml.h"
#include "stack/monitor.h"

#define CANNOT(...) FAIL(STATUS_UNAVAILABLE, __VA_ARGS__)

static const double MODINFO_TIMEOUT_S = 5;

static bool is_wsl(struct arena *arena)
{
    const char *kernel = file_peek(arena, host_system_path(arena, "/proc/sys/kernel/osrelease"));
    return strstr(kernel, "microsoft") || strstr(kernel, "Microsoft");
}

static const char *module_version_on_disk(struct arena *arena)
{
    const char *const arguments[] = {"modinfo", "--field", "version", "nvidia", NULL};
    struct process modinfo;

    if (process_run(arena, &(struct process_launch){.arguments = arguments}, MODINFO_TIMEOUT_S, &modinfo) != STATUS_OK)
        return "unknown";
    return text_trim(modinfo.output.bytes);
}

/* A reboot helps only if it would load the module that the libraries want, whose version is in their names. */
static enum status explain_mismatch(struct arena *arena, const char *library_prefix)
{
    const char *library = library_version_in_name(library_find_mapped(arena, library_prefix));
    const char *on_disk = module_version_on_disk(arena);
    const char *fix =
        text_equal(library, on_disk) ? "reboot"
        : text_equal(on_disk, "unknown")
            ? "if `modinfo -F version nvidia` shows the library's version, reboot; if not, reinstall the driver's "
              "packages"
            : "repair the driver's packages, so that module and libraries have one version, and only then reboot";

    return CANNOT("the driver was upgraded under the running kernel module: the module is %s, the library %s, and the "
                  "module on disk %s" DIAGNOSIS_FIX "%s",
                  nvml_module_version(arena), strchr(library, '.') ? library : "unknown", on_disk, fix);
}

enum status diagnosis_check_module(struct arena *arena, const char **version)
{
    *version = is_wsl(arena) ? "provided by Windows, under WSL" : nvml_module_version(arena);
    if (**version)
        return STATUS_OK;
    return CANNOT("NVIDIA's kernel module is not loaded" DIAGNOSIS_FIX
                  "if the driver is installed, run `sudo modprobe nvidia`; if not, install it");
}

static enum status explain_absence(struct arena *arena)
{
    if (is_wsl(arena))
        return CANNOT("libcuda.so.1 was not found; under WSL it comes from the Windows driver" DIAGNOSIS_FIX
                      "export LD_LIBRARY_PATH=/usr/lib/wsl/lib, and never install a Linux driver inside WSL");
    if (*nvml_module_version(arena))
        return CANNOT("kernel module %s is loaded, but libcuda.so.1 was not found" DIAGNOSIS_FIX
                      "start the container with `--gpus all`, or install the driver's libraries",
                      nvml_module_version(arena));
    return CANNOT("no NVIDIA driver is installed (libcuda.so.1 was not found)" DIAGNOSIS_FIX
                  "install one, or start the container with `--gpus all`");
}

static enum status explain_no_device(struct arena *arena)
{
    const char *visible = host_variable_or_empty("CUDA_VISIBLE_DEVICES");
    const char *module;
    unsigned count = 0;

    if (nvml_load() == STATUS_OK && nvml.nvmlDeviceGetCount_v2(&count) != 0)
        count = 0;
    if (visible)
        return CANNOT("CUDA sees no GPU with CUDA_VISIBLE_DEVICES='%s'; NVML sees %u" DIAGNOSIS_FIX
                      "unset CUDA_VISIBLE_DEVICES",
                      visible, count);

    TRY(diagnosis_check_module(arena, &module));
    return CANNOT("the driver is loaded, but CUDA sees no GPU; NVML sees %u" DIAGNOSIS_FIX
                  "in a container add `--gpus all`, under Slurm `--gres=gpu:1`; otherwise see `sudo dmesg | grep NVRM`",
                  count);
}

static enum status explain_unknown_error(struct arena *arena)
{
    static const char *const nodes[] = {"/dev/nvidiactl", "/dev/nvidia-uvm"};
    const char *finding = "the device nodes open, so nvidia_uvm is probably stale, as after a suspend";

    for (int i = 0; i < COUNT_OF(nodes); i++) {
        const char *path = host_system_path(arena, nodes[i]);

        if (!file_opens_for_writing(path))
            finding = text_format(arena, "%s %s", nodes[i], file_exists(path) ? "does not open" : "is missing");
    }
    return CANNOT("CUDA does not start (error 999): %s" DIAGNOSIS_FIX
                  "sudo rmmod nvidia_uvm; sudo modprobe nvidia_uvm; if this is a container, then recreate it",
                  finding);
}

static enum status explain_start(struct arena *arena, unsigned result)
{
    const char *path = library_find_mapped(arena, "libcuda.so");
    bool refused =
        result == DRIVER_ERROR_SYSTEM_DRIVER_MISMATCH || result == DRIVER_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE;

    if (result == DRIVER_ERROR_STUB_LIBRARY)
        return CANNOT("%s is the toolkit's stub, which is only for linking" DIAGNOSIS_FIX
                      "take %s, and any link to it, off LD_LIBRARY_PATH",
                      path, path_folder(arena, path));
    if (refused && strstr(path, "/compat/"))
        return CANNOT("the compatibility library %s does not work with this driver or GPU (error %u)" DIAGNOSIS_FIX
                      "take %s off the library path, or upgrade the host's driver",
                      path, result, path_folder(arena, path));
    if (refused)
        return explain_mismatch(arena, "libcuda.so");
    if (result == DRIVER_ERROR_NO_DEVICE)
        return explain_no_device(arena);
    if (result == DRIVER_ERROR_SYSTEM_NOT_READY)
        return CANNOT(
            "the GPUs are not ready (error 802), as when Fabric Manager is not running" DIAGNOSIS_FIX
            "install the one of your driver's version, then `sudo systemctl enable --now nvidia-fabricmanager`");
    if (result == DRIVER_ERROR_UNKNOWN)
        return explain_unknown_error(arena);
    return driver_check(result, "cuInit");
}

enum status diagnosis_load_driver(void)
{
    struct arena arena = {0};
    enum status status = driver_load();

    if (status == STATUS_UNAVAILABLE)
        status = explain_absence(&arena);
    arena_free(&arena);
    return status;
}

enum status diagnosis_start_driver(void)
{
    struct arena arena = {0};

    TRY(diagnosis_load_driver());
    unsigned result = driver.cuInit(0);
    enum status status = result ? explain_start(&arena, result) : STATUS_OK;
    arena_free(&arena);
    return status;
}

enum status diagnosis_start_nvml(void)
{
    struct arena arena = {0};
    enum status status = nvml_load();

    if (status == STATUS_UNAVAILABLE)
        status = CANNOT("%s, so clocks and throttling cannot be recorded" DIAGNOSIS_FIX
                        "install the driver's nvidia-smi package",
                        status_message());
    else if (nvml.init_result == MONITOR_ERROR_VERSION_MISMATCH)
        status = explain_mismatch(&arena, "libnvidia-ml.so");
    else if (nvml.init_result == MONITOR_ERROR_UNKNOWN)
        status =
            CANNOT("%s, as when a systemd reload takes the GPU from a container" DIAGNOSIS_FIX "recreate the container",
                   status_message());
    arena_free(&arena);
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
        return FAIL(STATUS_FAILED,
                    "there is no GPU %d: CUDA sees %d, numbered from 0%s%s" DIAGNOSIS_FIX "give a lower --device",
                    ordinal, count, visible ? ", with CUDA_VISIBLE_DEVICES=" : "", visible ? visible : "");

    TRY(DRIVER(cuDeviceGet, device, ordinal));
    TRY(DRIVER(cuDeviceGetAttribute, &mode, DRIVER_DEVICE_COMPUTE_MODE, *device));
    if (mode == DRIVER_COMPUTE_PROHIBITED)
        return CANNOT("GPU %d is in the compute mode 'prohibited'" DIAGNOSIS_FIX "sudo nvidia-smi -c DEFAULT", ordinal);
    return STATUS_OK;
}

enum status diagnosis_explain_context(unsigned result, const char *gpu_uuid)
{
    if (result != DRIVER_ERROR_OUT_OF_MEMORY && result != DRIVER_ERROR_DEVICE_UNAVAILABLE)
        return driver_check(result, "cuDevicePrimaryCtxRetain");

    struct arena arena = {0};
    status_set_message("the GPU %s%s" DIAGNOSIS_FIX "wait for the other work or end it; nothing needs reinstalling",
                       result == DRIVER_ERROR_OUT_OF_MEMORY ? "has no memory left for a context"
                                                            : "is in exclusive compute mode, and taken",
                       monitor_describe_holders(&arena, gpu_uuid));
    arena_free(&arena);
    return STATUS_FAILED;
}

enum status diagnosis_explain_module(unsigned result, const char *target)
{
    if (result == DRIVER_ERROR_UNSUPPORTED_PTX_VERSION)
        return CANNOT("the driver, made for CUDA %d.%d, cannot finish this toolkit's PTX for %s" DIAGNOSIS_FIX
                      "upgrade the driver, or use a CUDA no newer than it",
                      driver.ceiling.major, driver.ceiling.minor, target);
    if (result == DRIVER_ERROR_NO_BINARY_FOR_GPU)
        return CANNOT("kernels compiled for %s do not run on this GPU" DIAGNOSIS_FIX "use a newer CUDA", target);
    return driver_check(result, "cuModuleLoadData");
}
