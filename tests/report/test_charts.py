"""What report draws and saves."""

import base64
import re
import shutil
import subprocess
from xml.etree import ElementTree

from harness import NO_GNUPLOT, BenchCase, main
from samples import BY_HAND, cluster, report, row, save_run, stacks, three_modes

PNG = b"\x89PNG"


class ChartCase(BenchCase):
    def setUp(self):
        super().setUp()
        self.out = self.folder / "post"

    def curves(self, name):
        """Return a chart's data: a list of rows of numbers for each line."""
        blocks = (self.out / f"{name}.dat").read_text().split("\n\n\n")
        return [
            [[float.fromhex(word) if "x" in word else float(word) for word in line.split()] for line in lines]
            for lines in (block.splitlines()[1:] for block in blocks)
        ]


class Drawn(ChartCase):
    def setUp(self):
        super().setUp()
        if not shutil.which("gnuplot"):
            self.skipTest("gnuplot is not installed")

    def draw(self, rows, *words):
        report(self, rows, "--out", self.out, *words)

    def names(self):
        return {path.stem for path in self.out.glob("*.svg")}

    def texts(self, name):
        root = ElementTree.parse(self.out / f"{name}.svg").getroot()
        return ["".join(text.itertext()).strip() for text in root.iter("{http://www.w3.org/2000/svg}text")]

    def test_a_run_gives_every_chart_in_four_files_and_one_page(self):
        save_run(self, "one", stacks(["old", "new"]))
        self.bench("report", "--out", self.out)
        charts = ("modes", "versions", "loss-steps", "loss-time", "layers")
        files = {f"{name}.{ending}" for name in charts for ending in ("svg", "png", "gp", "dat")}
        self.assertEqual({path.name for path in self.out.iterdir()}, files | {"report.md", "report.html"})
        self.assertEqual({(self.out / f"{name}.png").read_bytes()[:4] for name in charts}, {PNG})
        self.assertEqual(tuple(re.findall(r"\]\((.*)\.svg\)", (self.out / "report.md").read_text())), charts)

        sources = re.findall(r'(?:src|href)="(.*?)"', (self.out / "report.html").read_text())
        self.assertEqual(
            [base64.b64decode(source.removeprefix("data:image/svg+xml;base64,")) for source in sources],
            [(self.out / f"{name}.svg").read_bytes() for name in charts],
        )

        # The calls that were used add up, and the algorithm that lost does not count.
        self.assertEqual([text for text in self.texts("layers") if "µs" in text], ["10.0 µs"] * 5)
        by_step, by_time = self.curves("loss-steps")[0], self.curves("loss-time")[0]
        self.assertEqual((len(by_step), by_step[0], by_step[-1]), (40, [1, 2.3], [40, 0.0575]))
        self.assertAlmostEqual(by_time[0][0], 4 / 938, delta=1e-4)

    def test_values_are_on_the_bars_and_the_script_can_be_restyled(self):
        self.draw(BY_HAND)
        self.assertEqual(self.names(), {"modes"})
        self.assertLessEqual({"155 s", "45.2 s (speed-up 3.43×)"}, set(self.texts("modes")))
        self.assertEqual([round(155.2 * bar[1], 1) for bar in self.curves("modes")[0]], [155.2, 45.2, 27.4])

        script = self.out / "modes.gp"
        script.write_text(script.read_text().replace("Time per epoch", "My title"))
        subprocess.run(["gnuplot", script.name], cwd=self.out, check=True)
        self.assertIn("My title (shorter is faster)", self.texts("modes"))

    def test_labels_stay_text(self):
        names = ["`touch a`", '"; system("touch b"); "', "a_b^c@d&{e}\\", "升级", "<b>&amp;%s", "<touch c"]
        self.draw(stacks([*names, "x'; system('touch d'); '", "y\n!touch e", "W" * 200], repeats=1))
        text = " ".join(self.texts("versions"))
        for name in (*names, "x’; system(’touch d’); ’", "y !touch e", "W" * 15 + "…"):
            self.assertIn(name, text)
        self.assertEqual(list(self.folder.rglob("[a-e]")), [])

    def test_a_sweep_gives_throughput(self):
        self.draw([row("cuda", 64 / batch, batch=batch) for batch in (256, 16, 64)] + [row("cpu")])
        self.assertEqual(self.curves("throughput"), [[[16, 375000], [64, 1500000], [256, 6000000]]])
        self.assertLessEqual({"16", "256", "1,000,000", "CUDA"}, set(self.texts("throughput")))

    def test_a_history_marks_each_change_once(self):
        rows = [
            row(mode, factor, run=day, started_utc=f"2026-03-{day}", driver_version=driver)
            for day, factor, driver in ((21, 1.1, "590.1"), (13, 1, "580.82"), (17, 1, "580.82"))
            for mode in ("cuda", "cudnn")
        ]
        self.draw(rows)
        self.assertEqual([[change for _, change in line] for line in self.curves("history")], [[0, 0, 10]] * 2)
        self.assertEqual([text for text in self.texts("history") if "→" in text], ["1: driver 580.82 → 590.1"])
        self.assertIn("+10%", self.texts("history"))

    def test_equal_values_and_one_step_still_have_a_range(self):
        folder = save_run(self, "one", [row("cpu", started_utc=f"2026-03-04 10:00:0{i}", repeat=i) for i in range(3)])
        (folder / "loss.csv").write_text("mode,step,loss\ncpu,1,2.3\n")
        self.assertNotIn("not drawn", self.bench("report", "--out", self.out).stderr)
        self.assertLessEqual({"history", "loss-steps", "loss-time"}, self.names())

    def test_many_hosts_get_one_chart(self):
        self.draw(cluster(20, repeats=1), "--by", "host")
        self.assertEqual(self.names(), {"nodes"})
        for line in self.curves("nodes"):
            self.assertEqual([rank for rank, _ in sorted(line, key=lambda point: point[1])], list(range(1, 21)))

    def test_the_node_chart_names_a_slow_node_once(self):
        rows = cluster(20, repeats=1)
        self.draw(
            [each | {"train_s": 1.3 * float(each["train_s"])} if each["host"] == "node5" else each for each in rows],
            "--by",
            "host",
        )
        self.assertRegex(
            "|".join(text for text in self.texts("nodes") if "node5" in text), r"^Slower: node5\.\|node5 \+[23]\d\.\d%$"
        )

    def test_a_long_title_wraps_and_is_on_the_page(self):
        title = "What three years of upgrades did to our smallest net, and why nobody noticed it before last Tuesday"
        self.draw(BY_HAND, "--title", title)
        self.assertIn(title, " ".join(self.texts("modes")))
        self.assertNotIn(title, self.texts("modes"))
        self.assertIn(f"<h1>{title}</h1>", (self.out / "report.html").read_text())

    def test_a_chart_of_many_bars_stays_short_and_says_what_it_leaves_out(self):
        self.draw([row("cuda", stack=f"stack{i}") for i in range(300)])
        self.assertIn("These are the first 48 of 300 bars.", self.texts("versions"))
        self.assertLess(float(ElementTree.parse(self.out / "versions.svg").getroot().get("viewBox").split()[3]), 1500)

    def test_a_character_that_no_font_has_is_no_black_box(self):
        if not shutil.which("fc-list"):
            self.skipTest("fontconfig is not installed")
        self.write("in.csv", "mode,train_s,label\ncuda,1,Ωld\ncuda,2,new \U0010fffd\n")
        self.assertIn(
            "no installed font has the character \U0010fffd", self.bench("report", "in.csv", "--out", self.out).stderr
        )
        self.assertEqual((self.names(), list(self.out.glob("*.png"))), ({"modes", "versions"}, []))

    def test_bars_name_their_versions_and_ptx_is_explained(self):
        self.draw([row("cuda", stack="9.2", cuda_version="9.2", kernel_target="compute_70"), row("cudnn", stack="9.2")])
        self.assertLessEqual({"CUDA 9.2 (PTX)", "CUDA+cuDNN 9.10.2"}, set(self.texts("modes")))
        self.assertIn("without the newer GPU’s features", " ".join(self.texts("modes")))

    def test_runs_with_other_flags_are_other_lines_of_a_history(self):
        for day in range(1, 7):
            cells = {"started_utc": f"2026-03-0{day}", "algo": ("autotune", "heuristic")[day % 2]}
            save_run(self, f"run{day}", [row("cudnn", 1 + day % 2, **cells)])
        self.bench("history", "--out", self.out)
        self.assertEqual([[change for _, change in line] for line in self.curves("history-1")], [[0, 0, 0]] * 2)

    def test_layers_keeps_apart_two_runs_with_the_same_mode_and_stack(self):
        save_run(self, "tuned", [row("cudnn")])
        calls = save_run(self, "guessed", [row("cudnn", algo="heuristic")]) / "calls.csv"
        calls.write_text(calls.read_text().replace("yes,8", "yes,28"))
        self.bench("report", "tuned", "guessed", "--out", self.out)
        self.assertEqual([text for text in self.texts("layers") if "µs" in text], ["10.0 µs", "30.0 µs"])

    def test_a_lone_page_has_its_charts_and_leaves_nothing_behind(self):
        self.out.mkdir()
        self.assertIn("data:image/svg+xml", report(self, BY_HAND, "--format", "html", env={"TMPDIR": self.out}))
        self.assertEqual(list(self.out.iterdir()), [])

    def test_charts_are_announced(self):
        self.write("in.csv", BY_HAND)
        self.assertIn("with their charts", self.bench("report", "in.csv", "--out", self.out).stderr)


class Undrawn(ChartCase):
    def save(self, rows):
        report(self, rows, "--out", self.out, env={"PATH": self.folder / "bin"})

    def test_without_gnuplot_the_rest_is_saved(self):
        self.write("in.csv", BY_HAND)
        done = self.bench("report", "in.csv", "--out", self.out, env=NO_GNUPLOT)
        self.assertIn("No charts were drawn", done.stderr)
        self.assertEqual(sorted(path.name for path in self.out.iterdir())[:2], ["modes.dat", "modes.gp"])
        self.assertNotIn("![", (self.out / "report.md").read_text())
        self.assertRegex(done.stderr, r"report\.md and report\.html\n")

    def test_a_failed_plot_leaves_no_empty_picture(self):
        self.write_script("bin/gnuplot", """stem=${3#*\\'}; : >"${stem%\\'}.svg"; exit 1""")
        self.save(BY_HAND)
        self.assertEqual({path.suffix for path in self.out.iterdir()}, {".dat", ".gp", ".md", ".html"})

    def test_five_percent_shows_beside_a_cpu_that_is_a_hundred_times_slower(self):
        self.save([row("cpu"), row("cuda", stack="old"), row("cuda", 1.05, stack="new")])
        old, new = self.curves("versions")[0]
        self.assertEqual((round(old[1], 3), new[1]), (0.952, 1))

    def test_versions_are_compared_only_within_a_workload(self):
        nets = {"lenet5": 1, "vgg": 10}
        self.save([row("cuda", nets[net] * cost, net=net, stack=cost) for net in nets for cost in (1, 2)])
        self.assertEqual([bar[1] for bar in self.curves("versions")[0]], [0.5, 1, 0.5, 1])

    def test_a_lone_mode_has_one_scale_for_all_nets(self):
        self.save([row("cuda"), row("cuda", 4, net="vgg")])
        self.assertEqual([bar[1] for bar in self.curves("modes")[0]], [0.25, 1])

    def test_a_mode_has_one_colour_of_its_own(self):
        self.save(stacks(["old", "new"]) + [{"mode": mode, "train_s": 1} for mode in ("pytorch", "jax")])
        colours = [bar[2] for bar in self.curves("modes")[0]]
        self.assertEqual((len(set(colours)), colours[:5]), (5, colours[5:]))
        self.assertEqual([bar[2] for bar in self.curves("versions")[0]], [colours[1]] * 2 + [colours[2]] * 2)

    def test_nothing_is_drawn_from_failures_alone(self):
        self.save(three_modes(status="failed", train_s=""))
        self.assertEqual({path.name for path in self.out.iterdir()}, {"report.md", "report.html"})

    def test_an_unusable_folder_is_named(self):
        self.write("in.csv", BY_HAND)
        self.assertIn("folder in.csv", self.bench("report", "in.csv", "--out", "in.csv/post", code=1).stderr)


if __name__ == "__main__":
    main()
