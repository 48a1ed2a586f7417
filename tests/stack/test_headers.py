"""What we declare of NVIDIA's libraries is what their headers declare. Compiling nvidia_headers.c shows it."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

from harness import ROOT, BenchCase, main

API = ROOT / "src/stack/api"
SOURCE = Path(__file__).with_name("nvidia_headers.c")
HEADERS = {"DRIVER": "cuda.h", "NVRTC": "nvrtc.h", "CUBLAS": "cublas_v2.h", "CUDNN": "cudnn.h", "NVML": "nvml.h"}


def include_folders():
    """CPATH comes first, so that any other install's headers can be tried."""
    folders = [Path(folder) for folder in os.environ.get("CPATH", "").split(":") if folder]
    for root in map(Path, (os.environ.get("CUDA_HOME") or "/usr/local/cuda", "/usr")):
        folders += [*root.glob("include"), *root.glob("targets/*/include")]
    return [*folders, *Path("/usr/include").glob("*-linux-gnu")]


class Headers(BenchCase):
    def find(self, name):
        found = [folder / name for folder in include_folders() if (folder / name).is_file()]
        return found[0] if found else self.skipTest(f"NVIDIA's {name} is not installed; CPATH can name its folder")

    def complaints(self, library, sources=ROOT / "src"):
        """Return the compiler's errors."""
        self.find(HEADERS[library])
        if library != "NVML" and "cuLaunchKernelEx" not in self.find("cuda.h").read_text(errors="replace"):
            self.skipTest("the CUDA headers are older than 11.8, and lack some optional entry points")

        command = [*shlex.split(os.environ.get("CC", "cc")), "-std=c11", "-fsyntax-only", f"-DHOLD_{library}"]
        command += [f"-I{folder}" for folder in (sources, *include_folders())]
        compiler = subprocess.run([*command, SOURCE], capture_output=True, text=True, check=False)
        return compiler.stderr if compiler.returncode else ""

    def hold(self, library):
        self.assertEqual(self.complaints(library), "")

    def test_driver(self):
        self.hold("DRIVER")

    def test_nvrtc(self):
        self.hold("NVRTC")

    def test_cublas(self):
        self.hold("CUBLAS")

    def test_cudnn(self):
        self.hold("CUDNN")

    def test_nvml(self):
        self.hold("NVML")

    def test_every_constant_is_held(self):
        declared = "".join(path.read_text() for path in API.glob("*.h"))
        enums = re.findall(r"^enum \{(.*?)\};", declared, re.MULTILINE | re.DOTALL)
        constants = set(re.findall(r"\b[A-Z][A-Z0-9]*_\w+", "".join(enums)))
        self.assertIn("DNN_MATH_FMA", constants)
        self.assertEqual(constants - set(re.findall(r"SAME_VALUE\((\w+)", SOURCE.read_text())), set())

    def test_a_wrong_declaration_constant_or_layout_is_noticed(self):
        sources = self.folder / "src"
        shutil.copytree(ROOT / "src", sources)
        original = (API / "driver.h").read_text()

        for right, wrong, name in (
            ("cuMemAlloc_v2, device_address *, size_t", "cuMemAlloc_v2, device_address *, unsigned", "cuMemAlloc_v2"),
            ("NO_DEVICE = 100", "NO_DEVICE = 101", "DRIVER_ERROR_NO_DEVICE"),
            ("unsigned shared_bytes;", "size_t shared_bytes;", "shared_bytes"),
        ):
            (sources / "stack/api/driver.h").write_text(original.replace(right, wrong))
            self.assertRegex(self.complaints("DRIVER", sources), f"assert.*{name}")


if __name__ == "__main__":
    main()
