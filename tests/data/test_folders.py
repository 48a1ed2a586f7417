"""Data folders as people have them."""

import bz2
import gzip
import io
import lzma
import pickle
import re
import shlex
import struct
import tarfile
import zipfile

from harness import DATA_FILES, idx, main, make_split
from quick import QuickCase

IMAGES, LABELS, TEST_IMAGES, TEST_LABELS = DATA_FILES
RAW = dict(zip(DATA_FILES, make_split(60, seed=1) + make_split(20, seed=2)))


def packed(files, pack=gzip.compress, ending=".gz"):
    return {name + ending: pack(content) for name, content in files.items()}


def named(pattern, files, old="", new=""):
    return {pattern.format(name.replace(old, new)): content for name, content in files.items()}


def relabelled(encode):
    return RAW | {name: encode(RAW[name][8:]) for name in (LABELS, TEST_LABELS)}


def labels_as(letter, row_of):
    """Labels of the type that `struct` has this letter for, each as a row."""

    def encode(labels):
        values = [value for label in labels for value in row_of(label)]
        kind = {"B": 8, "h": 11, "i": 12, "f": 13, "d": 14}[letter]
        return struct.pack(f">4B2I{len(values)}{letter}", 0, 0, kind, 2, len(labels), len(row_of(0)), *values)

    return relabelled(encode)


def one_hot(label, hot=1, columns=10):
    return [hot * (column == label) for column in range(columns)]


def with_sides(*sides):
    return RAW | {name: idx((RAW[name][7], *sides), RAW[name][16:]) for name in (IMAGES, TEST_IMAGES)}


def called(*names):
    return dict(zip(names, RAW.values()))


def zipped(name, content):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        writer.writestr(name, content)
    return archive.getvalue()


CLEAN = packed(RAW)
GOOD = CLEAN[f"{IMAGES}.gz"]
DOTTED = named("{}", RAW, "-idx", ".idx")
LETTERS = named(
    "emnist-letters-{}",
    packed(relabelled(lambda old: idx([len(old)], [1 + i % 26 for i in range(len(old))]))),
    "t10k",
    "test",
)

SAME = {
    "unpacked": RAW,
    "dotted names": DOTTED,
    "unpacked but named gz": named("{}.gz", RAW),
    "packed without an ending": packed(RAW, ending=""),
    "packed twice": packed(CLEAN, ending=""),
    "upper case and underscores": {name.upper().replace("-", "_"): content for name, content in CLEAN.items()},
    "torchvision": named("MNIST/raw/{}", RAW | CLEAN),
    "kaggle": DOTTED | named("{0}/{0}", RAW),
    "a folder per split": {("train/" if "train" in name else "test/") + name: RAW[name] for name in RAW},
    "xz left behind": RAW | packed(RAW, lambda content: lzma.compress(content, preset=0), ".xz"),
    "names swapped": called(LABELS, IMAGES, TEST_LABELS, TEST_IMAGES),
    "x and y": called("x_train.idx", "y_train.idx", "X_test.idx", "Y_test.idx"),
    "words run together": called("trainImages", "trainLabels", "XTest", "YTest"),
    "words of one's own": called("training-pics.bin", "training-key.bin", "testing-pics.bin", "testing-key.bin"),
    "the split in the folder's name alone": called("train/a", "train/b", "test/a", "test/b"),
    "downloaded twice": CLEAN | named("{}.1", CLEAN) | {f"{IMAGES}.gz.part": GOOD[:5000]},
    "litter from a mac": CLEAN | named("__MACOSX/._{}", dict.fromkeys(CLEAN, b"\0\5\x16\7")),
}

SAME_TRAINING = {
    "channels first": with_sides(1, 28, 28),
    "channels last": with_sides(28, 28, 1),
    "short labels": labels_as("h", lambda label: [label]),
    "double labels": labels_as("d", lambda label: [label]),
    "one-hot bytes": labels_as("B", one_hot),
    "one-hot integers": labels_as("i", one_hot),
    "one-hot integers of 255": labels_as("i", lambda label: one_hot(label, hot=255)),
    "long one-hot floats": labels_as("f", lambda label: one_hot(label, columns=47)),
}

BAD_LABELS = {
    "row 4 is not one-hot": labels_as("i", lambda label: one_hot(label, hot=label != 3)),
    "row 1 is not one-hot": labels_as("f", lambda label: [0.01 + value for value in one_hot(label, hot=0.9)]),
    "label 1 is -1;": labels_as("h", lambda label: [label - 1]),
    "label 2 is 0.5;": labels_as("f", lambda label: [label / 2]),
}

BAD_IMAGES = {
    "in colour": idx((60, 28, 28, 3), bytes(60 * 784 * 3)),
    "flat rows of 64": idx((60, 64), range(64)),
    "little-endian": struct.pack("<4I", 0x803, 60, 28, 28) + RAW[IMAGES][16:],
    "web page": b"\n<!DOCTYPE html>\n<html><title>403 Forbidden</title></html>\n",
    "git lfs pull": b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n",
    "empty file": b"",
    "truncated": GOOD[: len(GOOD) // 2],
    "checksum is bad": GOOD[:-8] + bytes([GOOD[-8] ^ 1]) + GOOD[-7:],
    "labels in place of images": RAW[LABELS],
    "claims 4294967295 images": gzip.compress(idx((2**32 - 1, 28, 28), bytes(784))),
    "xz -d": lzma.compress(b"x", preset=0),
    "bzip2 -d": bz2.compress(b"x"),
    "not an IDX file": b"\x89PNG\r\n",
}

OTHER_FORMATS = {
    "mnist.zip": (zipped(IMAGES, RAW[IMAGES]), "unzip"),
    "mnist.npz": (zipped("x_train.npy", b"\x93NUMPY"), "NumPy .npz archive, as Keras keeps; get the four IDX files"),
    "mnist.xz": (lzma.compress(b"x", preset=0), "xz -d"),
    "mnist.tar.gz": (gzip.compress(tarfile.TarInfo(IMAGES).tobuf()), "tar -xf"),
    "mnist.pkl.gz": (gzip.compress(pickle.dumps([1], 2)), "pickle; get the four IDX files"),
    "mnist_train.csv": (b"5" + b",0" * 784 + b"\r\n", "CSV; get the four IDX files"),
    "train.csv.gz": (gzip.compress(b"label" + b",pixel100" * 784), "CSV; get the four IDX files"),
}


class Folders(QuickCase):
    def lay_out(self, name, files):
        for path, content in files.items():
            self.write(f"{name}/{path}", content)
        return "--data", name

    def outcome(self, *words):
        (row,) = self.train(*words).rows
        return {column: row[column] for column in ("dataset", "dataset_hash", "train_loss", "test_accuracy")}

    def output_units(self):
        return int(re.search(r"units=(\d+)", next(self.results.glob("*/nets/*/*.net")).read_text())[1])

    def test_every_layout_gives_the_same_run(self):
        wanted = self.outcome(*self.lay_out("clean", CLEAN))
        self.assertEqual(wanted["dataset"], "custom")
        for name, files in SAME.items():
            with self.subTest(name):
                self.assertEqual(self.outcome(*self.lay_out(name, files)), wanted)

    def test_other_shapes_and_types_train_alike(self):
        wanted = self.outcome(*self.lay_out("plain", RAW))["train_loss"]
        for name, files in SAME_TRAINING.items():
            with self.subTest(name):
                self.assertEqual(self.outcome(*self.lay_out(name, files))["train_loss"], wanted)

    def test_labels_that_are_not_one_class_each_are_refused(self):
        for number, (cause, files) in enumerate(BAD_LABELS.items()):
            self.assert_refused(self.lay_out(f"case{number}", files), LABELS, cause)

    def test_x_and_y_files_beside_arrays_of_the_same_names(self):
        names = [f"{axis}_runes_{split}" for split in ("train", "test") for axis in "Xy"]
        files = packed(called(*names), ending="-idx-ubyte.gz") | {f"{name}.npy": b"\x93NUMPY" for name in names}
        self.assertEqual(self.outcome(*self.lay_out("good", files))["dataset"], "runes")

    def test_unusual_names_get_the_real_cause(self):
        files = called("x_train", "y_train", "x_test", "y_test")
        self.assert_refused(self.lay_out("a", files | {"y_test": b"<html>"}), "a/y_test: it is a web page")
        self.assert_refused(self.lay_out("b", called(*"pqrs")), "b/p is an IDX file", "put train or test")
        files = called(IMAGES, LABELS, "val-images", "val-labels")
        self.assert_refused(self.lay_out("c", files), "test images are missing", "c/val-images is an IDX file")

    def test_halves_of_two_data_sets_are_not_joined(self):
        files = {("one-" if "images" in name else "other-") + name: content for name, content in RAW.items()}
        self.assert_refused(self.lay_out("halves", files), "are missing")

    def test_a_read_me_is_no_failed_download(self):
        read_me = {"about.html": b"<html>Sixty thousand small pictures</html>"}
        self.assert_refused(self.lay_out("a", read_me | {"z.dat": b"\1"}), "it holds a/about.html, a/z.dat")
        self.assert_refused(self.lay_out("b", read_me | {"batch_1.bin": b"\7" * 2 * 3073}), "batch_1.bin", "in colour")

    def test_one_pixel_changes_the_hash(self):
        changed = RAW | {TEST_IMAGES: RAW[TEST_IMAGES][:-1] + b"\xfe"}
        hashes = {
            self.outcome(*self.lay_out(name, files))["dataset_hash"] for name, files in (("a", RAW), ("b", changed))
        }
        self.assertEqual(len(hashes), 2)

    def test_emnist_letters_size_the_last_layer(self):
        self.assertEqual(self.outcome(*self.lay_out("letters", LETTERS))["dataset"], "emnist-letters")
        self.assertEqual(self.output_units(), 27)

    def test_qmnist_has_its_labels_in_rows(self):
        def in_rows(labels):
            return struct.pack(">3I", 0xC02, len(labels), 8) + b"".join(
                struct.pack(">8i", x, *range(7)) for x in labels
            )

        files = named("qmnist-{}", relabelled(in_rows), "idx1-ubyte", "idx2-int")
        outcome = self.outcome(*self.lay_out("qmnist", files))
        self.assertEqual(outcome["dataset"], "qmnist")
        self.assertEqual(outcome["train_loss"], self.outcome(*self.lay_out("plain", RAW))["train_loss"])

    def test_other_sizes_and_class_counts_are_learnt(self):
        files = dict(zip(DATA_FILES, make_split(90, side=17, classes=3) + make_split(30, side=17, classes=3, seed=1)))
        rows = self.train(*self.lay_out("small", files), "--epochs", 10, "--batch", 10, "--lr", 0.1).rows
        self.assertEqual((rows[-1]["test_accuracy"], self.output_units()), ("1", 3))

    def test_a_bad_file_is_named_with_its_cause(self):
        for number, (cause, content) in enumerate(BAD_IMAGES.items()):
            with self.subTest(cause):
                words = self.lay_out(f"case{number}", CLEAN | {f"{IMAGES}.gz": content})
                self.assert_refused(words, f"case{number}/{IMAGES}.gz: ", cause)

    def test_other_formats_are_recognised_by_content(self):
        for number, (name, (content, advice)) in enumerate(OTHER_FORMATS.items()):
            with self.subTest(name):
                self.assert_refused(self.lay_out(f"case{number}", {name: content, "README": b"Hello"}), name, advice)
                self.assert_refused(["--data", self.write("nameless", content)], "nameless", advice)

    def test_files_that_do_not_belong_together(self):
        without_labels = {name: content for name, content in RAW.items() if name != LABELS}
        self.assert_refused(self.lay_out("a", without_labels), "training labels are missing", LABELS)
        self.assert_refused(
            self.lay_out("b", RAW | {LABELS: idx([59], bytes(59))}), LABELS, "fewer labels", "59 and 60"
        )
        self.assert_refused(self.lay_out("c", RAW | {TEST_IMAGES: make_split(20, side=14)[0]}), "14 x 14", "28 x 28")
        self.assert_refused(self.lay_out("d", CLEAN | {IMAGES: make_split(60)[0]}), "differ. Which one do you mean?")

    def test_a_wrong_folder_says_what_is_there(self):
        self.assert_refused(["--data", "nowhere"], "no data folder nowhere")
        self.assert_refused(["--data", f"data/{IMAGES}.gz"], "give the folder")
        self.assert_refused(
            self.lay_out("photos", {"cat.jpg": b"\xff\xd8"}), f"has no {IMAGES}", "holds photos/cat.jpg"
        )

    def test_a_loop_of_links_ends(self):
        (self.data / "again").symlink_to(self.data)
        self.assertEqual(self.outcome()["dataset"], "custom")

    def test_several_data_sets_get_a_question_whose_answers_work(self):
        files = LETTERS | named("emnist-digits-{}", CLEAN) | named("KMNIST/raw/{}", CLEAN)
        question = self.train(*self.lay_out("my data", files), code=2).stderr
        self.assertIn("Which one do you mean?", question)

        names = [self.outcome(*shlex.split(answer))["dataset"] for answer in question.splitlines()[1:]]
        self.assertCountEqual(names, ["emnist-digits", "emnist-letters", "custom"])

    def test_a_file_name_does_not_make_it_mnist(self):
        words = self.lay_out("MNIST", named("mnist-{}", CLEAN))
        self.assert_refused([*words, "--dataset", "mnist"], "does not hold mnist")
        self.assertEqual(self.outcome(*words)["dataset"], "custom")

    def test_blank_images_get_a_warning(self):
        words = self.lay_out("blank", RAW | {IMAGES: RAW[IMAGES][: -25 * 784] + bytes(25 * 784)})
        self.assertIn("25 of the 60 training images are blank", self.train(*words).stderr)


if __name__ == "__main__":
    main()
