"""What every way of installing must lead to."""

import os
import subprocess

import harness


class InstallCase(harness.BenchCase):
    def command(self, *words, cwd=None, **env):
        """Run a tool in the environment of whoever runs the tests, and return what it prints."""
        options = {"cwd": cwd or self.folder, "env": os.environ | env, "capture_output": True, "text": True}
        result = subprocess.run([*map(str, words)], check=False, **options)
        self.assertEqual(result.returncode, 0, f"{words}\n{result.stdout}\n{result.stderr}")
        return result.stdout

    def install(self, build):
        """Install into a staging folder, and then move the prefix elsewhere. Return where it is now."""
        self.command("meson", "install", "-C", build, "--no-rebuild", "--destdir", self.folder / "staged")
        (program,) = (self.folder / "staged").rglob("bin/lenet-bench")
        return program.parents[1].rename(self.folder / "moved here")

    def assert_trains_for_an_ordinary_user(self, prefix):
        work = self.folder / "work"
        work.mkdir()
        work.chmod(0o777)
        self.folder.chmod(0o755)

        run = self.bench(program=prefix / "bin/lenet-bench", cwd=work, env={"HOME": work}, **harness.AS_ORDINARY_USER)
        self.assertIn("lenet5", run.stdout)
        (timings,) = work.glob("results/*/timings.csv")
        self.assertEqual([(row["mode"], row["status"]) for row in harness.read_csv(timings)], [("cpu", "ok")])
        self.assertNotEqual(timings.stat().st_uid, 0)
