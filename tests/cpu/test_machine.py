"""How the cpu mode fits itself to the machine: threads, quotas, vector kernels and OpenBLAS."""

import json
import os
import threading

from harness import HOST_OPENBLAS_CORE, BenchCase, linux_only, main, parse_csv

CORES = os.sched_getaffinity(0)


class MachineCase(BenchCase):
    def setUp(self):
        super().setUp()
        self.environment["BENCH_SYSTEM_ROOT"] = self.folder / "root"
        self.net = self.write("small.net", "a conv filters=4 size=5\np maxpool size=4\nb dense units=classes\n")

    def train(self, *words, **options):
        return self.bench("--mode", "cpu", "--net", self.net, "--format", "csv", *words, **options)

    def cells(self, *columns, words=(), **options):
        (row,) = parse_csv(self.train(*words, **options).stdout)
        return tuple(row[column] for column in columns)

    def stage_groups(self, membership, files):
        self.write("root/proc/self/cgroup", membership)
        for name, content in files.items():
            self.write(f"root/sys/fs/cgroup/{name}", content + "\n")


class Threads(MachineCase):
    def test_with_no_quota_every_core_gets_one(self):
        self.stage_groups("0::/job\n", {"job/cpu.max": "max 100000"})
        cells = self.cells("threads", "cpu_affinity", "cpu_quota", "cpu_throttled_s")
        self.assertEqual(cells, (str(len(CORES)), str(len(CORES)), "", ""))

    def test_the_affinity_mask_limits_them(self):
        self.stage_groups("0::/\n", {"cpu.max": "800000 100000"})
        cells = self.cells(
            "threads", "cpu_affinity", "cpu_quota", preexec_fn=lambda: os.sched_setaffinity(0, {min(CORES)})
        )
        self.assertEqual(cells, ("1", "1", "8"))

    @linux_only("OpenMP's binding")
    def test_openmp_may_bind_them_and_takes_no_core_away(self):
        self.stage_groups("0::/\n", {})
        for env in {"OMP_PROC_BIND": "true"}, {"OMP_PLACES": "threads"}:
            self.assertEqual(self.cells("threads", "cpu_affinity", env=env), (str(len(CORES)),) * 2, env)
        self.assertEqual(self.cells("threads", env={"OMP_PLACES": f"{{{max(CORES)}}}"}), ("1",))

    @linux_only("control groups")
    def test_the_tightest_quota_of_the_group_and_its_parents_limits_them(self):
        self.stage_groups("0::/a/b/c\n", {"a/cpu.max": "190000 100000", "a/b/c/cpu.max": "400000 100000"})
        self.assertEqual(self.cells("threads", "cpu_quota"), ("1", "1.9"))

    @linux_only("control groups")
    def test_json_gives_the_cores_and_the_quota_as_numbers(self):
        self.stage_groups("0::/\n", {"cpu.max": "150000 100000"})
        (record,) = json.loads(self.train("--format", "json").stdout)
        self.assertEqual((record["cpu_affinity"], record["cpu_quota"], record["cpu_throttled_s"]), (len(CORES), 1.5, 0))

    @linux_only("control groups")
    def test_a_version_1_quota_of_under_a_core_leaves_one(self):
        files = {"cpu/cpu.cfs_quota_us": "25000", "cpu/cpu.cfs_period_us": "50000"}
        self.stage_groups("5:cpuset:/other\n4:cpu,cpuacct:/not/mounted\n", files)
        self.assertEqual(self.cells("threads", "cpu_quota"), ("1", "0.5"))

    def test_the_flag_overrules_the_quota(self):
        self.stage_groups("0::/\n", {"cpu.max": "100000 100000"})
        self.assertEqual(self.cells("threads", words=("--threads", 3)), ("3",))

    @linux_only("control groups")
    def test_throttling_is_recorded_and_warned_of(self):
        self.stage_groups("0::/\n", {"cpu.max": "100000 100000"})
        statistics = self.folder / "root/sys/fs/cgroup/cpu.stat"
        os.mkfifo(statistics)

        def answer():
            """Each reader finds two seconds more, in a pipe of its own."""
            for turn in range(1000):
                with statistics.open("w") as pipe:
                    pipe.write(f"nr_throttled {turn}\nthrottled_usec {2_000_000 * turn}\n")
                    statistics.unlink()
                    os.mkfifo(statistics)

        threading.Thread(target=answer, daemon=True).start()
        done = self.train()
        self.assertEqual(float(parse_csv(done.stdout)[0]["cpu_throttled_s"]), 2)
        self.assertIn("CPU quota", done.stderr)

    def test_a_limit_of_openmp_is_an_error_and_no_hang(self):
        done = self.train("--threads", 3, env={"OMP_THREAD_LIMIT": 2}, code=1)
        self.assertIn("unset OMP_THREAD_LIMIT, or give --threads 2", done.stderr)


@linux_only("/proc/cpuinfo")
class Name(MachineCase):
    def name_of(self, cpuinfo):
        self.write("root/proc/cpuinfo", cpuinfo)
        return self.cells("cpu")[0]

    def name_of_arm(self, *cores, model=""):
        lines = "processor\t: 0\n{}CPU implementer\t: {:#x}\nCPU variant\t: 0x0\nCPU part\t: {:#05x}\n\n"
        return self.name_of("".join(lines.format(model, *core) for core in cores))

    def test_x86_gives_its_own(self):
        self.assertEqual(self.name_of("model\t\t: 1\nmodel name\t: AMD EPYC 7B13: fast \n" * 2), "AMD EPYC 7B13: fast")

    def test_arm_is_named_by_each_kind_of_core(self):
        self.assertEqual(self.name_of_arm(*[(0x41, 0xD4F)] * 72), "Arm Neoverse V2")
        self.assertEqual(self.name_of_arm(*[(0x41, 0xD85), (0x41, 0xD87)] * 2), "Arm Cortex-A725 + Arm Cortex-X925")

    def test_the_model_name_of_a_jetson_says_too_little(self):
        model = "model name\t: ARMv8 Processor rev 0 (v8l)\n"
        self.assertEqual(self.name_of_arm((0x4E, 0x004), model=model), "NVIDIA Carmel")

    def test_unknown_arm_cores_stay_apart(self):
        self.assertEqual(self.name_of_arm((0x51, 0xD4F)), "Arm core 0xd4f of implementer 0x51")


class Kernels(MachineCase):
    def test_runs_save_the_same_bytes_however_their_threads_are_scheduled(self):
        saved = set()
        for mask in CORES, {min(CORES)}:
            words = ("--mode", "cpu", "--threads", 7, "--batch", 24, "--save", "weights.safetensors")
            self.bench(*words, preexec_fn=lambda mask=mask: os.sched_setaffinity(0, mask))
            saved.add((self.folder / "weights.safetensors").read_bytes())
        self.assertEqual(len(saved), 1)

    def test_the_level_can_be_chosen_by_name(self):
        self.assertEqual(self.cells("kernel_target", env={"BENCH_CPU_KERNELS": "portable"}), ("portable",))
        self.assertIn("avx2", self.train(env={"BENCH_CPU_KERNELS": "avx3"}, code=2).stderr)

    def test_the_level_of_another_architecture_is_refused(self):
        foreign = "avx2" if os.uname().machine == "aarch64" else "neon"
        done = self.train(env={"BENCH_CPU_KERNELS": foreign}, code=1)
        self.assertIn(f"asks for {foreign}, which this CPU does not have", done.stderr)

    def test_slow_openblas_kernels_are_recorded_and_warned_of(self):
        core = HOST_OPENBLAS_CORE or "Prescott"
        done = self.train(env={"OPENBLAS_CORETYPE": core, "BENCH_CPU_KERNELS": None})
        (row,) = parse_csv(done.stdout)
        if (core, row["kernel_target"]) not in {("Prescott", "avx2"), ("Prescott", "avx512"), ("Haswell", "avx512")}:
            self.skipTest(f"OpenBLAS's {core} kernels are not slow for this CPU")
        self.assertIn(row["openblas_core"], ("Prescott", "Katmai") if core == "Prescott" else (core,))
        self.assertIn(f"its {row['openblas_core']} kernels, which are slow for this CPU", done.stderr)

    @linux_only("an OpenBLAS from the library path")
    def test_a_broken_openblas_is_named_and_stops_only_the_training(self):
        broken = self.write("broken/libopenblas.so.0", "not a library")
        env = {"LD_LIBRARY_PATH": broken.parent}
        self.assertIn(f"{broken} is there but does not load", self.train(env=env, code=1).stderr)
        self.bench("--version", env=env)


if __name__ == "__main__":
    main()
