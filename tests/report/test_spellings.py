"""CSV as people save it gives the same report, or a message that says where the trouble is."""

import json
import os
import re
import subprocess

from harness import BenchCase, main
from samples import figures, report

ROWS = [
    ["mode", "label", "started_utc", "cudnn_version", "batch", "lr", "train_s", "images_per_s", "test_accuracy"],
    ["cpu", "café", "2026-03-14T15:04:00.000Z", "", "1024", "0.01", "155.25", "386.5", "0.9812"],
    ["cudnn", "café", "2026-03-04T09:30:00.000Z", "9.10", "1024", "0.01", "0.125", "48000.5", "0.98"],
]


def spell(rows=ROWS, separator=",", cell=str):
    return "".join(separator.join(map(cell, row)) + "\n" for row in rows)


def markdown(cell=str):
    lines = [f"| {line} |\n" for line in spell(separator=" | ", cell=cell).splitlines()]
    return "".join([lines[0], "|:--" * len(ROWS[0]) + "|\n", *lines[1:]])


def with_decimal_comma(cell):
    return cell.replace(".", ",") if re.fullmatch(r"[\d.]+", cell) else cell


def with_dates(first, second):
    return CLEAN.replace(ROWS[1][2], first).replace(ROWS[2][2], second)


def labelled(label):
    return f"mode,train_s,label\ncpu,1,{label}\n"


CLEAN = spell()
SAME = {
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "semicolons and decimal commas": spell(separator=";", cell=with_decimal_comma),
    "quoted decimal commas": spell(cell=lambda cell: f'"{with_decimal_comma(cell)}"'),
    "tabs": spell(separator="\t"),
    "UTF-16": spell(separator="\t").encode("utf-16"),
    "UTF-16, big-endian, unmarked": CLEAN.encode("utf-16-be"),
    "UTF-16, and a DOS end-of-file byte": CLEAN.encode("utf-16") + b"\x1a",
    "Windows-1252": CLEAN.encode("cp1252"),
    "capitals": CLEAN.upper().replace("CAFÉ", "café"),
    "headings in words": spell([[name.replace("_", " ").title() for name in ROWS[0]], *ROWS[1:]]),
    "a mode's title": CLEAN.replace("cudnn,", "CUDA+cuDNN,"),
    "a mode in words": CLEAN.replace("cudnn,", "CUDA with cuDNN,"),
    "a mode with spaces": CLEAN.replace("cudnn,", "CUDA + cuDNN,"),
    "units": CLEAN.replace("155.25", "2m35.25s").replace("0.125", "125 ms"),
    "units and decimal commas": spell(separator=";", cell=with_decimal_comma).replace("155,25", "2,5875 min"),
    "Markdown": markdown(),
    "Markdown with emphasis": markdown(lambda cell: cell and "**`" + cell.replace("_", r"\_") + "`**"),
    "Markdown with no outer bars": re.sub(r"(?m)^\| ?| ?\|$", "", markdown()),
    "Markdown in a post": f"# Results, by mode\n\n```\n{markdown()}```\n\nThat is all, for now.\n",
    "a code fence": f"```csv\n{CLEAN}```\n",
    "an accent apart from its letter": CLEAN.replace("é", "e\u0301", 1),
    "full-width digits": CLEAN.replace("155.25", "\uff11\uff15\uff15\uff0e\uff12\uff15"),
    "a grid of rules": markdown().replace("|\n", "|\n+-----+-----+\n"),
    "unnamed row numbers": spell([[str(number - 1) if number else "", *row] for number, row in enumerate(ROWS)]),
    "column order": spell([row[::-1] for row in ROWS]),
    "an unknown column": spell([[*row, "notes"] for row in ROWS]),
    "padding": spell(cell=lambda cell: f"  {cell}\u00a0"),
    "blank rows": CLEAN.replace("\n", "\n\n,,,\n"),
    "empty columns": spell([["", *row, "", ""] for row in ROWS]),
    "a title": 'My "benchmark, by mode\n\nsep=,\n' + CLEAN,
    "files joined end to end": spell(ROWS[:2]) + spell(ROWS[::2]),
    "grouped thousands": CLEAN.replace("1024", '"1,024"').replace("48000.5", '"48,000.5"'),
    "exponents and trailing zeros": CLEAN.replace("0.125", "1.25E-01").replace("0.01", "0.010"),
    "percentages": CLEAN.replace("0.9812", "98.12%").replace("0.98\n", "98 %\n"),
    "dates with a space": with_dates("2026-03-14 15:04:00", "2026/03/04 09:30"),
    "dates with a zone": with_dates("2026-03-14T17:04:00+02:00", "2026-03-04 04:30 -0500"),
    "American dates": with_dates("3/14/2026 3:04 PM", "3/4/2026 9:30 AM"),
    "British dates": with_dates("14/03/2026 15:04", "04/03/2026 09:30"),
    "German dates": with_dates("14.03.26 15:04", "04.03.26 09:30"),
    "named months": with_dates("14-Mar-2026 15:04", '"March 4, 2026 9:30"'),
    "serial dates": with_dates("46095.627777777778", "46085.395833333333"),
}

REFUSED = {
    "": "the file is empty",
    "a,b\n1,2\n": "no header was found",
    "mode,time\ncpu,1\n": "line 1: the header has no column train_s",
    "mode,train_s,Mode\ncpu,1,cuda\n": "line 1, column 3: column 1 is called mode too",
    "mode,train_s\n": "no rows under the header",
    "Title\nmode,train_s\n\ncpu,1 kg\n": "line 4, column 2 (train_s): '1 kg' is not a time",
    "mode,train_s\n,(ms)\ncpu,900\n": "'(ms)' is a unit with no figure; write it after each time",
    "mode,train_s\ncpu,1:15\n": "'1:15' is not a time",
    "mode,train_s\ncpu,1m15\n": "'1m15' is not a time",
    "mode,train_s\ncpu,15s 1m\n": "'15s 1m' is not a time",
    "mode,train_s\ncpu,45 ms/step\n": "'45 ms/step' is not a time",
    "mode,train_s\ncpu,10-20 s\n": "'10-20 s' is not a time",
    'mode,train_s\ncpu,"1,234 ms"\n': "'1,234 ms' may have a decimal mark",
    "mode,train_s,batch\ncpu,1,2k\n": "'2k' is not a number; convert it",
    "mode,Time (ms)\ncpu,900\n": "in seconds unless each cell has a unit",
    "mode,train_s\ncpu,1\ntrain_s,mode\n2,cuda\n": "line 3 is a second header, with other columns",
    "Text\n\n|mode|train_s|\n|-|-|\n|cpu|1|\ncuda 2\n": "line 6, column 2 (mode)",
    "mode,train_s\ncpu,1,5\n": "line 2, column 3: '5' is beyond the header's 2 columns",
    'mode,train_s\ncpu,"1,234"\n': "line 2, column 2 (train_s): '1,234' may have a decimal mark",
    "mode;train_s\ncpu;2,5\ncuda;1.930\n": "line 3, column 2 (train_s): '1.930' may have a decimal mark",
    "mode,train_s\ncpu,0\n": "line 2, column 2 (train_s): '0' must be seconds",
    "mode,train_s\ncpu,NaN\n": "line 2, column 2 (train_s): a cell with no value must be seconds",
    "mode,train_s\n,1\n": "line 2, column 1 (mode)",
    "mode,train_s\ncpu,1\nTotal,1\n": "line 3, column 1 (mode): 'Total' sums up other rows",
    'mode,train_s\n"cpu,1\n': "line 2, column 1: this quote is never closed",
    'mode,label,train_s\ncpu,"a\nb",1\ncpu,c,x\n': "line 4, column 3",
    "mode,train_s,status\ncpu,1,good\n": "line 2, column 3 (status): 'good' is not a status",
    "mode,train_s,batch\ncpu,1,6.5\n": "line 2, column 3 (batch): '6.5' is not a whole number",
    "mode,train_s,test_accuracy\ncpu,1,98\n": "line 2, column 3 (test_accuracy): '98' is not a fraction",
    "mode,train_s,started_utc\ncpu,1,3/4/2026\n": "line 2, column 3 (started_utc): '3/4/2026' may have the day or",
    "mode,train_s,started_utc\ncpu,1,2026-02-30\n": "'2026-02-30' is not a date",
    "mode,train_s,cudnn_version\ncudnn,1,09.10.2002\n": "line 2, column 3 (cudnn_version): '09.10.2002' is a date",
    "format,mode,train_s\n2,cpu,1\n": "line 2, column 1 (format): '2' is a newer format",
    "format,mode,train_s,host\n1,cpu,1.2": "line 2, column 3: the file ends in mid-row",
    "PK\x03\x04\x00\x00": "save it as CSV",
}


class Spellings(BenchCase):
    def read(self, content):
        return report(self, content, "--format", "json", "--by", "started_utc")

    def test_the_clean_file(self):
        for entry, row in zip(figures(self, CLEAN, "--by", "started_utc"), ROWS[1:]):
            self.assertEqual([str(entry[column] or "") for column in ROWS[0]], row)

    def test_respelt_files_match_it(self):
        clean = self.read(CLEAN)
        for name, content in SAME.items():
            with self.subTest(name):
                self.assertEqual(self.read(content), clean)

    def test_the_locale_changes_nothing(self):
        german = {"LOCPATH": str(self.folder), "LC_ALL": "de_DE"}
        make = "localedef -i de_DE -f ISO-8859-1 ./de_DE; locale decimal_point"
        if (
            subprocess.run(
                make, shell=True, cwd=self.folder, env=os.environ | german, capture_output=True, check=False
            ).stdout
            != b",\n"
        ):
            self.skipTest("a German locale cannot be built")

        for name, locale in (("plain", {"LC_ALL": "C"}), ("german", german)):
            report(self, CLEAN, "--out", name, env=locale)
        for path in (self.folder / "plain").iterdir():
            self.assertEqual((self.folder / "german" / path.name).read_bytes(), path.read_bytes(), path.name)

    def test_a_runs_name_settles_its_date(self):
        for name, day in (("20260304T0", "2026-03-04"), ("20260403T0", "2026-04-03")):
            self.assertIn(day, self.read(f"mode,train_s,run,started_utc\ncpu,1,{name},3/4/2026\n"))

    def test_what_is_ambiguous_or_damaged_is_refused_with_its_place(self):
        for content, words in REFUSED.items():
            with self.subTest(content):
                self.write("bad.csv", content)
                done = self.bench("report", "bad.csv", code=2)
                self.assertIn(words, done.stderr)
                self.assertIn("bad.csv", done.stderr)
                self.assertEqual(done.stdout, "")


class Encodings(BenchCase):
    def labels(self, content, *words, name="in.csv"):
        """Return the labels that a report finds, and its warnings."""
        done = self.bench("report", self.write(name, content), "--format", "json", "--by", "label", *words)
        return [entry["label"] for entry in json.loads(done.stdout)], done.stderr

    def test_a_stated_encoding_is_used(self):
        for encoding, label in ("GBK", "升级前"), ("shift_jis", "更新前"), ("cp1251", "до"), ("utf-16le", "é"):
            self.assertEqual(self.labels(labelled(label).encode(encoding), "--encoding", encoding), ([label], ""))

    def test_a_long_file_keeps_its_last_letter(self):
        content = "mode,train_s,label" + "\ncpu,1,đa" * 2000
        self.assertEqual(self.labels(content.encode("cp1258"), "--encoding", "cp1258"), (["đa"], ""))

    def test_a_mark_goes_before_the_flag(self):
        for encoding in "utf-8-sig", "utf-16":
            self.assertEqual(self.labels(labelled("升级前").encode(encoding), "--encoding", "gbk"), (["升级前"], ""))

    def test_the_flag_spares_only_a_runs_own_utf_8(self):
        content = labelled("é").encode()
        self.assertEqual(self.labels(content, "--encoding", "gbk", name="a/timings.csv"), (["é"], ""))
        self.assertEqual(self.labels(content, "--encoding", "gbk"), (["茅"], ""))
        saved_again = labelled("升级前").encode("gbk")
        self.assertEqual(self.labels(saved_again, "--encoding", "gbk", name="a/timings.csv"), (["升级前"], ""))

    def test_without_the_flag_only_the_other_lines_are_windows_1252_and_get_one_warning(self):
        for line_end in b"\n", b"\r\n", b"\r":
            content = labelled("升级前").encode() + b"cpu,1,caf\xe9\ncpu,1,\x80\x81!\n"
            labels, warnings = self.labels(content.replace(b"\n", line_end))
            self.assertCountEqual(labels, ["升级前", "café", "€\ufffd!"])
            self.assertRegex(warnings, r"\A.*in.csv, line 3 is not UTF-8.*--encoding.*\n\Z")

    def test_bytes_that_a_stated_encoding_lacks_are_refused_with_their_line(self):
        for start, words, name in (b"", ("--encoding", "gbk"), "gbk"), (b"\xef\xbb\xbf", (), "UTF-8"):
            self.write("bad.csv", start + b"mode,train_s,label\r\ncpu,1,a\r\ncpu,1,\xff\r\n")
            done = self.bench("report", "bad.csv", *words, code=2)
            self.assertIn(f"bad.csv, line 3: this is not valid {name}", done.stderr)


if __name__ == "__main__":
    main()
