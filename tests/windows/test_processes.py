"""Workers that die or hang, Ctrl-C, and a user's program with its descendants."""

import gzip
import signal
from pathlib import Path

import fakes
from harness import ROOT, main, parse_csv, read_csv
from quick import QuickCase
from wine import TOOLS

ENDED_BY_CTRL_C = 0xC000013A % 256  # what is left of it in a Linux exit code
PROGRAM = TOOLS / "program.exe"
ONCE = ("--warm-up", 0, "--format", "csv")


def running_in(folder):
    """Return the command lines of the Windows programs there."""
    lines = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if (process / "cwd").resolve() == folder:
                lines.append((process / "cmdline").read_text())
        except OSError:
            pass
    return lines


def arm():
    """A shell has its background jobs ignore Ctrl-C, and the tests may be one."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


class Parents(QuickCase):
    def start_for_long(self):
        arm()
        parent = self.start(*self.quick, "--repeat", 1000, "--epochs", 50)
        self.wait_until(lambda: self.runs() and any("worker" in line for line in running_in(self.folder)))
        return parent

    def test_ctrl_c_keeps_finished_epochs(self):
        parent = self.start_for_long()
        parent.send_signal(signal.SIGINT)
        stdout, _ = parent.communicate(timeout=60)

        self.assertEqual(parent.returncode, ENDED_BY_CTRL_C)
        self.assertEqual(parse_csv(stdout), self.saved_rows())
        self.assertEqual({row["status"] for row in self.saved_rows()}, {"ok"})
        self.wait_until(lambda: not running_in(self.folder))

    def test_a_killed_parent_leaves_neither_worker_nor_program_nor_its_children(self):
        parent = self.start(*ONCE, "--", PROGRAM, "start", "sleep 600000", "sleep", 600_000)
        self.wait_until(lambda: sum(line.startswith("program") for line in running_in(self.folder)) == 1)
        parent.kill()
        parent.communicate()
        self.wait_until(lambda: not running_in(self.folder))


class OpenFiles(QuickCase):
    def test_a_file_that_is_open_is_waited_for_and_then_named(self):
        table = self.write("in.csv", "mode,train_s\ncpu,1\n")
        self.write("out/report.md", "old")
        steps = ("hold", "out/report.md", "start", "sleep 600000", "sleep", 600_000)
        holder = self.start(*ONCE, "--", PROGRAM, *steps)
        self.wait_until(lambda: any(line.startswith("program") for line in running_in(self.folder)))

        refusal = self.bench("report", table, "--out", "out", code=1).stderr
        self.assertRegex(refusal, "cannot write out/report.md.*open in another program")
        self.assertEqual((self.folder / "out/report.md").read_text(), "old")
        holder.kill()
        self.bench("report", table, "--out", "out")


class Workers(fakes.MachineCase):
    def reason(self, *words, **env):
        self.train("--mode", "cuda", *words, code=1, **env)
        return read_csv(self.runs()[0] / "timings.csv")[0]["reason"]

    def test_an_abort_is_saved_with_its_last_words(self):
        self.assertRegex(self.reason(FAKE_cuLaunchKernel="last words"), "exited with code 3: last words")

    def test_a_hang_is_ended(self):
        self.assertRegex(self.reason("--timeout", 5, FAKE_cuLaunchKernel="hang"), "hung.*--timeout")

    def test_the_displays_time_limit_is_named(self):
        self.assertRegex(self.reason(FAKE_cuLaunchKernel=702), "holds up the display.*TdrDelay")


class Commands(fakes.MachineCase):
    def run_program(self, words, *steps, code=0):
        return parse_csv(self.bench(*ONCE, *words, "--", PROGRAM.with_suffix(""), *steps, code=code).stdout)

    def test_arguments_arrive_whole_and_a_time_is_read(self):
        (row,) = self.run_program(["--time-from", '用时 "a b" ([0-9.]+) ms'], "say", '用时 "a b" 12.5 ms')
        self.assertEqual(float(row["train_s"]), 0.0125)

    def test_a_crash_is_named(self):
        (row,) = self.run_program([], "say", "so far", "crash", code=1)
        self.assertIn("0xC0000005 (access violation): so far", row["reason"])

    def test_what_it_leaves_running_is_counted_and_ended(self):
        (row,) = self.run_program([], "start", "sleep 600000")
        self.assertEqual(row["left_running"], "1")
        self.assertEqual([line for line in running_in(self.folder) if "sleep" in line], [])

    def test_it_gets_each_stack_and_a_childs_libraries_are_recorded(self):
        for name, version in ("old", "9.1.0"), ("new", "9.12.0"):
            fakes.install(self.folder / name / "bin", {"cudnn": version})
        child = "load cudnn64_9.dll sleep 1500"
        rows = self.run_program(["--stack", "old", "--stack", "new"], "start", child, "sleep", 1500)
        self.assertEqual({row["stack"]: row["cudnn_version"] for row in rows}, {"old": "9.1.0", "new": "9.12.0"})

    def test_a_program_that_keeps_to_its_own_dll_gets_no_time(self):
        fakes.install(self.folder / "new", {"cudnn": "9.12.0"})
        own = fakes.install(self.folder / "torch/lib", {"cudnn": "9.1.0"}) / "cudnn64_9.dll"
        (row,) = self.run_program(["--stack", "new"], "load", own, "sleep", 1500, code=4)
        self.assertEqual((row["train_s"], row["stack_mismatch"]), ("", "yes"))
        self.assertIn(str(own), row["reason"])

    def test_capture_reads_the_log_of_a_child_with_its_line_ends(self):
        real = ROOT / "tests/capture/logs/cudnn.log.gz"
        self.write("dnn.log", gzip.decompress(real.read_bytes()).replace(b"\n", b"\r\n"))
        self.bench("capture", "--out", "from log.ops", real)
        self.bench("capture", "--out", "我的.ops", "--", PROGRAM, "start", "log dnn.log", "sleep", 3000)

        found, wanted = (
            [line for line in (self.folder / name).read_text().splitlines() if not line.startswith("#")]
            for name in ("我的.ops", "from log.ops")
        )
        self.assertEqual(found, wanted)
        self.assertIn("attention", "".join(found))


if __name__ == "__main__":
    main()
