#include "stack/platform.h"

#include "os/files.h"
#include "os/host.h"

#define SECURE_BOOT_VARIABLE "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"

enum { EFI_ATTRIBUTE_BYTES = 4 };

static const struct platform_advice USUAL = {
    .get_driver = "install the driver with its libraries, or start the container with `--gpus all`",
    .load_module = "if the driver is installed, run `sudo modprobe nvidia`; if not, install it",
    .upgrade_driver = "upgrade the driver",
    .show_gpu = "in a container add `--gpus all`, under Slurm `--gres=gpu:1`; otherwise see `sudo dmesg | grep NVRM`",
    .restart_driver = "sudo rmmod nvidia_uvm; sudo modprobe nvidia_uvm; if this is a container, then recreate it",
    .get_nvml = "install the driver's nvidia-smi package",
};

static const struct platform_advice CONTAINER = {
    .get_driver = "start the container with `--gpus all` (Apptainer: `--nv`), and install no driver inside it",
    .load_module = "on the host, install the driver and run `sudo modprobe nvidia`; then recreate the container",
    .upgrade_driver = "upgrade the host's driver",
    .show_gpu = "start the container with `--gpus all`; under Slurm add `--gres=gpu:1`",
    .restart_driver = "on the host: sudo rmmod nvidia_uvm; sudo modprobe nvidia_uvm; then recreate the container",
    .get_nvml = "start the container with `--gpus all -e NVIDIA_DRIVER_CAPABILITIES=compute,utility`",
};

static const struct platform_advice WSL = {
    .provider = "Windows, under WSL",
    .get_driver = "install NVIDIA's driver in Windows, use WSL 2, export LD_LIBRARY_PATH=/usr/lib/wsl/lib, and never "
                  "install a Linux driver inside WSL; a container needs `--gpus all`",
    .upgrade_driver = "upgrade the driver in Windows",
    .show_gpu = "remove any Linux driver from WSL, and run `wsl --update` in Windows; a container needs `--gpus all`",
    .restart_driver = "run `wsl --shutdown` in Windows, and start again",
    .get_nvml = "export LD_LIBRARY_PATH=/usr/lib/wsl/lib",
};

static const struct platform_advice JETSON = {
    .provider = "Jetson Linux",
    .get_driver = "sudo apt install nvidia-l4t-cuda; start a container with `--runtime nvidia`",
    .upgrade_driver = "upgrade JetPack",
    .show_gpu = "run `sudo usermod -aG video $USER`, and log in again; start a container with `--runtime nvidia`",
    .restart_driver = "check that you are in the group video, and reboot",
    .get_nvml = "none is needed to train. JetPack has NVML from version 6 on; until then `tegrastats` shows the clocks",
    .get_stack = "sudo apt install nvidia-jetpack",
};

static const struct platform_advice NIXOS = {
    .get_driver = "set hardware.graphics.enable and services.xserver.videoDrivers = [ \"nvidia\" ], rebuild and reboot",
    .load_module = "set services.xserver.videoDrivers = [ \"nvidia\" ] in configuration.nix, rebuild and reboot",
    .upgrade_driver = "set hardware.nvidia.package to a newer driver",
    .show_gpu = "under Slurm add `--gres=gpu:1`; otherwise see `sudo dmesg | grep NVRM`",
    .restart_driver = "sudo rmmod nvidia_uvm; sudo modprobe nvidia_uvm",
    .get_nvml = "enable NVIDIA's driver in configuration.nix, and export LD_LIBRARY_PATH=/run/opengl-driver/lib",
};

#define GET_WINDOWS_DRIVER "install the newest driver for your card from nvidia.com/drivers"

static const struct platform_advice WINDOWS = {
    .provider = "NVIDIA's display driver",
    .get_driver = GET_WINDOWS_DRIVER ". Without an NVIDIA card, only --mode cpu can run",
    .upgrade_driver = GET_WINDOWS_DRIVER,
    .show_gpu = "enable the card in Device Manager, under Display adapters; on a laptop, also turn its eco mode off",
    .restart_driver = "restart Windows; if that does not help, " GET_WINDOWS_DRIVER,
    .get_nvml = GET_WINDOWS_DRIVER,
    .get_stack = "py -m pip install nvidia-cuda-nvrtc-cu12 nvidia-cudnn-cu12",
};

static const struct system_advice ANY_LINUX = {
    .get_openblas = "install it, on Debian or Ubuntu with: sudo apt-get install --reinstall libopenblas0-pthread",
    .get_gnuplot = "for charts, install it; on Debian and Ubuntu: sudo apt-get install gnuplot-nox",
    .read_log = "see `nvidia-smi` and `sudo dmesg | grep NVRM`",
    .repair_driver = "see whether `nvidia-smi` works, and `sudo dmesg | grep NVRM`; reboot; then reinstall the driver",
    .allow_compute = "sudo nvidia-smi -c DEFAULT",
    .lift_time_limit = "a GPU with a display stops a kernel after a few seconds: use a smaller batch, or another GPU",
};

static const struct system_advice ANY_WINDOWS = {
    .get_openblas = "unpack the whole zip again, and keep its DLLs beside lenet-bench.exe",
    .get_gnuplot = "for charts, run `winget install gnuplot.gnuplot`, or get its installer from gnuplot.info",
    .read_log = "see `nvidia-smi`, and nvlddmkm's entries in Event Viewer, under Windows Logs, System",
    .repair_driver = "restart Windows; if that does not help, " GET_WINDOWS_DRIVER,
    .allow_compute = "in an administrator's terminal, run `nvidia-smi -c DEFAULT`",
    .lift_time_limit = "Windows stops a kernel that holds up the display for 2 s: use a smaller batch, or raise "
                       "TdrDelay in the registry and restart",
};

/* The rest is about GPUs, and platform_check_cuda() comes before it. */
static const struct system_advice ANY_MACOS = {
    .get_openblas = "brew reinstall openblas",
    .get_gnuplot = "for charts, run `brew install gnuplot`",
    .read_log = "",
    .repair_driver = "",
    .allow_compute = "",
    .lift_time_limit = "",
};

static bool is_macos(void)
{
    SCOPED_ARENA(arena);
    return file_exists(host_system_path(&arena, "/System/Library/CoreServices/SystemVersion.plist"));
}

enum status platform_check_cuda(void)
{
    if (is_macos())
        return status_fix(FAIL(STATUS_UNAVAILABLE, "NVIDIA ended CUDA for macOS with version 10.2, in 2019"),
                          "use --mode cpu; the GPU modes need Linux or Windows");
    return STATUS_OK;
}

const struct system_advice *platform_system(void)
{
    return ON_WINDOWS ? &ANY_WINDOWS : is_macos() ? &ANY_MACOS : &ANY_LINUX;
}

/* The first file that is there decides. */
static const struct marker {
    const char *path;
    const struct platform_advice *advice;
} MARKERS[] = {
    {"/etc/nv_tegra_release", &JETSON}, {"/sys/module/nvgpu", &JETSON},  {"/.dockerenv", &CONTAINER},
    {"/run/.containerenv", &CONTAINER}, {"/.singularity.d", &CONTAINER}, {"/etc/NIXOS", &NIXOS},
};

const struct platform_advice *platform_advice(void)
{
    SCOPED_ARENA(arena);
    const struct platform_advice *advice = ON_WINDOWS ? &WINDOWS : host_is_wsl(&arena) ? &WSL : NULL;

    FOR_EACH_OF (marker, MARKERS, COUNT_OF(MARKERS)) {
        if (!advice && file_exists(host_system_path(&arena, marker->path)))
            advice = marker->advice;
    }
    return advice ? advice : &USUAL;
}

/* Some distributions enforce signatures under Secure Boot without a lockdown, or hide the lockdown from users. */
static bool wants_signed_modules(struct arena *arena)
{
    const char *lockdown = file_peek(arena, host_system_path(arena, "/sys/kernel/security/lockdown"));
    struct text state;

    if (text_equal(file_peek(arena, host_system_path(arena, "/sys/module/module/parameters/sig_enforce")), "Y"))
        return true;
    if (*lockdown)
        return !strstr(lockdown, "[none]");
    return file_read(arena, host_system_path(arena, SECURE_BOOT_VARIABLE), EFI_ATTRIBUTE_BYTES + 1, &state) ==
               STATUS_OK &&
           state.length > EFI_ATTRIBUTE_BYTES && state.bytes[EFI_ATTRIBUTE_BYTES];
}

struct module_obstacle platform_module_obstacle(void)
{
    SCOPED_ARENA(arena);
    struct module_obstacle obstacle = {0};

    if (wants_signed_modules(&arena))
        obstacle = (struct module_obstacle){
            "this kernel loads only signed modules, as under Secure Boot",
            "install your distribution's signed NVIDIA driver; or enrol the key of the one that you have, with "
            "`sudo mokutil --import KEY`; or turn Secure Boot off. Then reboot"};
    else if (file_exists(host_system_path(&arena, "/sys/module/nouveau")))
        obstacle = (struct module_obstacle){
            "the nouveau driver is loaded in its place",
            "install NVIDIA's driver if you have not, blacklist nouveau, rebuild the initramfs, and reboot"};
    return obstacle;
}
