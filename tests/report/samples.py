"""Made-up runs, in the form in which the program saves them."""

import json
import math
import random

from harness import to_csv

BY_HAND = "mode,train_s\ncpu,155.2\ncuda,45.2\ncudnn,27.4\n"
TIMES_S = {"cpu": 4.0, "cuda": 0.04, "cudnn": 0.1}
COMMON = {
    "format": 1, "run": "", "label": "", "started_utc": "2026-03-04T10:20:30.000Z", "host": "node1", "epoch": 1,
    "status": "ok", "net": "lenet5", "dataset": "mnist", "batch": 64, "optimizer": "nesterov", "lr": 0.01,
    "precision": "fp32", "seed": 123, "epochs": 1, "test_accuracy": 0.9812, "cpu": "Some CPU", "bench_version": "0.1.0",
}  # fmt: skip
ON_GPU = {"stack": "system", "gpu": "Some GPU", "driver_version": "580.82", "cuda_version": "13.0", "graphs": "on"}
BY_MODE = {
    "cpu": {"threads": 16, "openblas_version": "0.3.21"},
    "cuda": ON_GPU,
    "cudnn": ON_GPU | {"cudnn_version": "9.10.2", "cublas_version": "13.1.0", "algo": "autotune"},
}


def row(mode, factor=1.0, **cells):
    """One epoch that took `factor` times as long as is usual for its mode."""
    cells = COMMON | {"mode": mode, "repeat": 1} | BY_MODE[mode] | cells
    time_s = cells.get("train_s", TIMES_S[mode] * factor)
    measured = {"train_s": f"{time_s:.7g}", "images_per_s": f"{60000 / time_s:.1f}"} if time_s else {}
    return {"steps": math.ceil(60000 / cells["batch"])} | cells | measured


def processes(mode, count, factor=1.0, noise=0.01, generator=None, **cells):
    generator = generator or random.Random(f"{mode}{cells}")
    return [row(mode, factor * generator.lognormvariate(0, noise), repeat=i + 1, **cells) for i in range(count)]


def three_modes(**cells):
    return [row(mode, **cells) for mode in TIMES_S]


def stacks(names, repeats=3):
    """Each stack is 5% slower than the one before it."""
    rows = processes("cpu", repeats)
    for i, name in enumerate(names):
        for mode in ("cuda", "cudnn"):
            rows += processes(mode, repeats, 1.05**i, stack=name, stack_folders=f"/opt/{i}", cuda_version=f"12.{i}")
    return rows


def cluster(count, seed=0, repeats=3):
    """Healthy nodes: 1% apart from each other, with 1.5% between processes. Every fourth has a slower model of GPU."""
    generator = random.Random(seed)
    rows = []
    for node in range(count):
        for mode in TIMES_S:
            is_older = mode != "cpu" and node % 4 == 3
            cells = {"gpu": "Older GPU", "driver_version": "550.54"} if is_older else {}
            factor = generator.lognormvariate(0, 0.01) * (3 if is_older else 1)
            rows += processes(mode, repeats, factor, 0.015, generator, host=f"node{node}", run=f"run{node}", **cells)
    return rows


def save_run(case, name, rows):
    """Write a run's folder, with a loss for 40 steps and three calls for each process."""
    rows = [row | {"run": name} for row in rows]
    keys = [{column: row.get(column, "") for column in ("mode", "stack", "net", "batch", "repeat")} for row in rows]
    losses = [key | {"epoch": 1, "step": step, "loss": 2.3 / step} for key in keys for step in range(1, 41)]
    calls = [
        key | {"layer": "conv1", "direction": "forward", "call": call, "algorithm": how, "used": used, "time_us": us}
        for key in keys
        for call, how, used, us in (("cudnn", "fft", "yes", 8), ("cudnn", "gemm", "no", 50), ("finish", "", "yes", 2))
    ]
    for file, content in (("timings", rows), ("loss", losses), ("calls", calls)):
        case.write(f"results/{name}/{file}.csv", to_csv(content))
    return case.results / name


def report(case, rows, *words, **options):
    """Report on rows, or on a file's content, and return the standard output."""
    case.write("in.csv", rows if isinstance(rows, (str, bytes)) else to_csv(rows))
    return case.bench("report", "in.csv", *words, **options).stdout


def figures(case, rows, *words):
    return json.loads(report(case, rows, "--format", "json", *words))


def grid(case, rows, *words):
    """Return the main table's cells, with its header."""
    lines = [line for line in report(case, rows, "--format", "md", *words).splitlines() if line.startswith("| ")]
    return [line[2:-2].split(" | ") for line in lines[:1] + lines[2:]]
