"""`capture`: what it makes of real logs, of logs as they reach people, and of the program that it runs."""

import ctypes.util
import gzip
import lzma
import os
import re
import resource
import shutil
import signal
import sys
import time
import unittest
from pathlib import Path

from harness import SANITIZED, BenchCase, linux_only, main, parse_csv

HERE = Path(__file__).resolve().parent
LOGS = {path.name.split(".")[0]: gzip.decompress(path.read_bytes()).decode() for path in HERE.glob("logs/*.gz")}
RECORDS = re.split(r"(?m)^(?=I! )", LOGS["cudnn"])

GROUPED = "type=fp16 layout=nchw input=4x16x19x23 filters=24 size=3x2 stride=2x1 pad=2x0 dilation=2x3 groups=4"
FUSED = "conv direction=forward type=fp16 layout=nhwc input=4x32x14x14 filters=64 size=3 pad=1"
HEADS = "type=fp16 layout=bhsd batch=2 heads=4"
TUNED = "conv direction=forward type=fp16 layout=nchw input=8x32x20x20 filters=32 size=5"
CUDNN_CALLS = [
    "conv direction=forward type=fp32 layout=nchw input=3x5x1x37 filters=7 size=1x4 stride=1x3 pad=0x2",
    *(f"conv direction={direction} {GROUPED}" for direction in ("forward", "data-gradient", "weight-gradient")),
    "conv direction=forward type=bf16 layout=nhwc input=2x8x5x9x11 filters=72 size=1x3x2 stride=1x2x1 pad=0x1x1",
    "conv direction=data-gradient type=fp32 layout=nchw input=2x32x19x19 filters=64 size=4",
    f"{FUSED} bias=yes activation=relu",
    f"{FUSED} residual=yes bias=yes activation=relu",
    "batchnorm direction=forward type=fp16 layout=nhwc input=8x16x7x5 persistent=yes",
    "batchnorm direction=backward type=fp16 layout=nhwc input=8x16x7x5 persistent=yes",
    "batchnorm direction=forward type=fp32 layout=nchw input=8x16x7x5 inference=yes",
    *(
        f"attention direction={direction} {HEADS} {keys}"
        for keys in (
            "queries=128 head-size=64",
            "kv-heads=2 queries=128 head-size=64 causal=yes",
            "queries=128 keys=64 head-size=64 mask=2x1x128x64",
            "queries=128 head-size=64 dropout=0.1",
        )
        for direction in ("forward", "backward")
    ),
    f"attention direction=forward {HEADS} queries=128 keys=192 head-size=64 inference=yes",
    f"{TUNED} autotuned=yes count=2",
]
PRODUCTS = [
    "matmul type=fp32 m=56 n=40 k=24",
    "matmul type=bf16 m=56 n=40 k=24 transpose-a=yes batch=3",
    "matmul type=fp16 m=128 n=72 k=64 transpose-a=yes bias=yes workspace-mib=1",
    "matmul type=fp16 m=128 n=72 k=64 bias=yes activation=gelu workspace-mib=1",
    "matmul type=fp16 m=128 n=72 k=64 accumulate=yes",
    "matmul type=tf32 m=32 n=4 k=8 transpose-a=yes workspace-mib=4",  # the LSTM's
]
SHAPE = "input=8x16x30x20 filters=32 size=3 stride=2x1 pad=1x0 dilation=1x2"
LEGACY_CALLS = [
    *(
        f"conv direction={direction} {keys}"
        for keys in (f"type=fp32 layout=nchw {SHAPE}", f"type=tf32 layout=nhwc {SHAPE} groups=4")
        for direction in ("forward", "data-gradient", "weight-gradient")
    ),
    f"conv direction=forward type=fp16 layout=nhwc {SHAPE} bias=yes activation=relu",
]


def find_record(*phrases):
    return next(record for record in RECORDS if all(phrase in record for phrase in phrases))


def calls(*engines, thread=1):
    """Return a log of one convolution, run with each of these engines. "|" sets the stream."""
    conv, pause = find_record("cudnnBackendExecute()", "[8,32,20,20]"), find_record("cudnnSetStream")
    records = (pause if each == "|" else re.sub(r"(engine_id: .*val=)\d+", rf"\g<1>{each}", conv) for each in engines)
    return re.sub(r"Thread=\d+", f"Thread={thread}", "".join(records))


class CaptureCase(BenchCase):
    def capture(self, *words, **options):
        """Add the file's `operations`, without their names, and its `comments` to the result."""
        result = self.bench("capture", "--out", "mine.ops", *words, **options)
        lines = (self.folder / "mine.ops").read_text().splitlines()
        result.operations = [line.split(" ", 1)[1] for line in lines if line and not line.startswith("#")]
        result.comments = "\n".join(line for line in lines if line.startswith("#"))
        return result

    def read(self, *logs):
        return self.capture(*(self.write(f"{number}.log", log) for number, log in enumerate(logs)))


class Logs(CaptureCase):
    def test_every_kind_of_call_is_read_and_the_rest_is_named(self):
        result = self.read(LOGS["cudnn"], LOGS["cublaslt"])
        self.assertEqual(result.operations, CUDNN_CALLS + PRODUCTS)
        self.assertRegex(result.stdout, r"conv +9 +10\nmatmul +6 +6\nbatchnorm +3 +3\nattention +9 +9\n")
        for phrase in (
            "6 calls of autotuning's trials",
            "4 calls of cuBLASLt by cuDNN",
            "1 call not understood: convolution in CUDNN_DATA_DOUBLE",
            "1 call not understood: cudnnRNNForward",
            "1 call not understood: matrix product of R_64F",
        ):
            self.assertIn(phrase, result.stdout)
            self.assertIn(phrase, result.comments)

    def test_the_order_of_the_logs_does_not_matter(self):
        self.assertCountEqual(self.read(LOGS["cublaslt"], LOGS["cudnn"]).operations, CUDNN_CALLS + PRODUCTS)

    def test_the_legacy_api(self):
        self.assertEqual(self.read(LOGS["legacy"]).operations, LEGACY_CALLS)

    def test_plain_cublas_counts_only_without_the_trace(self):
        alone = self.read(LOGS["cublas"])
        self.assertEqual(alone.operations, [*PRODUCTS[:2], "matmul type=fp16 m=128 n=72 k=64"])
        self.assertIn("not understood: cublasDgemm", alone.stdout)
        self.assertEqual(self.read(LOGS["cublas"], LOGS["cublaslt"]).operations, self.read(LOGS["cublaslt"]).operations)

    def test_a_product_by_rows_becomes_its_transpose_by_columns(self):
        line = next(line for line in LOGS["cublaslt"].splitlines() if "R_32F rows=56 cols=24" in line)
        by_rows = re.sub(r"(rows=\d+ cols=(\d+)) ld=\d+", r"\1 ld=\2 order=ORDER_ROW", line)
        self.assertEqual(self.read(by_rows).operations, ["matmul type=fp32 m=40 n=56 k=24"])

    def test_only_a_limit_on_the_workspace_is_recorded(self):
        line = next(line for line in LOGS["cublaslt"].splitlines() if "R_32F rows=56 cols=24" in line)
        for story, function, size, key in (
            ("a limit", "cublasLtMatmul", 2 << 20, " workspace-mib=2"),
            ("the usual limit", "cublasLtMatmul", 32 << 20, ""),
            ("what an algorithm needs", "cublasLtMatmul", (2 << 20) + 16, ""),
            ("an algorithm that needs none", "cublasLtMatmul", 0, ""),
            ("cuBLAS, which passes only what it needs", "cublasLtSSSMatmul", 2 << 20, ""),
        ):
            with self.subTest(story):
                log = line.replace("cublasLtSSSMatmul", function).replace("InBytes=26880", f"InBytes={size}")
                self.assertEqual(self.read(log).operations, [PRODUCTS[0] + key])

    def test_trials_with_different_workspaces_are_one_search(self):
        line = next(line for line in LOGS["cublaslt"].splitlines() if "R_32F rows=56 cols=24" in line)
        line = line.replace("cublasLtSSSMatmul", "cublasLtMatmul") + "\n"
        one, two, three = (
            line.replace("algoId=", f"algoId={mib}").replace("InBytes=26880", f"InBytes={mib << 20}")
            for mib in (1, 2, 3)
        )
        result = self.read(one * 2 + two * 2 + three * 2 + two)
        self.assertEqual(result.operations, [f"{PRODUCTS[0]} workspace-mib=2 autotuned=yes"])
        self.assertIn("6 calls of autotuning's trials", result.stdout)

    def test_attention_with_a_further_node_is_not_taken_for_plain_attention(self):
        causal = find_record("cudnnBackendExecute()", "CUDNN_POINTWISE_CMP_GE")
        result = self.read(calls(1), causal.replace("CUDNN_POINTWISE_CMP_GE", "CUDNN_POINTWISE_CMP_LT"))
        self.assertEqual(result.operations, [TUNED])
        self.assertIn("1 call not understood: attention with more than a causal mask", result.stdout)

    def test_trials_do_not_count(self):
        xla = calls(1, "|", 1, 2, 2, 3, "|", 3, 4, 4) + calls(2, 2, thread=2)
        for story, log, keys in (
            ("no autotuning", calls("|", 1, "|", 1, "|", 1), "count=3"),
            ("an engine for each alignment", calls("|", 1, "|", 2, "|", 1), "count=3"),
            ("PyTorch", calls("|", 1, 1, 2, 2, 3, 3, 2, "|", 2, "|", 2), "autotuned=yes count=3"),
            ("PyTorch, whose last trial wins", calls("|", 1, 1, 2, 2, 2, "|", 2), "autotuned=yes count=2"),
            ("XLA, which is interrupted", xla, "autotuned=yes count=2"),
            ("two threads", calls(1, 1) + calls(7, thread=2) + calls(2, 2, 2), "autotuned=yes count=2"),
        ):
            with self.subTest(story):
                self.assertEqual(self.read(log).operations, [f"{TUNED} {keys}"])

    def test_logs_as_they_reach_people(self):
        log = LOGS["legacy"] + LOGS["cublaslt"]
        clean = self.read(log).operations
        forms = {
            "from Windows": log.replace("\n", "\r\n").encode("utf-8-sig"),
            "with the program's own output": log.replace("\ni!     wDesc", "\nstep 1: loss 0.3 \xe9\ni!     wDesc"),
            "gzip": gzip.compress(log.encode()),
        } | ({"xz": lzma.compress(log.encode())} if shutil.which("xz") else {})
        for form, content in forms.items():
            with self.subTest(form):
                result = self.read(content)
                self.assertEqual(result.operations, clean)
                self.assertNotIn("cut off", result.stdout)

    @linux_only("/dev/stdin")
    def test_a_log_on_standard_input(self):
        with self.write("piped", LOGS["legacy"]).open() as file:
            self.assertEqual(self.capture("/dev/stdin", stdin=file).operations, LEGACY_CALLS)

    def test_a_log_that_is_cut_off_gives_its_whole_records(self):
        half = LOGS["legacy"][: LOGS["legacy"].index("dwDesc")]
        for log, operations in (
            (half, LEGACY_CALLS[:2]),
            (half + "\n" + calls(1), [*LEGACY_CALLS[:2], TUNED]),
            (calls(1) + LOGS["cublaslt"][:300], [TUNED]),
            (gzip.compress(LOGS["legacy"].encode())[:-4], LEGACY_CALLS),
        ):
            result = self.read(log)
            self.assertEqual(result.operations, operations)
            self.assertIn("0.log is cut off", result.stdout)

    def test_programs_get_the_counts_alone(self):
        result = self.capture("--format", "csv", self.write("log", LOGS["cudnn"]))
        self.assertEqual(parse_csv(result.stdout)[0], {"kind": "conv", "operations": "9", "calls": "10"})
        self.assertIn("cudnnRNNForward", result.stderr)

    def test_bad_input_leaves_an_earlier_file_alone(self):
        self.write("mine.ops", "# earlier\n")
        log = self.write("good.log", LOGS["legacy"])
        for words, code, phrase in (
            ([], 2, "either a command or logs"),
            ([log, "--", "true"], 2, "either a command or logs"),
            ([log, "missing.log"], 2, "missing.log: No such file"),
            ([self.data], 2, "Is a directory"),
            ([self.write("wide.log", LOGS["legacy"].encode("utf-16"))], 2, "UTF-16"),
            (["mine.ops"], 2, "is one of the logs"),
            (["--out", "no/such/folder.ops", log], 2, "--out"),
            (["--", "no-such-program"], 2, "no-such-program is not installed"),
            ([self.write("other.log", "step 1\n")], 1, "no operation was found"),
        ):
            with self.subTest(phrase):
                result = self.capture(*words, code=code)
                self.assertIn(phrase, result.stderr)
                self.assertEqual(result.comments, "# earlier")

    def test_without_xz_it_says_so(self):
        log = self.write("log.xz", lzma.compress(b""))
        self.assertIn("xz -d", self.bench("capture", "--out", "x", log, env={"PATH": "/none"}, code=2).stderr)

    @unittest.skipIf(SANITIZED, "a sanitizer cannot run under a memory cap")
    def test_memory_does_not_grow_with_a_log_a_line_or_a_record(self):
        def cap():
            resource.setrlimit(resource.RLIMIT_AS, (100 << 20, 100 << 20))

        record = "I! CuDNN (v9) function cudnnConvolutionForward() called:\n" + "i!  a: val=1;\n" * 5000
        endless = gzip.compress(LOGS["cudnn"].encode()) * 250 + gzip.compress(b"x" * (1 << 20)) * 120
        log = self.write("large.gz", endless + gzip.compress(f"\n{record}i! Process=1\n".encode()))
        result = self.capture(log, preexec_fn=cap)
        self.assertEqual(result.operations[0], f"{CUDNN_CALLS[0]} count=250")
        self.assertIn("in a record that is over the limit", result.stdout)


class Programs(CaptureCase):
    def setUp(self):
        super().setUp()
        self.write("legacy.log", LOGS["legacy"])

    def program(self, rest=""):
        """Return one that logs where cuDNN would."""
        return self.write_script("program", f'cp legacy.log "$(echo "$CUDNN_LOGDEST_DBG" | sed s/%i/$$/)"\n{rest}')

    def assert_nothing_is_left(self):
        names = set(os.listdir(self.folder)) - {"program.exe"}  # the relay, under Wine
        self.assertEqual(names, {"data", "legacy.log", "program", "mine.ops"})

    def test_its_words_are_passed_as_they_are(self):
        result = self.capture("--", self.program('printf "<%s>" "$@"'), "--out", "a b", "$HOME;", "--")
        self.assertIn("<--out><a b><$HOME;><-->", result.stderr)
        self.assertEqual(result.operations, LEGACY_CALLS)
        self.assert_nothing_is_left()

    def test_the_calls_of_its_children_add_up(self):
        result = self.capture("--", self.program('[ "$1" ] || ./program child'))
        self.assertEqual(result.operations, [f"{line} count=2" for line in LEGACY_CALLS])

    @linux_only("these signals")
    def test_one_that_crashes_gives_its_calls_up_to_then(self):
        result = self.capture("--", self.program("kill -SEGV $$"), code=1)
        self.assertEqual(result.operations, LEGACY_CALLS)
        self.assertIn("killed by signal 11", result.comments)

    @linux_only("these signals")
    def test_so_does_one_that_is_interrupted(self):
        program = self.program("echo ready\nexec sleep 100")
        with self.start("capture", "--out", "mine.ops", "--", program, start_new_session=True) as process:
            process.stderr.readline()
            start_s = time.monotonic()
            os.killpg(process.pid, signal.SIGINT)
            self.assertIn("was interrupted", process.stdout.read())
        self.assertLess(time.monotonic() - start_s, 60)
        self.assertEqual(process.returncode, -signal.SIGINT)
        self.assertIn(LEGACY_CALLS[0], (self.folder / "mine.ops").read_text())
        self.assert_nothing_is_left()

    @linux_only("libcudnn.so")
    def test_the_real_cudnn_obeys_the_variables(self):
        library = ctypes.util.find_library("cudnn")
        if not library:
            self.skipTest("cuDNN is not installed")
        self.assertEqual(
            self.capture("--", sys.executable, HERE / "legacy_program.py", library).operations, LEGACY_CALLS
        )


if __name__ == "__main__":
    main()
