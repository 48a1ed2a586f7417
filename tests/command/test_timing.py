"""`-- COMMAND`: what is started, how often, and what is taken for its time."""

import json
import sys

import harness

MILLISECONDS = ("--time-from", "([0-9.]+) ms")


class CommandCase(harness.BenchCase):
    def setUp(self):
        super().setUp()
        self.environment |= harness.NO_GNUPLOT

    def rows(self):
        return harness.read_csv(self.runs()[-1] / "timings.csv")


class Starting(CommandCase):
    def test_wall_time_leaves_the_warm_up_out(self):
        script = self.write_script("train", "echo >>starts; [ -e warm ] || /bin/sleep 2; : >warm; /bin/sleep 0.2")
        self.bench("--repeat", 2, "--label", "mine", "--", script)

        self.assertEqual((self.folder / "starts").read_text(), "\n" * 3)
        for row in self.rows():
            self.assertEqual((row["mode"], row["label"], row["timing"]), ("command", "mine", "wall"))
            self.assertTrue(0.2 <= float(row["train_s"]) < 2, row["train_s"])
        self.assertGreater(float(self.rows()[0]["setup_warm_up_s"]), 2)

    def test_words_reach_the_program_as_they_are(self):
        words = ["a b", "", "$HOME", "*", "; : >ran", "--help", "--", "it's", "two\nlines", "é"]
        code = "import json, sys; json.dump(sys.argv[1:], open('words', 'w'))"
        self.bench("--warm-up", 0, "--", sys.executable, "-c", code, *words)

        self.assertEqual(json.loads((self.folder / "words").read_text()), words)
        self.assertFalse((self.folder / "ran").exists())


class Checking(CommandCase):
    def test_a_saved_command_is_never_started(self):
        script = self.write_script("train", ": >ran; echo ${TIME:-10} ms")
        self.bench("--label", "before", "--repeat", 5, *MILLISECONDS, "--", script)
        (self.folder / "ran").unlink()

        self.assertIn("check before -- COMMAND", self.bench("check", "before", code=2).stderr)
        self.assertFalse((self.folder / "ran").exists())
        self.assertIn("no change", self.bench("check", "before", "--", script).stdout)
        self.assertIn("slower", self.bench("check", "before", "--", script, env={"TIME": 12}, code=3).stdout)


if __name__ == "__main__":
    harness.main()
