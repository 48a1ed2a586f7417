"""The workloads on which we are compared, each with the peers' set-ups that may be the fastest for it."""

import argparse
import json
import sys
from dataclasses import asdict, dataclass
from typing import Optional

import program


@dataclass(frozen=True)
class Case:
    net: str
    pytorch: tuple[str, ...]  # the fastest counts; each is eager, or any of graph, compile and nhwc joined by +
    jax: bool = False
    modes: tuple[str, ...] = ("cuda", "cudnn")
    batch: int = 64
    precision: str = "fp32"
    steps: Optional[int] = None

    @property
    def on_gpu(self) -> bool:
        return "cpu" not in self.modes


STRICT = ("graph", "graph+compile")
TENSOR_CORES = ("graph+nhwc", "graph+compile+nhwc")
CPU = ("eager+nhwc",)

CASES = {
    "lenet5": Case("lenet5", STRICT, jax=True),
    "lenet5-bf16": Case("lenet5", TENSOR_CORES, jax=True, precision="bf16"),
    "lenet5-1024": Case("lenet5", STRICT, jax=True, batch=1024),
    "lenet5-classic": Case("lenet5-classic", STRICT),
    "mlp": Case("mlp", STRICT),
    "vgg": Case("vgg", STRICT, jax=True),
    "vgg-tf32": Case("vgg", TENSOR_CORES, jax=True, modes=("cudnn",), precision="tf32"),
    "vgg-bf16": Case("vgg", TENSOR_CORES, jax=True, precision="bf16"),
    "cpu-lenet5": Case("lenet5", CPU, modes=("cpu",)),
    "cpu-lenet5-classic": Case("lenet5-classic", CPU, modes=("cpu",)),
    "cpu-vgg": Case("vgg", CPU, modes=("cpu",), steps=50),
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
    """Wait until compare.py has the machine free for us."""
    print(json.dumps({"turn": case}), flush=True)
    sys.stdin.readline()


def parse_peer_arguments(description: Optional[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("cases", nargs="+", choices=CASES)
    parser.add_argument("--data", type=program.data_folder, required=True)
    parser.add_argument("--repeat", type=program.count, default=5)
    return parser.parse_args()
