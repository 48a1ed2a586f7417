"""scripts/package-deb, and its package on a bare Debian. `scripts/test deb` runs this, as root."""

import os
import re
import shutil
from pathlib import Path

import harness
import installed


class Deb(installed.InstallCase):
    def inside(self, *words, user=harness.NOBODY, code=0):
        """Run a command in the bare system, with no network and nothing of our environment."""
        namespaces = ("--mount", "--pid", "--net", "--fork", "--mount-proc", "--root", self.root, "--wd", "/work")
        environment = ("env", "-i", "HOME=/work", "PATH=/usr/sbin:/usr/bin", "BENCH_OFFLINE=1", "BENCH_DATA=/data")
        identity = ("--setuid", user, "--setgid", user)
        return self.bench(*namespaces, *identity, *environment, *words, program="unshare", code=code)

    def install_on_a_bare_system(self, package):
        """It gets only what the package depends on, and not what that recommends."""
        self.root = self.folder / "root"
        release = self.command("sh", "-c", '. /etc/os-release; echo "$VERSION_CODENAME"').strip()
        query = ("--format", "$(REPO_URI)", "Label: Debian", f"Codename: {release}")
        mirror = self.command("apt-get", "indextargets", *query).split()[0]  # this machine's own
        options = ("--variant=essential", "--hook-dir=/usr/share/mmdebstrap/hooks/file-mirror-automount")
        self.folder.chmod(0o755)
        self.command("mmdebstrap", *options, f"--include={package}", release, self.root, mirror)

        shutil.copytree(self.data, self.root / "data")
        (self.root / "work").mkdir()
        (self.root / "work").chmod(0o777)

    def test_it_installs_trains_for_an_ordinary_user_and_goes_away(self):
        if os.geteuid() != 0:
            self.skipTest("a bare system needs root")
        package = Path(self.command(harness.ROOT / "scripts/package-deb", "two words").strip())
        version = self.bench("--version").stdout.split()[1]
        self.assertEqual(package.parent, self.folder / "two words")
        self.assertRegex(package.name, rf"^lenet-bench_{re.escape(version)}_\w+\.deb$")

        self.install_on_a_bare_system(shutil.copy(package, self.folder))
        self.assertEqual(self.inside("dpkg", "--verify", "lenet-bench", user=0).stdout, "")
        self.assertEqual(self.inside("dpkg", "--audit", user=0).stdout, "")

        self.assertIn("lenet5", self.inside("lenet-bench").stdout)
        (timings,) = self.root.glob("work/results/*/timings.csv")
        self.assertEqual([(row["mode"], row["status"]) for row in harness.read_csv(timings)], [("cpu", "ok")])
        self.assertEqual(timings.stat().st_uid, harness.NOBODY)

        # With a stand-in for srun that runs its step on this one node.
        self.write_script("root/usr/bin/srun", 'while [ "$1" != bash ]; do shift; done; exec "$@"')
        job = ("SLURM_JOB_ID=1", "SLURM_JOB_NODELIST=n1", "lenet-bench-slurm-job")
        self.inside(*job, "baseline", "before", "--mode=cpu", "--repeat=1")
        self.inside("lenet-bench-nightly", "before", "site", code=4)  # one repeat is too few for a verdict
        self.assertIn("too few repeats", (self.root / "work/site/verdict.html").read_text())

        self.inside("dpkg", "--purge", "lenet-bench", user=0)
        self.assertEqual(list((self.root / "usr").rglob("lenet-bench*")), [])


if __name__ == "__main__":
    harness.main()
