"""scripts/publish-results and scripts/compare-peers, with the cpu mode standing in for the GPU modes."""

import re
import shutil

from harness import PROGRAM, ROOT, BenchCase, main, read_csv

# A PyTorch for compare-peers would be a large download, so its script is replaced by one that reports set times.
PEERS_ON_PATH = f"import sys; sys.path.insert(0, {str(ROOT / 'scripts/peers')!r})"
STAND_IN_PEER = f"""{PEERS_ON_PATH}
import cases
for name in cases.parse_peer_arguments("").cases:
    for _ in range(3):
        cases.yield_turn(name)
        print("their epoch")
    cases.Timing(name, [9, 1, 2], 0.5, "2.0", "eager").send()
"""
WITH_STAND_IN_PEER = f"""{PEERS_ON_PATH}
import compare, os
compare.PEER_SCRIPTS["pytorch"] = os.path.abspath("peer.py")
compare.main()
"""


class Publish(BenchCase):
    def setUp(self):
        super().setUp()
        self.out = self.folder / "published"
        self.write_script(
            "on-cpu",
            f'[ "$1" = report ] && exec "{PROGRAM}" "$@"\nexec "{PROGRAM}" "$@" --mode cpu --net mlp --threads 1',
        )

    def publish(self, *words, bench="./on-cpu", **options):
        words = (*words, "--bench", bench, "--out", self.out, "--dataset", "custom", "--repeat", 1)
        return self.bench(*words, program=ROOT / "scripts/publish-results", **options)

    def published_text(self):
        files = [path for path in self.out.rglob("*") if path.is_file() and path.suffix != ".png"]
        return "\n".join(f"{path.relative_to(self.out)}\n{path.read_text()}" for path in files)

    def test_measures_and_reports_in_separate_steps(self):
        if not shutil.which("gnuplot"):
            self.skipTest("gnuplot is not installed")
        self.publish("measure", "--only", "modes", "--only", "batches", "--host", "chosen")
        self.assertEqual([path.name for path in self.out.iterdir()], ["data"])
        rows = read_csv(self.out / "data/batches/batches/timings.csv")
        self.assertEqual({row["batch"] for row in rows}, {"16", "64", "200"})

        self.publish("report")
        index = (self.out / "README.md").read_text()
        self.assertRegex(index, r"(?s)CPU, CUDA and cuDNN.*\(modes/modes.svg\).*Batch sizes.*cuDNN 7 needs")
        (timing,) = read_csv(self.out / "data/modes/modes/timings.csv")
        figure, unit = re.search(r"([\d.]+) ([µm]?s)\b", (self.out / "modes/README.md").read_text()).groups()
        seconds = float(figure) * {"s": 1, "ms": 1e-3, "µs": 1e-6}[unit]
        self.assertAlmostEqual(seconds / float(timing["train_s"]), 1, delta=0.006)
        self.assertEqual({path.suffix for path in (self.out / "modes").iterdir()}, {".md", ".svg"})
        self.assertIn("<svg", (self.out / "modes/modes.svg").read_text())
        self.assertNotIn(str(self.folder), self.published_text())
        self.assertNotIn("/usr/lib", self.published_text())
        self.assertEqual({(row["host"], row["run"]) for row in rows}, {("chosen", "batches")})

    def test_publishes_only_the_names_that_the_user_chose(self):
        source = self.write(
            "peers.csv",
            "run,host,mode,train_s,gpu_uuid,stack_folders,environment,reason\n"
            '1-secret-2,secret,cuda,0.25,GPU-0123abcd-ef,"/opt/cuda/lib:/home/secret, jr/lib:/opt/cuda-secret",'
            "CUDA_VISIBLE_DEVICES=GPU-0123abcd-ef,secret lacks /home/secret/libcudnn.so.9\n",
        )
        self.publish("measure", "--only", "peers", "--peers-csv", source, "--host", "h100", "--path", "/opt/cuda=CUDA")
        (row,) = read_csv(self.out / "data/peers/peers/timings.csv")
        self.assertEqual((row["host"], row["train_s"], row["stack_folders"]), ("h100", "0.25", "CUDA/lib:...:..."))
        self.assertEqual(row["reason"], "h100 lacks .../libcudnn.so.9")
        self.assertNotRegex(self.published_text(), "secret|0123abcd")

    def test_a_failed_part_does_not_replace_a_good_one(self):
        self.publish("measure", "--only", "modes")
        timings = self.out / "data/modes/modes/timings.csv"
        before = timings.read_bytes()
        done = self.publish("measure", "--only", "modes", bench=f"{PROGRAM} --net mlp", code=1)
        self.assertIn("not published: modes", done.stderr)
        self.assertEqual(timings.read_bytes(), before)
        self.assertIn("failed", {row["status"] for row in read_csv(self.out / "failed/modes/modes/timings.csv")})

    def test_refuses_to_start_without_named_stacks(self):
        self.assertIn("needs two stacks", self.publish("measure", code=2).stderr)
        self.assertIn("NAME=DIR", self.publish("--cuda", "/opt/cuda", code=2).stderr)
        self.assertFalse(self.out.exists())


class ComparePeers(BenchCase):
    def compare(self, *words, **options):
        self.write("peer.py", STAND_IN_PEER)
        words = ("-c", WITH_STAND_IN_PEER, "--bench", PROGRAM, "--repeat", 1, "--out", "peers.csv", *words)
        return self.bench(*words, program="python3", **options)

    def test_prints_the_ratio_and_writes_rows_that_report_reads(self):
        table = self.compare("cpu-lenet5-classic").stdout
        ours, theirs = read_csv(self.folder / "peers.csv")
        self.assertIn(f" {2 / float(ours['train_s']):.2f}x ", table)
        self.assertEqual((theirs["mode"], float(theirs["train_s"])), ("pytorch-cpu", 2))
        self.assertEqual((theirs["net_hash"], float(theirs["images_per_s"])), (ours["net_hash"], 100))
        self.assertRegex(
            self.bench("report", "peers.csv").stdout, r"(?s)PyTorch CPU.* 2\.00 s.*again:\s+scripts/compare-peers\n$"
        )
        self.assertIn("exists already", self.compare("cpu", code=2).stderr)

    def test_on_the_cpu_the_two_take_turns(self):
        notes = self.compare("cpu-lenet5-classic", "--repeat", 4).stderr
        order = re.findall("their epoch|cpu:", notes.replace("pytorch-cpu:", ""))
        self.assertEqual(order, ["cpu:", "their epoch"] * 3 + ["cpu:"])

        ours = [row for row in read_csv(self.folder / "peers.csv") if row["mode"] == "cpu"]
        self.assertEqual([(row["run"], row["repeat"]) for row in ours], [(ours[0]["run"], n) for n in "1234"])

    def test_a_mode_that_cannot_run_gets_no_ratio(self):
        self.assertRegex(self.compare("mlp", code=1).stdout, r"\| cuda +\| missing [^x]*\n")


if __name__ == "__main__":
    main()
