"""Real installs, with no GPU: the CUDA 10.2 that scripts/test installs, and any other from scripts/install-stack."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import harness

STACKS = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "lenet-bench/stacks"
OLD = STACKS / "cuda10.2-cudnn7.6.5"


def installed():
    """Yield each stack's folder, and the CUDA and cuDNN versions that were asked for."""
    for receipt in sorted(STACKS.glob("*/.installed")):
        yield receipt.parent, *re.findall(r"[\d.]+", receipt.read_text())


class RealStacks(harness.BenchCase):
    def setUp(self):
        super().setUp()
        self.assertTrue(OLD.is_dir(), "run: scripts/install-stack 10.2 7.6.5")

    def test_each_is_listed_with_its_versions(self):
        listed = self.stacks(XDG_DATA_HOME=STACKS.parents[1])
        self.assertEqual(listed[OLD.name]["cuda_version"], "10.2.89")
        for folder, cuda, cudnn in installed():
            with self.subTest(folder.name):
                row = listed[folder.name]
                self.assertRegex(row["cuda_version"], rf"^{cuda}\.\d+$")
                self.assertRegex(row["cublas_version"], rf"^{cuda.split('.')[0]}\.")
                self.assertRegex(row["cudnn_version"], rf"^{cudnn}\b")
                self.assertEqual((row["modes"], row["stack_borrows"]), ("cuda cudnn", None))

    def test_each_compiles_every_kernel(self):
        for folder, _, _ in installed():
            for nets in ("shipped", "shapes"):
                with self.subTest(f"{folder.name}, {nets}"):
                    env = os.environ | {"LD_LIBRARY_PATH": str(folder / "lib")}
                    command = [os.environ["KERNELS_COMPILE"], nets]
                    result = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
                    self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
                    self.assertNotIn("SKIPPED", result.stdout + result.stderr)

    def test_a_cudnn_for_another_cuda_is_refused(self):
        if self.stacks()["system"]["cuda_version"] in (None, "10.2.89"):
            self.skipTest("the system has no other CUDA")
        (self.folder / "alone").mkdir()
        (self.folder / "alone/libcudnn.so.7").symlink_to(OLD / "lib/libcudnn.so.7")
        self.assertIn("cuDNN 7.6 was built for CUDA 10", self.stacks("--stack", "alone")["alone"]["reason"])

    def test_a_cudnn_that_takes_its_parts_from_elsewhere_is_refused(self):
        """cuDNN 7 is one file, so this takes a later one, and copies only its front."""
        rows = self.stacks(XDG_DATA_HOME=STACKS.parents[1]).values()
        in_parts = [row for row in rows if row["modes"] == "cuda cudnn" and not row["cudnn_version"].startswith("7")]
        if not in_parts:
            self.skipTest("there is no cuDNN 8 or 9")

        for number, row in enumerate(in_parts):
            front, mixed = Path(row["cudnn_path"]), self.folder / f"mixed{number}"
            mixed.mkdir()
            shutil.copy(front, mixed / f"libcudnn.so.{row['cudnn_version'][0]}")
            run = self.bench("--mode", "cudnn", "--stack", f"{mixed}:{front.parent}", code=1)
            self.assertRegex(run.stderr, f"mixed from two installs: {mixed}/libcudnn.* has loaded {front.parent}/")


if __name__ == "__main__":
    harness.main()
