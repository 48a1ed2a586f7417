"""What report prints, in each format."""

import html.parser
import json
import shlex

from harness import NO_GNUPLOT, PROGRAM, BenchCase, main, parse_csv, read_csv
from samples import BY_HAND, figures, grid, report, row, stacks, three_modes


class Page(html.parser.HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(source)

    def handle_starttag(self, tag, _):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts.append(data)


class Table(BenchCase):
    def test_three_lines_typed_by_hand(self):
        self.assertEqual(
            report(self, BY_HAND),
            "Training times\n\n"
            "  CPU    CUDA  CUDA+cuDNN\n"
            "-----  ------  ----------\n"
            "155 s  45.2 s      27.4 s\n"
            "        3.43×       5.66×\n\n"
            "Time per epoch; below it, the speed-up over the CPU.\n",
        )

    def test_a_row_for_each_stack_with_the_cpu_in_all(self):
        rows = [row("cpu"), row("cuda", stack="old"), row("cuda", 0.5, stack="new"), row("cudnn", stack="new")]
        self.assertEqual(
            grid(self, rows),
            [
                ["stack", "CPU", "CUDA", "CUDA+cuDNN"],
                ["old", "4.00 s<br>98.12%", "40.0 ms<br>100× · 98.12%", "–"],
                ["new", "4.00 s<br>98.12%", "20.0 ms<br>200× · 98.12%", "100 ms<br>40.0× · 98.12%"],
            ],
        )

    def test_a_process_counts_once_by_its_median_epoch(self):
        epochs = "mode,repeat,epoch,train_s\ncpu,1,1,9\ncpu,1,2,1\ncpu,1,3,1\ncpu,2,1,1.21\n"
        (cpu,) = figures(self, epochs)
        self.assertEqual((cpu["processes"], cpu["train_s"]), (2, 1.1))
        self.assertEqual(grid(self, epochs)[1], ["1.10 s ±13.5%"])

    def test_units_and_digits(self):
        times = {0.99996: "1.00 s", 0.0009996: "1.00 ms", 0.00001234: "12.3 µs", 0.25: "250 ms", 12345: "12,300 s"}
        rows = "mode,label,train_s\n" + "".join(f"cpu,{time},{time}\n" for time in times)
        self.assertEqual([cells[1] for cells in grid(self, rows)[1:]], list(times.values()))

    def test_nothing_different_is_pooled(self):
        others = {
            "net": "vgg", "net_hash": "b", "dataset": "fashion-mnist", "batch": 128, "steps": 999, "optimizer": "adam",
            "lr": 0.1, "epochs": 5, "precision": "tf32", "algo": "heuristic", "graphs": "off", "host": "node2",
            "gpu": "Other GPU", "label": "after", "driver_version": "590.1", "cudnn_version": "9.11",
            "engine_revision": 2, "peer_variant": "eager",
        }  # fmt: skip
        for column, value in others.items():
            with self.subTest(column):
                _, *rows = grid(self, [row("cudnn"), row("cudnn", 2, repeat=2, **{column: value})])
                self.assertEqual([cells[-1][:6] for cells in rows], ["100 ms", "200 ms"])
                self.assertNotEqual(rows[0][:-1], rows[1][:-1])

    def test_a_label_does_not_hide_what_else_differs(self):
        text = report(
            self, [row("cudnn", label="a"), row("cudnn", label="b", algo="heuristic", driver_version="590.1")]
        )
        self.assertIn("CUDA+cuDNN, b: heuristic, not autotune; driver 590.1, not 580.82\n", text)
        self.assertNotIn("Differences", report(self, stacks(["old", "new"])))

    def test_no_speed_up_across_workloads_or_hosts(self):
        for other in ({"net": "vgg"}, {"batch": 128}, {"host": "node2"}):
            self.assertIsNone(figures(self, [row("cpu"), row("cuda", **other)])[1]["speed_up"])

    def test_a_cut_epoch_is_not_called_an_epoch(self):
        self.assertIn("Time for 50 steps", report(self, three_modes(steps=50, step_limit=50)))
        self.assertIn("Time per epoch", report(self, three_modes(step_limit=2000)))

    def test_wrong_and_failed_are_shown_and_never_timed(self):
        rows = [
            row("cpu"),
            row("cpu", repeat=2, status="failed", train_s="", reason="killed"),
            row("cuda"),
            row("cuda", 0.01, repeat=2, status="wrong", reason="conv1 is off"),
            row("cudnn", status="failed", train_s="", reason="out of memory"),
        ]
        self.assertEqual(grid(self, rows)[1], ["4.00 s<br>98.12%", "wrong", "failed"])
        self.assertRegex(
            report(self, rows),
            r"CPU: failed in 1 of 2 processes: killed\n +CUDA: wrong in 1 of 2 processes: conv1 is off\n"
            r" +CUDA\+cuDNN: failed: out of memory\n",
        )
        self.assertEqual([entry["train_s"] for entry in figures(self, rows)], [4, None, None])
        self.assertEqual(len(json.loads(report(self, rows, "--format", "github-benchmark"))), 1)

    def test_a_throttled_gpu_is_named(self):
        self.assertIn("CUDA: timed with a thermal slowdown", report(self, [row("cuda", throttle="thermal")]))

    def test_versions_are_text_in_their_own_order(self):
        rows = [row("cudnn", cudnn_version=version) for version in ("9.10", "9.9", "9.1", "10.0")]
        self.assertEqual([entry["cudnn_version"] for entry in figures(self, rows)], ["9.1", "9.9", "9.10", "10.0"])

    def test_by_any_column(self):
        rows = "mode,Cooling,train_s\ncpu,air,4\ncpu,water,1\n"
        self.assertEqual(grid(self, rows), [["cooling", "CPU"], ["air", "4.00 s"], ["water", "1.00 s"]])
        self.assertEqual(grid(self, rows, "--by", "COOLING")[1:], [["air", "4.00 s"], ["water", "1.00 s"]])
        self.assertIn("did you mean cooling?", self.bench("report", "in.csv", "--by", "colling", code=2).stderr)
        self.assertEqual([cells[0] for cells in grid(self, BY_HAND, "--by", "mode")], ["mode", "cpu", "cuda", "cudnn"])

    def test_other_frameworks_stand_beside_ours(self):
        peers = [
            {"mode": "pytorch", "train_s": 0.2, "peer_version": "2.11", "peer_variant": "graph"},
            {"mode": "Our own", "train_s": 8},
        ]
        header, cells = grid(self, peers + three_modes())
        self.assertEqual(header, ["CPU", "CUDA", "CUDA+cuDNN", "PyTorch", "Our own"])
        self.assertEqual(cells[3:], ["200 ms<br>20.0×", "8.00 s<br>0.500×"])
        self.assertRegex(report(self, peers + three_modes()), r"PyTorch 2\.11, graph\n(.|\n)*--mode cpu,cuda,cudnn ")

    def test_a_peers_variants_are_listed_once_each(self):
        variants = {"pytorch": ("graph", "eager", "graph"), "jax": ("scan", "scan", "scan")}
        rows = [
            {"mode": mode, "net": net, "train_s": 1, "peer_version": "2", "peer_variant": variant}
            for mode in variants
            for net, variant in zip("abc", variants[mode])
        ]
        self.assertRegex(report(self, rows), r"PyTorch 2, graph, for a; c\n +PyTorch 2, eager, for b\n +JAX 2, scan\n")

    def test_a_net_that_alone_was_cut_short_has_its_steps(self):
        rows = [row("cpu", net="whole", steps=938, step_limit=""), row("cpu", net="cut", steps=50, step_limit=50)]
        self.assertIn("whole, cut (50 steps)", report(self, rows))

    def test_too_many_modes_are_refused(self):
        self.write("in.csv", "mode,train_s\n" + "".join(f"m{i},1\n" for i in range(101)))
        self.assertIn("limit of 100 modes", self.bench("report", "in.csv", code=2).stderr)


class Context(BenchCase):
    def test_each_fact_is_given_once(self):
        self.assertIn(
            "Workload   lenet5 on MNIST, batch 64, nesterov, fp32\n"
            "Host       node1\n"
            "CPU        Some (R) CPU, 16 threads, OpenBLAS 0.3.21\n"
            "GPU        Some GPU, driver 580.82\n"
            "Libraries  old: CUDA 12.0, cuBLAS 13.1.0, cuDNN 9.10.2\n"
            "           new: CUDA 12.1, cuBLAS 13.1.0, cuDNN 9.10.2\n"
            "Measured   2026-03-04, with lenet-bench 0.1.0\n",
            report(self, [cells | {"cpu": "Some (R) CPU"} for cells in stacks(["old", "new"])]),
        )

    def test_libraries_are_named_by_label_after_an_upgrade(self):
        text = report(self, [row("cuda", label="before"), row("cuda", label="after", cuda_version="13.1")])
        self.assertRegex(text, r"before: CUDA 13.0\n +after: CUDA 13.1\n")

    def test_borrowed_libraries_and_ptx_are_named(self):
        text = report(self, [row("cudnn", stack="old", stack_borrows="cudnn", kernel_target="compute_61")])
        self.assertIn("old: cuDNN 9.10.2 is the system's", text)
        self.assertIn("old: compute_61 PTX", text)

    def command(self, text):
        return shlex.split(text.partition("again:\n")[2].replace("\\\n", ""))

    def test_the_command_names_the_stacks(self):
        words = self.command(report(self, stacks(["old", "it's $new"])))
        self.assertEqual(words[-4:], ["--stack", "old=/opt/0", "--stack", "it's $new=/opt/1"])
        words = self.command(report(self, [row("cuda"), row("cuda", stack="mine", gpu_limits="61,6,49152")]))
        self.assertEqual(words[-4:], ["--stack", "system", "--stack", "mine=system"])
        self.assertEqual(words[0], "BENCH_GPU_LIMITS=61,6,49152")

    def test_the_command_names_the_launcher_as_a_reader_would_type_it(self):
        report(self, stacks(["old"]))
        launcher = self.folder / "bench"
        launcher.symlink_to(PROGRAM)
        self.assertEqual(self.command(self.bench("report", "in.csv", program=launcher).stdout)[0], "./bench")

    def test_the_command_trains_the_same_again(self):
        net = self.write("own net.net", "fc dense units=classes\n")
        flags = "--mode cpu --batch 8,16 --steps 3 --optimizer adam --lr 0.02 --seed 7 --repeat 2 --threads 1"
        self.bench(*flags.split(), "--no-shuffle", "--net", net, "--label=-x y", env=NO_GNUPLOT)
        net.unlink()
        self.bench(*self.command(self.bench("report").stdout)[1:], env=NO_GNUPLOT | {"BENCH_DATA": None})

        self.assertEqual([read_csv(run / "timings.csv")[0]["label"] for run in self.runs()], ["'-x y", ""])
        same = ("net_hash", "batch", "repeat", "steps", "lr", "seed", "shuffle", "threads", "train_loss")
        first, second = ([[row[key] for key in same] for row in read_csv(run / "timings.csv")] for run in self.runs())
        self.assertEqual(len(first), 4)
        self.assertEqual(first, second)


class Formats(BenchCase):
    def test_csv_and_json_agree_and_read_back(self):
        rows = stacks(["old", "new"])
        table = report(self, rows, "--format", "csv")
        entries = figures(self, rows)
        self.assertEqual([list(cells) for cells in parse_csv(table)], [list(entry) for entry in entries])
        self.assertEqual([entry["train_s"] for entry in figures(self, table)], [entry["train_s"] for entry in entries])
        for entry in entries:
            self.assertLess(entry["train_low_s"], entry["train_s"])
            self.assertGreater(entry["train_high_s"], entry["train_s"])

    def test_the_columns_do_not_depend_on_the_rows(self):
        self.assertEqual(list(figures(self, BY_HAND)[0]), list(figures(self, stacks(["old", "new"]))[0]))

    def test_github_benchmark_keeps_its_names_through_an_upgrade(self):
        rows = [row("cuda", 1.25), row("cuda", 0.8, repeat=2)]
        wanted = [{"name": "cuda, lenet5, batch 64", "unit": "s/epoch", "value": 0.04, "range": "± 0.0126"}]
        for upgrade in ({}, {"label": "after", "driver_version": "590.1", "host": "node2"}):
            upgraded = [cells | upgrade for cells in rows]
            self.assertEqual(json.loads(report(self, upgraded, "--format", "github-benchmark")), wanted)

    def test_labels_stay_text(self):
        label = '=1+1 <script>alert(1)</script> *a* [b](c) `d` | &amp; "e" 升级 _f_ $g$'
        rows = [row("cpu", label=label, cpu=label), row("cpu", label="\x1b[31mred")]
        self.assertEqual(figures(self, rows)[0]["label"], label)
        self.assertEqual(parse_csv(report(self, rows, "--format", "csv"))[0]["label"], f"'{label}")
        self.assertEqual(figures(self, report(self, rows, "--format", "csv"))[0]["label"], label)
        self.assertNotIn("\x1b", report(self, rows))
        self.assertEqual(
            grid(self, rows, "--by", "label")[1][0],
            r'=1+1 \<script\>alert(1)\</script\> \*a\* \[b\](c) \`d\` \| \&amp; "e" 升级 \_f\_ \$g\$',
        )

        page = Page(report(self, rows, "--format", "html", env=NO_GNUPLOT))
        self.assertIn(label, page.texts)
        self.assertNotIn("script", page.tags)

    def test_wide_characters_keep_the_columns_straight(self):
        self.assertIn("升级   1.00 s\nafter  2.00 s\n", report(self, "mode,label,train_s\ncpu,升级,1\ncpu,after,2\n"))


class Explanations(BenchCase):
    def test_several_epochs_give_a_table_by_epoch(self):
        rows = [
            row("cuda", repeat * factor, repeat=repeat, epoch=epoch, test_accuracy=accuracy)
            for repeat in (1, 4)
            for epoch, factor, accuracy in ((1, 2, 0.97), (2, 1, 0.98))
        ]
        crashed = [row("cuda", 9, repeat=5), row("cuda", repeat=5, epoch=2, status="failed")]
        self.assertRegex(report(self, rows + crashed), r"\n +1 +160 ms · 97.00%\n +2 +80.0 ms · 98.00%\n")
        self.assertNotIn("by epoch", report(self, [row("cuda")]))

    def test_a_slower_cudnn_is_explained_only_where_we_measured_it(self):
        self.assertIn("Why cuDNN can be slower", report(self, [row("cuda"), row("cudnn")]))
        self.assertNotIn("Why cuDNN", report(self, [row("cuda", 3), row("cudnn")]))
        self.assertNotIn("Why cuDNN", report(self, "mode,train_s\ncuda,1\ncudnn,3\n"))


if __name__ == "__main__":
    main()
