"""scripts/nightly, started by the very lines of the examples for cron and GitHub Actions."""

import os
import re
import shutil
import textwrap

from harness import PROGRAM, ROOT, linux_only, main
from saved import Trained

WORKFLOW = (ROOT / "examples/nightly.yml").read_text()
CRON_COMMAND = (ROOT / "examples/nightly.cron").read_text().splitlines()[-1].split(maxsplit=5)[5]


@linux_only("cron and bash")
class Nightly(Trained):
    def setUp(self):
        super().setUp()
        (self.folder / "bin").mkdir()
        (self.folder / "bin/lenet-bench").symlink_to(PROGRAM)
        self.script = shutil.copy(ROOT / "scripts/nightly", self.folder / "bin/lenet-bench-nightly")
        self.results = self.folder / "home/lenet-bench/results"
        self.site = self.folder / "home/lenet-bench/site"
        self.environment |= {"PATH": f"{self.folder}/bin:{os.environ['PATH']}", "LENET_BENCH": None}

    def make_baseline(self, train_s):
        """A real run, with a time that no night comes near."""
        self.train("--label=before", "--repeat=5", "--results", self.results)
        self.edit_baseline(lambda rows: [row | {"train_s": train_s} for row in rows])

    def cron(self):
        """Return what cron would mail."""
        self.assertNotIn("%", CRON_COMMAND)  # where cron would cut the line
        done = self.bench("-c", CRON_COMMAND, program="/bin/sh")
        return done.stdout + done.stderr

    def assert_published(self, site, headline, links):
        index = (site / "index.html").read_text()
        self.assertIn(f"<h1>{headline}", index)
        self.assertEqual(re.findall(r'href="(.*?)"', index), links)
        self.assertTrue(all((site / link).stat().st_size for link in links))

    def test_cron_is_silent_after_a_good_night_and_no_old_verdict_hides_a_failed_one(self):
        self.make_baseline(1000)
        self.assertEqual(self.cron(), "")
        self.assert_published(self.site, "No regression", ["verdict.html", "history.html", "check.txt"])

        self.environment["BENCH_DATA"] = self.write("broken/train-images-idx3-ubyte", "x").parent
        self.assertIn("broken", self.cron())
        self.assert_published(self.site, "The job failed", ["history.html", "check.txt"])

    def test_the_workflow_fails_on_a_regression_and_still_publishes(self):
        self.make_baseline(1e-6)
        check, summary = map(textwrap.dedent, re.findall(r"run: (?:\|\n)?(.*(?:\n {10}.*)*)", WORKFLOW))
        self.bench("-e", "-c", check, program="bash", code=3)
        self.bench("-e", "-c", summary, program="bash", env={"GITHUB_STEP_SUMMARY": "summary.md"})

        site = self.folder / "site"
        self.assert_published(site, "Regression", ["verdict.html", "history.html", "check.txt"])
        for page in self.folder / "summary.md", site / "verdict.html", site / "history.html":
            self.assertIn("slower", page.read_text())

        # GitHub skips a step or a job after a failure, unless it has a condition such as this.
        _, _, *later_steps = re.split(r"\n {6}- ", WORKFLOW.partition("\n  publish:")[0])
        for part in *later_steps, WORKFLOW.partition("\n  publish:")[2]:
            self.assertIn("if: ${{ !cancelled() }}", part)

    def test_mistakes_are_named(self):
        self.assertIn("a folder for the pages", self.bench("before", program=self.script, code=2).stderr)
        self.assertIn("BENCH_RESULTS", self.bench("a", "b", "--results=c", program=self.script, code=2).stderr)


if __name__ == "__main__":
    main()
