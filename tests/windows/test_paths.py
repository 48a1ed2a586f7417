"""Paths as Windows spells them, the console, and runs that travel between Windows and Linux."""

import contextlib
import os
import pty
import re
import subprocess

from harness import PROGRAM, ROOT, main, read_csv, write_dataset
from quick import QuickCase
from wine import TOOLS

LINUX_PROGRAM = ROOT / "build-test/src/lenet-bench"


def native(path):
    return f"Z:{path}".replace("/", "\\")


class Paths(QuickCase):
    def test_drive_letters_backslashes_spaces_and_chinese(self):
        data = write_dataset(self.folder / "我的 数据")
        net = self.write("网络 文件/小.net", self.net.read_text())
        self.results = self.folder / "结果 (新)/深"
        words = ("--mode", "cpu", "--net", native(net), "--results", native(self.results) + "\\", "--label", "基线 一")
        self.bench(*words, env={"BENCH_DATA": native(data)})

        (row,) = self.saved_rows()
        self.assertEqual((row["net"], row["label"], row["data_folder"]), ("小", "基线 一", f"Z:{data}"))
        for name in "基线 一", native(self.runs()[0]), "结果 (新)\\深\\2*":
            self.assertIn("Training 小", self.bench("report", name, "--results", native(self.results)).stdout)

    def test_a_printed_command_suits_cmd_and_powershell(self):
        words = ("--warm-up", 0, "--timeout", 1000, "--time-from", r"took (\d+) of many seconds")
        self.bench(*words, "--", TOOLS / "program.exe", "say", "took 5 of many seconds", "say", 'it\'s "a" b\\')
        self.assertRegex(self.bench("report").stdout, r"""lenet-bench\.exe .*"took \(.*say "it's ""a"" b\\\\"\n""")

    def test_in_its_own_folder_it_calls_itself_as_people_type_it(self):
        self.assertIn("Usage: .\\lenet-bench.exe ", self.bench("--help", cwd=PROGRAM.parent).stdout)

    def test_lines_end_as_on_linux(self):
        output = self.bench(*self.quick, encoding=None, errors=None, stderr=subprocess.DEVNULL).stdout
        self.assertEqual(output, (self.runs()[0] / "timings.csv").read_bytes())

    def test_the_console_gets_utf_8_and_a_progress_bar(self):
        ours, theirs = pty.openpty()
        net = self.write("小网.net", (ROOT / "nets/lenet5.net").read_text())
        words = ("--mode", "cpu", "--net", net, "--threads", 1, "--epochs", 100)
        process = self.start(*words, stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True)
        os.close(theirs)
        shown = b""
        with open(ours, "rb", buffering=0) as screen, contextlib.suppress(OSError):  # which is a terminal's end
            while True:
                shown += screen.read(4096)
        self.assertEqual(process.wait(), 0)
        self.assertRegex(re.sub(r"\x1b\[[?\d]*\w", "", shown.decode()), r"(?s)epoch.*\[#.*小网.*1\.00×")

    def test_gnuplot_is_found_in_its_usual_folder_or_the_message_says_how_to_get_it(self):
        self.assertRegex(self.train().stderr, "gnuplot is not installed.*winget install")

        self.write("Program Files/gnuplot/bin/gnuplot.exe", (TOOLS / "relay.exe").read_bytes())
        self.train(env={"ProgramFiles": native(self.folder / "Program Files"), "UNIX_PATH": os.environ["PATH"]})
        self.assertIn("<svg", (self.runs()[1] / "modes.svg").read_text())

    def test_runs_travel_both_ways_and_name_their_systems(self):
        def on_linux(*words):
            command = [LINUX_PROGRAM, *map(str, words)]
            return subprocess.run(command, cwd=self.folder, env=self.environment, capture_output=True, text=True)

        self.train("--label", "windows", "--repeat", 2)
        self.assertEqual(on_linux(*self.quick, "--label", "linux", "--repeat", 2).returncode, 0)
        windows, linux = (read_csv(run / "timings.csv")[0] for run in self.runs())
        self.assertRegex(windows["os"], r"^Windows 1[01] \(build \d+\) under Wine$")
        for column in "net_hash", "dataset_hash", "ram_gib":
            self.assertEqual(windows[column], linux[column])
        self.assertAlmostEqual(float(windows["train_loss"]), float(linux["train_loss"]), places=4)

        words = ("report", "windows", "linux")
        report = self.bench(*words).stdout
        self.assertEqual(report.replace(".exe", "").split(), on_linux(*words).stdout.replace("\\\n", "").split())
        for row in windows, linux:
            self.assertIn(f"{row['os']}, {row['ram_gib']} GiB of RAM", report)


if __name__ == "__main__":
    main()
