"""compare: the verdicts, their messages and their exit codes."""

import re

from harness import main, parse_csv
from saved import SavedCase

UNCHANGED = {"cpu": "no change", "cuda": "no change", "cudnn": "no change"}


class Speed(SavedCase):
    def test_an_upgrade_that_changes_nothing_passes(self):
        self.save("old")
        self.save("new", driver_version="580.95")
        self.assertEqual(self.verdicts(), UNCHANGED)
        self.assertRegex(self.bench("compare", "old", "new").stdout, r"driver +550.54 +580.95(.|\n)*no regression")

    def test_slower_is_a_regression_and_faster_is_not(self):
        self.save("old")
        self.save("new", {"cudnn": 1.1})
        finding = self.findings(code=3)["cudnn"]
        self.assertEqual(finding["verdict"], "slower")
        self.assertAlmostEqual(finding["ratio"], 1.1, delta=0.01)
        self.assertTrue(1.05 < finding["ratio_low"] < finding["ratio"] < finding["ratio_high"] < 1.15)
        self.assertEqual(self.verdicts("new", "old"), UNCHANGED | {"cudnn": "faster"})
        self.assertEqual(self.verdicts("old", "new", "--threshold=20"), UNCHANGED)

    def test_inconclusive_passes_only_if_a_slowdown_is_ruled_out(self):
        self.save("old", modes=["cuda"])
        self.save("new", {"cuda": 1.04}, modes=["cuda"])
        self.assertIn("More repeats would not help", self.findings(code=4)["cuda"]["reason"])
        self.assertEqual(self.verdicts("new", "old"), {"cuda": "inconclusive"})

    def test_noise_gets_a_number_of_repeats(self):
        for label in "old", "new":
            self.write(f"{label}.csv", "mode,train_s\n" + "".join(f"cuda,{time}\n" for time in (94, 97, 100, 103, 106)))
        reason = self.findings("old.csv", "new.csv", code=4)["cuda"]["reason"]
        self.assertRegex(reason, r"About 10 repeats .* both sides .* --repeat 10\.")

    def test_a_change_that_is_lost_in_scatter_is_not_called_near_the_threshold(self):
        for label, times in ("old", (90, 95, 100, 105, 110)), ("new", (93, 98, 103, 108, 113)):
            self.write(f"{label}.csv", "mode,train_s\n" + "".join(f"cpu,{time}\n" for time in times))
        self.assertIn("vary widely", self.findings("old.csv", "new.csv", code=4)["cpu"]["reason"])

    def test_epochs_are_not_processes(self):
        self.save("old", modes=["cuda"])
        self.save_rows("new", [row | {"epoch": e} for row in self.rows("cuda", 2, repeats=4) for e in range(1, 9)])
        finding = self.findings(code=4)["cuda"]
        self.assertEqual((finding["verdict"], finding["new_processes"]), ("too few repeats", 4))
        self.assertAlmostEqual(finding["ratio"], 2, delta=0.05)
        self.assertIn("--repeat", finding["reason"])

    def test_a_disturbed_gpu_proves_nothing(self):
        self.save("old", modes=["cuda"])
        for cells, words in ({"throttle": "power-cap thermal"}, "thermal"), ({"other_compute_processes": 1}, "another"):
            for factor in 1, 1.5:
                self.save("new", {"cuda": factor}, modes=["cuda"], **cells)
                self.assertIn(
                    f"The new run was disturbed by {words}", self.findings(code=4)["cuda"]["reason"].replace(" a ", " ")
                )

    def test_a_gpu_is_not_assumed_idle(self):
        self.save("old", modes=["cuda"])
        self.save("new", modes=["cuda"], other_compute_processes="")
        output = " ".join(self.bench("compare", "old", "new").stdout.split())
        self.assertIn("not known whether other processes used the GPU in the new run", output)
        self.assertNotIn("in the old run", output)

    def test_a_power_cap_or_lost_precision_is_a_note(self):
        self.save("old", modes=["cuda"])
        self.save("new", modes=["cuda"], throttle="power-cap", check_error=2e-3)
        self.assertRegex(self.findings()["cuda"]["notes"], "error is 200 times.*power cap")


class Gate(SavedCase):
    def test_wrong_numbers_are_no_speed_up_and_no_baseline(self):
        self.save("old")
        self.save("new", {"cuda": 0.5}, status="wrong", reason="conv2 is off")
        finding = self.findings(code=3)["cuda"]
        self.assertEqual((finding["verdict"], finding["ratio"], finding["new_s"]), ("wrong", None, None))
        self.assertIn("conv2 is off", finding["reason"])
        self.assertEqual(set(self.verdicts("new", "old", "--force", code=4).values()), {"bad baseline"})

    def test_a_vanished_mode_is_a_regression_and_a_new_one_is_not(self):
        self.save("old")
        self.save("new", modes=["cpu", "cuda"])
        self.assertEqual(self.verdicts(code=3), UNCHANGED | {"cudnn": "missing"})
        self.assertEqual(self.verdicts("new", "old"), UNCHANGED | {"cudnn": "no baseline"})

    def test_a_mode_that_fails_before_it_names_its_gpu_is_a_regression(self):
        self.save("old", modes=["cuda"])
        died = {"status": "failed", "reason": "no driver", "train_s": "", "gpu": "", "gpu_uuid": "", "steps": ""}
        self.save_rows("new", [self.rows("cuda")[0] | died])
        self.assertIn("fails now (no driver)", self.findings(code=3)["cuda"]["reason"])

    def test_new_crashes_do_not_pass(self):
        self.save("old", modes=["cuda"])
        rows = self.rows("cuda")
        self.save_rows("new", [*rows[1:], rows[0] | {"status": "failed", "train_s": "", "reason": "it hung"}])
        self.assertIn("1 of the new run's 10 processes failed (it hung)", self.findings(code=4)["cuda"]["notes"])

    def test_each_difference_in_workload_or_hardware_is_named(self):
        self.save("old", modes=["cudnn"])
        for column, value in {
            "net_hash": "f" * 12, "dataset_hash": "f" * 12, "batch": 128, "steps": 100, "optimizer": "adam",
            "precision": "tf32", "algo": "heuristic", "graphs": "off", "gpu_uuid": "GPU-other",
            "cpu": "Other CPU",
        }.items():  # fmt: skip
            with self.subTest(column):
                self.save(column, {"cudnn": 2}, modes=["cudnn"], **{column: value})
                finding = self.findings("old", column, code=4)["cudnn"]
                self.assertEqual((finding["verdict"], finding["ratio"]), ("not comparable", None))
                self.assertIn(f"→ {value}", finding["reason"])
                self.assertEqual(self.verdicts("old", column, "--force", code=3), {"cudnn": "slower"})

    def test_names_of_hosts_and_nets_do_not_matter(self):
        self.save("old", gpu_uuid="GPU-1")
        self.save("new", host="container", gpu_uuid="GPU-1", net="copy")
        self.assertEqual(self.verdicts(), UNCHANGED)

    def test_a_regression_outranks_a_doubt(self):
        self.save("old")
        self.save("new", {"cuda": 1.3}, threads=4)
        self.assertEqual(self.verdicts(code=3), UNCHANGED | {"cpu": "not comparable", "cuda": "slower"})

    def test_a_sweep_is_matched_by_batch(self):
        self.save_rows("old", self.rows("cuda", 2, batch=32) + self.rows("cuda"))
        self.save_rows("new", self.rows("cuda") + self.rows("cuda", 3, batch=32) + self.rows("cuda", batch=128))
        verdicts = {finding["batch"]: finding["verdict"] for finding in self.compare(code=3)["findings"]}
        self.assertEqual(verdicts, {32: "slower", 64: "no change", 128: "no baseline"})


class Stacks(SavedCase):
    def test_each_stack_of_one_run_stands_against_the_first_without_day_noise(self):
        factors = {"a": 1, "b": 1.04, "c": 1.1}
        self.save_rows("all", self.rows("cpu") + [r for s, f in factors.items() for r in self.rows("cuda", f, stack=s)])
        findings = self.compare("all", code=3)["findings"]
        self.assertEqual(
            [(f["old_stack"], f["new_stack"], f["verdict"], f["day_noise"]) for f in findings],
            [("a", "b", "no change", 0), ("a", "c", "slower", 0)],
        )
        self.assertIn("b and c against a", self.bench("compare", "all", code=3).stdout)

    def test_one_run_with_one_stack_is_refused(self):
        self.save("old")
        self.assertIn("name a second run", self.bench("compare", "old", code=2).stderr)
        self.assertIn("did you mean old", self.bench("compare", "old", "olt", code=2).stderr)


class Formats(SavedCase):
    def test_all_formats_tell_the_same(self):
        self.save("old")
        self.save("new", {"cudnn": 1.5}, cudnn_version="9|<b>")
        report = self.compare(code=3)
        self.assertEqual((report["outcome"], report["verdict"]), ("regression", "slower"))
        self.assertEqual(
            [(c["column"], c["old"], c["new"]) for c in report["changes"]], [("cudnn_version", "9.1.0", "9|<b>")]
        )

        ratio = report["findings"][2]["ratio"]
        rows = parse_csv(self.bench("compare", "old", "new", "--format=csv", code=3).stdout)
        self.assertEqual(float(rows[2]["ratio"]), ratio)
        markdown = self.bench("compare", "old", "new", "--format=md", code=3).stdout
        self.assertRegex(markdown, rf"\| cudnn .*\| +{re.escape(f'{ratio:.3f}')} \|.*\| slower")
        self.assertNotIn("9|<b>", markdown)


if __name__ == "__main__":
    main()
