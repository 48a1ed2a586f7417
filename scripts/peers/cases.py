"""The workloads on which we are compared, each with the peers' fastest known set-up for it."""

import argparse
import json
import sys
from dataclasses import asdict, dataclass
from typing import Optional

import program


@dataclass(frozen=True)
class Case:
    net: str
    pytorch: str  # eager, or any of graph, compile and nhwc joined by +
    jax: bool = False
    modes: tuple[str, ...] = ("cuda", "cudnn")
    batch: int = 64
    precision: str = "fp32"
    steps: Optional[int] = None

    @property
    def on_gpu(self) -> bool:
        return "cpu" not in self.modes


CASES = {
    "lenet5": Case("lenet5", "graph+compile", jax=True),
    "lenet5-1024": Case("lenet5", "graph+compile", jax=True, batch=1024),
    "lenet5-classic": Case("lenet5-classic", "graph"),
    "mlp": Case("mlp", "graph"),
    "vgg": Case("vgg", "graph"),
    "vgg-tf32": Case("vgg", "graph+nhwc", modes=("cudnn",), precision="tf32"),
    "cpu-lenet5": Case("lenet5", "eager+nhwc", modes=("cpu",)),
    "cpu-lenet5-classic": Case("lenet5-classic", "eager+nhwc", modes=("cpu",)),
    "cpu-vgg": Case("vgg", "eager+nhwc", modes=("cpu",), steps=50),
}


@dataclass
class Timing:
    """What a peer's process says of one case, as a line of JSON."""

    case: str
    seconds: list[float]
    accuracy: float
    version: str
    variant: str
    threads: Optional[int] = None

    def send(self) -> None:
        print(json.dumps(asdict(self)), flush=True)


def yield_turn(case: str) -> None:
    """Let compare.py time one of our processes, and wait until it has."""
    print(json.dumps({"turn": case}), flush=True)
    sys.stdin.readline()


def parse_peer_arguments(description: Optional[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("cases", nargs="+", choices=CASES)
    parser.add_argument("--data", type=program.data_folder, required=True)
    parser.add_argument("--repeat", type=program.count, default=5)
    return parser.parse_args()
