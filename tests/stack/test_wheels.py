"""NVIDIA's real wheels of CUDA 12 and 13 in one Python environment, which `scripts/test wheels` makes."""

import os
import subprocess
from pathlib import Path

import harness

WHEELS = os.environ.get("WHEELS")


class Wheels(harness.BenchCase):
    def setUp(self):
        if not WHEELS:
            self.skipTest("run: scripts/test wheels")
        super().setUp()

    def listed(self):
        return self.stacks("--stack", f"env={WHEELS}")

    def test_cuda_12_is_chosen_and_13_is_listed(self):
        listed = self.listed()
        found = [listed["env"][key] for key in ("cuda_version", "cublas_version", "cudnn_version", "modes")]
        self.assertEqual(found, ["12.9", "12.9.3", "9.29.0", "cuda cudnn"])
        self.assertIsNone(listed["env"]["stack_borrows"])
        self.assertEqual([listed["env@13.5"][key] for key in ("cublas_version", "modes")], ["13.11.0", "cuda"])

    def test_its_nvrtc_compiles_the_kernels(self):
        nvrtc = Path(self.listed()["env"]["nvrtc_path"])
        self.assertEqual(nvrtc.name, "libnvrtc.so.12")
        env = os.environ | {"BENCH_NVRTC_FILE": str(nvrtc), "LD_LIBRARY_PATH": str(nvrtc.parent)}
        command = [os.environ["KERNELS_COMPILE"], "shipped"]
        result = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        self.assertNotIn("SKIPPED", result.stdout + result.stderr)


if __name__ == "__main__":
    harness.main()
