"""history, and the noise between days that it supplies."""

import datetime
import json
import math
import shutil

from harness import main, read_csv
from saved import SavedCase


class History(SavedCase):
    def history(self, *words):
        return json.loads(self.bench("history", "--format=json", *words).stdout)

    def test_creep_shows_against_the_baseline_and_not_against_the_run_before(self):
        for night in range(8):
            self.save(f"night{night}", {"cuda": 1.015**night}, modes=["cuda"], noise=0.002)
        rows = self.history()
        self.assertEqual([row["previous_verdict"] for row in rows], [None] + 7 * ["no change"])
        self.assertEqual((rows[0]["baseline_verdict"], rows[-1]["baseline_verdict"]), ("baseline", "slower"))

        verdicts = [row["baseline_verdict"] for row in self.history("--baseline", "night6")]
        self.assertEqual((verdicts[0], verdicts[6], verdicts[7]), ("faster", "baseline", "no change"))

    def test_a_stack_change_is_marked_and_a_bad_run_is_stepped_over(self):
        self.save("a", modes=["cudnn"])
        self.save("b", modes=["cudnn"], status="failed", gpu_uuid="", algo="", graphs="")
        self.save("c", {"cudnn": 1.2}, modes=["cudnn"], cudnn_version="9.9.0")
        self.assertEqual(
            [(row["previous_verdict"], row["stack_change"]) for row in self.history()],
            [(None, None), ("failed", None), ("slower", "cuDNN 9.1.0 → 9.9.0")],
        )
        self.assertRegex(self.bench("history").stdout, r" c +14\d ms +\+\d+\.\d% slower .* cuDNN 9.1.0 → 9.9.0")

    def test_a_disturbed_run_is_marked_and_hides_no_change(self):
        self.save("a", modes=["cuda"])
        self.save("b", {"cuda": 2}, modes=["cuda"], other_compute_processes=1)
        self.save("c", {"cuda": 1.2}, modes=["cuda"])
        self.assertEqual([row["previous_verdict"] for row in self.history()], [None, "inconclusive", "slower"])
        self.assertRegex(self.bench("history").stdout, r" b \(GPU shared\) .*\n.* c +\d")

    def test_workloads_and_machines_have_a_page_each_and_a_container_keeps_its_own(self):
        for cells in {}, {"batch": 128}, {"host": "other"}, {"host": "3f9a1c", "gpu_uuid": "GPU-0node"}:
            self.save("x", modes=["cuda"], **cells)
        self.assertEqual(self.bench("history").stdout.count("lenet5 on MNIST"), 3)
        self.assertEqual([row["host"] for row in self.history() if row["previous_verdict"]], ["3f9a1c"])

    def test_out_gets_the_tables_and_the_chart(self):
        self.save("a")
        self.save("b", driver_version="580.95")
        self.bench("history", "--out", "site")
        self.assertEqual(len(read_csv(self.folder / "site/history.csv")), 6)
        self.assertIn("550.54 → 580.95", (self.folder / "site/history-1.gp").read_text())
        if shutil.which("gnuplot"):
            self.assertIn("history-1.", (self.folder / "site/history.md").read_text())
            self.assertIn("580.95", (self.folder / "site/history-1.svg").read_text())

    def test_our_own_changes_are_marked_and_never_pass_for_an_upgrade(self):
        for revision in 1, 1, 2, 2:
            self.save("x", {"cuda": revision}, modes=["cuda"], engine_revision=revision)
        verdicts = [row["previous_verdict"] for row in self.history("--out=site")]
        self.assertEqual(verdicts, [None, "no change", "linked", "no change"])
        self.assertIn("engine revision 1 → 2", (self.folder / "site/history-1.gp").read_text())

    def test_no_runs_and_a_foreign_baseline(self):
        self.assertEqual(self.history(), [])
        self.save("a")
        self.write("other.csv", "mode,train_s\njax,1\n")
        self.assertIn("has its workload", self.bench("history", "--baseline", "other.csv", code=2).stderr)


class DayNoise(SavedCase):
    def noise_after(self, changes, hours=24, code=0, **cells):
        shutil.rmtree(self.results, ignore_errors=True)
        for change in changes:
            self.save("old", {"cuda": math.exp(change)}, modes=["cuda"], hours=hours, noise=1e-5, **cells)
        self.save("new", {"cuda": math.exp(changes[-1])}, modes=["cuda"], noise=1e-5, **cells)
        finding = self.findings(code=code)["cuda"]
        return round(finding["day_noise"], 3), finding["day_noise_source"]

    def test_it_is_assumed_until_there_are_five_runs(self):
        self.assertEqual(self.noise_after([0, 0.04, 0, 0.04]), (0.01, "assumed"))
        self.assertEqual(self.noise_after([0, 0.04, 0, 0.04, 0], code=4), (0.028, "history"))

    def test_only_several_days_can_lower_it(self):
        calm = [0, 0.004, 0, 0.004, 0]
        self.assertEqual(self.noise_after(calm), (0.003, "history"))
        self.assertEqual(self.noise_after(calm, hours=0.1), (0.01, "assumed"))
        self.assertEqual(self.noise_after([0, 0.04, 0, 0.04, 0], hours=0.1, code=4), (0.028, "history"))

    def test_one_old_regression_is_not_noise(self):
        self.assertEqual(self.noise_after([0, 0.004, 0, 0.3, 0.304, 0.3]), (0.003, "history"))

    def test_other_stacks_and_later_runs_do_not_count(self):
        for day in range(6):
            self.save("old", {"cuda": 1 + day % 2 / 10}, modes=["cuda"], driver_version=f"55{day}")
        self.save("new", {"cuda": 1.1}, modes=["cuda"])
        for day in range(6):
            self.save("later", {"cuda": 1 + day % 2 / 10}, modes=["cuda"])
        self.assertEqual(self.findings()["cuda"]["day_noise_source"], "assumed")


class LongHistory(SavedCase):
    def setUp(self):
        super().setUp()
        for night in range(365):
            upgrade = {"factors": {"cudnn": 1.2}, "driver_version": "580.1"} if night >= 200 else {}
            self.save("nightly", repeats=5, **upgrade)

    def test_a_year_fits_a_screen_and_since_unfolds_it(self):
        text = self.bench("history").stdout
        self.assertLess(text.count("\n"), 50)
        self.assertRegex(text, r"cudnn +\.\.\. 199 runs +120 ms\ncudnn +2026-07-21 .* slower +driver 550.54 → 580.1\n")

        text = self.bench("history", "--since", "2026-12-01").stdout
        self.assertEqual((text.count("nightly"), text.count("...")), (3 * 32, 0))
        self.assertRegex(text, r"cudnn +2026-12-01 .* no change +\+\d\d\.\d% slower")

        self.assertEqual(self.bench("history", "--format=csv").stdout.count("\n"), 1 + 3 * 365)
        self.assertEqual(self.bench("history", "--format=csv", "--since=31 Dec 2026").stdout.count("\n"), 1 + 3 * 2)


class Runs(SavedCase):
    def test_runs_are_listed_oldest_first(self):
        self.assertIn("no saved runs", self.bench("runs").stderr)
        names = [self.save("before").name, self.save("after", modes=["cuda"], status="wrong").name]
        self.assertRegex(
            self.bench("runs").stdout, f"{names[0]} +before +lenet5 +cpu, cuda, cudnn +550.54 +9.1.0 +ok\n"
        )
        self.assertEqual(
            [
                (run["run"], run["status"], run["processes"])
                for run in json.loads(self.bench("runs", "--format=json").stdout)
            ],
            [(names[0], "ok", 30), (names[1], "wrong", 0)],
        )

    def test_since_takes_days_or_a_date_that_is_not_ambiguous(self):
        self.now = datetime.datetime.now(datetime.timezone.utc) - datetime.timedelta(days=10)
        old, new = self.save("old"), self.save("new", hours=7 * 24)
        self.assertEqual([run.name in self.bench("runs", "--since=5d").stdout for run in (old, new)], [False, True])
        self.assertIn("no saved runs since 1 day", self.bench("history", "--since", "1 day").stderr)
        for vague in ("3/4/2026", "30", "45000", "soon", "d"):
            self.assertIn("2026-03-01", self.bench("runs", "--since", vague, code=2).stderr)

    def test_a_suggestion_is_plausible(self):
        self.assertIn("choose from", self.bench("prune", code=2).stderr)
        self.assertIn("did you mean check?", self.bench("chekc", code=2).stderr)


if __name__ == "__main__":
    main()
