"""Makes up saved runs, of any hardware and with any noise, as the program would have written them."""

import datetime
import json
import math
import random

from harness import BenchCase, read_csv, write_csv

TIMES_S = {"cpu": 3.0, "cuda": 0.04, "cudnn": 0.12}
WORKLOAD = {
    "format": 1, "epoch": 1, "status": "ok", "net": "lenet5", "net_hash": "0123456789ab", "dataset": "mnist",
    "dataset_hash": "ba9876543210", "batch": 64, "optimizer": "nesterov", "lr": 0.01, "precision": "fp32", "steps": 938,
    "setup_s": 1.0, "setup_search_s": 0.2, "test_accuracy": 0.98, "check_error": 1e-5, "cpu": "Some CPU",
    "engine_revision": 1, "reason": "",
}  # fmt: skip
GPU = {
    "stack": "system", "gpu": "Some GPU", "graphs": "on", "driver_version": "550.54", "cuda_version": "12.4",
    "kernel_target": "sm_90", "sm_clock_mhz": 1980, "power_limit_w": 700, "launch_us": 1.0, "throttle": "none",
    "other_compute_processes": 0,
}  # fmt: skip
FACTS = {
    "cpu": {"threads": 8, "openblas_version": "0.3.21"},
    "cuda": GPU,
    "cudnn": GPU | {"algo": "autotune", "cudnn_version": "9.1.0", "cublas_version": "12.4.5"},
}


def convolution(layer, direction, times_us, used=None, heuristic=None):
    """Return the rows of calls.csv for one convolution. By default the fastest algorithm is used and recommended."""
    fastest = min(times_us, key=times_us.get)
    return [
        {"mode": "cudnn", "layer": layer, "direction": direction, "call": "cudnn", "algorithm": name, "time_us": time,
         "used": "yes" if name == (used or fastest) else "no",
         "heuristic": "yes" if name == (heuristic or fastest) else "no"}
        for name, time in times_us.items()
    ]  # fmt: skip


def call(mode, layer, direction, name, time_us, **more):
    return [{"mode": mode, "layer": layer, "direction": direction, "call": name, "time_us": time_us, **more}]


class SavedCase(BenchCase):
    def setUp(self):
        super().setUp()
        self.random = random.Random(1)
        self.now = datetime.datetime(2026, 1, 1)

    def rows(self, mode, factor=1.0, repeats=10, noise=0.005, host="node", gpu=0, **cells):
        """Return one mode's processes. A cell that the mode does not have is left out."""
        own = WORKLOAD | FACTS[mode] | {"mode": mode, "host": host, "device": gpu}
        if mode != "cpu":
            own["gpu_uuid"] = f"GPU-{gpu}{host}"
        own |= {column: value for column, value in cells.items() if column in own}
        if "cudnn_api" in cells:
            own["cudnn_api"] = cells["cudnn_api"] if mode == "cudnn" else ""
        times = (TIMES_S[mode] * factor * math.exp(self.random.gauss(0, noise)) for _ in range(repeats))
        return [own | {"repeat": repeat, "train_s": f"{time:.7f}"} for repeat, time in enumerate(times, 1)]

    def save_rows(self, label, rows, calls=(), hours=24):
        """Save a run, `hours` after the last. Each process gets the `calls` of its mode, with a little noise."""
        self.now += datetime.timedelta(hours=hours)
        name = f"{self.now:%Y%m%dT%H%M%S}Z-{rows[0]['host']}-{label}-{self.random.getrandbits(32):08x}"
        folder = self.results / name
        folder.mkdir(parents=True)
        identity = {"run": name, "label": label, "started_utc": f"{self.now:%Y-%m-%dT%H:%M:%S}.000Z"}
        write_csv(folder / "timings.csv", [identity | row for row in rows])
        if calls:
            timed = [
                each | {"repeat": row["repeat"], "time_us": each["time_us"] * self.random.gauss(1, 0.005)}
                for row in rows
                for each in calls
                if each["mode"] == row["mode"]
            ]
            write_csv(folder / "calls.csv", timed)
        return folder

    def save(self, label, factors=None, modes=tuple(TIMES_S), calls=(), hours=24, **more):
        """Save a run in which each mode takes its factor times the usual time."""
        rows = [row for mode in modes for row in self.rows(mode, (factors or {}).get(mode, 1), **more)]
        return self.save_rows(label, rows, calls, hours)

    def compare(self, *words, code=0):
        return json.loads(self.bench("compare", *(words or ("old", "new")), "--format=json", code=code).stdout)

    def findings(self, *words, code=0):
        return {finding["mode"]: finding for finding in self.compare(*words, code=code)["findings"]}

    def verdicts(self, *words, code=0):
        return {mode: finding["verdict"] for mode, finding in self.findings(*words, code=code).items()}


class Trained(SavedCase):
    def setUp(self):
        super().setUp()
        self.net = self.write("tiny.net", "c conv filters=2 size=5 stride=3\nd dense units=classes\n")

    def train(self, *words, code=0):
        return self.bench("--mode=cpu", "--threads=1", "--net", self.net, "--label=base", *words, code=code)

    def edit_baseline(self, change):
        path = self.runs()[0] / "timings.csv"
        write_csv(path, change(read_csv(path)))
