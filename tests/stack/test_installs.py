"""Installs as people have them: where they lie, and which of their libraries make a set."""

import shutil
import struct

import fakes
import harness
from fakes import CUDA_11, CUDA_12, CUDA_13, install

PACKAGES = "lib/python3.12/site-packages"
WHEELS = {"nvrtc": "cuda_nvrtc", "cublas": "cublas", "cudnn": "cudnn"}


def only(versions, *names):
    return {name: versions[name] for name in names}


def versions_of(row):
    return {"nvrtc": row["cuda_version"], "cublas": row["cublas_version"], "cudnn": row["cudnn_version"]}


def install_wheels(environment, versions):
    for name, version in versions.items():
        install(environment / PACKAGES / "nvidia" / WHEELS[name] / "lib", {name: version})


class Places(fakes.MachineCase):
    def test_environment_managers(self):
        places = [".pixi/envs", "home/.cache/pypoetry/virtualenvs", "home/.local/share/pipx/venvs"]
        places += ["home/.local/share/uv/tools", "home/.pyenv/versions", "moved/versions"]
        for number, place in enumerate(places):
            install_wheels(self.folder / place / f"env{number}", only(CUDA_12, "nvrtc"))
        listed = self.stacks(PYENV_ROOT=self.folder / "moved")
        self.assertEqual(set(listed), {"system", *(f"env{number}" for number in range(len(places)))})

    def test_pytorch_bundles_its_own_under_hashed_names(self):
        bundle = install(self.folder / "env" / PACKAGES / "torch/lib", only(CUDA_11, "cublas", "cudnn"))
        nvrtc = shutil.copy(fakes.LIBRARY, bundle / "libnvrtc-0123abcd.so.11.2")
        shutil.copy(fakes.LIBRARY, bundle / "libnvrtc-builtins-4567cdef.so.11.7")
        row = self.stacks("--stack", "./env@11.7")["env@11.7"]
        self.assertEqual(versions_of(row), CUDA_11 | {"nvrtc": "11.2"})
        self.assertEqual((row["nvrtc_path"], row["modes"], row["stack_borrows"]), (str(nvrtc), "cuda cudnn", None))

    def test_the_hpc_sdk_has_its_cublas_in_math_libs(self):
        release = self.folder / "root/opt/nvidia/hpc_sdk/Linux_x86_64/24.5"
        for cuda, versions in (("11.8", CUDA_11), ("12.2", {"nvrtc": "12.2.140", "cublas": "12.2.5"})):
            install(release / "cuda" / cuda / "lib64", only(versions, "nvrtc"))
            install(release / "math_libs" / cuda / "lib64", only(versions, "cublas"))
        listed = self.stacks("--stack", release)
        self.assertEqual(
            {name: row["cublas_version"] for name, row in listed.items() if name != "system"},
            {"24.5": "12.2.5", "24.5@11.8": "11.11.3", "12.2": "12.2.5", "11.8": "11.11.3"},
        )
        row = self.stacks(CUDA_HOME=shutil.move(release, self.folder / "sdk") / "cuda/11.8")["11.8"]
        self.assertEqual(row["cublas_version"], "11.11.3")

    def test_a_cudnn_module_goes_with_the_loaded_cuda_module(self):
        cuda = install(self.folder / "modules/CUDA/11.8.0/lib64", only(CUDA_11, "nvrtc", "cublas")).parent
        cudnn = install(self.folder / "modules/cuDNN/8.7.0/lib", only(CUDA_11, "cudnn")).parent
        for variables in (("CUDA_HOME", "CUDNN_HOME"), ("EBROOTCUDA", "EBROOTCUDNN")):
            row = self.stacks(**dict(zip(variables, (cuda, cudnn))))["8.7.0"]
            self.assertEqual((versions_of(row), row["modes"]), (CUDA_11, "cuda cudnn"))

    def test_cuda_9_0_and_9_1(self):
        install(self.folder / "both", {"nvrtc": "9.0.176", "cublas": "9.0.176", "cudnn": "7.0.5"})
        install(self.folder / "both", {"nvrtc": "9.1.85", "cublas": "9.1.85"})
        listed = self.stacks("--stack", "both", FAKE_BUILT_FOR=9000)
        for name, version in (("both", "9.1.85"), ("both@9.0", "9.0.176")):
            self.assertEqual([listed[name][key] for key in ("cuda_version", "cublas_version")], [version, version])
            self.assertEqual(listed[name]["modes"], "cuda cudnn")

    def test_a_dangling_link_is_named_and_nothing_is_borrowed_in_its_place(self):
        (install(self.folder / "copied", CUDA_12) / "libcudnn.so.9.10.2").unlink()
        row = self.stacks("--stack", "copied")["copied"]
        self.assertEqual((row["modes"], row["cudnn_version"]), ("cuda", None))
        self.assertIn("libcudnn.so.9 is a dangling link: it points to libcudnn.so.9.10.2", row["reason"])

        (self.folder / "cuda").symlink_to("cuda-11.0")
        self.assertIn("dangling link", self.bench("stacks", "--stack", "./cuda", code=2).stderr)


class Sets(fakes.MachineCase):
    def two_majors(self):
        install_wheels(self.folder / "env", CUDA_12)
        install(self.folder / "env" / PACKAGES / "nvidia/cu13/lib", only(CUDA_13, "nvrtc", "cublas"))

    def trained_with(self, *words, **env):
        run = self.train("--mode", "cudnn", *words, code=3, **env)
        (row,) = harness.read_csv(self.runs()[-1] / "timings.csv")
        return row, run.stderr

    def test_the_set_that_fits_its_cudnn_is_used_and_the_other_is_listed(self):
        self.two_majors()
        listed = self.stacks("--stack", "./env", FAKE_CEILING=13000)
        self.assertEqual((versions_of(listed["env"]), listed["env"]["modes"]), (CUDA_12, "cuda cudnn"))
        self.assertEqual([listed["env@13.0"][key] for key in ("cublas_version", "modes")], ["13.1.0", "cuda"])

        row, notes = self.trained_with("--stack", "./env", FAKE_CEILING=13000)
        self.assertEqual((row["stack"], row["cuda_version"], row["cublas_version"]), ("env", "12.4", "12.4.5"))
        self.assertIn("Using env@12.4, and not env@13.0: cuDNN 9.10 was built for CUDA 12", notes)

    def test_cublas_s_emulation_of_fp32_is_recorded(self):
        row, _ = self.trained_with(CUBLAS_EMULATE_SINGLE_PRECISION=1)
        self.assertIn("CUBLAS_EMULATE_SINGLE_PRECISION=1", row["environment"])

    def test_the_system_s_set_fits_the_driver_and_the_gpu(self):
        install(self.system, only(CUDA_13, "nvrtc", "cublas"))
        for env, why in (({}, "needs driver 580"), ({"FAKE_CEILING": 13000, "FAKE_CAPABILITY": 61}, "has dropped")):
            run = self.train("--mode", "cuda", code=3, FAKE_BUILT_FOR=13000, **env)
            self.assertIn(f"Using system@12.4, and not system@13.0: CUDA 13.0 {why}", run.stderr)

    def test_the_loader_s_cache_is_read(self):
        old = install(self.folder / "registered", CUDA_11)
        path = f"{old}/libnvrtc.so.11.2\0".encode()
        header = struct.pack("=20sI24x", b"glibc-ld.so.cache1.1", 1)
        self.write("root/etc/ld.so.cache", header + struct.pack("=3I12x", 0, 0, len(header) + 24) + path)
        run = self.bench("stacks", "--stack", "system@10", cwd=self.data, code=2)
        self.assertIn("it has @12.4 and @11.8", run.stderr)

    def test_the_framework_s_set_is_preferred(self):
        install(self.folder / "env/lib", CUDA_12)
        install_wheels(self.folder / "env", CUDA_11)
        self.assertEqual(versions_of(self.stacks("--stack", "./env")["env"]), CUDA_12)

        for name, content in (("torch/version.py", "debug = 0\ncuda: str = '11.8'\n"), ("jax_cuda11_plugin/x", "")):
            marker = self.write(f"env/{PACKAGES}/{name}", content)
            listed = self.stacks("--stack", "./env")
            self.assertEqual(versions_of(listed["env"]), CUDA_11)
            self.assertEqual(versions_of(listed["env@12.4+9"]), CUDA_12)
            marker.unlink()

    def test_each_of_two_installs_of_one_major_keeps_to_itself(self):
        conda = {"nvrtc": "12.9.86", "cublas": "12.9.2", "cudnn": "9.12.0"}
        install(self.folder / "env/lib", conda)
        install_wheels(self.folder / "env", CUDA_12)
        listed = self.stacks("--stack", "./env")
        self.assertEqual([versions_of(listed[name]) for name in ("env", "env@12.4")], [conda, CUDA_12])

    def test_a_cudnn_alone_borrows_the_cuda_that_it_was_built_for(self):
        install(self.system, only(CUDA_11, "nvrtc", "cublas"))
        install(self.folder / "archive", only(CUDA_11, "cudnn"))
        listed = self.stacks("--stack", "archive")
        self.assertEqual(versions_of(listed["archive"]), CUDA_11)
        self.assertEqual([name for name in listed if name.startswith("archive")], ["archive"])

    def test_a_named_cudnn_is_never_swapped_for_one_that_fits(self):
        install(self.folder / "archive", only(CUDA_11, "cudnn"))
        install(self.folder / "toolkit", CUDA_12)
        self.assertIn("built for CUDA 11", self.train("--mode", "cudnn", "--stack", "archive:toolkit", code=1).stderr)

    def test_a_set_can_be_asked_for_and_is_recorded(self):
        self.two_majors()
        row, notes = self.trained_with("--stack", "./env@13", FAKE_CEILING=13000, FAKE_BUILT_FOR=13000)
        wanted = {"stack": "env@13", "stack_folders": f"{self.folder}/env@13", "cuda_version": "13.0"}
        self.assertEqual({name: row[name] for name in wanted}, wanted)
        self.assertNotIn("Using", notes)
        self.assertIn("it has @13.0 and @12.4", self.bench("stacks", "--stack", "./env@11", code=2).stderr)

    def test_a_folder_may_have_an_at_in_its_name(self):
        install(self.folder / "cuda@11", CUDA_12)
        self.assertEqual(versions_of(self.stacks("--stack", "cuda@11")["cuda@11"]), CUDA_12)


if __name__ == "__main__":
    harness.main()
