"""`--ops` from the flag to the verdict: on a fake GPU, and on made-up runs whose times are known."""

import json

import fakes
import saved
from harness import ON_WINDOWS, main, parse_csv

STEM = "stem conv direction=forward type=bf16 layout=nhwc input=8x3x32x32 filters=16 size=3 count=2"
NORM = "norm batchnorm direction=forward type=fp32 layout=nchw input=8x16x30x30"
HEAD = "head matmul type=fp16 m=10 n=8 k=64 count=50"
LARGE = "large matmul type=fp32 m=20000 n=20000 k=8"
SHIPPED = "resnet50", "mobilenet", "transformer", "video", "style-transfer", "known-faults"


class OnFakeGpu(fakes.MachineCase):
    def setUp(self):
        super().setUp()
        self.write("mine.ops", f"{STEM}\n{NORM}\n{HEAD}\n")
        self.environment |= {"FAKE_REPLAYS": 1, "BENCH_DATA": "/no/data/is/needed"}

    def replay(self, *words, code=0, **env):
        """Add the new run's `timings`, and its operations' `picks` by name, to the result."""
        earlier = set(self.results.glob("*"))
        result = self.bench(*words, code=code, env=env)
        (folder,) = set(self.results.glob("*")) - earlier
        result.timings = parse_csv((folder / "timings.csv").read_text())
        result.picks = {row["layer"]: row for row in parse_csv((folder / "calls.csv").read_text()) if row["op_status"]}
        result.statuses = {name: row["op_status"] for name, row in result.picks.items()}
        return result

    def test_the_total_is_weighted_by_count(self):
        result = self.replay("--ops", "mine.ops")
        (row,) = result.timings
        times = {name: float(pick["time_us"]) for name, pick in result.picks.items()}
        self.assertEqual(
            (row["mode"], row["net"], row["status"], row["cudnn_version"]), ("ops", "mine", "ok", "9.10.2")
        )
        self.assertAlmostEqual(1e6 * float(row["train_s"]), 2 * times["stem"] + times["norm"] + 50 * times["head"], 2)
        self.assertEqual([pick["op_line"] for pick in result.picks.values()], [STEM, NORM, HEAD])
        self.assertIn("Autotuning would save", result.stdout)
        self.assertIn("time in cuDNN and cuBLAS only", result.stdout)

    def test_a_run_on_a_throttled_gpu_says_so_in_every_format(self):
        self.assertRegex(self.replay("--ops", "mine.ops").stdout, "Trouble .*timed with a thermal slowdown")
        result = self.replay("--ops", "mine.ops", "--format", "csv")
        self.assertIn("timed with a thermal slowdown", result.stderr)
        self.assertNotIn("timed with", result.stdout)

    def test_a_label_with_a_net_and_operations_checks_the_newer(self):
        self.train("--label", "before", "--mode", "cpu", "--repeat", 5, code=0, BENCH_DATA=self.data)
        self.replay("--ops", "mine.ops", "--label", "before", "--repeat", 5)

        result = self.replay("check", "before", code=4)  # the fake GPU is throttled
        self.assertEqual({row["mode"] for row in result.timings}, {"ops"})
        self.assertIn("which timed small and needs a check of its own", result.stdout)

    def test_every_shipped_file_runs(self):
        result = self.replay("--ops", ",".join(SHIPPED), FAKE_FREE_MIB=80000)
        self.assertEqual([(row["net"], row["ops_skipped"]) for row in result.timings], [(n, "(none)") for n in SHIPPED])

    def test_a_crash_or_a_hang_costs_only_its_operation(self):
        aborted = "exited with code 3" if ON_WINDOWS else "killed by signal 6"
        for wish, phrase in (("out of luck", f"{aborted}.*out of luck"), ("hang", "hung")):
            with self.subTest(wish):
                fault = {"FAKE_cudnnBatchNormalizationForwardTrainingEx": wish}
                result = self.replay("--ops", "mine.ops", "--timeout", 5, code=1, **fault)
                self.assertEqual(result.statuses, {"stem": "ok", "norm": "failed", "head": "ok"})
                self.assertRegex(result.timings[0]["reason"], f"norm failed: .*{phrase}")
                self.assertEqual(result.timings[0]["cudnn_version"], "9.10.2")
                self.assertIn(NORM, result.stdout)

    def test_a_wrong_operation_exits_3_with_its_line(self):
        result = self.replay("--ops", "mine.ops", code=3, FAKE_GUARD=0)
        self.assertEqual(result.timings[0]["status"], "wrong")
        self.assertRegex(result.stdout, f"stem, wrong with eng0: it writes before the start of x.\n+ *{STEM}")

    def test_what_cannot_run_says_why_and_the_rest_counts(self):
        self.write("mine.ops", f"{STEM}\n{HEAD}\n{LARGE}\n")
        result = self.replay("--ops", "mine.ops", FAKE_cudnnBackendFinalize=9, FAKE_FREE_MIB=1000)
        self.assertEqual((result.timings[0]["status"], result.timings[0]["ops_skipped"]), ("ok", "stem large"))
        self.assertIn("stem, skipped: this stack does not support it", result.stdout)
        self.assertIn("large, skipped: it does not fit in the GPU's memory", result.stdout)

    def test_an_operation_that_no_longer_runs_is_a_regression(self):
        self.replay("--ops", "mine.ops", "--label", "before", "--repeat", 5)
        (self.folder / "mine.ops").unlink()
        for fault in ({"FAKE_cudnnBackendFinalize": 9}, {"FAKE_cudnnBackendExecute": "gone"}, {"FAKE_GUARD": 0}):
            with self.subTest(fault):
                result = self.replay("check", "before", code=3, **fault)
                self.assertIn(STEM, result.stdout)
                self.assertRegex(result.stdout, "\nops: .*stem")

    def test_each_stack_is_loaded_and_the_views_work(self):
        fakes.install(self.folder / "new", {"cudnn": "9.19.0"})
        result = self.replay("--ops", "mine.ops", "--stack", "old=system", "--stack", "new", "--label", "both")
        self.assertEqual([row["cudnn_version"] for row in result.timings], ["9.10.2", "9.19.0"])
        self.assertRegex(self.bench("history").stdout, "ops on old .*\nops on new ")
        self.assertRegex(self.bench("report", "both").stdout, r"(?s)Operations: mine on new.*--ops \S*mine.ops")

    def test_flags_of_nets_are_refused(self):
        for words in (["--mode", "cpu"], ["--net", "mlp"], ["--batch", 8], ["--precision", "bf16"]):
            self.assertIn("does not apply to --ops", self.bench("--ops", "mine.ops", *words, code=2).stderr)
        self.assertIn("does not apply", self.bench("--ops", "mine.ops", "--", "true", code=2).stderr)
        self.assertIn("did you mean resnet50", self.bench("--ops", "resnet5", code=2).stderr)


class Explained(saved.SavedCase):
    def save_ops(self, label, version, stem, head, **cells):
        """`stem` and `head` are the times of an operation's engines, with the heuristic's pick first."""
        calls, total_us = [], 0
        for line, count, times in ((STEM, 2, stem), (NORM, 1, [100]), (HEAD, 50, head)):
            total_us += count * times[0]
            calls += [
                {"mode": "ops", "layer": line.split()[0], "call": "cublas" if line == HEAD else "cudnn",
                 "algorithm": f"eng{version}{rank}", "time_us": time, "op_count": count, "op_line": line,
                 "used": "no" if rank else "yes", "heuristic": "no" if rank else "yes"}
                for rank, time in enumerate(times)
            ]  # fmt: skip
        rows = self.rows("cudnn", total_us * 1e-6 / saved.TIMES_S["cudnn"], cudnn_version=f"9.{version}.0", net="mine")
        self.save_rows(label, [row | {"mode": "ops", **cells} for row in rows], calls)

    def test_those_that_moved_are_ranked_by_their_share_with_the_cause(self):
        self.save_ops("old", 14, stem=[100, 150], head=[10, 12])
        self.save_ops("new", 19, stem=[200, 101], head=[20, 24])
        text = self.bench("compare", "old", "new", code=3).stdout
        self.assertRegex(text, r"\nhead +50 .* the kernel: .*\nstem +2 .* the heuristic: ")
        self.assertRegex(text, f"{HEAD}\n+ *{STEM}")
        self.assertNotIn(NORM, text)

        (finding,) = json.loads(self.bench("compare", "old", "new", "--format=json", code=3).stdout)["findings"]
        self.assertEqual([call["op_line"] for call in finding["calls"]], [HEAD, STEM])

    def test_a_new_driver_is_named(self):
        self.save_ops("old", 14, stem=[100], head=[10])
        self.save_ops("new", 14, stem=[100], head=[20], driver_version="580.1")
        self.assertRegex(self.findings(code=3)["ops"]["cause"], r"^the driver.*550.54 → 580.1\): head takes [^;]*$")

    def test_a_rare_operation_does_not_decide_the_verdict(self):
        self.save_ops("old", 14, stem=[10], head=[100])
        self.save_ops("new", 19, stem=[20], head=[100])
        self.assertEqual(self.verdicts(), {"ops": "no change"})


if __name__ == "__main__":
    main()
