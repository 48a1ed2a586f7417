"""The rules of docs/architecture.md that a compiler does not enforce by itself."""

import os
import re
import shlex
import subprocess

from harness import ROOT, BenchCase, main

SOURCES = ROOT / "src"


def includes():
    """Yield each of our files with each of our headers that it includes."""
    for path in SOURCES.rglob("*.[ch]"):
        for header in re.findall(r'^#include "(\w+/.*)"', path.read_text(), re.MULTILINE):
            yield path.relative_to(SOURCES), (SOURCES / header).relative_to(SOURCES)


class Layout(BenchCase):
    def test_each_folder_uses_only_those_above_it_in_the_manual(self):
        layers = re.findall(r"^\| `(\w+)/` \|", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)
        self.assertCountEqual(layers, [path.name for path in SOURCES.iterdir() if path.is_dir()])
        upward = [pair for pair in includes() if layers.index(pair[1].parts[0]) > layers.index(pair[0].parts[0])]
        self.assertEqual(upward, [])

    def test_a_misspelt_column_does_not_compile(self):
        compiler = [*shlex.split(os.environ.get("CC", "cc")), "-fsyntax-only", "-Werror", f"-I{SOURCES}", "-xc", "-"]
        for column, compiles in ("COL(train_s)", True), ("COL(trian_s)", False), ('"train_s"', False):
            source = f'#include "analysis/series.h"\nint f(struct series *s) {{ return *series_get(s, {column}); }}'
            done = subprocess.run(compiler, input=source, text=True, capture_output=True, check=False)
            self.assertEqual(done.returncode == 0, compiles, done.stderr)


if __name__ == "__main__":
    main()
