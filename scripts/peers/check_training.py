#!/usr/bin/env python3
"""Check that lenet-bench trains exactly as PyTorch does in float64, for each net, optimizer and mode named.

Both sides start from the same random weights and train one unshuffled epoch on a random slice of MNIST, which by
default ends in a short batch. Compared: each tensor's change, the loss, and the test accuracy. The median of three
trials decides, because a near-tie in max pooling or ReLU now and then flips.
"""

import argparse
import itertools
import math
import random
import sys
import tempfile
from concurrent.futures import Executor, ThreadPoolExecutor
from pathlib import Path

import mnist_idx
import program
import torch
import torch_nets
from safetensors.torch import load_file, save_file
from torch.nn import functional

TRIALS = 3
TEST_IMAGES = 200
TOLERANCE = 1e-3
TOLERANCES = {"vgg": 5e-3}  # some tie flips in most of its trials

# Adam gives even the smallest gradient a full step. There the flips grow, until PyTorch's own float32 is off by 3e-2.
CHAOTIC = ("vgg", "adam")

NETS = [*torch_nets.NETS, str(Path(__file__).with_name("awkward.net"))]
OPTIMIZERS = ["nesterov", "adam", "sgd"]
MODES = ["cpu", "cuda", "cudnn"]

Split = tuple[torch.Tensor, torch.Tensor]
Finding = tuple[float, str]  # a relative error, and what it is in


def write_slice(source: Path, split: str, count: int, generator: random.Random, folder: Path) -> Split:
    images, labels = mnist_idx.load(source, split)
    rows = generator.sample(range(len(images)), count)
    mnist_idx.save(folder, split, images[rows], labels[rows])
    return torch.from_numpy(images[rows]).double() / 255, torch.from_numpy(labels[rows])


def train(net: torch.nn.Module, optimizer_name: str, batch: int, data: Split) -> float:
    """Train one epoch in place, and return its mean loss."""
    optimizer, total = torch_nets.optimizer(net, optimizer_name), 0.0
    for images, labels in zip(data[0].split(batch), data[1].split(batch)):
        optimizer.zero_grad()
        loss = functional.cross_entropy(net(images), labels)
        loss.backward()
        optimizer.step()
        total += loss.item() * len(labels)
    return total / len(data[1])


class Trial:
    """One starting point. Making it sets lenet-bench going in every mode; PyTorch's one answer judges them all."""

    def __init__(
        self, args: argparse.Namespace, net: str, optimizer: str, seed: int, folder: Path, pool: Executor
    ) -> None:
        generator = random.Random(seed)
        self.folder, self.optimizer, self.batch = folder, optimizer, args.batch
        self.data = write_slice(args.data, "train", args.images, generator, folder)
        self.test = write_slice(args.data, "t10k", TEST_IMAGES, generator, folder)

        self.net = torch_nets.build(net, seed)
        for key, tensor in self.net.named_parameters():
            if key.endswith("bias"):
                torch.nn.init.normal_(tensor, std=0.05)
        self.initial = {key: tensor.clone() for key, tensor in self.net.state_dict().items()}
        save_file(self.initial, folder / "initial.safetensors")

        command = [*args.bench, "--no-shuffle"]
        flags = {
            "net": net, "optimizer": optimizer, "batch": args.batch, "data": folder,
            "init": folder / "initial.safetensors", "results": folder / "results",
        }  # fmt: skip
        self.runs = {
            mode: pool.submit(program.run, command, flags | {"mode": mode, "save": folder / f"{mode}.safetensors"})
            for mode in args.mode
        }

    def judge(self) -> dict[str, Finding]:
        """Return each mode's largest error."""
        loss = train(self.net.double(), self.optimizer, self.batch, self.data)
        with torch.no_grad():
            right = int((self.net(self.test[0]).argmax(1) == self.test[1]).sum())
        return {mode: self.largest_error(mode, loss, right) for mode in self.runs}

    def largest_error(self, mode: str, loss: float, right: int) -> Finding:
        outcome = self.runs[mode].result()
        if outcome.code:
            raise RuntimeError(f"{mode} exited with {outcome.code}:\n{outcome.notes}")
        (row,) = outcome.rows
        final = load_file(self.folder / f"{mode}.safetensors")

        errors = {"train_loss": abs(float(row["train_loss"]) / loss - 1)}
        for key, wanted in self.net.state_dict().items():
            errors[key] = float((final[key] - wanted).norm() / (wanted - self.initial[key]).norm())
        errors["test_accuracy"] = float(abs(float(row["test_accuracy"]) * TEST_IMAGES - right) > 1.5)
        return max((math.inf if math.isnan(error) else error, key) for key, error in errors.items())


def check(args: argparse.Namespace, net: str, optimizer: str, trials: list[Trial]) -> bool:
    """Print a line for each mode, and return whether all passed."""
    title = f"{Path(net).name} {optimizer} batch {args.batch}"
    tolerance = args.tolerance or TOLERANCES.get(net, TOLERANCE)
    try:
        findings = [trial.judge() for trial in trials]
    except RuntimeError as error:
        print(f"FAIL: {title}: {error}", flush=True)
        return False

    passed = True
    for mode in args.mode:
        ordered = sorted(finding[mode] for finding in findings)
        median, where = ordered[TRIALS // 2]
        verdict = "ok" if median <= tolerance else "FAIL"
        each = " ".join(f"{size:.1e}" for size, _ in ordered)
        print(f"{verdict}: {mode} {title}: {median:.1e} in {where}, of {tolerance:.0e} allowed ({each})", flush=True)
        passed &= median <= tolerance
    return passed


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    program.add_arguments(parser)
    parser.add_argument("--mode", nargs="+", choices=MODES, default=["cpu"], help="(default: cpu)")
    parser.add_argument(
        "--net", nargs="+", default=NETS, help="names or files (default: those shipped, and awkward.net)"
    )
    parser.add_argument("--optimizer", nargs="+", choices=OPTIMIZERS, default=OPTIMIZERS, help="(default: all)")
    parser.add_argument("--batch", type=program.count, default=64)
    parser.add_argument("--images", type=program.count, default=150)
    parser.add_argument("--tolerance", type=float, help="(default: 1e-3, and 5e-3 for vgg)")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="(default: a random one)")
    parser.add_argument("--jobs", type=program.count, default=1, help="lenet-bench processes at once (default: 1)")
    args = parser.parse_args()

    for net in args.net:
        if net not in torch_nets.NETS and not Path(net).is_file():
            parser.error(f"'{net}' is neither a file nor one of {', '.join(torch_nets.NETS)}")
    return args


def main() -> None:
    args = parse_arguments()
    seeds = range(args.seed, args.seed + TRIALS)
    workloads = list(itertools.product(args.net, args.optimizer))
    print(f"seed {args.seed}", flush=True)
    if CHAOTIC in workloads and len(workloads) > 1 and not args.tolerance:
        workloads.remove(CHAOTIC)
        print("skipped: vgg adam: float32 itself often misses the tolerance; `bench verify` checks one step of it")

    with tempfile.TemporaryDirectory() as base, ThreadPoolExecutor(args.jobs) as pool:
        trials = {
            (net, optimizer): [
                Trial(args, net, optimizer, seed, Path(tempfile.mkdtemp(dir=base)), pool) for seed in seeds
            ]
            for net, optimizer in workloads
        }
        passed = [check(args, net, optimizer, own) for (net, optimizer), own in trials.items()]
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
