"""What a RUN stands for, and that docs/results.md describes the files that are saved."""

import json
import re

from harness import NO_GNUPLOT, ROOT, BenchCase, main
from samples import BY_HAND, figures, row, save_run


class Store(BenchCase):
    def save(self, name, day, mode="cuda", **cells):
        """Its time in seconds is its day, to know it by."""
        return save_run(self, name, [row(mode, train_s=day, started_utc=f"2026-03-{day:02}", **cells)])

    def days(self, *runs):
        entries = json.loads(self.bench("report", *runs, "--by", "run", "--format", "json").stdout)
        return [entry["train_s"] for entry in entries]

    def test_no_runs(self):
        self.assertIn("no saved runs in results", self.bench("report", code=2).stderr)
        self.results.mkdir()
        self.assertIn("holds neither", self.bench("report", "results/", code=2).stderr)

    def test_the_default_is_the_newest_by_its_own_time(self):
        self.save("b", 1)
        self.save("a", 2)
        self.assertEqual(self.days(), [2])

    def test_a_run_by_name_folder_or_file_counts_once(self):
        folder = self.save("a", 1)
        self.save("b", 2)
        for run in ("a", folder, "results/a/", folder / "timings.csv"):
            self.assertEqual(self.days(run), [1])
        (entry,) = json.loads(self.bench("report", "a", folder, "--format", "json").stdout)
        self.assertEqual(entry["processes"], 1)

    def test_runs_come_in_the_order_given_and_a_folder_gives_all(self):
        for day in range(1, 31):
            self.save(f"run{day}", day)
        self.assertEqual(self.days("run9", "run3"), [9, 3])
        self.assertEqual(self.days("results"), list(range(1, 31)))

    def test_a_label_is_its_newest_run_on_each_host_and_gpu(self):
        for day, (host, uuid) in enumerate([("a", "GPU-1"), ("a", "GPU-2"), ("b", "GPU-3"), ("a", "GPU-1")], 1):
            self.save(f"run{day}", day, label="before", host=host, gpu_uuid=uuid)
        self.save("other", 5, label="after", host="a", gpu_uuid="GPU-1")
        self.assertEqual(sorted(self.days("before")), [2, 3, 4])

        self.save("renamed", 6, label="before", host="c", gpu_uuid="GPU-3")
        self.save("no-gpu", 7, "cpu", label="before", host="a")
        self.assertEqual(sorted(self.days("before")), [6, 7])
        self.assertIn("did you mean before?", self.bench("report", "befor", code=2).stderr)

    def test_a_dead_gpu_replaces_only_its_own_run(self):
        for device in (1, 2):
            self.save(f"run{device}", device, label="nightly", gpu_uuid=f"GPU-{device}", device=device)
        self.save("dead", 3, "cpu", label="nightly", device=2)
        self.assertEqual(sorted(self.days("nightly")), [1, 3])

    def test_lone_files_are_labelled_by_their_names(self):
        self.write("2019 post.csv", "train_s,mode\n9,cpu\n")
        self.write("mine.csv", "mode,train_s,threads\ncpu,3,2\n")
        self.assertRegex(self.bench("report", "2019 post.csv", "mine.csv").stdout, r"2019 post +9.00 s\nmine +3.00 s")

    def test_a_damaged_run_is_skipped_unless_it_is_asked_for(self):
        self.save("good", 1, label="before")
        self.write("results/bad/timings.csv", "mode,train_s\ncpu,x\n")
        self.assertEqual(self.bench("report", "before", "before").stderr.count("Skipped a damaged run"), 1)
        self.assertIn("bad/timings.csv, line 2, column 2", self.bench("report", "bad", code=2).stderr)

    def test_a_damaged_loss_costs_only_its_charts(self):
        (self.save("a", 1) / "loss.csv").write_text("mode,step,loss\ncuda,1,x\n")
        done = self.bench("report", "--out", "post", env=NO_GNUPLOT)
        self.assertIn("loss.csv, line 2, column 3", done.stderr)
        self.assertEqual({path.stem for path in (self.folder / "post").glob("*.gp")}, {"modes", "layers"})


class Manual(BenchCase):
    def described(self, page):
        lines = (ROOT / "docs" / page).read_text().splitlines()
        return {name for line in lines if line.startswith("| `") for name in re.findall(r"\w+", line.split("|")[1])}

    def test_every_saved_column_is_described(self):
        self.bench("--mode", "cpu", "--net", "mlp", "--steps", 1, "--threads", 1, env=NO_GNUPLOT)
        headers = [path.read_text().splitlines()[0] for path in self.runs()[0].glob("*.csv")]
        self.assertEqual(len(headers), 4)
        self.assertEqual(set(",".join(headers).split(",")) - self.described("results.md"), set())

    def test_every_reported_column_is_described(self):
        columns = set(figures(self, BY_HAND.replace("train_s", "train_s,host"), "--by", "host")[0])
        self.assertEqual(columns - self.described("results.md") - self.described("reports.md"), set())


if __name__ == "__main__":
    main()
