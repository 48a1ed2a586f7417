"""Tables that people type or paste: their own columns, their units, and files that they have joined."""

import json

from harness import BenchCase, main, to_csv
from samples import figures, grid, processes, report


def repeats(*times_s, header="mode,repeat,train_s\n"):
    return header + "".join(f"cudnn,{number},{time_s}\n" for number, time_s in enumerate(times_s, 1))


class Case(BenchCase):
    def cells(self, content, *words):
        """Return each cell's time and number of processes, and the notes."""
        done = self.bench("report", self.write("in.csv", content), "--format", "json", *words)
        return [(entry["train_s"], entry["processes"]) for entry in json.loads(done.stdout)], done.stderr


class OwnColumns(Case):
    def test_rows_that_differ_in_any_are_kept_apart(self):
        for heading, one, other in (
            ("Cooling", "air", "water"),
            ("notes", "", "second try"),
            ("error", "none", "some"),
            ("", "before", "after"),
            ("power_limit_w", 150, 300),
            ("device", 0, 1),
            ("CUDA", "no", "yes"),
        ):
            with self.subTest(heading):
                content = f"{heading},mode,train_s\n{one},cudnn,20\n{other},cudnn,40\n{other},cudnn,40\n"
                self.assertCountEqual(self.cells(content)[0], [(20, 1), (40, 2)])
                self.assertIn([str(other), "40.0 s ±0.00%"], grid(self, content))

    def test_columns_named_after_libraries_are_their_versions(self):
        content = "mode,CUDA,cuDNN,train_s\ncpu,-,-,80\ncudnn,10.2,7.6.5,40\ncudnn,9.2,7.2.1,20\n"
        found = [(row["cuda_version"], row["cudnn_version"], row["speed_up"]) for row in figures(self, content)]
        self.assertEqual(found[1:], [("9.2", "7.2.1", 4), ("10.2", "7.6.5", 2)])
        self.assertIn("CUDA 10.2, cuDNN 7.6.5", report(self, content))
        self.assertEqual([row["cuda"] for row in figures(self, content, "--by", "cuda")], [None, "10.2", "9.2"])

    def test_a_column_that_only_follows_the_mode_leaves_one_row(self):
        content = "mode,train_s,Speed-up\ncpu,80,1x\ncuda,20,4x\n"
        self.assertEqual(grid(self, content)[1:], [["80.0 s", "20.0 s<br>4.00×"]])

    def test_a_second_column_that_differs_is_listed(self):
        self.assertIn("fan high, not low", report(self, "mode,room,fan,train_s\ncpu,a,low,1\ncpu,b,high,2\n"))

    def test_pooling_over_runs_is_said(self):
        content = "mode,run,train_s\ncpu,before,20\ncpu,after,40\n"
        self.assertIn("rows that differ in run; --by run keeps them apart", report(self, content))
        self.assertEqual(self.cells(content, "--by", "run")[0], [(20, 1), (40, 1)])

    def test_a_column_added_to_a_saved_run_counts_unless_a_later_release_wrote_it(self):
        for release, counts in ("0.1.0", [1, 1]), ("99.0", [2]):
            rows = [row | {"joules": row["repeat"]} for row in processes("cpu", 2, bench_version=release)]
            self.assertEqual([count for _, count in self.cells(to_csv(rows))[0]], counts)


class Comparisons(Case):
    def side(self, name, *rows):
        lines = [f"cudnn,{cells},{time_s * (1 + i / 1000)}\n" for cells, time_s in rows for i in range(5)]
        return self.write(name, "mode,model,day,cuDNN,train_s\n" + "".join(lines))

    def test_rows_are_paired_and_named_by_the_user_s_columns(self):
        old = self.side("old.csv", ("small,mon,8.9", 10), ("large,mon,8.9", 50))
        new = self.side("new.csv", ("large,tue,9.1", 100), ("small,tue,9.1", 10))
        text = self.bench("compare", old, new, code=3).stdout
        self.assertRegex(text, r"cudnn, model large .* 2\.000 ")
        self.assertRegex(text, r"cudnn, model small .* 1\.000 ")
        self.assertRegex(text, r"\nday +mon +tue")
        self.assertIn("cuDNN 8.9 → 9.1", text)

    def test_no_library_is_blamed_for_what_the_user_changed(self):
        old, new = self.side("old.csv", ("small,mon,", 10)), self.side("new.csv", ("large,mon,", 50))
        text = self.bench("compare", old, new, code=3).stdout
        self.assertRegex(text, r"\nmodel +small +large")
        self.assertNotRegex(text, "likely cause|versions are the same")

    def test_stacks_are_paired_within_the_user_s_columns(self):
        rows = "cuda,a,small,10\ncuda,a,large,50\ncuda,b,large,100\ncuda,b,small,10\n" * 5
        done = self.bench("compare", self.write("in.csv", "mode,stack,model,train_s\n" + rows), "--format=json", code=3)
        self.assertCountEqual([finding["ratio"] for finding in json.loads(done.stdout)["findings"]], [1, 2])


class JoinedFiles(Case):
    def test_repeats_with_the_same_numbers_are_kept_apart(self):
        for second, line in (repeats(40, 40), 5), (repeats(40, 40, header=""), 4):
            cells, notes = self.cells(repeats(20, 20) + second)
            self.assertEqual(cells, [(20, 2), (40, 2)])
            self.assertIn(f"line {line} measures again", notes)

    def test_a_part_starts_at_its_header(self):
        content = repeats(20) + repeats(40, header="Mode,Repeat,Train S\ncpu,1,80\n")
        found = [(row["mode"], row["part"]) for row in figures(self, content)]
        self.assertEqual(found, [("cpu", "2"), ("cudnn", "1"), ("cudnn", "2")])

    def test_the_advice_works(self):
        rows = "cudnn,1,20,a\ncudnn,2,20,a\ncudnn,1,80,b\ncudnn,2,80,b\n"
        self.assertEqual(self.cells("mode,repeat,train_s,label\n" + rows), ([(20, 2), (80, 2)], ""))
        self.assertEqual(self.cells("mode,repeat,train_s,run\n" + rows), ([(40, 4)], ""))

    def test_neighbours_with_one_repeat_are_epochs_unless_they_have_the_same_number(self):
        cells, notes = self.cells("mode,repeat,train_s\ncpu,1,10\ncpu,1,30\n")
        self.assertEqual(cells, [(20, 1)])
        self.assertIn("line 3 has the repeat of the line above", notes)
        self.assertEqual(self.cells("mode,repeat,epoch,train_s\ncpu,1,1,10\ncpu,1,2,30\n"), ([(20, 1)], ""))
        self.assertEqual(self.cells("mode,repeat,epoch,train_s\ncpu,1,1,10\ncpu,1,1,30\n")[0], [(10, 1), (30, 1)])


class Posts(Case):
    def test_tables_under_two_headings_are_kept_apart_and_another_is_left_out(self):
        table = "## {}\n\n| mode | train_s |\n|---|--:|\n| cuda | {} |\n\n".format
        cells, notes = self.cells(table("Old", 20) + "| part | price |\n|-|-|\n| GPU | 900 |\n\n" + table("New", 40))
        self.assertEqual(cells, [(20, 1), (40, 1)])
        self.assertIn("line 7: this table has no column mode", notes)

    def test_text_in_cells_is_kept(self):
        content = 'mode | label | train_s\n--|--|--\n[cpu](cpu.md) | "a" \\| b_c * 2 | 1\n'
        self.assertEqual([(row["mode"], row["label"]) for row in figures(self, content)], [("cpu", '"a" | b_c * 2')])

    def test_times_with_units(self):
        times_s = {
            "2.586min": 155.16, "45 sec": 45, "900 ms": 0.9, "1m15s": 75, "1 h 2 min 3 s": 3723, "0m4.250s": 4.25,
            "250 µs": 0.00025, "12 s/epoch": 12, "3 Seconds per epoch": 3, "0:01:15": 75, "1:15.5": 75.5,
            "1.5E+03 ms": 1.5, "1 200 ms": 1.2, "1分30秒": 90, "7": 7,
        }  # fmt: skip
        content = "mode;label;train_s\n" + "".join(f"cpu;{text};{text}\n" for text in times_s)
        self.assertEqual({row["label"]: row["train_s"] for row in figures(self, content)}, times_s)


if __name__ == "__main__":
    main()
