"""What the tests of `-- COMMAND` share."""

import shutil
import sys

import harness

MILLISECONDS = ("--time-from", "([0-9.]+) ms")
ONCE = ("--warm-up", 0)
PYTHON = (sys.executable, "-S", "-c")
SLEEP = shutil.which("sleep")


class CommandCase(harness.BenchCase):
    def setUp(self):
        super().setUp()
        self.environment |= harness.NO_GNUPLOT

    def rows(self, name="timings.csv"):
        return harness.read_csv(self.runs()[-1] / name)

    def outputs(self):
        return [path.read_bytes() for path in sorted(self.runs()[-1].glob("output/*"))]
