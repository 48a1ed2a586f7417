"""Each way in which an install breaks gets its own cause and fix, from doctor and from a run."""

import ctypes
import json
import shutil
import unittest

import fakes
import harness
from fakes import install

try:
    HAS_DRIVER = bool(ctypes.CDLL("libcuda.so.1"))
except OSError:
    HAS_DRIVER = False

LINKS = ["kernel module", "libcuda", "NVML", "devices", "NVRTC", "kernel", "cuBLAS", "cuDNN", "convolution"]
LINKS += ["OpenBLAS", "gnuplot", "data"]


class Case(fakes.MachineCase):
    def diagnose(self, link, detail, fix, *words, mode="cuda", **env):
        """Check that doctor blames this link, and that a run gives the same reason."""
        report = self.doctor(*words, **env)
        self.assert_link(report[link], "failed", detail, fix)
        self.assertFalse(report["can_train"][mode])
        self.assertTrue(report["can_train"]["cpu"])
        self.assertRegex(self.train("--mode", mode, *words, code=1, **env).stderr, f"(?s){detail}.*Fix: .*{fix}")
        return report


class Report(Case):
    def test_every_link_passes_but_a_gpu_that_computes_nothing(self):
        report = self.doctor()
        self.assertEqual([link["link"] for link in report["links"]], LINKS)
        self.assertEqual({name for name in LINKS if report[name]["status"] != "ok"}, {"kernel", "convolution"})
        self.assert_link(report["kernel"], "failed", "wrong", "another CUDA")
        self.assert_link(report["convolution"], "failed", "wrong", "another cuDNN")
        self.assertEqual(report["can_train"], {"cpu": True, "cuda": False, "cudnn": False})
        self.assertEqual(report["libcuda"]["detail"], f"{self.driver}/libcuda.so.{fakes.DRIVER}")
        self.assertEqual(report["cuDNN"]["detail"], f"9.10.2, {self.system}/libcudnn.so.9.10.2, built for CUDA 12.4")

    def test_every_gpu_is_described_and_the_chosen_one_is_measured(self):
        report = self.doctor("--device", 1, FAKE_GPUS=2, FAKE_CAPABILITY=61, CUDA_VISIBLE_DEVICES="3,2")
        first, second = report["gpus"]
        wanted = {"name": "Fake GPU 0", "compute_capability": "6.1", "memory_mib": 8192, "multiprocessors": 16}
        wanted |= {"cuda_cores": 16 * 128, "max_block_size": "2 x 3 x 4", "ecc": True, "upload_gb_per_s": None}
        self.assertEqual({name: first[name] for name in wanted}, wanted)
        self.assertGreater(min(second[f"{way}_gb_per_s"] for way in ("upload", "download", "copy")), 0)
        self.assert_link(report["devices"], "ok", "GPU 1.*sees 2, with CUDA_VISIBLE_DEVICES=3,2")

    def test_four_cuda_versions_are_told_apart(self):
        nvcc = self.write_script("bin/nvcc", "echo Cuda compilation tools, release 11.5, V11.5.119")
        header = self.write("home/cuda/include/cuda.h", "#define CUDA_VERSION 11080\n")
        rows = self.doctor(CUDA_HOME=self.folder / "home/cuda", FAKE_CEILING=12020)["versions"]
        self.assertEqual(
            [(row["of"], row["cuda_version"], row["path"], bool(row["note"])) for row in rows],
            [
                ("driver", "12.2", None, True),
                ("nvcc", "11.5", str(nvcc), True),
                ("headers", "11.8", str(header), True),
                ("libraries", "12.4", f"{self.system}/libnvrtc.so.12.4.127", False),
            ],
        )

    def test_cudnn_headers_of_another_version_are_noted(self):
        defines = "#define CUDNN_MAJOR 8\n#define CUDNN_MINOR 9\n#define CUDNN_PATCHLEVEL 7\n"
        self.write("root/usr/include/cudnn_version.h", defines)
        self.assertRegex(self.doctor()["versions"][2]["note"], "cuDNN 8.9.7, and the loaded library is 9.10.2")

    def test_text_and_csv_and_several_stacks(self):
        words = ("doctor", "--stack", install(self.folder / "old", fakes.CUDA_10), "--stack", "system")
        text = self.bench(*words, env={"FAKE_cuInit": 802}, code=1).stdout
        self.assertRegex(text, r"(?s)stack old.*FAILED +the GPUs.*\n +Fix: .*10.2.89.*stack system.*12.4.127")
        self.assertIn("Can train: cpu. Cannot train: cuda, cudnn.", text)
        rows = harness.parse_csv(self.bench(*words, "--format", "csv", code=1).stdout)
        self.assertEqual([row["stack"] for row in rows], ["old"] * 9 + ["system"] * 9 + [""] * 3)

    def test_a_fix_is_never_run(self):
        for program in ("sudo", "modprobe", "rmmod"):
            self.write_script(f"bin/{program}", f"echo > {self.folder}/ran")
        self.assertIn("sudo rmmod", self.doctor(FAKE_cuInit=999)["libcuda"]["fix"])
        self.assertFalse((self.folder / "ran").exists())

    def test_missing_gnuplot_is_only_a_warning(self):
        (self.folder / "bin/gnuplot").unlink()
        report = self.doctor()
        self.assert_link(report["gnuplot"], "warning", "not installed", "apt-get install gnuplot-nox")
        self.assertTrue(report["can_train"]["cpu"])

    def test_without_data_nothing_trains(self):
        shutil.rmtree(self.data)
        report = self.doctor()
        self.assert_link(report["data"], "failed", "no data folder", "--data")
        self.assert_link(report["OpenBLAS"], "ok")
        self.assertEqual(set(report["can_train"].values()), {False})


class Driver(Case):
    def remove_driver(self):
        if HAS_DRIVER:
            self.skipTest("this machine's own driver cannot be hidden")
        shutil.rmtree(self.driver)

    def test_no_driver(self):
        self.remove_driver()
        shutil.rmtree(self.folder / "root")
        report = self.diagnose("libcuda", "no NVIDIA driver is installed", "--gpus all")
        self.assert_link(report["kernel module"], "failed", "not loaded", "modprobe nvidia")
        self.assert_link(report["NVML"], "warning", "not found")
        self.assert_link(report["kernel"], "skipped", "needs devices")
        self.assert_link(report["cuDNN"], "ok")

    def test_module_without_libraries(self):
        self.remove_driver()
        self.diagnose("libcuda", "kernel module 550.54.15 is loaded, but libcuda.so.1 was not found", "--gpus all")

    def test_wsl(self):
        self.remove_driver()
        self.write("root/proc/sys/kernel/osrelease", "5.15.153.1-microsoft-standard-WSL2")
        self.assert_link(self.diagnose("libcuda", "under WSL", "/usr/lib/wsl/lib, and never")["kernel module"], "ok")

    def test_a_hidden_module_is_no_fault_if_the_gpu_answers(self):
        shutil.rmtree(self.folder / "root")
        self.assert_link(self.doctor()["kernel module"], "ok", "the GPU answers")

    def test_reboot_only_if_the_module_on_disk_fits(self):
        self.load_module("535.104.05")
        for on_disk, fix in ((fakes.DRIVER, r"reboot(\n|$)"), ("535.104.05", "repair the driver's packages")):
            self.write_script("bin/modinfo", f"echo {on_disk}")
            detail = f"the module is 535.104.05, the library 550.54.15, and the module on disk {on_disk}"
            report = self.diagnose("libcuda", detail, fix, FAKE_cuInit=803, FAKE_nvmlInit_v2=18)
            self.assert_link(report["NVML"], "warning", detail, fix)

    def test_compatibility_library(self):
        compat = install(self.folder / "cuda/compat", {"cuda": "530.30.02"})
        for error in (803, 804):
            detail = f"{compat}/libcuda.so.530.30.02 .*error {error}"
            self.diagnose("libcuda", detail, f"take {compat} off", FAKE_cuInit=error, LD_LIBRARY_PATH=compat)

    def test_compatibility_library_among_the_driver_s_own(self):
        install(self.driver, {"cuda": "570.124.06"})
        self.diagnose("libcuda", "570.124.06 is not from the driver, which is 550", "cuda/compat", FAKE_cuInit=804)

    def test_a_driver_off_the_loader_s_path(self):
        self.remove_driver()
        folder = install(self.folder / "root/run/opengl-driver/lib", dict.fromkeys(("cuda", "nvidia-ml"), fakes.DRIVER))
        report = self.diagnose("libcuda", f"is in {folder}, where", f"export LD_LIBRARY_PATH={folder}")
        self.assert_link(report["NVML"], "warning", f"is in {folder}", "export")

    def test_modprobe_is_not_advised_where_it_would_fail(self):
        secure_boot = "sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
        for name, content, fix in (
            ("sys/kernel/security/lockdown", "none [integrity] confidentiality\n", "mokutil --import"),
            ("sys/kernel/security/lockdown", "[none] integrity confidentiality\n", "^if the driver.*modprobe"),
            (secure_boot, b"\6\0\0\0\1", "mokutil --import"),
            ("sys/module/nouveau", "", "blacklist nouveau"),
            ("etc/NIXOS", "", "configuration.nix"),
            (".dockerenv", "", "^on the host"),
        ):
            shutil.rmtree(self.folder / "root")
            self.write(f"root/{name}", content)
            report = self.doctor(FAKE_cuInit=100)
            self.assert_link(report["kernel module"], "failed", "not loaded", fix)
            self.assertEqual(report["devices"]["fix"], report["kernel module"]["fix"])

    def test_jetson(self):
        self.remove_driver()
        install(self.driver, {"cuda": "1.1"})
        shutil.rmtree(self.folder / "root")
        self.write("root/etc/nv_tegra_release", "# R35\n")
        report = self.doctor(FAKE_cuInit=100, FAKE_CEILING=11040)
        self.assert_link(report["kernel module"], "ok", "Jetson")
        self.assert_link(report["NVML"], "warning", "not found", "^none is needed.*tegrastats")
        self.assert_link(report["devices"], "failed", "no GPU", "usermod -aG video")
        self.assert_link(report["NVRTC"], "failed", "stops at CUDA 11.4", "^upgrade JetPack")

    def test_on_macos_only_the_cpu_mode_runs(self):
        self.write("root/System/Library/CoreServices/SystemVersion.plist", "")
        report = self.doctor()
        for check in "libcuda", "NVRTC", "cuDNN":
            self.assert_link(report[check], "failed", "ended CUDA for macOS", "^use --mode cpu")
        self.assertEqual(report["OpenBLAS"]["status"], "ok")

        for words in ("run", "--mode", "cuda"), ("run", "--mode", "cudnn"), ("verify", "--mode", "cuda"):
            done = self.bench(*words, code=1)
            self.assertIn("ended CUDA for macOS", done.stdout + done.stderr)
        self.assertIn("ended CUDA for macOS", self.bench("--steps", 1).stderr)

    def test_stub(self):
        self.diagnose("libcuda", "libcuda.so.550.54.15 is the toolkit's stub", f"take {self.driver}", FAKE_cuInit=34)

    def test_hidden_devices(self):
        env = {"FAKE_cuInit": 100, "CUDA_VISIBLE_DEVICES": ""}
        self.diagnose("devices", "CUDA_VISIBLE_DEVICES=''; NVML sees 2", "unset CUDA_VISIBLE_DEVICES", **env)

    def test_no_devices(self):
        self.diagnose("devices", "the driver is loaded, but CUDA sees no GPU", "--gres=gpu:1", FAKE_cuInit=100)

    def test_device_out_of_range(self):
        self.diagnose("devices", "there is no GPU 3: CUDA sees 1", "lower --device", "--device", 3)

    def test_stale_or_missing_uvm(self):
        self.diagnose("libcuda", "nvidia_uvm is probably stale", "modprobe nvidia_uvm", FAKE_cuInit=999)
        (self.folder / "root/dev/nvidia-uvm").unlink()
        self.diagnose("libcuda", "/dev/nvidia-uvm is missing", "modprobe nvidia_uvm", FAKE_cuInit=999)

    def test_fabric_manager(self):
        self.diagnose("libcuda", "error 802", "nvidia-fabricmanager", FAKE_cuInit=802)

    def test_container_that_lost_its_gpu(self):
        self.assert_link(self.doctor(FAKE_nvmlInit_v2=999)["NVML"], "warning", "systemd", "recreate the container")

    def test_full_taken_or_prohibited_gpu(self):
        holder = r"process \d+ holds 7000 MiB"
        self.diagnose("devices", f"no memory left.*{holder}", "nothing needs reinst", FAKE_cuDevicePrimaryCtxRetain=2)
        self.diagnose("devices", f"exclusive compute mode.*{holder}", "wait", FAKE_cuDevicePrimaryCtxRetain=46)
        self.diagnose("devices", "prohibited", "nvidia-smi -c DEFAULT", FAKE_COMPUTE_MODE=2)

    def test_a_hang_is_reported_and_the_rest_is_examined(self):
        report = self.doctor("--timeout", 3, FAKE_nvmlInit_v2="hang", FAKE_cuInit=802)
        self.assert_link(report["NVML"], "warning", "hung", "nvidia-smi")
        self.assert_link(report["data"], "ok")


class Libraries(Case):
    def test_driver_too_old(self):
        self.diagnose(
            "NVRTC", "CUDA 12.4 needs driver 525 or newer.* stops at CUDA 11.8", "upgrade", FAKE_CEILING=11080
        )

    def test_driver_too_old_while_no_gpu_answers(self):
        self.replace_system(fakes.CUDA_13)
        report = self.doctor(FAKE_cuInit=100)
        self.assert_link(report["NVRTC"], "failed", "needs driver 580")
        self.assertIsNone(report["versions"][0]["note"])

    def test_before_cuda_11_the_minor_version_counts(self):
        self.replace_system(fakes.CUDA_10)
        self.diagnose("NVRTC", "CUDA 10.2 needs driver 440.* stops at CUDA 10.1", "10.1 or older", FAKE_CEILING=10010)
        self.replace_system(fakes.CUDA_10 | {"nvrtc": "10.1.243"})
        self.diagnose("cuDNN", "cuDNN for CUDA 10.2 needs driver 440", "10.1 or", mode="cudnn", FAKE_CEILING=10010)

    def test_a_cudnn_older_than_the_gpu(self):
        for cudnn, built_for, last_good, first_bad, fix in (
            ("8.2.4", 10020, 75, 80, "cuDNN 8.9 or 9"),
            ("8.5.0", 11070, 89, 90, "cuDNN 8.9 or 9"),
            ("8.9.7", 12020, 90, 120, "cuDNN 9.7"),
            ("9.10.2", 11080, 90, 100, "cuDNN 9.7"),
            ("9.1.0", 12040, 120, None, None),
        ):
            cuda = {10: fakes.CUDA_10, 11: fakes.CUDA_11, 12: fakes.CUDA_12}[built_for // 1000]
            self.replace_system(cuda | {"cudnn": cudnn})
            self.assertIsNone(self.stacks(FAKE_BUILT_FOR=built_for, FAKE_CAPABILITY=last_good)["system"]["reason"])
            if first_bad:
                reason = self.stacks(FAKE_BUILT_FOR=built_for, FAKE_CAPABILITY=first_bad)["system"]["reason"]
                self.assertRegex(reason, f"has no code for GPUs after.*Fix: use {fix}")

    def test_a_newer_minor_version_is_no_fault(self):
        self.assert_link(self.doctor(FAKE_CEILING=12000)["NVRTC"], "ok")

    def test_ptx_too_new_or_no_code_for_this_gpu(self):
        self.diagnose(
            "kernel", "cannot compile this toolkit's PTX for compute_60", "upgrade", FAKE_cuModuleLoadData=222
        )
        self.diagnose("kernel", "do not run on this GPU", "newer CUDA", FAKE_cuModuleLoadData=209)

    def test_pascal_has_been_dropped(self):
        install(self.system, {"cudnn": "9.11.0"})
        self.diagnose("cuDNN", "9.11 has dropped this GPU", "9.10 or older", mode="cudnn", FAKE_CAPABILITY=61)
        self.replace_system(fakes.CUDA_13)
        self.diagnose("NVRTC", "CUDA 13.0 has dropped this GPU", "CUDA 12", FAKE_CAPABILITY=61, FAKE_CEILING=13000)

    def test_cudnn_7_after_turing(self):
        old = install(self.folder / "old", fakes.CUDA_10)
        self.diagnose("cuDNN", "after Turing", "cuDNN 8.9 or 9", "--stack", old, mode="cudnn", FAKE_CAPABILITY=80)

    def test_cudnn_for_another_cuda(self):
        detail = "built for CUDA 11, and this stack's CUDA is 12.4"
        self.diagnose("cuDNN", detail, "cuDNN for CUDA 12", mode="cudnn", FAKE_BUILT_FOR=11080)

    def test_cublas_for_another_cuda(self):
        self.replace_system({"cublas": "13.1.0"})
        self.diagnose("cuBLAS", "cuBLAS is from CUDA 13", "cuBLAS of CUDA 12", mode="cudnn")

    def test_cudnn_takes_a_part_from_another_install(self):
        part = shutil.copy(fakes.LIBRARY, self.driver / "libcudnn_engines_new.so.9")
        detail = f"mixed from two installs: {self.system}/libcudnn.so.9.10.2 has loaded {part}"
        self.diagnose("convolution", detail, "one complete copy", mode="cudnn", FAKE_CUDNN_PART=part.name)

    def test_cudnn_parts_disagree_in_one_folder(self):
        detail = f"its parts in {self.system} do not agree"
        self.diagnose("cuDNN", detail, "one complete copy", mode="cudnn", FAKE_cudnnCnnVersionCheck=1002)

    def test_nvrtc_takes_its_builtins_from_another_install(self):
        part = shutil.copy(fakes.LIBRARY, self.driver / "libnvrtc-builtins.so.1")
        self.diagnose("NVRTC", "NVRTC is mixed", "one complete copy", "--stack", "system", FAKE_NVRTC_PART=part.name)

    def test_cudnn_aborts(self):
        for words, cause, fix in (
            ("Unable to load any of {libcudnn_ops.so.9.1.0, libcudnn_ops.so}", "its part libcudnn_ops", "one folder"),
            ("libcudnn_cnn_train.so.8: undefined symbol: _ZN5cudnn", "mixed from two installs", "one complete copy"),
            ("Could not load library libcublasLt.so.11.", "needs libcublasLt.so.11, so", "CUDA's major version"),
            ("Could not load libcudnn_cnn_infer.so.8. libcuda.so: cannot open", "without a version", "/usr/lib/wsl"),
            ("libcudnn_cnn_infer.so.8. Error: libnvrtc.so: cannot open", "wants libnvrtc.so", "make a link"),
            ("libcudnn_cnn_infer.so.8. Error: libz.so.1: cannot open", "needs libz.so.1", "install libz.so.1"),
        ):
            env = {"FAKE_cudnnBackendExecute": words}
            self.assert_link(self.diagnose("convolution", f"signal 6.*{cause}", fix, mode="cudnn", **env)["data"], "ok")

    def test_handle_without_memory(self):
        detail = r"GPU memory is short.* 100 of 8192 are free; process \d+ holds 7000 MiB"
        self.diagnose("convolution", detail, "nothing needs", mode="cudnn", FAKE_cublasCreate_v2=3, FAKE_FREE_MIB=100)
        self.assertNotIn("memory", self.doctor(FAKE_cublasCreate_v2=3)["convolution"]["detail"])

    def test_missing_dependency(self):
        gone = self.folder / "gone/libcublasLt.so.99"
        fakes.compile_library(gone, f"-Wl,-soname,{gone.name}")
        fakes.compile_library(self.system / "libcudnn.so.9.10.2", "-Wl,--no-as-needed", gone)
        self.diagnose("cuDNN", "does not load: libcublasLt.so.99", "add the missing file", mode="cudnn")

    def test_missing_entry_point(self):
        fakes.compile_library(self.system / "libcudnn.so.9.10.2")
        self.assert_link(
            self.doctor()["cuDNN"], "failed", "not supported: it has no cudnnGetProperty", "another install"
        )


class RealMachine(harness.BenchCase):
    @unittest.skipUnless(HAS_DRIVER, "there is no NVIDIA driver")
    def test_doctor_passes_where_every_mode_trains(self):
        env = {"CUDA_VISIBLE_DEVICES": None}
        with self.start("--mode", "cpu,cuda,cudnn", "--steps", 1, env=env) as run:
            run.communicate()
        report = json.loads(self.bench("doctor", "--format", "json", env=env, code=min(run.returncode, 1)).stdout)
        self.assertEqual(all(report["can_train"].values()), run.returncode == 0)


if __name__ == "__main__":
    harness.main()
