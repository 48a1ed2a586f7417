"""run and verify, from the command line, on a small made-up data set and with no GPU."""

import json
import math
import os
import pty
import shutil
import struct

from harness import NO_GNUPLOT, PROGRAM, BenchCase, linux_only, main, parse_csv, read_csv

NET = "a conv filters=2 size=5 stride=3 activation=relu\np maxpool size=2\nout dense units=classes\n"
PROMISED_COLUMNS = """
format run label started_utc host mode stack repeat epoch status
net net_hash dataset dataset_hash batch optimizer lr precision algo graphs threads seed steps
train_s images_per_s eval_s setup_s train_loss test_accuracy
cpu gpu gpu_uuid driver_version cuda_version cudnn_version cublas_version openblas_version
bench_version engine_revision
"""


class SmallNetCase(BenchCase):
    def setUp(self):
        super().setUp()
        self.net = self.write("small.net", NET)
        self.environment |= NO_GNUPLOT

    def run_cpu(self, *words, **options):
        return self.bench("--mode", "cpu", "--net", self.net, "--threads", 1, *words, **options)

    def rows(self, *words, **options):
        return parse_csv(self.run_cpu("--format", "csv", *words, **options).stdout)

    def weights(self, *words):
        self.run_cpu("--save", "weights.safetensors", *words)
        return (self.folder / "weights.safetensors").read_bytes()

    def assert_has(self, row, **wanted):
        self.assertEqual({name: row[name] for name in wanted}, {name: str(value) for name, value in wanted.items()})


class Run(SmallNetCase):
    def test_with_no_flags_it_trains_lenet5_on_the_cpu_and_draws_a_chart(self):
        if not shutil.which("gnuplot"):
            self.skipTest("gnuplot is not installed")
        done = self.bench(env={"PATH": os.environ["PATH"]})
        (run,) = self.runs()
        (row,) = read_csv(run / "timings.csv")

        self.assert_has(row, mode="cpu", net="lenet5", batch=64, optimizer="nesterov", lr=0.01, seed=123, steps=4)
        self.assertRegex(done.stdout, r"(?i)\ncpu +\d.*%")
        self.assertIn(run.name, done.stderr)
        self.assertIn("<svg", (run / "modes.svg").read_text())

        about_gpu_modes = [line for line in done.stderr.splitlines() if "cudnn" in line.lower()]
        self.assertEqual(len(about_gpu_modes), 1, done.stderr)
        self.assertRegex(about_gpu_modes[0], "Left out cuda and cudnn: .*(driver|GPU|CUDA_VISIBLE_DEVICES)")

    def test_a_gpu_mode_that_was_named_fails_and_no_other_stands_in(self):
        done = self.bench("--mode", "cudnn", "--net", self.net, "--format", "csv", code=1)
        self.assertRegex(done.stderr, "cudnn: .*(driver|GPU|CUDA_VISIBLE_DEVICES)")
        self.assertEqual([(row["mode"], row["status"]) for row in parse_csv(done.stdout)], [("cudnn", "failed")])

        rows = self.rows("--mode", "cpu,cuda", code=1)
        self.assertEqual([(row["mode"], row["status"]) for row in rows], [("cpu", "ok"), ("cuda", "failed")])

    def test_without_gnuplot_the_run_is_still_saved(self):
        self.assertIn("gnuplot", self.run_cpu().stderr)
        (run,) = self.runs()
        self.assertEqual(len(read_csv(run / "timings.csv")), 1)
        self.assertEqual(list(run.glob("*.svg")), [])

    def test_a_row_describes_itself_and_agrees_with_the_loss_per_step(self):
        (row,) = self.rows()
        self.assertEqual(list(row)[: len(PROMISED_COLUMNS.split())], PROMISED_COLUMNS.split())
        self.assert_has(row, format=1, status="ok", precision="fp32", run=self.runs()[0].name, gpu="", cuda_version="")
        self.assertAlmostEqual(float(row["train_s"]) * float(row["images_per_s"]), 200, delta=0.5)
        self.assertLess(float(row["check_error"]), 1e-3)

        losses = [float(step["loss"]) for step in read_csv(self.runs()[0] / "loss.csv")]
        mean = sum(loss * images for loss, images in zip(losses, (64, 64, 64, 8))) / 200
        self.assertEqual(len(losses), 4)
        self.assertAlmostEqual(float(row["train_loss"]), mean, delta=1e-4)

    def test_every_optimizer_learns(self):
        for words in (["nesterov"], ["adam"], ["sgd", "--lr", 0.1]):
            rows = self.rows("--net", "mlp", "--epochs", 3, "--batch", 10, "--optimizer", *words)
            self.assertEqual([row["epoch"] for row in rows], ["1", "2", "3"])
            self.assertLess(float(rows[2]["train_loss"]), math.log(10) / 4)
            self.assertGreater(float(rows[2]["test_accuracy"]), 0.95)

    def test_flags_are_recorded(self):
        label = 'before, "quoted"'
        (row,) = self.rows("--batch", 30, "--optimizer", "adam", "--seed", 7, "--threads", 3, "--label", label)
        self.assert_has(row, batch=30, steps=7, optimizer="adam", lr=0.001, seed=7, threads=3, label=label)

    def test_flags_for_the_gpu_leave_the_cpu_mode_alone(self):
        flags = ("--precision", "tf32", "--algo", "heuristic", "--graphs", "off", "--device", 1)
        self.assertEqual(self.weights(*flags), self.weights())
        self.assert_has(read_csv(self.runs()[0] / "timings.csv")[0], precision="fp32", algo="", graphs="")

    def test_steps_end_the_training_across_epochs(self):
        self.assertEqual([row["steps"] for row in self.rows("--epochs", 5, "--steps", 6)], ["4", "2"])

    def test_repeats_and_sweeps_each_get_a_row(self):
        rows = self.rows("--repeat", 2, "--batch", "50,100")
        seen = sorted((int(row["batch"]), int(row["repeat"])) for row in rows)
        self.assertEqual(seen, [(50, 1), (50, 2), (100, 1), (100, 2)])

    def test_the_weights_depend_on_the_workload_and_on_nothing_else(self):
        variations = [(), ("--seed", 0), ("--no-shuffle",), ("--lr", 0.02), ("--optimizer", "adam"), ("--steps", 3)]
        weights = [self.weights(*words) for words in variations]
        self.assertEqual(len(set(weights)), len(variations))
        self.assertEqual(self.weights("--label", "again"), weights[0])

    def test_saved_weights_are_safetensors_in_pytorchs_shapes(self):
        saved = self.weights()
        (length,) = struct.unpack_from("<Q", saved)
        tensors = {name: entry for name, entry in json.loads(saved[8 : 8 + length]).items() if "dtype" in entry}

        shapes = {"a.weight": [2, 1, 5, 5], "a.bias": [2], "out.weight": [10, 32], "out.bias": [10]}
        self.assertEqual({name: entry["shape"] for name, entry in tensors.items()}, shapes)
        self.assertEqual({entry["dtype"] for entry in tensors.values()}, {"F32"})
        self.assertEqual(len(saved) - 8 - length, 4 * sum(map(math.prod, shapes.values())))

    def test_saved_weights_come_back_bit_for_bit(self):
        start = self.write("start.safetensors", self.weights("--epochs", 2))
        self.assertEqual(self.weights("--init", start, "--lr", 1e-30), start.read_bytes())
        self.assertNotEqual(self.weights("--init", start), start.read_bytes())

    def test_each_format_prints_the_same_run(self):
        self.assertEqual(self.rows(), read_csv(self.runs()[0] / "timings.csv"))

        (record,) = json.loads(self.run_cpu("--format", "json").stdout)
        row = read_csv(self.results / record["run"] / "timings.csv")[0]
        self.assertEqual((record["train_s"], record["batch"], record["gpu"]), (float(row["train_s"]), 64, None))

        accuracy = f"{100 * record['test_accuracy']:.2f}%"
        self.assertRegex(self.run_cpu("--format", "md").stdout, rf"(?i)\n\| *cpu *\|.*{accuracy}")
        self.assertRegex(self.run_cpu("--format", "table").stdout, rf"(?i)\ncpu .*{accuracy}")

    def test_flags_go_before_variables(self):
        variables = {"BENCH_RESULTS": "by-variable", "BENCH_DATA": "nowhere"}
        self.assertIn("nowhere", self.run_cpu(env=variables, code=2).stderr)
        self.run_cpu("--data", self.data, "--offline", "--dataset", "custom", env=variables)
        self.run_cpu("--data", self.data, "--results", "by-flag", env=variables)
        folders = sorted(path.parts[-3] for path in self.folder.glob("*/*/timings.csv"))
        self.assertEqual(folders, ["by-flag", "by-variable"])

    def test_bad_flags_exit_with_2_and_save_nothing(self):
        for flag, value in [("--epochs", 0), ("--mode", "gpu"), ("--net", "lenet"), ("--init", "absent")]:
            self.assertIn(str(value), self.run_cpu(flag, value, code=2).stderr)
        self.assertIn("--save", self.run_cpu("--mode", "cpu,cuda", "--save", "weights", code=2).stderr)
        self.assertEqual(self.runs(), [])

    def test_a_training_that_diverges_is_wrong_and_saves_no_weights(self):
        row = self.rows("--lr", 1000000, "--epochs", 3, "--save", "weights", code=3)[-1]
        self.assertEqual(row["status"], "wrong")
        self.assertIn("--lr", row["reason"])
        self.assertFalse((self.folder / "weights").exists())

    def test_a_copy_of_the_program_works_from_any_folder(self):
        elsewhere = self.write("else where/deep/.keep", "").parent
        copy = shutil.copy(PROGRAM, elsewhere.parent / "renamed")
        self.bench("--mode", "cpu", "--net", "mlp", program=copy, cwd=elsewhere)
        self.assertEqual(len(list(elsewhere.glob("results/*/timings.csv"))), 1)

    @linux_only("TERM")
    def test_only_a_terminal_gets_the_progress_line(self):
        def on_terminal(**variables):
            ours, its = pty.openpty()
            self.run_cpu(stderr=its, env={"TERM": "xterm", "NO_COLOR": None} | variables)
            os.close(its)
            with open(ours, "rb", buffering=0) as terminal:
                return terminal.read(1 << 16)

        self.assertIn(b"\033[", on_terminal())
        self.assertNotIn(b"\033[", on_terminal(NO_COLOR="1"))
        self.assertNotIn("\033[", self.run_cpu().stderr)


class Verify(SmallNetCase):
    def test_compares_every_tensor_in_a_whole_and_a_short_batch(self):
        rows = parse_csv(self.bench("verify", "--net", self.net, "--optimizer", "adam", "--format", "csv").stdout)
        gradients = {(row["images"], row["tensor"]) for row in rows if row["quantity"] == "gradient"}
        tensors = ("a.weight", "a.bias", "out.weight", "out.bias")

        self.assertEqual(gradients, {(images, tensor) for images in ("64", "8") for tensor in tensors})
        self.assertEqual({(row["mode"], row["status"]) for row in rows}, {("cpu", "ok")})
        self.assertTrue(0 < max(float(row["error"]) for row in rows) < 1e-4)
        self.assertEqual(self.runs(), [])

    def test_says_what_is_right_and_what_was_left_out(self):
        done = self.bench("verify", "--net", self.net)
        self.assertRegex(done.stdout, r"(?s)out\.weight gradient +\d.*Right: cpu")
        self.assertIn("Left out cuda and cudnn", done.stderr)

    def test_a_mode_that_cannot_run_is_not_called_right(self):
        self.assertNotIn("Right", self.bench("verify", "--net", self.net, "--mode", "cuda", code=1).stdout)


class Chance(SmallNetCase):
    def test_a_whole_epoch_that_ends_at_chance_is_wrong(self):
        (row,) = self.rows("--batch", 4, "--lr", 1e-9, code=3)
        self.assertEqual(row["status"], "wrong")
        self.assertIn("no better than guessing", row["reason"])

    def test_a_net_that_learns_or_has_had_no_time_to_is_ok(self):
        for words in ("--batch", 4), ("--lr", 1e-9), ("--batch", 1, "--steps", 100, "--lr", 1e-9):
            self.assertEqual(self.rows(*words)[0]["status"], "ok", words)


@linux_only("an OpenBLAS from the library path")
class WrongLibrary(SmallNetCase):
    def setUp(self):
        super().setUp()
        self.environment |= {"LD_LIBRARY_PATH": os.path.dirname(os.environ["WRONG_BLAS"])}

    def test_wrong_numbers_are_never_timed(self):
        for factor, words in [(1.01, "is off by"), ("nan", "is not finite")]:
            (row,) = self.rows("--net", "mlp", "--threads", 2, env={"WRONG_BLAS_FACTOR": factor}, code=3)
            self.assert_has(row, status="wrong", train_s="", images_per_s="")
            self.assertIn(words, row["reason"])

    def test_the_serial_build_is_called_by_one_thread_at_a_time(self):
        words = ("--net", "mlp", "--threads", 2, "--batch", 16, "--format", "csv")
        done = self.run_cpu(*words, env={"WRONG_BLAS_SERIAL": 1})
        (row,) = parse_csv(done.stdout)
        self.assert_has(row, status="ok", openblas_threading="none", train_loss=self.rows(*words)[0]["train_loss"])
        self.assertRegex(done.stderr, "serial build.*libopenblas0-pthread")

    def test_verify_points_to_them_and_they_go_before_a_mode_that_cannot_run(self):
        words = ("verify", "--net", "mlp", "--threads", 2, "--mode", "cpu,cuda")
        done = self.bench(*words, env={"WRONG_BLAS_FACTOR": 1.01}, code=3)
        self.assertRegex(done.stdout, r"fc1\.weight gradient +WRONG")
        self.assertNotIn("Right", done.stdout)


if __name__ == "__main__":
    main()
