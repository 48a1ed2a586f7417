"""report --by host: which nodes stand out from their peers."""

from harness import BenchCase, main
from samples import cluster, figures, report, row


def slowed(cells, factor):
    return cells | {"train_s": float(cells["train_s"]) * factor}


class Nodes(BenchCase):
    def flags(self, rows, *words):
        entries = figures(self, rows, "--by", "host", *words)
        return {(entry["host"], entry["mode"]): entry["flags"] for entry in entries if entry["flags"]}

    def test_an_even_cluster_of_two_gpu_models_has_no_flags(self):
        text = report(self, cluster(1000, seed=1, repeats=1), "--by", "host")
        self.assertIn("No host is slower than others with the same hardware, or on another stack.", text)
        self.assertEqual(text.count("\nnode"), 1000)

    def test_small_clusters_seldom_get_a_false_alarm(self):
        alarms = [seed for seed in range(50) if self.flags(cluster(8, seed, repeats=1))]
        self.assertLessEqual(len(alarms), 2)

    def test_a_thousand_nodes_with_a_few_faults(self):
        faults = {
            ("node17", "cudnn"): lambda cells: slowed(cells, 1.15),
            ("node503", "cuda"): lambda cells: slowed(cells, 1.15),
            ("node600", "cpu"): lambda cells: slowed(cells, 0.5),
            ("node40", "cuda"): lambda cells: cells | {"driver_version": "575.57"},
            ("node41", "cudnn"): lambda cells: slowed(cells, 2) | {"cudnn_version": "9.1.0", "stack": "old"},
            ("node42", "cuda"): lambda cells: cells | {"status": "wrong"},
        }
        rows = [faults.get((cells["host"], cells["mode"]), dict)(cells) for cells in cluster(1000)]
        rows = [cells for cells in rows if cells["host"] != "node9" or cells["mode"] == "cpu"]
        self.assertEqual(
            self.flags(rows),
            {
                ("node9", "cpu"): "missing-mode",
                ("node17", "cudnn"): "slower",
                ("node40", "cuda"): "other-stack",
                ("node41", "cudnn"): "slower other-stack",
                ("node503", "cuda"): "slower",
            },
        )
        text = self.bench("report", "in.csv", "--by", "host").stdout
        self.assertIn("6 of 1000 hosts stand out", text)
        self.assertRegex(text, r"node40 +another stack: driver 575.57, not 580.82; in CUDA\n")
        self.assertRegex(text, r"node17 +slower than other .*: 11\d ms \(\+1\d\.\d%\); in CUDA\+cuDNN\n")
        self.assertRegex(text, r"node42 +wrong; in CUDA\n")
        self.assertRegex(text, r"node9 +no result, unlike most hosts; in CUDA, CUDA\+cuDNN\n")

    def test_a_slow_node_takes_one_row_and_one_with_a_gpu_less_is_flagged(self):
        rows = [
            row(mode, 1.2 if node == 1 else 1, host=f"node{node}", device=gpu, gpu_uuid=f"GPU-{node}{gpu}")
            for node in range(6)
            for gpu in range(3 if node == 4 else 4)
            for mode in ("cuda", "cudnn")
        ]
        rows += [row("cuda", host="workstation", gpu="Other GPU", gpu_uuid="GPU-w", device=0)]
        self.assertEqual(
            {key: flags for key, flags in self.flags(rows).items() if key[0] != "node1"},
            {("node4", "cuda"): "fewer-gpus", ("workstation", "cuda"): "missing-mode"},
        )
        text = report(self, rows, "--by", "host")
        self.assertRegex(
            text,
            r"\nnode1 +slower .*: \+20.0% to \+20.0%; in CUDA, CUDA\+cuDNN on all 4 GPUs\n"
            r"node4 +fewer GPUs than most hosts: 3, not 4\n",
        )

    def test_many_slow_nodes_do_not_hide_each_other(self):
        slow = {f"node{i}" for i in range(0, 200, 5)}
        rows = [slowed(cells, 1.2) if cells["host"] in slow else cells for cells in cluster(200)]
        self.assertEqual(
            self.flags(rows), {(host, mode): "slower" for host in slow for mode in ("cpu", "cuda", "cudnn")}
        )

    def test_two_nodes_and_the_threshold(self):
        rows = [row("cuda", host="a"), row("cuda", 1.08, host="b", driver_version="580.9")]
        self.assertEqual(self.flags(rows), {("b", "cuda"): "slower other-stack"})
        self.assertEqual(self.flags(rows, "--threshold", 10), {("b", "cuda"): "other-stack"})

    def test_one_gpu_of_a_host(self):
        rows = [row("cuda", 1.3 if i == 5 else 1, host=f"node{i // 4}", gpu_uuid=f"GPU-{i}") for i in range(8)]
        self.assertRegex(report(self, [row("cpu"), *rows], "--by", "host"), r"node1 +slower.*; in CUDA on GPU-5\n")

    def test_one_dead_gpu_among_those_of_a_host(self):
        def run(host, device, modes=("cpu", "cuda")):
            uuid = {"cuda": f"GPU-{host}{device}"}
            return [
                row(mode, host=host, run=f"{host}{device}", device=device, gpu_uuid=uuid.get(mode)) for mode in modes
            ]

        rows = run("a", 0) + run("a", 1) + run("b", 0) + run("b", 1, ["cpu"])
        rows += run("with-one-gpu", 0) + run("apart", 0, ["cpu"]) + run("apart", 1, ["cuda"])
        self.assertEqual(self.flags(rows), {("b", "cpu"): "missing-mode"})
        self.assertRegex(report(self, rows, "--by", "host"), r"\nb +no result.*; in CUDA on device 1\n")

    def test_a_node_that_fails_now_and_then(self):
        rows = [row("cuda", host="a"), row("cuda", host="b"), row("cuda", host="b", repeat=2, status="failed")]
        self.assertRegex(report(self, rows, "--by", "host"), r"\nb +failed in 1 of its processes; in CUDA\n")

    def test_before_and_after_are_judged_apart(self):
        before = [row("cuda", host=host, label="before") for host in "abc"]
        after = [row("cuda", 1.5, host=host, label="after", driver_version="590.1") for host in "ab"]
        left_behind = row("cuda", host="c", label="after")
        self.assertEqual(self.flags([*before, *after, left_behind]), {("c", "cuda"): "other-stack"})

    def test_labels_that_only_name_the_nodes_do_not_part_them(self):
        rows = [row("cuda", factor, host=host, label=host) for host, factor in zip("abc", (1, 1, 2))]
        self.assertEqual(self.flags(rows), {("c", "cuda"): "slower"})

    def test_other_hardware_or_work_is_no_like(self):
        rows = [row("cuda", host="a"), row("cuda", 2, host="b", gpu="Other"), row("cuda", 9, host="c", net="vgg")]
        self.assertIn("No two hosts ran the same workload", report(self, rows, "--by", "host"))


if __name__ == "__main__":
    main()
