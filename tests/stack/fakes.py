"""Stages a machine with a GPU, out of copies of the library in fake/ and a made-up /proc and /dev."""

import json
import os
import shlex
import shutil
import subprocess

import harness

LIBRARY = os.environ.get("FAKE_LIBRARY", harness.ROOT / "build-test/tests/stack/libfake.so")
DRIVER = "550.54.15"
CUDA_10 = {"nvrtc": "10.2.89", "cublas": "10.2.2", "cudnn": "7.6.5"}
CUDA_11 = {"nvrtc": "11.8.89", "cublas": "11.11.3", "cudnn": "8.7.0"}
CUDA_12 = {"nvrtc": "12.4.127", "cublas": "12.4.5", "cudnn": "9.10.2"}
CUDA_13 = {"nvrtc": "13.0.88", "cublas": "13.1.0", "cudnn": "9.14.0"}
LEADING_TO_INSTALLS = ("CUDA_", "CUDNN_", "EBROOT", "NVHPC_", "CONDA_", "MAMBA_", "PYENV_", "PIPX_", "VIRTUAL_ENV")


def loader_name(name, version):
    major, minor = version.split(".")[:2]
    if name in ("cuda", "nvidia-ml"):
        return f"lib{name}.so.1"
    if name == "nvrtc" and major == "11":
        return f"libnvrtc.so.11.{min(int(minor), 2)}"
    has_minor = int(major) < {"nvrtc": 11, "cublas": 10, "cublasLt": 10, "cudnn": 0}[name]
    return f"lib{name}.so.{major}.{minor}" if has_minor else f"lib{name}.so.{major}"


def install_dll(folder, name, version):
    major, minor = map(int, version.split(".")[:2])
    files = [{"cuda": "nvcuda", "nvidia-ml": "nvml"}.get(name, f"{name}64_{major}")]
    if name == "nvrtc":
        shared_minor = minor if major < 11 else min(minor, 2) if major == 11 else 0
        files = [f"nvrtc64_{major}{shared_minor}_0", f"nvrtc-builtins64_{major}{minor}"]
    for file in files:
        shutil.copy(LIBRARY, folder / f"{file}.dll")
        (folder / f"{file}.dll.version").write_text(version)


def install(folder, versions):
    """Put libraries into a folder, each under its full version, with the link that the loader wants."""
    folder.mkdir(parents=True, exist_ok=True)
    if "cublas" in versions and int(versions["cublas"].split(".")[0]) >= 11:
        versions = versions | {"cublasLt": versions["cublas"]}
    for name, version in versions.items():
        if harness.ON_WINDOWS:
            install_dll(folder, name, version)
            continue
        file = shutil.copy(LIBRARY, folder / f"lib{name}.so.{version}")
        link = folder / loader_name(name, version)
        link.unlink(missing_ok=True)
        link.symlink_to(file.name)
    return folder


def compile_library(path, *flags):
    """Make a library that has nothing in it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    command = [*shlex.split(os.environ.get("CC", "cc")), "-shared", "-o", path, "-xc", "/dev/null", "-xnone", *flags]
    subprocess.run(command, check=True)


class MachineCase(harness.BenchCase):
    """The machine has driver 550, a Turing GPU, and CUDA 12.4 with cuDNN 9.10 as its system's stack."""

    def setUp(self):
        super().setUp()
        self.driver = install(self.folder / "driver", {"cuda": DRIVER, "nvidia-ml": DRIVER})
        self.system = install(self.folder / "system", CUDA_12)
        self.load_module(DRIVER)
        self.write("root/dev/nvidiactl", "")
        self.write("root/dev/nvidia-uvm", "")
        self.write_script("bin/gnuplot", "echo 5.4.4 svg pngcairo")
        self.write("small.net", "conv1 conv filters=2 size=5 stride=4\nfc1 dense units=classes\n")
        self.environment |= {
            "LD_LIBRARY_PATH": f"{self.driver}:{self.system}",
            "BENCH_SYSTEM_ROOT": self.folder / "root",
            "PATH": self.folder / "bin",
        }
        self.environment |= {name: None for name in self.environment if name.startswith(LEADING_TO_INSTALLS)}

    def replace_system(self, versions):
        shutil.rmtree(self.system)
        install(self.system, CUDA_12 | versions)

    def load_module(self, version):
        self.write("root/proc/driver/nvidia/version", f"NVRM version: NVIDIA UNIX x86_64 Kernel Module  {version}  Tue")

    def doctor(self, *words, **env):
        """Return the report, with its links by name. No fake can train, so the exit code is always 1."""
        report = json.loads(self.bench("doctor", "--format", "json", *words, env=env, code=1).stdout)
        return report | {link["link"]: link for link in report["links"]}

    def train(self, *words, code, **env):
        return self.bench("--net", "small.net", "--batch", 4, "--steps", 1, *words, env=env, code=code)

    def assert_link(self, link, status, detail="", fix=""):
        self.assertEqual(link["status"], status, link)
        self.assertRegex(link["detail"], detail or ".")
        if status in ("failed", "warning"):
            self.assertRegex(link["fix"], fix or ".")
