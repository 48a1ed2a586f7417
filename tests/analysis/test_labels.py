"""What a label stands for, and that a verdict names whatever that leaves out."""

import json

from harness import AS_ORDINARY_USER, main, read_csv, write_csv
from saved import SavedCase, Trained

CUDA = ["cuda"]


class Labels(SavedCase):
    def left_out(self, *words, code=0):
        return [(row["side"], row["kind"]) for row in self.compare(*words, code=code)["left_out"]]

    def test_modes_measured_by_commands_of_their_own_are_joined(self):
        for label, factor in ("old", 1), ("new", 2):
            self.save(label, {"cuda": factor}, CUDA)
            self.save(label, modes=["cudnn"], hours=0.2)
        self.assertEqual(self.verdicts(code=3), {"cuda": "slower", "cudnn": "no change"})

    def test_work_that_only_an_older_run_has_still_serves_as_a_baseline(self):
        self.save("old", modes=CUDA)
        self.save("old", modes=["cudnn"])
        self.save("new", {"cuda": 2}, ["cuda", "cudnn"])
        self.assertEqual(self.verdicts(code=3), {"cuda": "slower", "cudnn": "no change"})

    def test_a_newer_baseline_replaces_the_older_and_that_is_said(self):
        self.save("old", modes=CUDA)
        self.save("old", {"cuda": 2}, CUDA)
        self.save("new", {"cuda": 2}, CUDA)
        self.assertEqual(self.left_out(), [("old", "replaced")])
        self.assertIn("1 older run with this label", self.bench("compare", "old", "new").stdout)

    def test_an_interrupted_rerun_does_not_displace_a_baseline(self):
        self.save("old", modes=CUDA)
        weak = self.save("old", {"cuda": 1.3}, CUDA, repeats=2)
        self.save("new", {"cuda": 1.3}, CUDA)
        self.assertEqual(self.left_out(code=3), [("old", "weak run")])
        self.assertIn(weak.name, self.bench("compare", "old", "new", code=3).stdout)

    def test_a_node_whose_last_run_is_older_than_its_baseline_was_not_checked(self):
        self.save("new", modes=CUDA, host="stale")
        for host in "stale", *"abcdef":
            self.save("old", modes=CUDA, host=host, hours=1)
        for host in "abcdef":
            self.save("new", modes=CUDA, host=host, hours=1)
        findings = self.compare(code=4)["findings"]
        self.assertEqual([f["host"] for f in findings if f["verdict"] == "not run"], ["stale"])

    def test_a_node_that_missed_the_latest_round_does_not_pass_on_the_one_before(self):
        for label, hosts in ("old", "abcdef"), ("new", "abcdef"), ("new", "abcde"):
            for host in hosts:
                self.save(label, modes=CUDA, host=host, hours=100 if host == "a" else 0.1)
        findings = self.compare(code=4)["findings"]
        self.assertEqual([f["host"] for f in findings if f["verdict"] == "not run"], ["f"])

    def test_swapped_sides_are_compared_with_a_warning(self):
        self.save("old", modes=CUDA)
        self.save("new", {"cuda": 2}, CUDA)
        self.assertRegex(self.compare("new", "old")["warnings"][0], "older.*swapped")
        self.assertIn("swapped", self.bench("compare", "new", "old").stdout)
        self.assertEqual(self.compare(code=3)["warnings"], [])

    def test_an_older_run_never_stands_in_for_a_damaged_one(self):
        self.save("old", modes=CUDA)
        self.save("new", modes=CUDA)
        path = self.save("new", {"cuda": 2}, CUDA) / "timings.csv"
        path.write_bytes(path.read_bytes()[:-90])
        (omission,) = self.compare(code=4)["left_out"]
        self.assertEqual((omission["kind"], omission["may_hide_regression"]), ("damaged run", "yes"))
        self.assertIn(str(path.parent.name), self.bench("compare", "old", "new", code=4).stdout)

        self.save("new", modes=CUDA)
        self.assertIn(("new", "damaged run"), self.left_out())

    def test_a_run_that_may_not_be_read_is_not_called_missing(self):
        self.save("old", modes=CUDA)
        self.save("new", modes=CUDA)
        locked = self.save("new", {"cuda": 2}, CUDA)
        self.folder.chmod(0o755)
        locked.chmod(0)
        self.addCleanup(locked.chmod, 0o755)
        done = self.bench("compare", "old", "new", code=4, **AS_ORDINARY_USER)
        self.assertRegex(done.stdout, "(?i)permission")
        self.assertNotIn("there is no file", done.stdout + done.stderr)


class Takeovers(Trained):
    def set_times(self, run, train_s):
        write_csv(run / "timings.csv", [row | {"train_s": train_s} for row in read_csv(run / "timings.csv")])

    def old_run(self, code):
        return json.loads(self.bench("check", "base", "--format=json", code=code).stdout)["findings"][0]["old_run"]

    def test_a_failed_check_never_becomes_the_baseline(self):
        self.train("--repeat=5", "--steps=1")
        (baseline,) = self.runs()
        self.set_times(baseline, 1e-8)
        self.assertIn("did not pass its check", self.bench("check", "base", "--label=base", code=3).stderr)
        self.assertEqual(self.old_run(code=3), baseline.name)

    def test_a_check_that_passes_takes_the_label_and_says_so(self):
        self.train("--repeat=5", "--steps=1")
        (baseline,) = self.runs()
        self.set_times(baseline, 1e4)
        done = self.bench("check", "base", "--label=base")
        self.assertIn(f"takes over the label 'base' from {baseline.name}", done.stderr)
        passed = self.runs()[1]
        self.set_times(passed, 1e4)
        self.assertEqual(self.old_run(code=0), passed.name)

    def test_a_small_run_says_that_it_leaves_the_label_where_it_is(self):
        self.train("--repeat=5", "--steps=1")
        self.assertIn(f"still stands for {self.runs()[0].name}", self.train("--steps=1").stderr)


if __name__ == "__main__":
    main()
