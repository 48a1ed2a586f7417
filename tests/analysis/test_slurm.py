"""scripts/slurm-job, on a real Slurm of three nodes. `scripts/test slurm` installs it and runs this, as root."""

import re
import shutil

from harness import PROGRAM, ROOT, BenchCase, main, read_csv, write_csv

JOB = ROOT / "scripts/slurm-job"


class Job(BenchCase):
    def submit(self, *words, nodes=3, code=0):
        """Return the job's output. The program notes each way in which it is called."""
        spy = self.write_script("spy", f'echo "$(hostname) $*" >>"{self.folder}/calls"\nexec "{PROGRAM}" "$@"')
        shutil.rmtree(self.folder / "slurm", ignore_errors=True)
        self.bench(
            self.folder / "slurm", "sbatch", "--wait", f"--nodes={nodes}", "--gpus-per-node=2", "--output=job.out", JOB,
            *words, program=ROOT / "tests/analysis/with-slurm", env={"LENET_BENCH": spy}, code=code,
        )  # fmt: skip
        return (self.folder / "job.out").read_text()

    def set_baseline_times(self, times_s):
        for path in self.results.glob("*-old_one-*/timings.csv"):
            write_csv(path, [row | {"train_s": times_s[row["host"]]} for row in read_csv(path)])

    def test_a_baseline_and_two_checks(self):
        self.submit("baseline", "old one", "--net=mlp", "--threads=1")
        calls = [line.split()[:4] for line in (self.folder / "calls").read_text().splitlines() if " run " in line]
        self.assertEqual(sorted(calls), [[f"n{node}", "run", "--device", gpu] for node in (1, 2, 3) for gpu in "01"])
        self.assertEqual(len(self.runs()), 6)

        self.set_baseline_times({"n1": 1e4, "n2": 1e-8, "n3": 1e4})
        self.assertIn("Verdict: a regression (cpu, n2: slower).", self.submit("check", "old one", "new", code=3))
        self.assertIn("Verdict: a regression (cpu: slower).", (self.results / "logs/1/n2.log").read_text())

        self.set_baseline_times({"n1": 1e4, "n2": 1e4, "n3": 1e4})
        self.assertIn("(cpu, n3: not run).", self.submit("check", "old one", "newer", nodes=2, code=4))

    def test_a_node_that_goes_down_does_not_end_the_others(self):
        program = self.write_script(
            "program",
            'if [ "$1 $3" = "run 0" ]; then [ "$(hostname)" != n2 ] || '
            "scontrol update nodename=n2 state=down reason=test; sleep 5; fi\n"
            f'[ "$1 $3" != "run 1" ] || touch "{self.folder}/finished-$(hostname)"',
        )
        with self.start(
            self.folder / "slurm", "sbatch", "--wait", "--nodes=3", "--gpus-per-node=2", JOB, "baseline", "old",
            program=ROOT / "tests/analysis/with-slurm", env={"LENET_BENCH": program},
        ) as job:  # fmt: skip
            job.communicate(timeout=200)
        self.assertLessEqual({"finished-n1", "finished-n3"}, {path.name for path in self.folder.glob("finished-*")})

    def test_each_gpu_and_each_slice_is_measured(self):
        self.write_script("bin/srun", 'while [ "$1" != bash ]; do shift; done\nexec "$@"')
        spy = self.write_script("spy", '[ "$1" != run ] || echo "measured $CUDA_VISIBLE_DEVICES/$3"')
        gpu, piece = "GPU {0}: H100 (UUID: GPU-{0})\n".format, "  MIG 1g.10gb Device {0}: (UUID: MIG-{0})\n".format
        for granted, listed, wanted in (
            ("", "", ["/0"]),
            ("", gpu(0) + gpu(1), ["/0", "/1"]),
            ("", gpu(0) + piece(0) + piece(1) + gpu(1), ["MIG-0/0", "MIG-1/0", "GPU-1/0"]),
            ("MIG-7,MIG-8", "", ["MIG-7/0", "MIG-8/0"]),
        ):
            self.write_script("bin/nvidia-smi", f"printf '{listed}'")
            env = {"SLURM_JOB_ID": 1, "SLURM_JOB_NODELIST": "n1", "LENET_BENCH": spy, "CUDA_VISIBLE_DEVICES": granted}
            env["PATH"] = f"{self.folder}/bin:{self.environment['PATH']}"
            output = self.bench("baseline", "old", program=JOB, env=env).stdout
            self.assertEqual(re.findall(r"measured (\S+)", output), wanted)

    def test_what_would_go_wrong_is_refused(self):
        for words, complaint in {
            "": "baseline LABEL",
            "check old": "a label is missing",
            "baseline --repeat=5": "a label is missing",
            "check old old": "another label",
            "baseline old --results=x": "BENCH_RESULTS",
        }.items():
            self.assertIn(complaint, self.bench(*words.split(), program=JOB, env={"SLURM_JOB_ID": 1}, code=2).stderr)
        self.assertIn("sbatch", self.bench("baseline", "old", program=JOB, env={"SLURM_JOB_ID": None}, code=2).stderr)


if __name__ == "__main__":
    main()
