"""compare: which part of an upgrade gets the blame. Each case is one that users of these libraries have met."""

from harness import main
from saved import SavedCase, call, convolution

USUAL = {"gemm": 15, "fft": 40}


def step(conv2=USUAL, fc1_us=9, kernel_us=20, registers=70, spilled=0, **choices):
    return (
        convolution("conv1", "forward", {"gemm": 8, "fft": 30})
        + convolution("conv2", "weight-gradient", conv2, **choices)
        + call("cudnn", "fc1", "forward", "cublas", fc1_us)
        + call("cuda", "conv1", "forward", "phase_0", 5, registers=32, spilled_bytes=0)
        + call(
            "cuda", "conv2; fc1", "forward; update", "phase_1", kernel_us, registers=registers, spilled_bytes=spilled
        )
    )


class Causes(SavedCase):
    def upgrade(self, factors, calls=None, code=3, flags=(), before=None, **cells):
        self.save("old", calls=step(), **(before or {}))
        self.save("new", factors, calls=calls or step(), **cells)
        return self.findings("old", "new", *flags, code=code)

    def test_nothing_is_reported_of_noise(self):
        for finding in self.upgrade({}, code=0).values():
            self.assertEqual((finding["cause"], finding["calls"]), (None, []))

    def test_all_three_moved_so_it_is_the_host(self):
        for finding in self.upgrade({"cpu": 1.2, "cuda": 1.2, "cudnn": 1.2}, driver_version="580.95").values():
            self.assertRegex(finding["cause"], "^the host")

    def test_openblas_is_no_excuse_for_the_gpu(self):
        found = self.upgrade({"cpu": 1.2, "cuda": 1.2, "cudnn": 1.2}, openblas_version="0.3.30", sm_clock_mhz=1650)
        self.assertEqual(found["cpu"]["cause"], "OpenBLAS 0.3.21 → 0.3.30")
        self.assertIn("SM clock 1980 MHz → 1650 MHz", found["cuda"]["cause"])

    def test_both_gpu_modes_moved_so_it_is_the_driver(self):
        found = self.upgrade({"cuda": 1.2, "cudnn": 1.3}, driver_version="580.95", launch_us=2.5)
        for mode in "cuda", "cudnn":
            self.assertRegex(found[mode]["cause"], "^the driver.*550.54 → 580.95, launch latency 1.00 µs → 2.50 µs")

    def test_cuda_alone_moved_so_it_is_the_compiler(self):
        found = self.upgrade({"cuda": 1.4}, step(kernel_us=30, registers=170, spilled=64), cuda_version="13.0")["cuda"]
        self.assertIn("compiler (CUDA 12.4 → 13.0): the kernel of conv2 forward and fc1 update takes", found["cause"])
        self.assertIn("registers 70 → 170; spilled bytes 0 → 64", found["cause"])

    def test_an_algorithm_got_slower(self):
        found = self.upgrade({"cudnn": 1.5}, step({"gemm": 35, "fft": 40}), cudnn_version="9.9.0")["cudnn"]
        self.assertRegex(found["cause"], "^cuDNN 9.1.0 → 9.9.0: conv2 weight-gradient .*gemm itself is slower")
        self.assertEqual([each["layer"] for each in found["calls"]], ["conv2"])
        self.assertAlmostEqual(found["calls"][0]["share"], 1, delta=0.05)

    def test_the_heuristic_changed_its_mind(self):
        same = {"algo": "heuristic"}
        found = self.upgrade({"cudnn": 1.5}, step(used="fft", heuristic="fft"), before=same, **same)
        self.assertRegex(found["cudnn"]["cause"], "fft in place of gemm, which is as fast as before; the heuristic now")

    def test_a_new_heuristic_is_reported_though_autotuning_hides_it(self):
        found = self.upgrade({}, step(heuristic="fft"), code=0)["cudnn"]
        (row,) = found["calls"]
        self.assertEqual((found["verdict"], row["old_heuristic"], row["new_heuristic"]), ("no change", "gemm", "fft"))
        self.assertRegex(self.bench("compare", "old", "new").stdout, "conv2 +weight-gradient.*heuristic now picks fft")

    def test_so_is_the_time_of_the_heuristics_pick(self):
        self.save("old", calls=step(heuristic="fft"))
        self.save("new", calls=step({"gemm": 15, "fft": 80}, heuristic="fft"))
        self.assertIn("fft, the heuristic's pick, is slower", self.findings()["cudnn"]["calls"][0]["notes"])

    def test_an_algorithm_has_gone_and_another_has_come(self):
        found = self.upgrade({"cudnn": 1.5}, step({"fft": 40, "winograd": 50}))["cudnn"]
        self.assertRegex(
            found["calls"][0]["notes"], "uses fft in place of gemm; gemm no longer runs;.* winograd is new"
        )

    def test_engines_of_two_versions_are_compared_by_role_and_not_by_number(self):
        self.save("old", calls=step({"eng1": 15, "eng2": 40}), cudnn_api="graph")
        renumbered = step({"eng2": 15, "eng7": 40}, heuristic="eng7")
        self.save("new", calls=renumbered, cudnn_api="graph", cudnn_version="9.9.0")
        (row,) = self.findings()["cudnn"]["calls"]
        self.assertRegex(row["notes"], r"^the heuristic's pick went from [^;]* \(eng1\) to [^;]* \(eng7\)$")

    def test_the_fastest_plan_got_slower(self):
        same = {"cudnn_api": "graph"}
        found = self.upgrade({"cudnn": 1.5}, step({"eng3": 35}), before=same, cudnn_version="9.9.0", **same)
        self.assertRegex(found["cudnn"]["cause"], "conv2 weight-gradient .*the fastest plan went from")

    def test_a_run_without_the_column_used_the_legacy_api(self):
        self.save("old")
        self.save("legacy", cudnn_api="legacy")
        self.save("graph", cudnn_api="graph")
        self.assertEqual(self.findings("old", "legacy")["cudnn"]["verdict"], "no change")
        run = self.bench("compare", "old", "graph", code=4)
        self.assertRegex(run.stdout + run.stderr, "legacy.*graph")

    def test_cublas_bears_the_most_and_comes_first(self):
        found = self.upgrade({"cudnn": 1.5}, step({"gemm": 20, "fft": 40}, fc1_us=24), cublas_version="13.1")["cudnn"]
        self.assertRegex(found["cause"], "^cuBLAS 12.4.5 → 13.1: fc1 forward.*; conv2 weight-gradient")
        self.assertAlmostEqual(found["calls"][0]["share"], 15 / 20, delta=0.02)

    def test_a_forced_pin_is_named_with_its_layer(self):
        found = self.upgrade({"cudnn": 1.5}, step(used="fft"), flags=["--force"], algo="conv2.weight-gradient=fft")
        self.assertRegex(found["cudnn"]["cause"], "--force.*: conv2 weight-gradient .*uses fft in place of gemm")

    def test_a_slow_search_is_told_and_gates_nothing(self):
        found = self.upgrade({}, code=0, setup_s=174, setup_search_s=173)["cudnn"]
        self.assertIn("from 1.00 s to 174 s, above all in the algorithm search", found["notes"])

    def test_the_verdict_stands_without_its_evidence(self):
        self.save("old", calls=step())
        (self.save("new", {"cudnn": 1.5}, calls=step()) / "calls.csv").write_bytes(b"\x00\x01")
        self.assertRegex(self.findings(code=3)["cudnn"]["cause"], "^cuDNN or cuBLAS")


if __name__ == "__main__":
    main()
