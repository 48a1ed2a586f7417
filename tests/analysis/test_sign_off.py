"""Verdicts as a page to sign off, and for CI servers and dashboards."""

import re
import shutil
from xml.etree import ElementTree

from harness import main
from saved import SavedCase, convolution


class Upgraded(SavedCase):
    """The cudnn mode got slower by one convolution, and the cpu mode has too few processes to tell."""

    def setUp(self):
        super().setUp()
        new = self.rows("cpu", repeats=2) + self.rows("cuda") + self.rows("cudnn", 1.3, cudnn_version="9.2.0")
        self.save("old", calls=convolution("conv2", "forward", {"fft": 20, "gemm": 70}))
        self.save_rows("new", new, convolution("conv2", "forward", {"fft": 58, "gemm": 70}))

    def print(self, name, *words, code=3):
        return self.bench("compare", *(words or ("old", "new")), "--format", name, code=code).stdout


def samples(text):
    return {name: float(value) for name, value in re.findall(r"(?m)^(lenet.*) (\S+)$", text)}


class Formats(Upgraded):
    def test_a_page_starts_with_the_verdict_and_has_the_change_the_cause_and_the_charts(self):
        done = self.bench("compare", "old", "new", "--out", "page", "--title", "March <upgrade>", code=3)
        self.assertRegex(done.stdout, r"Verdict: a regression \(cudnn: slower\)\.\n$")

        page = (self.folder / "page/verdict.html").read_text()
        self.assertIn("<h1>March &#60;upgrade&#62;</h1>\n<p><strong>Verdict: a regression (cudnn: slower).", page)
        self.assertIn("<td>cuDNN</td><td>9.1.0</td><td>9.2.0</td>", page)
        self.assertRegex(page, "likely cause is [^<]*conv2 forward")
        self.assertEqual(page.count("<img"), 2 if shutil.which("gnuplot") else 0)
        self.assertEqual(self.print("html", "old", "new", "--title", "March <upgrade>"), page)

    def test_the_charts_have_the_numbers_of_the_verdict(self):
        self.bench("compare", "old", "new", "--out", "page", code=3)
        finding = self.findings(code=3)["cudnn"]
        for name, ratio in (("verdicts", finding["ratio"]), ("calls", 58 / 20)):
            old, new = (self.folder / f"page/{name}.dat").read_text().splitlines()[-2:]
            self.assertAlmostEqual(float(new.split()[1]) / float(old.split()[1]) / ratio, 1, delta=0.01)
        self.assertIn("'new: cuDNN 9.2.0'", (self.folder / "page/verdicts.gp").read_text())

    def test_an_unusable_folder_is_found_before_anything_is_printed(self):
        self.write("file", "")
        self.assertEqual(self.bench("compare", "old", "new", "--out", "file/page", code=1).stdout, "")

    def test_junit_has_a_case_for_each_finding_and_one_for_all(self):
        cases = ElementTree.fromstring(self.print("junit")).iter("testcase")
        self.assertEqual(
            {case.get("name"): case[0].tag for case in cases},
            {"cpu": "error", "cuda": "system-out", "cudnn": "failure", "verdict": "failure"},
        )

    def test_junit_does_not_pass_when_a_run_cannot_be_read(self):
        self.save("same")
        self.assertNotIn("<error", self.print("junit", "old", "same", code=0))
        (self.save("same") / "timings.csv").write_text("\0")
        self.assertIn("<error", self.print("junit", "old", "same", code=4))

    def test_prometheus_has_the_figures_of_json(self):
        found = samples(self.print("prometheus"))
        by_mode = {(name.split("{")[0], name.split('"')[1]): value for name, value in found.items() if "{" in name}
        self.assertEqual(found["lenet_bench_passed"], 0)
        for mode, finding in self.findings(code=3).items():
            self.assertAlmostEqual(by_mode["lenet_bench_change_ratio", mode], finding["ratio"], places=5)
            self.assertEqual(by_mode["lenet_bench_regression", mode], mode == "cudnn")
            self.assertEqual(by_mode["lenet_bench_inconclusive", mode], mode == "cpu")

    def test_a_time_keeps_its_labels_through_an_upgrade(self):
        old, new = (samples(self.bench("report", name, "--format=prometheus").stdout) for name in ("old", "new"))
        (name,) = (name for name in old if name.startswith('lenet_bench_time_seconds{mode="cudnn"'))
        self.assertAlmostEqual(new[name] / old[name], 1.3, delta=0.02)
        self.assertEqual(len([name for name in new if 'cudnn_version="9.2.0"' in name]), 1)

    def test_a_command_without_a_format_names_those_that_have_it(self):
        self.assertIn("only for compare and check", self.bench("history", "--format=junit", code=2).stderr)


class Clusters(SavedCase):
    def test_one_slow_node_of_forty_takes_one_row(self):
        for label in ("old", "new"):
            for node in range(40):
                factor = 1.2 if (label, node) == ("new", 17) else 1
                places = [{"host": f"node{node}", "gpu": gpu, "repeats": 5} for gpu in range(8)]
                rows = [row for at in places for mode in ("cuda", "cudnn") for row in self.rows(mode, factor, **at)]
                self.save_rows(label, rows, hours=0.01)

        self.bench("compare", "old", "new", "--out", "page", code=3)
        page = (self.folder / "page/verdict.md").read_text()
        self.assertIn("| node17, 8 GPUs, cuda and cudnn |", page)
        self.assertIn("look at this node itself first", page)
        self.assertEqual(len(re.findall(r"(?m)^\|.*node17", page)), 1)
        self.assertLess(page.count("\n"), 40)
        self.assertEqual(sum(finding["verdict"] == "slower" for finding in self.compare(code=3)["findings"]), 16)
        self.assertRegex((self.folder / "page/changes.gp").read_text(), r"'node17 \+2\d\.\d%'")

    def test_another_gpu_of_the_same_model_can_stand_in(self):
        self.save("old", modes=["cuda"])
        self.save("same", modes=["cuda"], host="other", cpu="Other CPU")
        self.save("slow", {"cuda": 1.2}, modes=["cuda"], host="other")
        self.save_rows("unlike", [row | {"gpu": "Other GPU"} for row in self.rows("cuda", host="other")])

        self.assertEqual(self.verdicts("old", "same", code=4), {"cuda": "not comparable"})
        self.assertEqual(self.verdicts("old", "unlike", "--same-model", code=4), {"cuda": "not comparable"})
        self.assertEqual(self.verdicts("old", "slow", "--same-model", code=3), {"cuda": "slower"})

        finding = self.findings("old", "same", "--same-model")["cuda"]
        self.assertIn("another GPU of this model", finding["notes"])
        self.assertGreater(finding["day_noise"], self.findings("old", "same", "--force")["cuda"]["day_noise"])


if __name__ == "__main__":
    main()
