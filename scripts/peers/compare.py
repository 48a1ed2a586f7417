"""Time lenet-bench beside PyTorch and JAX in one sitting, and print how many times as fast as the best peer it is.

Our time is the median over fresh processes; a peer's is the median over epochs in one warm process. On the GPU the
three run one after the other, so that none holds it while another is timed. On the CPU our processes and the peer's
epochs take turns, since a shared machine's speed drifts.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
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


def time_ours(args: argparse.Namespace, case: Case, repeat: int) -> list[Row]:
    with tempfile.TemporaryDirectory() as results:
        flags = {
            "mode": ",".join(case.modes), "net": case.net, "batch": case.batch, "precision": case.precision,
            "steps": case.steps, "repeat": repeat, "data": args.data, "label": "peers", "results": results,
        }  # fmt: skip
        outcome = program.run(args.bench, flags)
    if outcome.code:
        note(outcome.notes.partition("\nSaved in")[0].strip())
    return outcome.rows


def time_peer(
    args: argparse.Namespace, peer: str, names: list[str], take_turn: Callable[[str], None]
) -> Iterator[Timing]:
    """Run all of a framework's cases in one process, since importing it takes longer than most of them."""
    script = Path(__file__).parent / PEER_SCRIPTS[peer]
    command = [sys.executable, str(script), *names, "--data", str(args.data), "--repeat", str(args.peer_repeat)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        for line in process.stdout or ():
            if line.startswith('{"turn"'):
                take_turn(json.loads(line)["turn"])
                print(file=process.stdin, flush=True)
            elif line.startswith('{"case"'):
                yield Timing(**json.loads(line))
            else:
                note(line.rstrip())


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
        for mode in case.modes:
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
    parser.add_argument("--without", action="append", default=[], choices=PEER_SCRIPTS, help="leave this peer out")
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

    def add_peer(self, peer: str) -> None:
        worthwhile = (name for name in self.rows if not CASES[name].on_gpu or self.good_row(name))
        if names := [name for name in worthwhile if peer in peers_of(self.args, CASES[name])]:
            for timing in time_peer(self.args, peer, names, self.add_ours):
                if ours := self.good_row(timing.case):
                    self.add(timing.case, [peer_row(peer, timing, ours)])


def main() -> None:
    args = parse_arguments()
    sitting = Sitting(args)

    for name in args.cases:
        if CASES[name].on_gpu:
            sitting.add_ours(name, args.repeat)
    for peer in PEER_SCRIPTS:
        sitting.add_peer(peer)
    for name in args.cases:
        sitting.add_ours(name, args.repeat)

    complete = print_ratios(args, sitting.rows)
    if args.out.exists():
        note(f"\nSaved in {args.out}")
    sys.exit(not complete)


if __name__ == "__main__":
    main()
