"""Whatever has got slower, wrong or lost must never end in exit code 0."""

import math
import shutil

from harness import main
from saved import TIMES_S, SavedCase

CUDA = ["cuda"]


class Processes(SavedCase):
    def with_crashes(self, count):
        crashed = {"status": "failed", "train_s": "", "reason": "killed by signal 11"}
        return [row | crashed if row["repeat"] <= count else row for row in self.rows("cuda", repeats=20)]

    def with_epochs(self, factors):
        return [row | {"epoch": n} for n, factor in enumerate(factors, 1) for row in self.rows("cuda", factor, 5)]

    def test_more_crashes_than_before(self):
        for label, count in ("old", 1), ("same", 1), ("few", 3), ("new", 15):
            self.save_rows(label, self.with_crashes(count))
        self.assertIn("15 of 20 processes failed, against 1 of 20", self.findings(code=3)["cuda"]["reason"])
        self.compare("old", "few", code=4)
        self.compare("old", "same")

    def test_stalls_count_and_one_hiccup_does_not(self):
        self.save_rows("old", self.with_epochs([1] * 10))
        self.save_rows("new", self.with_epochs([1, 10, 1, 10, 1, 1, 10, 1, 10, 1]))
        finding = self.findings(code=3)["cuda"]
        self.assertEqual((finding["verdict"], finding["judged_by"]), ("slower", "mean epoch"))

        rows = self.with_epochs([1] * 10)
        self.save_rows("hiccup", [*rows[:7], rows[7] | {"train_s": 4}, *rows[8:]])
        self.assertEqual(self.verdicts("old", "hiccup"), {"cuda": "no change"})

    def test_a_fall_in_accuracy_on_any_net(self):
        for label, accuracy in ("old", 0.979), ("new", 0.1135), ("rounding", 0.976):
            self.save(label, modes=CUDA, net="mine", test_accuracy=accuracy)
        self.assertIn("fell from 97.90% to 11.35%", self.findings(code=3)["cuda"]["reason"])
        self.compare("old", "rounding")

    def test_memory_set_up_and_evaluation_are_named(self):
        def save(label, **cells):
            usual = {"gpu_memory_mb": 80, "setup_s": 1, "eval_s": 0.01}
            self.save_rows(label, [row | usual | cells for row in self.rows("cuda")])

        save("old")
        for column, value, words in (
            ("gpu_memory_mb", 1600, "GPU memory"),
            ("setup_s", 9, "Set-up"),
            ("eval_s", 1, "Eval"),
        ):
            save(column, **{column: value})
            self.assertRegex(self.findings("old", column)["cuda"]["notes"], f"^{words}[^.]*went from")

    def spread(self, mode, factor, step, **cells):
        """Five processes, evenly spaced round a time."""
        times_s = (TIMES_S[mode] * factor * math.exp(step * steps) for steps in range(-2, 3))
        return [row | {"train_s": time} for row, time in zip(self.rows(mode, repeats=5, **cells), times_s)]

    def test_an_interval_below_one_is_called_faster(self):
        self.save_rows("both", self.spread("cuda", 1, 0) + self.spread("cuda", 0.955, 0.004, stack="b"))
        finding = self.findings("both")["cuda"]
        self.assertLess(finding["ratio_high"], 1)
        self.assertIn("It is faster", finding["reason"])

    def test_nothing_inside_the_interval_is_called_ruled_out(self):
        self.save("old", noise=0)
        self.save_rows("new", [row for mode in TIMES_S for row in self.spread(mode, 0.975, 0.042)])
        finding = self.findings()["cuda"]
        self.assertGreater(finding["ratio_high"], 1.08)
        self.assertIn("A slowdown of 5% is unlikely", finding["reason"])


class Clusters(SavedCase):
    def save_cluster(self, factors):
        for node in range(len(factors)):
            self.save("old", modes=CUDA, host=f"n{node}", hours=0.01, repeats=5)
        for node, factor in enumerate(factors):
            self.save("new", {"cuda": factor}, CUDA, host=f"n{node}", hours=0.01, repeats=5)

    def slower_hosts(self):
        return {f["host"] for f in self.compare(code=3)["findings"] if f["verdict"] == "slower"}

    def test_an_unchanged_one_passes(self):
        self.save_cluster([math.exp(self.random.gauss(0, 0.01)) for _ in range(100)])
        self.assertEqual(self.compare()["verdict"], "no change")

    def test_faster_nodes_never_pay_for_slower_ones(self):
        self.save_cluster([1.1] * 5 + [0.8] * 5)
        self.assertEqual(self.slower_hosts(), {f"n{node}" for node in range(5)})

    def test_nor_does_a_wide_scatter_hide_one(self):
        self.save_cluster([1.3, 1, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4])
        self.assertEqual(self.slower_hosts(), {"n0"})


class AnyFault(SavedCase):
    """Random results folders, each with one machine, mode or net that is 30% slower, wrong or absent."""

    FOLDERS = 150

    def make_up(self):
        pick = self.random
        hosts = [f"n{node}" for node in range(pick.choice((1, 1, 2, 4, 5, 8, 20)))]
        modes = pick.sample(sorted(TIMES_S), pick.randint(1, 3))
        nets = pick.sample(("lenet5", "mlp", "vgg"), pick.randint(1, 2))
        return {
            "work": [{"host": host, "mode": mode, "net": net} for host in hosts for mode in modes for net in nets],
            "run_for_each": pick.choice((["host"], ["host", "mode"], ["host", "net"])),
            "repeats": pick.choice((1, 5, 5, 5, 10)),
            "noise": pick.choice((0.002, 0.015, 0.03)),
            "gain": pick.choice((0, 0, 0.3)),  # by up to which the rest gets faster
            "earlier_check": pick.random() < 0.3,
        }

    def save_round(self, label, folder, fault=None, victim=None):
        runs = {}
        for work in folder["work"]:
            is_hit = victim is not None and victim.items() <= work.items()
            factor = (
                1.3 if is_hit and fault == "slower" else 1 - self.random.uniform(0, folder["gain"]) * (label == "new")
            )
            status = "wrong" if is_hit and fault == "wrong" else "ok"
            if not (is_hit and fault == "absent"):
                runs.setdefault(tuple(work[key] for key in folder["run_for_each"]), []).extend(
                    self.rows(factor=factor * math.exp(self.random.gauss(0, 0.01)), repeats=folder["repeats"],
                              noise=folder["noise"], status=status, net_hash=work["net"], **work)
                )  # fmt: skip
        for number, rows in enumerate(runs.values()):
            self.save_rows(label, rows, hours=0.01 if number else 48)
        return runs

    def exit_code(self):
        with self.start("compare", "old", "new") as process:
            self.output = process.communicate()
        return process.returncode

    def test_it_never_passes(self):
        passes_unharmed = 0
        for seed in range(self.FOLDERS):
            self.random.seed(seed)
            shutil.rmtree(self.results, ignore_errors=True)
            folder = self.make_up()
            fault = self.random.choice(("slower", "wrong", "absent"))
            work = self.random.choice(folder["work"])
            victim = {key: work[key] for key in self.random.sample(sorted(work), self.random.randint(1, 3))}

            self.save_round("old", folder)
            if folder["earlier_check"]:
                self.save_round("new", folder)
                passes_unharmed += self.exit_code() == 0
            if self.save_round("new", folder, fault, victim):
                with self.subTest(seed=seed, fault=fault, victim=victim):
                    self.assertIn(self.exit_code(), (3, 4), self.output)

        # Or a program that passes nothing would pass this test.
        self.assertGreater(passes_unharmed, self.FOLDERS / 10)


if __name__ == "__main__":
    main()
