/* What can be wrong with the kernel module, libcuda, NVML and the devices. */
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

/* For the text of messages. A process diagnoses only a few failures, so it is never freed. */
static struct arena scratch;

static bool is_wsl(void)
{
    const char *kernel = file_peek(&scratch, host_system_path(&scratch, "/proc/sys/kernel/osrelease"));
    return strstr(kernel, "microsoft") || strstr(kernel, "Microsoft");
}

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

enum status diagnosis_check_module(const char **version)
{
    *version = is_wsl() ? "provided by Windows, under WSL" : nvml_module_version(&scratch);
    if (**version)
        return STATUS_OK;
    return status_fix(CANNOT("NVIDIA's kernel module is not loaded"),
                      "if the driver is installed, run `sudo modprobe nvidia`; if not, install it");
}

static enum status explain_absence(void)
{
    const char *file = libraries_files(LIBRARY_DRIVER)->names[0];

    if (is_wsl())
        return status_fix(CANNOT("%s was not found; under WSL it comes from the Windows driver", file),
                          "export LD_LIBRARY_PATH=/usr/lib/wsl/lib, and never install a Linux driver inside WSL");
    if (*nvml_module_version(&scratch))
        return status_fix(
            CANNOT("kernel module %s is loaded, but %s was not found", nvml_module_version(&scratch), file),
            "start the container with `--gpus all`, or install the driver's libraries");
    return status_fix(CANNOT("no NVIDIA driver is installed (%s was not found)", file),
                      "install one, or start the container with `--gpus all`");
}

static enum status explain_no_device(void)
{
    const char *visible = host_variable_or_empty("CUDA_VISIBLE_DEVICES");
    const char *module;
    unsigned count = 0;

    if (nvml_load() == STATUS_OK && nvml.nvmlDeviceGetCount_v2(&count) != 0)
        count = 0;
    if (visible)
        return status_fix(CANNOT("CUDA sees no GPU with CUDA_VISIBLE_DEVICES='%s'; NVML sees %u", visible, count),
                          "unset CUDA_VISIBLE_DEVICES");

    TRY(diagnosis_check_module(&module));
    return status_fix(
        CANNOT("the driver is loaded, but CUDA sees no GPU; NVML sees %u", count),
        "in a container add `--gpus all`, under Slurm `--gres=gpu:1`; otherwise see `sudo dmesg | grep NVRM`");
}

static enum status explain_unknown_error(void)
{
    static const char *const nodes[] = {"/dev/nvidiactl", "/dev/nvidia-uvm"};
    const char *finding = "the device nodes open, so nvidia_uvm is probably stale, as after a suspend";

    for (int i = 0; i < COUNT_OF(nodes); i++) {
        const char *path = host_system_path(&scratch, nodes[i]);

        if (!file_opens_for_writing(path))
            finding = text_format(&scratch, "%s %s", nodes[i], file_exists(path) ? "does not open" : "is missing");
    }
    return status_fix(CANNOT("CUDA does not start (error 999): %s", finding),
                      "sudo rmmod nvidia_uvm; sudo modprobe nvidia_uvm; if this is a container, then recreate it");
}

static enum status explain_start(unsigned result)
{
    const char *path = libraries_path(&scratch, LIBRARY_DRIVER);
    bool refused =
        result == DRIVER_ERROR_SYSTEM_DRIVER_MISMATCH || result == DRIVER_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE;

    if (result == DRIVER_ERROR_STUB_LIBRARY)
        return status_fix(CANNOT("%s is the toolkit's stub, which is only for linking", path),
                          "take %s, and any link to it, off LD_LIBRARY_PATH", path_folder(&scratch, path));
    if (refused && strstr(path, "/compat/"))
        return status_fix(
            CANNOT("the compatibility library %s does not work with this driver or GPU (error %u)", path, result),
            "take %s off the library path, or upgrade the host's driver", path_folder(&scratch, path));
    if (refused)
        return explain_mismatch(LIBRARY_DRIVER);
    if (result == DRIVER_ERROR_NO_DEVICE)
        return explain_no_device();
    if (result == DRIVER_ERROR_SYSTEM_NOT_READY)
        return status_fix(
            CANNOT("the GPUs are not ready (error 802), as when Fabric Manager is not running"),
            "install the one of your driver's version, then `sudo systemctl enable --now nvidia-fabricmanager`");
    if (result == DRIVER_ERROR_UNKNOWN)
        return explain_unknown_error();
    return driver_check(result, "cuInit");
}

enum status diagnosis_load_driver(void)
{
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

    if (status == STATUS_UNAVAILABLE)
        return status_fix(CANNOT("%s, so clocks and throttling cannot be recorded", status_message()),
                          "install the driver's nvidia-smi package");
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
        return status_fix(CANNOT("GPU %d is in the compute mode 'prohibited'", ordinal), "sudo nvidia-smi -c DEFAULT");
    return STATUS_OK;
}

enum status diagnosis_explain_context(unsigned result, const char *gpu_uuid)
{
    if (result != DRIVER_ERROR_OUT_OF_MEMORY && result != DRIVER_ERROR_DEVICE_UNAVAILABLE)
        return driver_check(result, "cuDevicePrimaryCtxRetain");

    return status_fix(FAIL(STATUS_FAILED, "the GPU %s%s",
                           result == DRIVER_ERROR_OUT_OF_MEMORY ? "has no memory left for a context"
                                                                : "is in exclusive compute mode, and taken",
                           monitor_describe_holders(&scratch, gpu_uuid)),
                      "wait for the other work or end it; nothing needs reinstalling");
}

enum status diagnosis_explain_module(unsigned result, const char *target)
{
    if (result == DRIVER_ERROR_UNSUPPORTED_PTX_VERSION)
        return status_fix(CANNOT("the driver, made for CUDA %d.%d, cannot finish this toolkit's PTX for %s",
                                 driver.ceiling.major, driver.ceiling.minor, target),
                          "upgrade the driver, or use a CUDA no newer than it");
    if (result == DRIVER_ERROR_NO_BINARY_FOR_GPU)
        return status_fix(CANNOT("kernels compiled for %s do not run on this GPU", target), "use a newer CUDA");
    return driver_check(result, "cuModuleLoadData");
}
