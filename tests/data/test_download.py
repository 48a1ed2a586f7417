"""Downloads from a server on loopback, and the fallback. Only real content has the right sums, so it is Debian's."""

import gzip
import http.server
import shutil
import signal
import threading
import unittest
from pathlib import Path

from harness import DATA_FILES, ON_WINDOWS, main, make_split, parse_csv
from quick import QuickCase

INSTALLED = Path("/usr/share/datasets/fashion-mnist")
NAMES = [f"{name}.gz" for name in DATA_FILES]
FASHION = ("--dataset", "fashion-mnist")


class Mirror(http.server.BaseHTTPRequestHandler):
    """The first part of a path says how it is served."""

    def do_GET(self):
        _, manner, name = self.path.split("/")
        self.server.requests.append(f"{manner}/{name}")
        content = (INSTALLED / name).read_bytes()

        if manner == "forbidden":
            self.send_error(403)
        elif manner == "page":
            self.answer(b"<html>Please log in</html>")
        elif manner == "forged":
            self.answer(gzip.compress(make_split(10)["labels" in name]))
        elif manner in ("cut", "stalled"):
            self.answer(content[:100_000], len(content))
            if manner == "stalled":
                self.rfile.read()
        else:
            self.answer(content)

    def answer(self, content, length=None):
        self.send_response(200)
        self.send_header("Content-Length", str(length or len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@unittest.skipUnless(INSTALLED.is_dir() and shutil.which("curl"), "dataset-fashion-mnist or curl is not installed")
class Download(QuickCase):
    def setUp(self):
        super().setUp()
        self.server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Mirror)
        self.server.requests = []
        threading.Thread(target=self.server.serve_forever, args=(0.01,)).start()
        self.addCleanup(self.server.server_close)
        self.addCleanup(self.server.shutdown)

        (self.folder / "bin").mkdir()
        (self.folder / "bin/curl").symlink_to(shutil.which("curl"))
        self.downloads = self.folder / "home/.cache/lenet-bench/fashion-mnist"
        self.quick += ("--steps", 1)
        self.environment |= {
            "BENCH_DATA": None,
            "BENCH_OFFLINE": None,
            "BENCH_SYSTEM_ROOT": self.folder,
            "no_proxy": "*",
        }
        self.use_mirrors("good")

    def use_mirrors(self, *manners):
        self.environment["BENCH_MIRRORS"] = " ".join(f"http://127.0.0.1:{self.server.server_port}/{x}" for x in manners)

    def assert_downloaded(self):
        self.assertCountEqual([path.name for path in self.downloads.iterdir()], NAMES)
        for name in NAMES:
            self.assertTrue((self.downloads / name).read_bytes() == (INSTALLED / name).read_bytes(), name)

    def test_each_bad_mirror_leads_to_the_next_and_is_not_asked_again(self):
        bad = ("forbidden", "page", "cut", "forged")
        self.use_mirrors(*bad, "good")
        result = self.train(*FASHION)

        self.assertRegex(result.stderr, "(?s)403.*failed: it is a web page.*failed: curl.*failed: its SHA-256 is not")
        self.assertEqual(self.server.requests, [f"{x}/{NAMES[0]}" for x in bad] + [f"good/{name}" for name in NAMES])
        self.assertEqual(result.rows[0]["dataset"], "fashion-mnist")
        self.assert_downloaded()

    def test_only_a_damaged_file_is_fetched_again(self):
        shutil.copytree(INSTALLED, self.downloads)
        (self.downloads / NAMES[3]).write_bytes((INSTALLED / NAMES[3]).read_bytes()[:1000])

        self.assertIn(f"{NAMES[3]} is damaged: it is truncated", self.train(*FASHION).stderr)
        self.assertEqual(self.server.requests, [f"good/{NAMES[3]}"])
        self.assert_downloaded()

    def test_two_runs_at_once_do_not_collide(self):
        processes = [self.start(*self.quick, *FASHION) for _ in range(2)]
        for process in processes:
            stdout, stderr = process.communicate()
            self.assertNotRegex(stderr, "failed|damaged")
            self.assertEqual((process.returncode, parse_csv(stdout)[0]["dataset"]), (0, "fashion-mnist"))
        self.assert_downloaded()

    def test_an_interrupted_download_leaves_nothing(self):
        self.use_mirrors("stalled", "good")
        process = self.start(*self.quick, *FASHION)
        self.wait_until(lambda: self.server.requests and list(self.downloads.iterdir()))
        process.send_signal(signal.SIGINT if ON_WINDOWS else signal.SIGTERM)
        process.communicate()
        self.assertEqual((len(self.server.requests), list(self.downloads.iterdir())), (1, []))

    def test_files_put_in_the_download_folder_by_hand_are_used(self):
        for name in NAMES:
            self.write(f"by-hand/{name.replace('-idx', '.idx')}", (INSTALLED / name).read_bytes())
        (row,) = self.train(*FASHION, env={"BENCH_DOWNLOADS": "by-hand"}).rows
        self.assertEqual((row["dataset"], self.server.requests), ("fashion-mnist", []))

    def test_offline_falls_back_to_fashion_mnist_and_says_so(self):
        result = self.train("--offline", env={"BENCH_SYSTEM_ROOT": None})
        self.assertIn("Training on Fashion-MNIST instead", result.stderr)
        self.assertEqual((self.saved_rows()[0]["dataset"], self.server.requests), ("fashion-mnist", []))

    def test_a_mirror_cannot_pass_fashion_mnist_off_as_mnist(self):
        result = self.train(env={"BENCH_SYSTEM_ROOT": None})
        self.assertRegex(result.stderr, "(?s)SHA-256 is not that of mnist.*Fashion-MNIST instead")
        self.assertEqual(result.rows[0]["dataset"], "fashion-mnist")
        self.assertEqual(list(self.downloads.with_name("mnist").iterdir()), [])

    def test_nothing_stands_in_for_a_data_set_that_was_named(self):
        result = self.train("--offline", "--dataset", "mnist", env={"BENCH_SYSTEM_ROOT": None}, code=1)
        self.assertRegex(result.stderr, "mnist is not available.*offline.*--data FOLDER")
        self.assert_refused(["--dataset", "kmnist"], "needs --data")

    def test_with_no_data_at_all_the_message_says_what_to_do(self):
        (self.folder / "bin/curl").unlink()
        self.assertRegex(self.train(code=1).stderr, "(?s)curl is not installed.*--data FOLDER")

    def test_a_known_data_set_with_a_strange_file_loses_its_name(self):
        for name in NAMES[2:]:
            shutil.copy(INSTALLED / name, self.data)
        result = self.train("--data", self.data)
        self.assertRegex(result.stderr, "t10k-images.* is from fashion-mnist, but .*train-labels.* is not")
        self.assertEqual(result.rows[0]["dataset"], "custom")


@unittest.skipUnless(INSTALLED.is_dir(), "dataset-fashion-mnist is not installed")
class Unpacked(QuickCase):
    def test_published_images_come_from_the_cache_the_second_time(self):
        env = {"HOME": self.folder, "BENCH_DATA": INSTALLED}
        first = self.train("--steps", 3, env=env).rows[0]
        entry = max(self.folder.glob(".cache/lenet-bench/computed/*"), key=lambda path: path.stat().st_size)
        made = entry.stat()
        second = self.train("--steps", 3, env=env).rows[0]

        self.assertGreater(made.st_size, 60_000 * 28 * 28)
        self.assertEqual(entry.stat().st_ino, made.st_ino)
        self.assertGreater(entry.stat().st_mtime_ns, made.st_mtime_ns)
        for column in "dataset_hash", "train_loss", "test_accuracy":
            self.assertEqual(second[column], first[column])


if __name__ == "__main__":
    main()
