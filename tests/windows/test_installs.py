"""`stacks` and `doctor` on the installs that Windows has, and on NVIDIA's real DLLs."""

import json

import fakes
from fakes import CUDA_11, CUDA_12, install
from harness import PROGRAM, main, read_csv
from wine import TOOLS

REAL = TOOLS.parents[1] / "nvidia"
LINUX_WORDS = r"\bapt|sudo|/proc|dmesg|modprobe|LD_LIBRARY|\.so\b|container|export|scripts/|kernel module"
WDDM, TCC = 0, 1


def only(names, versions=CUDA_12):
    return {name: versions[name] for name in names.split()}


class WindowsCase(fakes.MachineCase):
    def setUp(self):
        super().setUp()
        self.environment["ProgramFiles"] = self.folder / "Program Files"
        self.toolkits = self.folder / "Program Files/NVIDIA GPU Computing Toolkit/CUDA"

    def set_path(self, *folders):
        self.environment["WINDOWS_PATH"] = ";".join(f'"Z:{folder}"'.replace("/", "\\") for folder in folders)

    def doctor(self, *words, **env):
        report = super().doctor(*words, **env)
        self.assertNotRegex(json.dumps(report["links"]), LINUX_WORDS)
        return report


class Stacks(WindowsCase):
    def test_every_usual_install_is_found(self):
        home = self.folder / "home"
        wheels = home / ".cache/Programs/Python/Python312/Lib/site-packages/nvidia"
        install(self.toolkits / "v11.8/bin", CUDA_11)
        install(self.toolkits / "v13.0/bin/x64", fakes.CUDA_13)
        install(self.folder / "D/cuda 10.2/bin", fakes.CUDA_10)
        install(self.folder / "Program Files/NVIDIA/CUDNN/v9.19/bin/12.9/x64", {"cudnn": "9.19.0"})
        install(self.folder / "zip/cuda/bin", {"cudnn": "9.3.0"})
        install(home / "miniconda3/envs/环境/Library/bin", CUDA_12 | {"cudnn": "9.4.0"})
        install(home / "miniconda3/envs/torch/Lib/site-packages/torch/lib", CUDA_12 | {"cudnn": "9.5.1"})
        for part, version in (CUDA_12 | {"cudnn": "9.6.0"}).items():
            install(wheels / part / "bin", {part: version})

        listed = self.stacks(CUDA_PATH_V10_2=self.folder / "D/cuda 10.2", CUDNN_PATH=self.folder / "zip")
        self.assertEqual(
            {name: (row["cuda_version"], row["cudnn_version"]) for name, row in listed.items()},
            {
                "system": ("12.4", "9.10.2"),
                "v11.8": ("11.8", "8.7.0"),
                "v13.0": ("13.0", "9.14.0"),
                "cuda 10.2": ("10.2", "7.6.5"),
                "v9.19": ("12.4", "9.19.0"),
                "zip": ("12.4", "9.3.0"),
                "环境": ("12.4", "9.4.0"),
                "torch": ("12.4", "9.5.1"),
                "Python312": ("12.4", "9.6.0"),
            },
        )

    def test_a_list_has_semicolons_and_the_run_records_what_was_loaded(self):
        toolkit = install(self.toolkits / "v11.8/bin", only("nvrtc cublas", CUDA_11)).parent
        cudnn = install(self.folder / "cudnn zip/bin", {"cudnn": "8.9.7"}).parent
        stack = f"old=Z:{cudnn};Z:{toolkit}@11.8".replace("/", "\\")
        self.train("--mode", "cudnn", "--stack", stack, code=3, FAKE_DRIVER_MODEL=WDDM)

        (row,) = read_csv(self.runs()[0] / "timings.csv")
        self.assertEqual((row["cuda_version"], row["cudnn_version"], row["driver_model"]), ("11.8", "8.9.7", "WDDM"))
        self.assertEqual(row["stack_folders"], f"Z:{cudnn};Z:{toolkit}@11.8")
        self.assertIn(f"Z:{cudnn}/bin/cudnn64_8.dll,8.9.7", (self.runs()[0] / "libraries.csv").read_text())

    def test_nvidias_own_wheels(self):
        self.set_path(self.system)  # for its cuBLAS; the real NVRTC would call into a fake driver
        row = self.stacks("--stack", REAL)["nvidia"]
        self.assertEqual((row["cuda_version"], row["cudnn_version"]), ("12.9", "9.14.0"))
        self.assertEqual(row["cudnn_path"], f"Z:{REAL}/Lib/site-packages/nvidia/cudnn/bin/cudnn64_9.dll")
        self.assertEqual((row["modes"], row["reason"]), ("cuda cudnn", None))


class Doctor(WindowsCase):
    def test_no_driver_and_no_cuda(self):
        self.set_path(self.folder)
        report = self.doctor(PATH="/nonexistent")
        self.assert_link(report["nvcuda"], "failed", "nvcuda.dll was not found", "nvidia.com/drivers")
        self.assert_link(report["cuDNN"], "failed", "cudnn64_9.dll", "pip install")
        self.assert_link(report["gnuplot"], "warning", fix="winget")
        self.assert_link(report["OpenBLAS"], "ok")

    def test_a_sound_machine_has_no_warning(self):
        report = self.doctor(FAKE_DRIVER_MODEL=TCC)
        self.assertEqual([link for link in report["links"] if link["status"] == "warning"], [])
        self.assert_link(report["driver model"], "ok", "^TCC$")

    def test_a_driver_that_does_not_start(self):
        for error, fix in (100, "Device Manager"), (803, "restart Windows"), (999, "restart Windows"):
            report = self.doctor(FAKE_cuInit=error, FAKE_nvmlInit_v2=18, CUDA_VISIBLE_DEVICES=None)
            self.assert_link(report["devices" if error == 100 else "nvcuda"], "failed", fix=fix)

    def test_cudnn_stayed_in_the_old_toolkit(self):
        old = install(self.toolkits / "v11.8/bin", CUDA_11)
        new = install(self.toolkits / "v12.4/bin", only("nvrtc cublas"))
        self.set_path(self.driver, new, old)
        report = self.doctor()
        self.assert_link(report["toolkit"], "warning", "copied into .*v11.8, but not into .*v12.4", "for CUDA 12.4")
        self.assert_link(report["PATH"], "ok")

    def test_an_old_toolkit_leads_path_and_a_stray_dll_lies_in_system32(self):
        old = install(self.toolkits / "v12.1/bin", CUDA_12 | {"nvrtc": "12.1.105"})
        self.set_path(self.driver, old, install(self.toolkits / "v12.4/bin", CUDA_12))
        install(self.folder / "root/System32", {"cudnn": "9.1.0"})
        report = self.doctor()
        self.assert_link(report["PATH"], "warning", "NVRTC 12.1 in .*v12.1/bin comes before NVRTC 12.4")
        self.assert_link(report["System32"], "warning", "has cudnn64_9.dll", "delete")
        self.assert_link(report["cuDNN"], "ok", "9.1.0, .*System32")

    def test_zlibwapi_is_missing(self):
        self.replace_system(CUDA_11)
        words = "Could not locate zlibwapi.dll. Please make sure it is in your library path!"
        report = self.doctor(FAKE_cudnnCnnTrainVersionCheck=words)
        self.assert_link(report["cuDNN"], "failed", "cuDNN needs zlibwapi.dll", "8.9.4 or later")

    def test_a_dll_lacks_another(self):
        content = (PROGRAM.parent / "iconv.dll").read_bytes()
        (self.system / "cudnn64_9.dll").write_bytes(content.replace(b"charset.dll", b"missing.dll"))
        self.assert_link(self.doctor()["cuDNN"], "failed", "a DLL that it needs was not found", "add the missing")

    def test_the_desktop_holds_the_memory_and_sets_a_time_limit(self):
        report = self.doctor(FAKE_DRIVER_MODEL=WDDM, FAKE_USED_MIB=7000)
        self.assert_link(report["desktop"], "warning", "hold 7000 of the GPU's 8192 MiB", "close games")
        self.assert_link(report["time limit"], "ok", "2 s")
        self.assert_link(report["driver model"], "ok", "WDDM: .*a launch costs more")


if __name__ == "__main__":
    main()
