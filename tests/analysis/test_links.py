"""Baselines outlive our own engine revisions: a run of the new one on the old stack links the two."""

import json

from harness import main
from saved import SavedCase, Trained, call

UPGRADE = {"driver_version": "580.95", "cudnn_version": "9.19.0"}


class Links(SavedCase):
    def night(self, label, factor, revision, **more):
        return self.save(label, {"cudnn": factor}, ["cudnn"], engine_revision=revision, **more)

    def finding(self, *words, code=0):
        return self.findings(*words, code=code)["cudnn"]

    def test_a_new_revision_on_the_same_stack_passes_and_says_why(self):
        self.night("old", 1, 1)
        link = self.night("new", 1.2, 2)
        finding = self.finding()
        self.assertEqual((finding["verdict"], finding["ratio"], finding["link_run"]), ("linked", None, link.name))
        self.assertIn("engine revision went from 1 to 2", finding["reason"])
        self.assertEqual(self.finding("old", "new", "--force", code=3)["verdict"], "slower")

    def test_our_own_gain_does_not_hide_an_upgrades_loss(self):
        self.night("old", 1, 1)
        link = self.night("nightly", 0.9, 2)
        self.night("new", 1.01, 2, **UPGRADE)
        finding = self.finding(code=3)
        self.assertEqual((finding["verdict"], finding["link_run"]), ("slower", link.name))
        self.assertAlmostEqual(finding["ratio"], 1.01 / 0.9, delta=0.01)

    def test_a_loss_from_before_the_new_revision_does_not_pass_for_ours(self):
        self.night("old", 1, 1)
        self.night("nightly", 1.2, 1, **UPGRADE)
        self.night("nightly", 0.6, 2, **UPGRADE)
        self.night("new", 0.6, 2, **UPGRADE)
        linked = self.finding(code=3)
        self.assertAlmostEqual(linked["ratio"], 1.2, delta=0.01)

        # Two steps are less sure than one.
        direct = self.finding("old", self.runs()[1], code=3)
        self.assertGreater(
            linked["ratio_high"] / linked["ratio_low"], 1.02 * direct["ratio_high"] / direct["ratio_low"]
        )

    def test_links_chain(self):
        self.night("old", 1, 1)
        self.night("nightly", 0.5, 2)
        self.night("nightly", 0.25, 3)
        self.night("new", 0.25, 3, **UPGRADE)
        self.assertEqual(self.finding()["verdict"], "no change")

    def test_with_no_link_only_the_libraries_calls_are_compared(self):
        def calls(library_us, own_us):
            return call("cudnn", "fc1", "forward", "cublas", library_us) + call("cudnn", "fc1", "bias", "own", own_us)

        self.night("old", 1, 1, calls=calls(10, 50))
        self.night("new", 1.01, 2, calls=calls(30, 5), **UPGRADE)
        finding = self.finding(code=4)
        self.assertEqual(finding["verdict"], "not comparable")
        self.assertIn("To make a link", finding["reason"])
        self.assertEqual([each["call"] for each in finding["calls"]], ["cublas"])
        self.assertRegex(finding["notes"], r"took (9\.9|10\.0)\d? µs a step, and now take (29\.9|30\.[01]) µs")

    def test_another_machine_or_a_small_run_is_no_link(self):
        self.night("old", 1, 1)
        self.night("nightly", 1, 2, host="other")
        self.night("new", 1, 2, **UPGRADE)
        self.assertEqual(self.finding(code=4)["verdict"], "not comparable")
        self.night("nightly", 1, 2, repeats=2)
        self.assertEqual(self.finding(code=4)["verdict"], "too few repeats")

    def test_a_new_revision_excuses_no_wrong_result(self):
        self.night("old", 1, 1)
        self.night("new", 1, 2, test_accuracy=0.5)
        self.assertEqual(self.finding(code=3)["verdict"], "wrong")

    def test_history_goes_on_through_a_link(self):
        for factor, revision, stack in (1, 1, {}), (0.5, 2, {}), (0.6, 2, UPGRADE):
            self.night("x", factor, revision, **stack)
        rows = json.loads(self.bench("history", "--format=json").stdout)
        self.assertEqual([row["baseline_verdict"] for row in rows], ["baseline", "linked", "slower"])


class Check(Trained):
    def test_it_makes_the_link(self):
        self.train("--repeat=5", "--steps=1")
        self.edit_baseline(lambda rows: [row | {"engine_revision": 0, "train_s": 1e-8} for row in rows])
        self.assertIn("This run links the two revisions", self.bench("check", "base").stdout)


if __name__ == "__main__":
    main()
