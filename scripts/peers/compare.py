"""Time lenet-bench beside PyTorch and JAX in one sitting, and print how many times as fast as the best peer it is.

Our time is the median over fresh processes; a peer's is the median over epochs in one warm process. On the GPU the
peers compile side by side, and then each is timed while the others wait. On the CPU our processes and the peer's
epochs take turns, since a shared machine's speed drifts.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Optional

import program
from cases import CASES, Case, Timing
from program import Row

PEER_SCRIPTS = {"pytorch": "torch_peer.py", "jax": "jax_peer.py"}
GROUPS = {
    "all": list(CASES),
    "gpu": [name for name, case in CASES.items() if case.on_gpu],
    "cpu": [name for name, case in CASES.items() if not case.on_gpu],
}

# A peer trains the same workload on the same machine, so its row takes these from ours.
SHARED_COLUMNS = (
    "format", "run", "label", "started_utc", "host", "net", "net_hash", "dataset", "dataset_hash", "batch",
    "optimizer", "lr", "steps", "step_limit", "epochs", "shuffle", "cpu", "gpu", "gpu_uuid", "driver_version",
)  # fmt: skip


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def modes_of(args: argparse.Namespace, case: Case) -> list[str]:
    return [mode for mode in case.modes if mode not in args.without]


def time_ours(args: argparse.Namespace, case: Case, repeat: int) -> list[Row]:
    with tempfile.TemporaryDirectory() as results:
        flags = {
            "mode": ",".join(modes_of(args, case)), "net": case.net, "batch": case.batch, "precision": case.precision,
            "steps": case.steps, "repeat": repeat, "data": args.data, "label": "peers", "results": results,
        }  # fmt: skip
        outcome = program.run(args.bench, flags)
    if outcome.code:
        note(outcome.notes.partition("\nSaved in")[0].strip())
    return outcome.rows


class PeerProcess:
    """One framework on one case. It asks for a turn before it times anything."""

    def __init__(self, args: argparse.Namespace, peer: str, name: str) -> None:
        script = Path(__file__).parent / PEER_SCRIPTS[peer]
        command = [sys.executable, str(script), name, "--data", str(args.data), "--repeat", str(args.peer_repeat)]
        environment = os.environ | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}  # or JAX takes most of the GPU
        self.peer, self.name = peer, name
        self.timing: Optional[Timing] = None
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment
        )

    def wants_turn(self) -> bool:
        """Wait until it asks for one, or has its timing, or ends."""
        for line in self.process.stdout or ():
            if line.startswith('{"turn"'):
                return True
            if line.startswith('{"case"'):
                self.timing = Timing(**json.loads(line))
                break
            note(line.rstrip())
        return False

    def give_turn(self) -> None:
        print(file=self.process.stdin, flush=True)


def peers_of(args: argparse.Namespace, case: Case) -> list[str]:
    return [peer for peer in PEER_SCRIPTS if peer not in args.without and (peer != "jax" or case.jax)]


def peer_mode(peer: str, case: Case) -> str:
    return peer if case.on_gpu else f"{peer}-cpu"


def peer_row(peer: str, timing: Timing, ours: Row) -> Row:
    case = CASES[timing.case]
    seconds = statistics.median(timing.seconds)
    images = round(float(ours["train_s"]) * float(ours["images_per_s"]))
    return {column: ours.get(column, "") for column in SHARED_COLUMNS} | {
        "mode": peer_mode(peer, case),
        "repeat": "1",
        "epoch": "1",
        "status": "ok",
        "precision": case.precision,
        "threads": str(timing.threads or ""),
        "train_s": f"{seconds:.7f}",
        "images_per_s": f"{images / seconds:.1f}",
        "test_accuracy": f"{timing.accuracy:.4f}",
        "peer_version": timing.version,
        "peer_variant": timing.variant,
        "peer_times_s": " ".join(f"{value:.7f}" for value in timing.seconds),
    }


def median_times(case: Case, rows: list[Row]) -> dict[str, float]:
    """By mode. One that went wrong in any process, or lacks the case's precision, has no time."""
    times = {}
    for mode in dict.fromkeys(row["mode"] for row in rows):
        own = [row for row in rows if row["mode"] == mode]
        if all(row["status"] == "ok" and row["precision"] == case.precision for row in own):
            times[mode] = statistics.median(float(row["train_s"]) for row in own)
    return times


def print_ratios(args: argparse.Namespace, rows: dict[str, list[Row]]) -> bool:
    """Print a Markdown table, and return whether it has every figure."""
    lines = [["case", "mode", "s", *(f"{peer} s" for peer in PEER_SCRIPTS), "ratio"]]
    complete = True

    for name, own in rows.items():
        case = CASES[name]
        times = median_times(case, own)
        peers = {peer: times.get(peer_mode(peer, case)) for peer in peers_of(args, case)}
        best = min(filter(None, peers.values()), default=None)
        for mode in modes_of(args, case):
            figures = {"ours": times.get(mode)} | peers
            cells = {who: f"{value:.4f}" if value else "missing" for who, value in figures.items()}
            ratio = f"{best / times[mode]:.2f}x" if best and all(figures.values()) else ""
            lines.append([name, mode, *(cells.get(who, "") for who in ("ours", *PEER_SCRIPTS)), ratio])
            complete &= all(figures.values())

    widths = [max(map(len, column)) for column in zip(*lines)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        print("|", " | ".join(cell.ljust(width) for cell, width in zip(line, widths)), "|")
    return complete


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="compare-peers", description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"{', '.join([*GROUPS, *CASES])} (default: all)")
    program.add_arguments(parser)
    parser.add_argument("--repeat", type=program.count, default=5, metavar="N", help="our processes (default: 5)")
    parser.add_argument("--peer-repeat", type=program.count, default=5, metavar="N", help="their epochs (default: 5)")
    parser.add_argument("--jobs", type=program.count, default=4, metavar="N", help="peers that compile at once (4)")
    parser.add_argument(
        "--without", action="append", default=[], choices=[*PEER_SCRIPTS, "cuda", "cudnn"], help="a peer or a mode"
    )
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("results", time.strftime("peers-%Y%m%dT%H%M%SZ.csv", time.gmtime())),
        metavar="FILE",
        help="for all the rows, ours and theirs (default: results/peers-TIME.csv)",
    )
    args = parser.parse_args()

    args.cases = list(dict.fromkeys(name for word in args.cases or ["all"] for name in GROUPS.get(word, [word])))
    for name in args.cases:
        if name not in CASES:
            parser.error(f"there is no case '{name}'; choose from {', '.join([*GROUPS, *CASES])}")
        if not modes_of(args, CASES[name]):
            parser.error(f"--without leaves the case '{name}' none of our modes")
    if args.out.exists():
        parser.error(f"{args.out} exists already; name another file with --out")
    return args


class Sitting:
    """The rows so far, by case. They are saved as they come, so that a sitting that is cut short keeps what it has."""

    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        self.rows: dict[str, list[Row]] = {name: [] for name in args.cases}
        self.processes = dict.fromkeys(args.cases, 0)

    def add(self, name: str, new: list[Row]) -> None:
        self.rows[name] += new
        for mode, seconds in median_times(CASES[name], new).items():
            note(f"{name}, {mode}: {seconds:.4f} s")
        if new:
            self.args.out.parent.mkdir(parents=True, exist_ok=True)
            program.write_rows(self.args.out, (row for own in self.rows.values() for row in own))

    def add_ours(self, name: str, most: int = 1) -> None:
        """Time some of the processes that a case still lacks. They count as repeats of its first run."""
        done = self.processes[name]
        self.processes[name] = min(done + most, self.args.repeat)
        if count := self.processes[name] - done:
            rows = time_ours(self.args, CASES[name], count)
            for row in rows:
                row["run"] = (self.rows[name] or rows)[0]["run"]
                row["repeat"] = str(done + int(row["repeat"]))
            self.add(name, rows)

    def good_row(self, name: str) -> Optional[Row]:
        return next((row for row in self.rows[name] if row["status"] == "ok"), None)

    def add_peer(self, process: PeerProcess) -> None:
        process.process.communicate()
        if process.timing and (ours := self.good_row(process.name)):
            self.add(process.name, [peer_row(process.peer, process.timing, ours)])

    def add_gpu_peers(self) -> None:
        names = [name for name in self.rows if CASES[name].on_gpu and self.good_row(name)]
        pairs = [(peer, name) for name in names for peer in peers_of(self.args, CASES[name])]
        for first in range(0, len(pairs), self.args.jobs):
            group = [PeerProcess(self.args, *pair) for pair in pairs[first : first + self.args.jobs]]
            ready = [process for process in group if process.wants_turn()]
            for process in group:
                if process in ready:
                    process.give_turn()
                    process.wants_turn()
                self.add_peer(process)

    def add_cpu_peers(self, name: str) -> None:
        for peer in peers_of(self.args, CASES[name]):
            process = PeerProcess(self.args, peer, name)
            while process.wants_turn():
                self.add_ours(name)
                process.give_turn()
            self.add_peer(process)


def main() -> None:
    args = parse_arguments()
    sitting = Sitting(args)

    for name in args.cases:
        if CASES[name].on_gpu:
            sitting.add_ours(name, args.repeat)
    sitting.add_gpu_peers()
    for name in args.cases:
        if not CASES[name].on_gpu:
            sitting.add_cpu_peers(name)
        sitting.add_ours(name, args.repeat)

    complete = print_ratios(args, sitting.rows)
    if args.out.exists():
        note(f"\nSaved in {args.out}")
    sys.exit(not complete)


if __name__ == "__main__":
    main()
