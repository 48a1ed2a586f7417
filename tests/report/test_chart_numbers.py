"""The numbers in each chart of the published runs, against the same numbers worked out here from the CSVs."""

import collections
import re
import statistics

from harness import ROOT, BenchCase, main, read_csv

DATA = ROOT / "results/published/data"
UNITS_S = {"s": 1, "ms": 1e-3, "µs": 1e-6}
TIME = re.compile(r"set label '([\d.,]+) (s|ms|µs)\b[^']*' at [\d.e-]+, \d+ offset")
HEADING = "Bold,13"


def group(rows, *columns):
    groups = collections.defaultdict(list)
    for row in rows:
        groups[tuple(row.get(column, "") for column in columns)].append(row)
    return groups


def timings(part):
    """Return the rows of each series."""
    rows = [row for path in sorted((DATA / part).glob("*/timings.csv")) for row in read_csv(path)]
    return list(group(rows, "run", "mode", "stack", "net", "batch", "precision").values())


def mean(rows, column):
    return statistics.geometric_mean(float(row[column]) for row in rows)


def layer_times_s(part, series):
    """Return the time of each layer and direction: the sum of its calls, each the median of the processes."""
    first = series[0]
    rows = read_csv(DATA / part / first["run"] / "calls.csv")
    own = [
        row for row in rows if all(row[key] == first[key] for key in ("mode", "stack", "batch")) and row["used"] != "no"
    ]
    sums = collections.Counter()
    for (layer, direction, _), calls in group(own, "layer", "direction", "call").items():
        sums[layer, direction] += statistics.median(float(call["time_us"]) for call in calls) * 1e-6
    return list(sums.values())


class Published(BenchCase):
    def draw(self, part):
        self.out = self.folder / part
        self.bench("report", DATA / part, "--out", self.out, env={"PATH": self.folder})

    def panels(self, name):
        """Return the time written on each bar and its length, group by group."""
        lengths = iter(float(line.split()[1]) for line in (self.out / f"{name}.dat").read_text().splitlines()[1:])
        panels = [[]]
        for line in (self.out / f"{name}.gp").read_text().splitlines():
            if HEADING in line and panels[-1]:
                panels.append([])
            elif time := TIME.match(line):
                panels[-1].append((float(time[1].replace(",", "")) * UNITS_S[time[2]], next(lengths)))
        self.assertIsNone(next(lengths, None))
        return panels

    def lines(self, name):
        blocks = (self.out / f"{name}.dat").read_text().split("\n\n\n")
        return [[tuple(map(float, line.split())) for line in block.splitlines()[1:]] for block in blocks]

    def is_among(self, value, values):
        """Three digits are shown."""
        return any(abs(value / each - 1) < 0.006 for each in values)

    def test_every_bar_is_as_long_as_its_number_and_every_time_is_a_series(self):
        for part in sorted(path.name for path in DATA.iterdir()):
            self.draw(part)
            times_s = [mean(series, "train_s") for series in timings(part)]
            for name in {"modes", "versions", "layers"} & {path.stem for path in self.out.glob("*.gp")}:
                with self.subTest(part=part, chart=name):
                    panels = self.panels(name)
                    for panel in panels:
                        whole_s = max(panel)[0] / max(panel)[1]
                        for time_s, length in panel:
                            self.assertAlmostEqual(length * whole_s / time_s, 1, delta=0.011)
                    shown_s = [time_s for panel in panels for time_s, _ in panel]
                    if name != "layers":
                        self.assertEqual([time_s for time_s in shown_s if not self.is_among(time_s, times_s)], [])
                    if name == "modes":
                        self.assertEqual([time_s for time_s in times_s if not self.is_among(time_s, shown_s)], [])

    def test_each_panel_of_layers_is_one_run(self):
        for part in ("modes", "cuda", "cudnn", "cudnn-vgg", "batches"):
            self.draw(part)
            truths = [layer_times_s(part, series) for series in timings(part)]
            panels = self.panels("layers")
            self.assertGreater(len(panels), 1)
            for panel in panels:
                shown_s = [time_s for time_s, _ in panel]
                fits = (
                    self.is_among(sum(shown_s), [sum(truth)])
                    and all(self.is_among(each, truth) for each in shown_s[:-1])
                    for truth in truths
                )
                self.assertTrue(any(fits), (part, shown_s))

    def test_throughput(self):
        self.draw("batches")
        expected = sorted((float(series[0]["batch"]), mean(series, "images_per_s")) for series in timings("batches"))
        shown = sorted(point for line in self.lines("throughput") for point in line)
        self.assertEqual([batch for batch, _ in shown], [batch for batch, _ in expected])
        for (_, rate), (_, truth) in zip(shown, expected):
            self.assertAlmostEqual(rate / truth, 1, places=4)

    def test_losses(self):
        self.draw("modes")
        curves = group(read_csv(DATA / "modes/modes/loss.csv"), "mode").values()
        for rows, series, by_step, by_time in zip(
            curves, timings("modes"), self.lines("loss-steps"), self.lines("loss-time"), strict=True
        ):
            losses = [float(row["loss"]) for row in rows]
            self.assertAlmostEqual(by_time[0][0] * len(losses) / mean(series, "train_s"), 1, places=4)

            # A point is the middle of its span of steps, which starts where the last one ended.
            start = 0
            for step, loss in by_step:
                end = round(2 * step - start - 1)
                self.assertAlmostEqual(loss, statistics.mean(losses[start:end]), places=4)
                start = end
            self.assertEqual(start, len(losses))


if __name__ == "__main__":
    main()
