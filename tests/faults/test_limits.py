"""Input beyond a limit is refused within 1 GB of memory and 5 s of CPU time. Input of real size trains."""

import gzip
import os
import resource
import struct
import unittest

from harness import DATA_FILES, SANITIZED, idx, main
from quick import QuickCase

MIB = 1 << 20
IMAGES = f"data/{DATA_FILES[0]}.gz"
ZEROS = gzip.compress(bytes(MIB))


def cap():
    """A sanitizer reserves terabytes, and is slow."""
    if not SANITIZED:
        resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))
        resource.setrlimit(resource.RLIMIT_CPU, (5, 5))


class Limits(QuickCase):
    def assert_refused_under_cap(self, words, phrase):
        self.assert_refused(words, phrase, preexec_fn=cap)

    def write_huge(self, name, start=b""):
        path = self.write(name, start)
        os.truncate(path, 50_000 * MIB)
        return path

    def test_image_files(self):
        for content, phrase in (
            (idx((2**32 - 1, 28, 28), []), "limits are 20000000 images and 4 GiB"),
            (idx((20_000_001, 1, 1), []), "limits are 20000000 images"),
            (idx((4097, 1024, 1024), []), "and 4 GiB"),
            (idx((1, 65536, 65536), []), "1024 a side"),
            (idx((4096, 1024, 1024), []), "truncated" if SANITIZED else "too many for this machine"),
            (gzip.compress(gzip.compress(idx((200, 28, 28), [])) + ZEROS * 10_000, 1), "goes on after the 200"),
            (gzip.compress(gzip.compress(b"") * 200_000, 1), "holds nothing"),
        ):
            with self.subTest(phrase):
                self.write(IMAGES, content)
                self.assert_refused_under_cap([], phrase)

    def test_huge_files(self):
        self.assert_refused_under_cap(["--net", self.write_huge("huge.net")], "limit of 1 MiB")
        self.assert_refused_under_cap(["--init", self.write_huge("huge.safetensors")], "over the limit")
        self.write_huge(IMAGES, idx((200, 28, 28), []))
        self.assert_refused_under_cap([], "goes on after the 200")

    def test_endless_files(self):
        self.assert_refused_under_cap(["--net", "/dev/zero"], "over the limit")
        self.assert_refused_under_cap(["--init", "/dev/zero"], "over the limit")

    def test_nets(self):
        for text, phrase in (
            ("".join(f"d{i} dense units=10\n" for i in range(65)), "line 65: the limit is 64 layers"),
            ("a dense units=100000\nb dense units=100000", "line 2: b brings the net to 10078600000 parameters"),
            ("a conv filters=100000 size=1", "limit of 16777216 values"),
        ):
            with self.subTest(phrase):
                self.assert_refused_under_cap(["--net", self.write("large.net", text)], phrase)

    def test_a_safetensors_header(self):
        header = b'{"a":' + b"[" * (MIB - 5)
        for length, phrase in ((len(header), "header is damaged"), (2**63, "limit of 1 MiB")):
            self.assert_refused_under_cap(["--init", self.write("weights", struct.pack("<Q", length) + header)], phrase)

    def test_csv_files(self):
        for path, phrase in (
            (self.write("long.csv", "mode,train_s\n" + "cpu,1\n" * 1_000_001), "limit of 1000000 rows"),
            (self.write("wide.csv", "mode,train_s\ncpu,1" + "," * 1000), "limit of 1000 columns"),
            (
                self.write("vast.csv", "mode,train_s" + "," * 998 + "x\n" + ("," * 999 + "1\n") * 30_001),
                "30000000 cells",
            ),
            (self.write_huge("huge.csv"), "limit of 128 MiB"),
        ):
            self.assertIn(phrase, self.bench("report", path, code=2, preexec_fn=cap).stderr)

    @unittest.skipIf(SANITIZED, "a sanitizer cannot run under a memory cap")
    def test_a_refusal_needs_no_memory_for_each_core(self):
        def tight_cap():
            resource.setrlimit(resource.RLIMIT_AS, (128 * MIB, 128 * MIB))

        self.assert_refused(["--batch", 0], "--batch", preexec_fn=tight_cap, timeout=20)

    @unittest.skipIf(SANITIZED, "a sanitizer cannot run under a memory cap")
    def test_a_worker_that_runs_out_of_memory_says_so(self):
        count = 1_000_000  # of test images, whose outputs for 256 classes are over the cap
        for name, content in zip(
            DATA_FILES,
            (
                idx((1, 4, 4), range(16)),
                idx((1,), [255]),
                idx((count, 4, 4), bytes(16 * count)),
                idx((count,), bytes(count)),
            ),
        ):
            self.write(f"data/{name}.gz", content)

        self.train("--repeat", 2, preexec_fn=cap, code=1)
        self.assertEqual([row["status"] for row in self.saved_rows()], ["failed", "failed"])
        self.assertIn("out of memory: 1024 MB more", self.saved_rows()[0]["reason"])

    @unittest.skipIf(SANITIZED, "half a gigabyte is slow under a sanitizer")
    def test_as_many_images_as_emnist_has(self):
        thousand = gzip.compress(b"".join(bytes([1 + i % 2 * 250]) * 784 for i in range(1000)))
        self.write(IMAGES, gzip.compress(idx((700_000, 28, 28), [])) + thousand * 700)
        self.write(f"data/{DATA_FILES[1]}.gz", idx((700_000,), b"\0\1" * 350_000))
        self.write(f"data/{DATA_FILES[2]}.gz", gzip.compress(idx((1000, 28, 28), [])) + thousand)
        self.write(f"data/{DATA_FILES[3]}.gz", idx((1000,), b"\0\1" * 500))

        net = self.write("glance.net", "c conv filters=4 size=1 stride=28\nd dense units=classes")
        (row,) = self.train("--net", net, "--batch", 500, "--lr", 0.1).rows
        self.assertEqual((row["status"], row["steps"]), ("ok", "1400"))
        self.assertLess(float(row["train_loss"]), 0.5)


if __name__ == "__main__":
    main()
