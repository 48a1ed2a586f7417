"""For tests that use the program as a user does. Each has a folder and a home of its own, and no network."""

import csv
import gzip
import io
import json
import os
import random
import shutil
import struct
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import wine

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("LENET_BENCH", ROOT / "build-test/src/lenet-bench"))
ON_WINDOWS = PROGRAM.suffix == ".exe"
DRIVE = "Z:" if ON_WINDOWS else ""  # before a path that the program has resolved
LIST_SEPARATOR = ";" if ON_WINDOWS else ":"
SANITIZED = os.environ.get("LENET_BENCH_SANITIZED") == "true"
DATA_FILES = ("train-images-idx3-ubyte", "train-labels-idx1-ubyte", "t10k-images-idx3-ubyte", "t10k-labels-idx1-ubyte")

# A host may set this because its OpenBLAS crashes or is wrong without it, so no test overrides it.
HOST_OPENBLAS_CORE = os.environ.get("OPENBLAS_CORETYPE")

# An environment in which no chart is drawn, which would take longer than a small training does.
NO_GNUPLOT = {"PATH": "/nonexistent"}

# Options that start a program as an ordinary user, since root may read and write anything.
NOBODY = 65534
AS_ORDINARY_USER = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}


def matching_kernels():
    """Keep our kernels and OpenBLAS's on one level, or the program would warn in every test."""
    cpus = Path("/proc/cpuinfo")
    if not cpus.exists() or "avx512vl" not in cpus.read_text():
        return {}
    if HOST_OPENBLAS_CORE:
        return {"BENCH_CPU_KERNELS": "avx2"} if HOST_OPENBLAS_CORE.lower() in ("haswell", "zen") else {}
    # A distribution's OpenBLAS may not know a new CPU. The one in the zip for Windows does.
    return {} if ON_WINDOWS else {"OPENBLAS_CORETYPE": "SkylakeX"}


def linux_only(subject):
    """Mark a test, or a class of them, as one of Linux itself."""
    return unittest.skipIf(ON_WINDOWS, f"only Linux has {subject}")


def idx(dimensions, content):
    return struct.pack(f">4B{len(dimensions)}I", 0, 0, 8, len(dimensions), *dimensions) + bytes(content)


def make_split(count, side=28, classes=10, seed=0):
    """Return the image file and the label file of a task that is easy to learn: the label is a bright row."""
    generator = random.Random(seed)
    labels = [i % classes for i in range(count)]
    pixels = bytearray(generator.randbytes(count * side * side).translate(bytes(i // 4 for i in range(256))))
    for image, label in enumerate(labels):
        start = (image * side + label * side // classes) * side
        pixels[start : start + side] = b"\xff" * side
    return idx((count, side, side), pixels), idx((count,), labels)


def write_dataset(folder, train=200, test=50, **shape):
    folder.mkdir(parents=True, exist_ok=True)
    contents = make_split(train, seed=1, **shape) + make_split(test, seed=2, **shape)
    for name, content in zip(DATA_FILES, contents):
        (folder / f"{name}.gz").write_bytes(gzip.compress(content, 1, mtime=0))
    return folder


def parse_csv(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


def read_csv(path):
    return parse_csv(path.read_bytes().decode())


def to_csv(rows):
    """With every column that any row has."""
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(column for row in rows for column in row)))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def write_csv(path, rows):
    path.write_bytes(to_csv(rows).encode())


class BenchCase(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        self.folder = Path(tempfile.mkdtemp(prefix="lenet-bench-")).resolve()
        self.addCleanup(shutil.rmtree, self.folder, ignore_errors=True)
        self.data = write_dataset(self.folder / "data")
        self.results = self.folder / "results"

        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("BENCH_", "XDG_"))}
        self.environment = inherited | {
            "HOME": str(self.folder / "home"),
            "BENCH_DATA": str(self.data),
            "BENCH_OFFLINE": "1",
            "CUDA_VISIBLE_DEVICES": "",  # so that a test means the same on every machine
            **matching_kernels(),
        }

    def start(self, *words, program=PROGRAM, env=None, **options):
        """Start the program. In `env`, None unsets a variable."""
        merged = {name: str(value) for name, value in (self.environment | (env or {})).items() if value is not None}
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        options = pipes | {"cwd": self.folder, "encoding": "utf-8", "errors": "replace"} | options
        command = [program, *map(str, words)]
        if ON_WINDOWS:
            if program != PROGRAM or wine.needs_linux(merged, options):
                self.skipTest("only Linux has the script, preloading, resource limits or user IDs that it needs")
            command, merged = wine.command(command, self.folder), wine.environment(merged)
        process = subprocess.Popen(command, env=merged, **options)
        self.addCleanup(process.kill)
        return process

    def bench(self, *words, code=0, timeout=240, **options):
        """Run the program to its end, and check its exit code."""
        with self.start(*words, **options) as process:
            try:
                stdout, stderr = process.communicate(timeout=timeout)
            finally:
                process.kill()
        self.assertEqual(process.returncode, code, f"{words}\n{stdout}\n{stderr}")
        self.assertNotRegex(stderr or "", "Sanitizer|runtime error")
        return subprocess.CompletedProcess(words, process.returncode, stdout, stderr)

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def write_script(self, name, body):
        path = self.write(name, f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)
        return path

    def stacks(self, *words, **env):
        """Return what `stacks` lists, by name."""
        rows = json.loads(self.bench("stacks", "--format", "json", *words, env=env).stdout)
        return {row["stack"]: row for row in rows}

    def runs(self):
        """Return the saved runs' folders, oldest first. Their names tell only the second."""
        paths = self.results.glob("[!.]*/timings.csv")
        return [path.parent for path in sorted(paths, key=lambda path: (read_csv(path)[0]["started_utc"], path))]


def main():
    """Run the calling file's tests, or those named, and report each as cmocka does."""
    loader = unittest.TestLoader()
    loader.testNamePatterns = [f"*{name}*" for name in sys.argv[1:]] or None
    failed = False

    for suite in loader.loadTestsFromModule(sys.modules["__main__"]):
        for test in list(suite):
            result = unittest.TestResult()
            unittest.TestSuite([test]).run(result)
            for where, trace in result.errors + result.failures:
                print(where, trace, sep="\n")
            for _, reason in result.skipped:
                print(f"skipped: {reason}")

            outcome = "  FAILED  " if not result.wasSuccessful() else "  SKIPPED " if result.skipped else "       OK "
            print(f"[{outcome}] {test.id().removeprefix('__main__.')}", flush=True)
            failed |= not result.wasSuccessful()
    sys.exit(failed)
