"""`-- COMMAND`: what is started, how often, what is taken for its time, and what the other commands make of it."""

import json
import os
import random
import shlex
import shutil

import harness
from commands import MILLISECONDS, ONCE, PYTHON, SLEEP, CommandCase


class Starting(CommandCase):
    def test_wall_time_leaves_the_warm_up_out(self):
        script = self.write_script("train", f"echo >>starts; [ -e warm ] || {SLEEP} 2; : >warm; {SLEEP} 0.2")
        self.bench("--repeat", 2, "--label", "mine", "--", script)

        self.assertEqual((self.folder / "starts").read_text(), "\n" * 3)
        for row in self.rows():
            self.assertEqual((row["mode"], row["label"], row["timing"]), ("command", "mine", "wall"))
            self.assertTrue(0.2 <= float(row["train_s"]) < float(self.rows()[0]["setup_warm_up_s"]), row["train_s"])

    def test_words_reach_the_program_as_they_are(self):
        words = ["a b", "", "$HOME", "*", "; : >ran", "--help", "--", "it's", "two\nlines", "é", os.fsdecode(b"\xff")]
        if harness.ON_WINDOWS:
            words.pop()  # whose arguments are always Unicode
        self.bench(*ONCE, "--", *PYTHON, "import json, sys; json.dump(sys.argv[1:], open('words', 'w'))", *words)

        self.assertEqual(json.loads((self.folder / "words").read_text()), words)
        self.assertFalse((self.folder / "ran").exists())
        self.assertEqual(self.rows()[0]["status"], "ok")

    def test_it_gets_no_input_and_no_handle_of_ours(self):
        code = "import os, sys; assert sys.stdin.read() == ''; assert len(os.listdir('/dev/fd')) == 4"
        self.bench(*ONCE, "--", *PYTHON, code)

    def test_mistakes_are_named(self):
        self.write("train.py", "")
        mistakes = [
            (["--", "absent"], "no program 'absent' on PATH"),
            (["--", "train.py"], "write ./train.py"),
            *([] if harness.ON_WINDOWS else [(["--", "./train.py"], "not executable")]),
            (["--", "python train.py"], "no shell reads the command"),
            (["--", "A=1", SLEEP], "no shell reads the command"),
            (["--epochs", 2, "--", SLEEP], "--epochs does not apply to a command"),
            ([SLEEP, 1], "put -- before it"),
            (["--repeat", 2, SLEEP, 1], "put -- before it"),
            ([*MILLISECONDS], "--time-from needs a command"),
            ([*MILLISECONDS, "--rate-from", "(1)", "--", SLEEP], "not both"),
            (["--time-from", "[0-9]+", "--", SLEEP], "needs parentheses"),
            (["--rate-from", "([0-9]+", "--", SLEEP], "missing closing parenthesis"),
        ]
        for words, message in mistakes:
            with self.subTest(words):
                self.assertIn(message, self.bench(*words, code=2).stderr)
        self.assertEqual(self.runs(), [])


class Reading(CommandCase):
    def read(self, flag, pattern, output, code=0):
        self.write("output", output)
        self.bench(*ONCE, flag, pattern, "--", shutil.which("cat"), "output", code=code)
        return self.rows()[0]

    def test_times_as_programs_print_them(self):
        cases = [
            ("([0-9.]+) ms", "step 0: 900.0 ms\nstep 1: 12.5 ms\nstep 2: 12.0 ms\n", 0.0125),
            (r"took (\d+\.\d+)", "took 1.5", 1.5),
            (r"(?:took|time:)\s*(?P<time>\S+?)s", "time:  2.5s\r\n", 2.5),
            (r".*(\d+) ms", "step 3: 125 ms\n", 0.125),
            (r"a=(\d+)|b=(\d+)", "b=7\n", 7),
            (r"([\d.]+) [µu]s", "\033[1;32m40\033[0m µs\n", 40e-6),
            (r"(\d+)ms/step", "9ms/step\b\b\b\b3ms/step\r3ms/step", 0.003),
            (r"time (\S+)", "time 1.5e-3\n", 0.0015),
            (r"([\d.]+) ms", "1,250.5 ms\n", 1.2505),
            (r"([\d.]+) ms", "12,5 ms\n", 0.0125),
            (r"real\s+(\S+)", "real\t1m30.500s\n", 90.5),
            (r"elapsed (\S+)", "elapsed 1:00:03\n", 3603),
            (r"(\d+) ms", b"\xff\xfe\x00" + b"x" * 100000 + b"\n\xff 8 ms\n", 0.008),
        ]
        for pattern, output, seconds in cases:
            with self.subTest(pattern):
                self.assertAlmostEqual(float(self.read("--time-from", pattern, output)["train_s"]), seconds, 9)

    def test_rates(self):
        row = self.read("--rate-from", "([0-9.]+)k?it/s", "950it/s\r1.25kit/s\r2.00kit/s\n")
        self.assertEqual((row["timing"], float(row["images_per_s"]), float(row["train_s"])), ("rate", 1250, 0.0008))

    def test_no_reading_is_a_failure(self):
        cases = [("took 3 h", "matched no line"), ("0 s", "0 s"), ("1m30 s", "1m30 s"), ("1e999 s", "1e999 s")]
        for output, reason in cases:
            with self.subTest(output):
                row = self.read("--time-from", r"(\d+) s", output, code=1)
                self.assertEqual((row["status"], row["train_s"]), ("failed", ""))
                self.assertIn(reason, row["reason"])
                self.assertEqual(self.outputs(), [output.encode()])


class Judging(CommandCase):
    def setUp(self):
        super().setUp()
        self.script = self.write_script("my train", ": >ran; echo ${TIME:-10} ms; exit ${CODE:-0}")
        self.baseline = self.bench("--label", "before", "--repeat", 5, *MILLISECONDS, "--", self.script, "a b")
        (self.folder / "ran").unlink()

    def check(self, code, *words, **env):
        return self.bench("check", "before", *words, "--", self.script, "a b", env=env, code=code).stdout

    def test_a_saved_command_is_never_started(self):
        mailed = shutil.move(self.runs()[0], self.folder / "mailed")

        self.assertIn("-- COMMAND", self.bench("check", mailed, code=2).stderr)
        self.assertIn("-- COMMAND", self.bench("check", mailed, "--force", "--", code=2).stderr)
        self.assertIn("another command", self.bench("check", mailed, "--", SLEEP, 0, code=4).stderr)
        self.bench("compare", mailed, mailed)
        self.bench("report", mailed)
        self.assertFalse((self.folder / "ran").exists())

    def test_check_repeats_the_method(self):
        advice = next(line for line in self.baseline.stdout.splitlines() if " check before" in line)
        self.assertIn("no change", self.bench(*shlex.split(advice)[1:]).stdout)
        self.assertEqual([row["train_s"] for row in self.rows()], ["0.01"] * 5)

        self.assertIn("slower", self.check(3, TIME=12))
        self.assertIn("faster", self.check(0, TIME=8))
        self.assertIn("exited with code 7", self.check(3, CODE=7))
        self.assertRegex(self.bench("history").stdout, r"12\.0 ms .*\+20\.0% slower")

    def test_another_command_or_method_needs_force(self):
        self.bench("--label", "other", "--repeat", 5, *MILLISECONDS, "--", self.script, "c")
        self.bench("--label", "wall", "--repeat", 5, "--", self.script, "a b")

        self.assertIn("differ in command my train", self.bench("compare", "before", "other", code=4).stdout)
        self.assertIn("not comparable", self.bench("compare", "before", "wall", code=4).stdout)
        self.assertIn("no change", self.bench("compare", "before", "other", "--force").stdout)
        self.assertIn("no change", self.bench("check", "before", "--force", "--", self.script, "c").stdout)

    def test_a_net_is_checked_without_a_command(self):
        self.bench("--label", "net", "--mode", "cpu", "--net", "mlp", "--steps", 1)
        self.assertIn("did not time a command", self.bench("check", "net", "--", self.script, code=2).stderr)

    def test_one_label_for_a_net_and_two_commands(self):
        self.bench("--label", "before", "--mode", "cpu", "--net", "mlp", "--steps", 1, "--threads", 1, "--repeat", 5)
        timings = self.runs()[-1] / "timings.csv"
        harness.write_csv(timings, [row | {"train_s": 100} for row in self.rows()])  # for a sure verdict
        self.bench("--label", "before", "--repeat", 5, *MILLISECONDS, "--", self.script, "c", env={"TIME": 20})

        verdict = self.check(0)
        self.assertRegex(verdict, r"command +10\.0 ms +10\.0 ms .* no change")
        self.assertIn("which timed mlp and needs a check of its own", verdict)

        self.assertIn("faster", self.bench("check", "before").stdout)
        self.assertEqual([(row["mode"], row["net"]) for row in self.rows()], [("cpu", "mlp")] * 5)
        self.assertIn("faster", self.bench("compare", "before", self.runs()[-1]).stdout)

    def test_the_report_tells_how_to_measure_again(self):
        report = self.bench("report", "before").stdout
        line = report.partition("To measure this again:")[2].replace("\\\n", "")
        self.bench(*shlex.split(line)[1:])

        self.assertIn("no change", self.bench("compare", "before", self.runs()[-1]).stdout)


class Noise(CommandCase):
    def test_only_a_noisy_wall_time_points_to_the_programs_own(self):
        script = self.write_script("train", 'read -r t <next; echo $((4 - t)) >next; echo $t ms; "$1" 0.$t')

        for flags, is_wall in ((), True), (MILLISECONDS, False):
            self.write("next", "1\n")
            baseline = self.bench(*ONCE, *flags, "--label", "before", "--repeat", 5, "--", script, SLEEP).stdout
            self.assertRegex(baseline, "too noisy.*--time-from" if is_wall else "too noisy(?!.*--time-from)")
            check = self.bench("check", self.runs()[-1], "--", script, SLEEP, code=4).stdout
            self.assertEqual("--time-from takes those" in check, is_wall)

    def test_a_stack_is_no_slower_or_faster_than_itself(self):
        generator = random.Random(1)
        self.write("times", "".join(f"{generator.lognormvariate(3, 0.04):.3f} ms\n" for _ in range(100)))
        script = self.write_script("train", 'read -r n <count; echo $((n + 1)) >count; "$1" -n "${n}p" times')
        self.write("count", "1\n")

        for _ in range(10):
            stacks = ("--stack", "a=own", "--stack", "b=own")
            self.bench(*ONCE, *stacks, "--repeat", 5, *MILLISECONDS, "--", script, shutil.which("sed"))
            (finding,) = harness.parse_csv(self.start("compare", self.runs()[-1], "--format", "csv").communicate()[0])
            self.assertIn(finding["verdict"], ("no change", "inconclusive"))
        self.assertEqual([row["stack"] for row in self.rows()], ["a", "b"] * 5)


if __name__ == "__main__":
    harness.main()
