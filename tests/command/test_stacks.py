"""`-- COMMAND` with `--stack`, for a program that brings its own libraries, as a framework does."""

import os
import shlex
import shutil
import subprocess
import sys

import harness
from commands import MILLISECONDS, ONCE, PYTHON, CommandCase

sys.path.append(str(harness.ROOT / "tests/stack"))
import fakes

# Both programs give cuDNN's minor version as their time.
LINKED = """#include <stdio.h>
int cudnnGetProperty(int, int *);
int main(void) { int minor; cudnnGetProperty(1, &minor); printf("%d ms\\n", minor); }"""
OPENING = """import ctypes, sys
libraries, minor = [ctypes.CDLL(path) for path in sys.argv[1:]], ctypes.c_int()
libraries[0].cudnnGetProperty(1, ctypes.byref(minor))
print(minor.value, "ms")
"""
LOGGING = """import os
tall, square = f"[type=R_32F rows={minor.value} cols=8 ld={minor.value}]", "[type=R_32F rows=8 cols=8 ld=8]"
with open(os.environ["CUBLASLT_LOG_FILE"], "w") as log:
    print("[2026-01-01 00:00:00][cublasLt][1][Trace][cublasLtMatmul]", f"Adesc={tall} Bdesc={square} Cdesc={tall}",
          f"Ddesc={tall} computeDesc=[computeType=COMPUTE_32F scaleType=R_32F] beta=0 stream=0X0", file=log)
"""


class Stacks(CommandCase, fakes.MachineCase):
    def setUp(self):
        super().setUp()
        self.own = fakes.install(self.folder / "wheel", {"cudnn": "9.19.0", "cublas": "12.8.4"})
        self.old = fakes.install(self.folder / "old", {"cudnn": "9.14.0"})
        self.program = (*PYTHON, OPENING, self.own / "libcudnn.so.9", self.own / "libcublas.so.12")
        # Without the fake driver, the machine's own must see no GPU: its other users would spoil the verdicts.
        self.environment |= {"LD_LIBRARY_PATH": self.system, "CUDA_VISIBLE_DEVICES": ""}

    def measure(self, *stacks, program=None, repeat=1, code=0, **env):
        flags = [word for stack in stacks for word in ("--stack", stack)]
        return self.bench(
            *ONCE, *MILLISECONDS, "--repeat", repeat, *flags, "--", *(program or self.program), code=code, env=env
        )

    def seen(self):
        return {row["stack"]: (row["train_s"], row["cudnn_version"]) for row in self.rows()}

    def test_a_library_opened_by_its_full_path(self):
        result = self.measure(self.old, "own", "system", repeat=5)

        expected = {"old": ("0.014", "9.14.0"), "own": ("0.019", "9.19.0"), "system": ("0.01", "9.10.2")}
        self.assertEqual(self.seen(), expected)
        self.assertRegex(result.stdout, r"on own .* slower")
        self.assertRegex(result.stdout, r"cause.*cuDNN 9\.14\.0 → 9\.19\.0")
        self.assertIn("record the program with `capture`", result.stdout)
        self.assertIn("old: cuBLAS 12.8.4 is the program's own", result.stdout)

        rows = [row for row in self.rows("libraries.csv") if (row["stack"], row["repeat"]) == ("old", "1")]
        loaded = {row["path"]: row["version"] for row in rows if row["path"].startswith(str(self.folder))}
        self.assertEqual(
            loaded, {f"{self.old}/libcudnn.so.9.14.0": "9.14.0", f"{self.own}/libcublas.so.12.8.4": "12.8.4"}
        )

    def test_a_library_found_by_rpath_in_a_grandchild(self):
        flags = [f"-L{self.own}", "-l:libcudnn.so.9", f"-Wl,--disable-new-dtags,-rpath,{self.own}"]
        compiler = shlex.split(os.environ.get("CC", "cc"))
        subprocess.run([*compiler, "-o", self.folder / "linked", self.write("linked.c", LINKED), *flags], check=True)
        self.measure("own", self.old, program=[self.write_script("launch", "./linked; true")])
        self.assertEqual(self.seen(), {"own": ("0.019", "9.19.0"), "old": ("0.014", "9.14.0")})

    def test_the_stack_brings_nothing_else(self):
        code = "import os; open('path', 'w').write(os.environ['LD_LIBRARY_PATH'])\n" + OPENING
        self.measure(self.old, program=(*PYTHON, code, *self.program[-2:]))
        self.assertEqual((self.folder / "path").read_text(), str(self.system))

    def test_check_takes_the_baselines_stack_or_another(self):
        self.measure(self.old, repeat=5)
        baseline = self.runs()[0]

        self.assertIn("no change", self.bench("check", baseline, "--", *self.program).stdout)
        self.assertIn("slower", self.bench("check", baseline, "--stack", "own", "--", *self.program, code=3).stdout)

    def test_an_upgrade_of_the_framework_is_a_suspect(self):
        engine = fakes.install(self.folder / "torch/packages/torch/lib", {"cudnn": "9.19.0"}) / "libcudnn.so.9"
        record = self.write("torch/packages/torch-2.10.0+cu128.dist-info/METADATA", "").parent
        program = (*PYTHON, f"import os; print(os.environ['TIME'], 'ms')\n{OPENING}", engine)
        self.measure("own", program=program, repeat=5, TIME=10)

        record.rename(record.with_name("torch-2.11.0.dist-info"))
        result = self.bench("check", self.runs()[0], "--", *program, env={"TIME": 20}, code=3)
        self.assertRegex(result.stdout, r"cause is .*PyTorch 2\.10\.0\+cu128 → PyTorch 2\.11\.0")

    def assert_refused(self, stack, reason, program=None):
        result = self.measure("own", f"asked={stack}", program=program, repeat=2, code=4)
        (row,) = [row for row in self.rows() if row["stack"] == "asked"]

        self.assertEqual((row["status"], row["stack_mismatch"], row["train_s"]), ("failed", "yes", ""))
        self.assertIn(reason, row["reason"])
        self.assertIn("not comparable", result.stdout)
        self.assertIn("not comparable", self.bench("compare", self.runs()[-1], "--force", code=4).stdout)

    def test_another_major_version_is_refused(self):
        self.assert_refused(fakes.install(self.folder / "older", {"cudnn": "8.9.7"}), f"{self.own}/libcudnn.so.9.19.0")

    def test_a_part_from_elsewhere_is_refused(self):
        part = shutil.copy(fakes.LIBRARY, self.own / "libcudnn_ops.so.9")
        self.assert_refused(self.old, str(part), (*self.program, part))

    def test_a_copy_under_a_hashed_name_is_refused(self):
        hashed = shutil.copy(fakes.LIBRARY, self.own / "libcudnn-0123abcd.so.9.1.0")
        self.assert_refused(self.old, str(hashed), (*self.program, hashed))

    def test_a_program_that_loads_none_of_it_is_refused(self):
        self.assert_refused(self.old, "loaded none", (*PYTHON, "print('5 ms')"))

    def test_a_child_with_an_environment_of_its_own_is_refused(self):
        child = [*PYTHON, f"{OPENING}import time; time.sleep(3)", str(self.program[-2])]
        parent = f"{OPENING}import subprocess; subprocess.run({child}, env={{}})"
        self.measure(self.old, program=(*PYTHON, parent, self.program[-2]), code=4)
        self.assertIn(f"{self.own}/libcudnn.so.9.19.0", self.rows()[0]["reason"])

    def capture(self, *flags, code=0):
        """The program logs a product whose m is the minor version of the cuDNN that it got."""
        program = (*PYTHON, OPENING + LOGGING, self.program[-2])
        result = self.bench("capture", "--out", "mine.ops", *flags, "--", *program, code=code)
        return result.stderr if code else (self.folder / "mine.ops").read_text()

    def test_capture_records_the_calls_that_are_made_on_a_stack(self):
        self.assertIn(" m=19 ", self.capture())
        self.assertIn(" m=14 ", self.capture("--stack", self.old))
        self.assertIn(" m=19 ", self.capture("--stack", "own"))

    def test_capture_writes_nothing_if_the_program_was_on_another_stack(self):
        older = fakes.install(self.folder / "older", {"cudnn": "8.9.7"})
        self.assertIn("not in this stack", self.capture("--stack", older, code=4))
        self.assertEqual(list(self.folder.glob("*mine.ops*")), [])

    def test_capture_takes_one_stack_and_only_with_a_command(self):
        self.assertIn("one --stack", self.capture("--stack", "own", "--stack", self.old, code=2))
        result = self.bench("capture", "--out", "mine.ops", "--stack", self.old, "dnn.log", code=2)
        self.assertIn("for a command", result.stderr)

    def test_two_stacks_that_come_to_the_same_are_pointed_out(self):
        self.assertIn("same versions", self.measure("own", self.own).stderr)
        self.assertNotIn("same versions", self.measure("own", self.old).stderr)

    def test_an_unused_cudnn_is_pointed_out(self):
        result = self.measure("system", program=(*PYTHON, OPENING, self.program[-1]))
        self.assertIn("did not load cuDNN", result.stderr)

    def test_the_gpu_and_its_state_are_recorded(self):
        self.measure("own", LD_LIBRARY_PATH=self.driver)
        (row,) = self.rows()
        self.assertEqual((row["gpu"], row["driver_version"]), ("Fake GPU 0", fakes.DRIVER))
        self.assertGreater(int(row["other_compute_processes"]), 0)

    def test_the_chosen_gpu_becomes_the_programs_first(self):
        script = self.write_script("train", "echo $CUDA_VISIBLE_DEVICES >visible")
        env = {"LD_LIBRARY_PATH": self.driver, "FAKE_GPUS": 3, "CUDA_VISIBLE_DEVICES": "4,5,6"}
        self.bench("--device", 1, "--", script, env=env)

        self.assertEqual((self.folder / "visible").read_text(), "5,6,4\n")
        self.assertEqual(self.rows()[0]["gpu"], "Fake GPU 1")


if __name__ == "__main__":
    harness.main()
