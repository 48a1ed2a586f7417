"""--device all and --same-model, on a staged machine whose GPUs run a command."""

import csv
import json
import sys

from fakes import MachineCase
from harness import main

# It takes twice as long on the GPU that SLOW names.
PROGRAM = (
    "import os; gpu = os.environ.get('CUDA_VISIBLE_DEVICES', '0'); "
    "print('took', 2 if gpu.startswith(os.environ.get('SLOW', '-')) else 1)"
)
TIMED = ("--repeat", 5, "--warm-up", 0, "--time-from", r"took (\d+)")
COMMAND = ("--", sys.executable, "-S", "-c", PROGRAM)


class Devices(MachineCase):
    def setUp(self):
        super().setUp()
        self.environment["FAKE_SLICE"] = 16  # not the GPU that another process holds

    def measure(self, *words, gpus):
        return self.bench("--label=before", *TIMED, *words, *COMMAND, env={"FAKE_GPUS": gpus}).stdout

    def check(self, *words, code=0, **env):
        done = self.bench("check", "before", "--format=json", *words, *COMMAND, env=env, code=code)
        return [(finding["gpu_uuid"][:6], finding["verdict"]) for finding in json.loads(done.stdout)["findings"]]

    def test_each_gpu_gets_a_run_and_one_table_has_them_all(self):
        rows = list(csv.DictReader(self.measure("--device=all", "--format=csv", gpus=3).splitlines()))
        self.assertEqual(
            [(row["device"], row["gpu_uuid"][:6]) for row in rows[::5]], [(f"{i}", f"GPU-b{i}") for i in range(3)]
        )
        self.assertEqual(len(self.runs()), 3)

    def test_each_gpu_is_checked_against_its_own_baseline_and_a_lost_one_is_missed(self):
        self.assertIn("check before --device all --", self.measure("--device", "all", gpus=2))
        self.assertEqual(self.check("--device=all", FAKE_GPUS=2), [("GPU-b0", "no change"), ("GPU-b1", "no change")])
        self.assertEqual(
            self.check("--device=all", FAKE_GPUS=2, SLOW="1", code=3), [("GPU-b1", "slower"), ("GPU-b0", "no change")]
        )
        self.assertEqual(
            self.check("--device=all", FAKE_GPUS=1, code=3), [("GPU-b1", "missing"), ("GPU-b0", "no change")]
        )

    def test_a_job_that_lands_on_another_gpu_of_the_model(self):
        self.measure(gpus=1)
        self.assertEqual(self.check(FAKE_SLICE=32, code=4), [("GPU-c0", "not comparable")])
        self.assertEqual(self.check("--same-model", "--out=page", FAKE_SLICE=32), [("GPU-c0", "no change")])
        self.assertIn("another GPU of this model", (self.folder / "page/verdict.html").read_text())

    def test_what_cannot_take_all_says_so(self):
        self.assertIn("found no GPU", self.bench("--device=all", env={"FAKE_GPUS": 0}, code=1).stderr)
        self.assertIn("only for run and check", self.bench("verify", "--device=all", code=2).stderr)
        self.assertIn("--save is for one GPU", self.bench("--device=all", "--save=x", code=2).stderr)


if __name__ == "__main__":
    main()
