"""The results folder: full, read-only, shared, damaged, or left in mid-write."""

import itertools
import os
import resource
import shutil
import signal

from harness import AS_ORDINARY_USER, PROGRAM, main, parse_csv, read_csv
from quick import QuickCase, sabotage

FIRST_SAVE = 3  # among a run's writes, after the trial of the folder and the net, and given no cache


class Saving(QuickCase):
    def setUp(self):
        super().setUp()
        self.environment["HOME"] = None

    def assert_found_before_training(self, cause, **options):
        result = self.train(code=1, **options)
        self.assertRegex(result.stderr, f"{cause}.*--results")
        self.assertEqual((result.stdout, list(self.results.iterdir())), ("", []))

    def test_a_full_disk_is_found_before_training(self):
        self.assert_found_before_training("No space left", env=sabotage("disk-full", 1))

    def test_a_file_size_limit_is_an_error_and_no_crash(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

        self.assertIn("File too large", self.train(code=2, preexec_fn=limit).stderr)

    def test_a_read_only_folder_is_found_before_training(self):
        self.results.mkdir(0o555)
        self.folder.chmod(0o755)
        copy = shutil.copy(PROGRAM, self.folder)
        self.assert_found_before_training("Permission denied", program=copy, **AS_ORDINARY_USER)

    def test_figures_are_printed_when_the_disk_fills_later(self):
        result = self.train("--repeat", 2, env=sabotage("disk-full", FIRST_SAVE), code=1)
        self.assertEqual([row["status"] for row in result.rows], ["ok", "ok"])
        self.assertRegex(result.stderr, "not saved.*No space left")
        self.assertNotIn("Saved in", result.stderr)
        self.assertEqual(self.runs(), [])

    def test_a_run_that_is_saved_in_part_is_not_called_saved(self):
        for moment, rows in (FIRST_SAVE + 1, 1), (FIRST_SAVE + 4, 1), (FIRST_SAVE + 5, 2):
            shutil.rmtree(self.results, ignore_errors=True)
            result = self.train("--repeat", 2, env=sabotage("disk-full", moment), code=1)
            self.assertNotIn("Saved in", result.stderr)
            self.assertIn(f"Only a part of the run is in results/{self.runs()[0].name}", result.stderr)
            self.assertEqual(self.saved_rows(), result.rows[:rows])
            self.assertEqual(list(self.results.glob("*/.*")), [])

    def test_a_run_of_too_many_steps_keeps_an_even_sample_of_the_losses(self):
        words = ("--batch", 1, "--epochs", 3)
        self.train(*words)
        every = read_csv(self.runs()[0] / "loss.csv")

        process = self.start(*self.quick, *words, "--repeat", 4000, env=sabotage("wait", 4))
        self.wait_until((self.folder / "waiting").is_symlink)
        process.terminate()
        self.assertIn("loss.csv keeps one in 3", process.communicate()[1])
        sampled = [row for row in read_csv(self.runs()[1] / "loss.csv") if row["repeat"] == "1"]
        self.assertEqual((len(every), sampled), (600, every[::3]))

    def test_a_later_save_makes_up_for_a_failed_one(self):
        result = self.train("--repeat", 2, env=sabotage("disk-full-once", FIRST_SAVE))
        self.assertRegex(result.stderr, "(?s)not saved.*saved after all")
        self.assertEqual(self.saved_rows(), result.rows)

    def test_old_weights_survive_a_failed_save(self):
        weights = self.write("weights", "precious")
        result = self.train("--save", weights, env=sabotage("disk-full-once", 3), code=1)
        self.assertIn("weights are not saved", result.stderr)
        self.assertEqual((weights.read_text(), len(self.saved_rows())), ("precious", 1))

    def test_a_full_standard_output_is_a_failure(self):
        with open("/dev/full", "w") as full:
            self.assertIn("standard output", self.bench(*self.quick, stdout=full, code=1).stderr)
        self.assertEqual(len(self.saved_rows()), 1)

    def test_kill_9_in_any_write_leaves_whole_runs(self):
        for moment in itertools.count(1):
            process = self.start(*self.quick, "--repeat", 2, env=sabotage("kill-in-mid-write", moment))
            process.communicate()
            if process.returncode != -signal.SIGKILL:
                break

        self.assertEqual(process.returncode, 0)
        self.assertCountEqual(self.results.glob("[!.]*"), self.runs())
        self.assertEqual({len(read_csv(run / "timings.csv")) for run in self.runs()}, {1, 2})
        for path in self.results.glob("[!.]*/*.csv"):
            self.assertTrue(path.read_bytes().endswith(b"\r\n"), path)
        self.assertNotIn("skipped", self.bench("report", *self.runs()).stderr.lower())

    def test_twenty_runs_at_once_lose_nothing(self):
        sharing_a_cache = {"HOME": self.folder}
        processes = [self.start(*self.quick, "--repeat", 2, "--label", "same", env=sharing_a_cache) for _ in range(20)]
        printed = [row for process in processes for row in parse_csv(process.communicate()[0])]
        saved = [row for run in self.runs() for row in read_csv(run / "timings.csv")]

        self.assertEqual([process.returncode for process in processes], [0] * 20)
        self.assertEqual((len(self.runs()), len(saved)), (20, 40))
        self.assertCountEqual(saved, printed)

    def test_a_damaged_run_is_named_and_skipped(self):
        for label in ("bad", "bad", "bad", "good"):
            self.train("--label", label)
        cut, binary, hollow = damaged = list(self.results.glob("*-bad-*"))
        os.truncate(cut / "timings.csv", (cut / "timings.csv").stat().st_size - 200)
        (binary / "timings.csv").write_bytes(bytes(100))
        (hollow / "timings.csv").unlink()

        for command in (("history",), ("report", self.results)):
            with self.subTest(command):
                result = self.bench(*command)
                self.assertIn("cpu", result.stdout.lower())
                for run in damaged:
                    self.assertIn(run.name, result.stderr)

    def test_a_damaged_cache_is_made_again(self):
        home = {"HOME": self.folder}
        first = self.train(env=home).rows[0]
        entries = {path: path.read_bytes() for path in self.folder.glob(".cache/lenet-bench/computed/*")}
        self.assertTrue(entries)

        for path, content in entries.items():
            path.write_bytes(bytes(len(content) // 2) + content[len(content) // 2 :])
        self.assertEqual(self.train(env=home).rows[0]["check_error"], first["check_error"])
        self.assertEqual({path: path.read_bytes() for path in entries}, entries)


if __name__ == "__main__":
    main()
