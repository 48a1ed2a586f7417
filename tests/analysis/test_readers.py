"""Our JUnit and Prometheus output and our workflow for GitHub Actions, read by the real tools."""

import subprocess

import harness
import test_sign_off

# Debian's package is for the system's own Python.
READ_JUNIT = """
import sys, junitparser
for suite in junitparser.JUnitXml.fromstring(sys.stdin.buffer.read()):
    stated = (suite.tests, suite.failures, suite.errors)
    suite.update_statistics()
    print(stated, (suite.tests, suite.failures, suite.errors), [case.name for case in suite])
"""
AWKWARD = 'a "b" <c> & \\d\n升级'


class Readers(test_sign_off.Upgraded):
    def read(self, command, text):
        done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def lint(self, text):
        """promtool lets two samples have the same labels, which a server does not."""
        self.read(["promtool", "check", "metrics"], text)
        names = [line.rpartition(" ")[0] for line in text.splitlines() if not line.startswith("#")]
        self.assertEqual(len(set(names)), len(names))
        self.assertGreater(len(names), 5)

    def test_actionlint(self):
        self.read(["actionlint", "-"], (harness.ROOT / "examples/nightly.yml").read_text())

    def test_junitparser(self):
        self.assertEqual(
            self.read(["/usr/bin/python3", "-c", READ_JUNIT], self.print("junit", "old", "new", "--title", AWKWARD)),
            "(4, 2, 1) (4, 2, 1) ['cpu', 'cuda', 'cudnn', 'verdict']\n",
        )

    def test_promtool_on_verdicts_and_runs(self):
        self.save("awkward", stack=AWKWARD)
        self.lint(self.print("prometheus"))
        self.lint(self.print("prometheus", "old", "awkward", code=0))
        self.lint(self.bench("report", "old", "new", "awkward", "--format=prometheus").stdout)

    def test_promtool_on_columns_of_the_users_own(self):
        self.write("typed.csv", "mode,train_s,2nd try,机器\ncuda,1,a,x\ncuda,2,b,x\ncuda,3,b,y\n")
        self.lint(self.bench("report", "typed.csv", "--by", "2nd_try,机器", "--format=prometheus").stdout)


if __name__ == "__main__":
    harness.main()
