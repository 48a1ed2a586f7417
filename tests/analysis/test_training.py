"""The commands that train: check, profile, and what a labelled run says. No test here depends on a real time."""

import json
import shlex
import shutil

from harness import DRIVE, main, parse_csv, read_csv, write_dataset
from saved import Trained

WORKLOAD = (
    "mode", "repeat", "epoch", "net", "net_hash", "dataset_hash", "batch", "optimizer", "lr", "threads", "seed",
    "steps", "shuffle", "train_loss", "test_accuracy",
)  # fmt: skip


class Check(Trained):
    def test_it_repeats_the_very_workload_without_the_users_files(self):
        self.train("--save=start.safetensors", "--label=", "--results=elsewhere")
        self.train("--epochs=2", "--steps=9", "--batch=32,48", "--optimizer=adam", "--lr=0.002", "--seed=7",
                   "--no-shuffle", "--repeat=2", "--init=start.safetensors")  # fmt: skip
        (baseline,) = self.runs()
        self.net.unlink()
        (self.folder / "start.safetensors").unlink()

        done = self.bench("check", "base", "--label=after", code=4, env={"BENCH_DATA": None})
        (fresh,) = set(self.runs()) - {baseline}
        work = [[[row[c] for c in WORKLOAD] for row in read_csv(run / "timings.csv")] for run in (baseline, fresh)]
        self.assertEqual(len(work[0]), 8)
        self.assertEqual(work[0], work[1])
        self.assertIn("too few repeats", done.stdout)
        self.assertEqual(done.stdout, self.bench("compare", "base", "after", code=4).stdout)

    def test_it_repeats_several_nets(self):
        self.train(f"--net={self.net},mlp", "--steps=1")
        findings = json.loads(self.bench("check", "base", "--format=json", code=4).stdout)["findings"]
        self.assertEqual([(f["net"], f["new_processes"]) for f in findings], [("tiny", 1), ("mlp", 1)])

    def test_it_keeps_odd_names_of_nets_in_a_folder_with_a_comma(self):
        self.results = self.folder / "runs, 2026"
        self.environment["BENCH_RESULTS"] = str(self.results)
        spaced = self.write("my net.net", self.net.read_text())
        self.write("a=b,c.net", "d dense units=classes\n")
        self.train(f"--net={spaced},a=b\\,c.net", "--steps=1")
        findings = json.loads(self.bench("check", "base", "--format=json", code=4).stdout)["findings"]
        self.assertEqual(
            [(f["net"], f["verdict"]) for f in findings], [(n, "too few repeats") for n in ("my net", "a=b,c")]
        )
        self.assertEqual([row["net"] for row in read_csv(self.runs()[1] / "timings.csv")], ["my net", "a=b,c"])

    def test_a_reports_command_repeats_a_run_on_data_named_like_mnist(self):
        for file in list(self.data.iterdir()):
            file.rename(file.with_name(f"qmnist-{file.name}"))
        self.train("--steps=2", "--lr=0.02")
        command = self.bench("report").stdout.split("To measure this again:")[1].replace("\\\n", "")
        self.bench(*shlex.split(command)[1:], env={"BENCH_DATA": None})
        work = [[[row[c] for c in WORKLOAD] for row in read_csv(run / "timings.csv")] for run in self.runs()]
        self.assertIn("--dataset qmnist", command)
        self.assertEqual(work[0], work[1])

    def test_its_exit_code_is_the_verdicts(self):
        self.train("--repeat=5")
        for train_s, code, verdict in (1e-8, 3, "slower"), (1e4, 0, "faster"):
            self.edit_baseline(lambda rows, train_s=train_s: [row | {"train_s": train_s} for row in rows])
            self.assertEqual(
                json.loads(self.bench("check", "base", "--format=json", code=code).stdout)["verdict"], verdict
            )

    def test_other_data_is_refused_before_any_training(self):
        self.train()
        other = write_dataset(self.folder / "other", train=100)
        self.assertIn(f"from {DRIVE}{self.data}", self.bench("check", "base", "--data", other, code=4).stderr)
        self.assertEqual(len(self.runs()), 1)
        self.assertIn("too few repeats", self.bench("check", "base", "--data", other, "--force", code=4).stdout)

    def test_a_mode_that_no_longer_runs_is_a_regression(self):
        self.train()
        self.edit_baseline(lambda rows: rows + [row | {"mode": "cuda", "stack": "system"} for row in rows])
        self.assertIn("cuda: It ran before and fails now", self.bench("check", "base", code=3).stdout)

    def test_a_wrong_run_is_no_baseline(self):
        self.assertIn("no: its numbers are wrong", self.train("--lr=1000000", code=3).stdout)
        self.assertIn("base is no baseline", self.bench("check", "base", code=4).stderr)

    def test_a_node_takes_its_own_baseline_from_a_clusters(self):
        self.train()
        (own,) = self.runs()
        self.save("base", host="n1", hours=1e6)
        self.save("base", host="n2")
        self.assertIn(own.name, self.bench("check", "base", code=4).stdout)
        shutil.rmtree(own)
        self.assertIn("none is from this host", self.bench("check", "base", code=4).stderr)

    def test_each_device_repeats_its_own_run(self):
        for device in 0, 1:
            self.train("--steps", 2 + device, "--device", device)
        for device in 0, 1:
            self.assertIn(f"{2 + device} steps", self.bench("check", "base", "--device", device, code=4).stdout)


class Advice(Trained):
    def test_a_labelled_run_says_whether_it_will_do(self):
        self.assertRegex(self.train().stdout, "no: a verdict needs 5 processes(.|\n)*not good enough as a baseline")
        self.assertNotIn("baseline", self.train("--label=").stdout)

    def test_csv_stays_csv(self):
        done = self.train("--format=csv")
        self.assertEqual(len(parse_csv(done.stdout)), 1)
        self.assertIn("not good enough as a baseline", done.stderr)


class Stacks(Trained):
    def test_a_run_with_two_ends_with_the_comparison_that_compare_repeats(self):
        """No GPU is visible, so both fail. The exit code is then the run's, and not the verdict's."""
        printed = self.train("--mode=cuda", "--stack=a=system", "--stack=b=system", code=1).stdout
        repeated = self.bench("compare", "base", code=4).stdout
        self.assertIn("b against a", repeated)
        self.assertTrue(printed.endswith(repeated), printed)


class Profile(Trained):
    def test_each_call_has_its_time_share_and_rate(self):
        flags = "profile", "--mode=cpu", "--threads=1", "--net", self.net
        rows = json.loads(self.bench(*flags, "--format=json").stdout)
        calls = {(row["layer"], row["direction"]): row for row in rows}
        self.assertLessEqual({("c", "forward"), ("c", "weight-gradient"), ("d", "data-gradient")}, set(calls))
        self.assertAlmostEqual(sum(row["share"] for row in rows), 1, places=4)

        forward = calls["d", "forward"]
        self.assertAlmostEqual(forward["gflops"] * forward["time_us"] * 1e3 / (2 * 64 * 128 * 10), 1, places=4)
        self.assertTrue((self.runs()[0] / "layers.gp").exists())
        self.assertRegex(self.bench(*flags).stdout, r"GFLOP/s(.|\n)*d +forward +openblas")


if __name__ == "__main__":
    main()
