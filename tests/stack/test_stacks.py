"""Finding stacks, listing them, and choosing among them in a run."""

import shutil

import fakes
import harness
from fakes import install


@harness.linux_only("its own layouts, and versions in files' names")
class Listing(fakes.MachineCase):
    def test_every_layout(self):
        layouts = {"plain": "", "toolkit": "lib64", "conda": "lib", "targets": "targets/x86_64-linux/lib"}
        layouts |= {"archive": "cuda/lib64", "debian": "lib/x86_64-linux-gnu", "odd [name]*": "lib"}
        for name, layout in layouts.items():
            install(self.folder / name / layout, fakes.CUDA_10)
        for part, version in fakes.CUDA_10.items():
            install(self.folder / f"wheels/lib/python3.12/site-packages/nvidia/{part}/lib", {part: version})

        names = [*layouts, "wheels"]
        listed = self.stacks(*(f"--stack=./{name}" for name in names))
        for name in names:
            row = listed[name]
            self.assertEqual(
                [row[f"{part}_version"] for part in ("cuda", "cublas", "cudnn")], [*fakes.CUDA_10.values()]
            )
            self.assertEqual((row["modes"], row["stack_borrows"]), ("cuda cudnn", None))
            self.assertTrue(row["cudnn_path"].startswith(f"{self.folder}/{name}/"))

    def test_usual_places_with_no_gpu(self):
        for place in ("miniconda3/envs/torch/lib", ".local/share/lenet-bench/stacks/own/lib", "toolkit/lib64"):
            install(self.folder / "home" / place, fakes.CUDA_10)
        (self.folder / "home/miniconda3/envs/empty/lib").mkdir(parents=True)

        listed = self.stacks(CUDA_HOME=self.folder / "home/toolkit", FAKE_cuInit=100)
        self.assertEqual({listed[name]["cuda_version"] for name in ("torch", "own", "toolkit")}, {"10.2.89"})
        self.assertEqual(listed["system"]["cudnn_version"], "9.10.2")
        self.assertNotIn("empty", listed)

    def test_what_is_borrowed_unfit_or_broken_is_said(self):
        install(self.folder / "newer", {"cudnn": "9.12.0"})
        install(self.folder / "older", {"cudnn": "8.9.7"})
        env = {"FAKE_cudnnCnnTrainVersionCheck": "Could not load library libcudnn_ops_infer.so.8"}
        text = self.bench("stacks", "--stack", "newer", "--stack", "older", env=env).stdout
        self.assertRegex(text, r"newer +12.4.127\* +12.4.5\* +9.12.0 +cuda cudnn ")
        self.assertRegex(text, r"older +12.4.127\* +12.4.5\* +8.9.7 +cuda  ")
        self.assertRegex(text, "older: .*cannot load its part libcudnn_ops_infer.so.8")

    def test_bad_values(self):
        (self.folder / "empty").mkdir()
        (self.folder / "link").symlink_to(install(self.folder / "12:00", fakes.CUDA_10))
        for values, words in (
            (["nowhere"], "there is no folder"),
            (["empty"], "holds no NVRTC, cuBLAS or cuDNN"),
            (["link"], "the loader would split"),
            (["=system"], "[NAME=]DIR"),
            (["a="], "[NAME=]DIR"),
            (["a=./system", "a=./system"], "two stacks are called a"),
        ):
            for command in ("stacks", "doctor", "run"):
                self.assertIn(words, self.bench(command, *(f"--stack={value}" for value in values), code=2).stderr)


class Runs(fakes.MachineCase):
    """A fake GPU's numbers are wrong, so a stack that gets as far as training ends with exit code 3."""

    def rows(self, name="timings.csv"):
        return harness.read_csv(self.runs()[-1] / name)

    @harness.linux_only("its own layouts, and versions in files' names")
    def test_stacks_alternate_and_record_what_they_loaded(self):
        install(self.folder / "home/.local/share/lenet-bench/stacks/old/lib", fakes.CUDA_10)
        archive = install(self.folder / "archive", {"cudnn": "9.12.0"})
        self.train("--mode", "cudnn", "--repeat", 2, "--stack", "old", "--stack", f"new={archive}", code=3)

        columns = ("stack", "cuda_version", "cudnn_version", "stack_borrows")
        self.assertEqual(
            [tuple(row[column] for column in columns) for row in self.rows()],
            [("old", "10.2", "7.6.5", ""), ("new", "12.4", "9.12.0", "nvrtc cublas")] * 2,
        )
        loaded = {(row["path"], row["version"]) for row in self.rows("libraries.csv") if row["stack"] == "new"}
        self.assertLessEqual(
            {(f"{archive}/libcudnn.so.9.12.0", "9.12.0"), (f"{self.system}/libcublas.so.12.4.5", "12.4.5")}, loaded
        )

    def test_the_first_of_several_folders_wins(self):
        install(self.folder / "toolkit", fakes.CUDA_10)
        install(self.folder / "archive", {"cudnn": "7.2.1"})
        self.train("--mode", "cudnn", "--stack", f"archive{harness.LIST_SEPARATOR}toolkit", code=3)
        self.assertEqual([(row["cuda_version"], row["cudnn_version"]) for row in self.rows()], [("10.2", "7.2.1")])

    def test_graphs_are_for_all_stacks_or_none(self):
        install(self.folder / "old", fakes.CUDA_10)
        run = self.train("--mode", "cuda,cudnn", "--stack", "system", "--stack", "old", code=3)
        self.assertEqual([row["graphs"] for row in self.rows()], ["on", "on", "off", "off"])
        self.assertIn("cudnn on old cannot use graphs", run.stderr)
        self.assertEqual([row["cudnn_api"] for row in self.rows()], ["", "", "legacy", "legacy"])

    def test_the_api_is_graph_unless_a_flag_a_pin_or_the_stack_says_otherwise(self):
        install(self.folder / "old", fakes.CUDA_10)
        for api, *words in (
            ("graph",),
            ("graph", "--algo", "conv1.forward=eng0", "--precision", "fp16"),
            ("legacy", "--api", "legacy"),
            ("legacy", "--algo", "conv1.forward=FFT"),
            ("legacy", "--stack", "old"),
        ):
            shutil.rmtree(self.folder / "results", ignore_errors=True)
            self.train("--mode", "cudnn", *words, code=3)
            self.assertEqual([(row["cudnn_api"], row["status"]) for row in self.rows()], [(api, "wrong")], words)

    def test_check_repeats_a_baseline_from_before_the_column_with_the_legacy_api(self):
        self.train("--mode", "cudnn", "--label", "released", "--api", "legacy", code=3)
        (path,) = self.folder.glob("results/*/timings.csv")
        (row,) = self.rows()
        del row["cudnn_api"]
        harness.write_csv(path, [row | {"status": "ok", "reason": "", "train_s": "1", "test_accuracy": "0.9"}])

        self.bench("check", "released", code=3)
        (new,) = (harness.read_csv(each)[0] for each in self.folder.glob("results/*/timings.csv") if each != path)
        self.assertEqual((new["cudnn_api"], new["engine_revision"]), ("legacy", "2"))

    def test_what_a_gpu_or_a_stack_lacks_is_refused_with_the_reason(self):
        install(self.folder / "old", fakes.CUDA_10)
        for reason, *words in (
            ("bf16 needs compute capability 8.0, and this GPU has 7.5", "--precision", "bf16"),
            ("fp16 needs cuDNN's graph API", "--precision", "fp16", "--stack", "old"),
            ("without the cuBLASLt of CUDA 11 or newer. Fix: use --api legacy", "--api", "graph", "--stack", "old"),
            ("cannot run conv1, forward with eng99", "--algo", "conv1.forward=eng99"),
        ):
            self.assertIn(reason, self.train("--mode", "cudnn", *words, code=1).stderr)
        for reason, *words in (
            ("bf16 needs compute capability 8.0, and this GPU has 7.5", "--precision", "bf16"),
            ("fp16 needs CUDA 11 in this mode, and the stack has 10.2", "--precision", "fp16", "--stack", "old"),
        ):
            self.assertIn(reason, self.train("--mode", "cuda", *words, code=1).stderr)

    def test_flags_that_contradict_each_other_are_bad_input(self):
        for reason, *words in (
            ("computes only in fp32", "--mode", "cpu", "--precision", "bf16"),
            ("leave out --api legacy", "--api", "legacy", "--precision", "fp16"),
            ("fft belongs to the legacy API", "--api", "graph", "--algo", "conv1.forward=fft"),
            ("eng1 belongs to the graph API", "--algo", "conv1.forward=fft,conv1.weight-gradient=eng1"),
        ):
            self.assertIn(reason, self.train(*words, code=2).stderr)

    def test_a_refusal_comes_first_and_once_and_the_others_run(self):
        install(self.folder / "old", fakes.CUDA_10)
        run = self.train("--repeat", 2, "--stack", "system", "--stack", "old", code=3, FAKE_CAPABILITY=80)
        self.assertRegex(run.stderr, "^cudnn on old: cuDNN 7.6 for CUDA 10.2 has no code for GPUs after Turing")
        self.assertEqual(run.stderr.count("after Turing"), 1)

        (refused,) = (row for row in self.rows() if row["status"] == "failed")
        wanted = {"stack": "old", "gpu": "Fake GPU 0", "cuda_version": "10.2", "cudnn_version": "7.6.5"}
        self.assertEqual({name: refused[name] for name in wanted}, wanted)
        others = [row for row in self.rows() if (row["mode"], row["stack"]) == ("cudnn", "system")]
        self.assertEqual([row["graphs"] for row in others], ["on", "on"])

    def test_each_mig_slice_has_its_own_uuid(self):
        for number in 1, 2:
            self.train("--mode", "cuda", code=3, FAKE_SLICE=number)
            self.assertRegex(self.rows()[0]["gpu_uuid"], f"^GPU-a{number}a0a0a0-")

    def test_a_refused_stack_gives_exit_code_1(self):
        install(self.folder / "new", fakes.CUDA_13)
        self.assertIn("needs driver 580", self.train("--mode", "cpu,cuda", "--stack", "new", code=1).stderr)
        self.assertEqual([row["status"] for row in self.rows()], ["ok", "failed"])


if __name__ == "__main__":
    harness.main()
