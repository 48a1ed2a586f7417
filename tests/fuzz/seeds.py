"""Write the first inputs of a fuzz target: seeds.py TARGET FOLDER"""

import gzip
import json
import math
import re
import struct
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def as_editors_save(text):
    windows = text.replace("\n", "\r\n")
    return [text.encode(), windows.encode("utf-8-sig"), windows.encode("utf-16"), windows.encode("cp1252", "replace")]


def csv():
    yield from as_editors_save('mode,train_s,label\ncpu,12.5,"é, ""x"""\nCUDA,1e-1,\'=1\n')
    yield b"Title\nMode;train_s;test_accuracy;images_per_s;cuda_version\ncudnn;0,25;98 %;1.234;9,1\n"
    yield b"mode\ttrain_s\tstarted_utc\tlr\tbatch\ncpu\t1,234.5\t31/01/2026 1:02 PM\t0.010\t64\n"
    yield b"format,run,started_utc,mode,status,train_s\n1,20260102T,2026-01-02T03:04:05.678Z,cpu,failed,n/a\n"
    yield b"|mode|**train\\_s**|CUDA|\n|-|-:|-|\n|[cpu](a)|1m15s|9.2|\n\n# b\n|x|\n|-|\n|1|\n"
    yield b",mode,repeat,train_s\na,cpu,1,0:01:15\n,Mode,Repeat,Train S\na,cpu,1,9 ms per epoch\n"
    yield b"mode,step,loss\ncpu,1,2.3\n"


def idx():
    images = struct.pack(">4I", 0x803, 3, 4, 4) + bytes(range(48))
    labels = struct.pack(">2I", 0x801, 3) + bytes(range(3))
    rows_of_labels = struct.pack(">9I", 0xC02, 3, 2, *range(6))
    one_hot = struct.pack(">3I4f", 0xD02, 2, 2, 0, 1, 1, 0)
    channels_first = struct.pack(">5I", 0x804, 1, 1, 2, 3) + bytes(6)

    for plain in (images, labels, rows_of_labels, one_hot, channels_first):
        packed = gzip.compress(plain, mtime=0)
        in_two_members = gzip.compress(plain[:6], mtime=0) + gzip.compress(plain[6:], 0, mtime=0)
        yield from (plain, packed, gzip.compress(packed, 0, mtime=0), in_two_members + bytes(4))
    yield from (b"<html>", b"PK\3\4" + bytes(26) + b"x.npy", b"0," * 40, bytes(257) + b"ustar")


def net():
    for path in sorted(ROOT.glob("nets/*.net")):
        yield from as_editors_save(path.read_text())
    yield from as_editors_save("# é 😀\nA\tCONV filters = 2 size=3 stride=2 pad=1\nb conv filters=classes size=14")
    yield "".join(f"d{i} dense units=10\n" for i in range(64)).encode()


def ops():
    for path in sorted(ROOT.glob("ops/*.ops")):
        yield from as_editors_save("\n".join(path.read_text().splitlines()[2:8]))
    yield b"a conv input=2x4x9 filters=4 size=3 dilation=2 groups=2 residual=yes bias=yes activation=relu"
    yield b"m matmul m=4 n=5 k=6 output=fp32 batch=2 lda=9 stride-c=4 ldc=8 accumulate=yes activation=gelu"
    yield b"a attention batch=2 heads=4 kv-heads=2 queries=8 keys=4 head-size=8 mask=2x1x8x4 dropout=0.1 causal=yes"


def log():
    """Each call of the tests' logs, without what nothing reads; and autotuning, among products."""
    logs = [gzip.decompress(path.read_bytes()).decode() for path in sorted(ROOT.glob("tests/capture/logs/*.gz"))]
    records = re.split(r"(?m)^(?=I! |\[)", re.sub(r"(?m)^i!.*(alignment|Time:).*\n", "", "".join(logs)))
    calls = [record for record in records if not re.search("Internal|Visualize|status:", record)]
    calls = [re.sub(r" type=(?!CUDNN_BACKEND_OP|R_)\w+;?", "", record.replace("    ", " ")) for record in calls]
    yield from dict.fromkeys(record.encode() for record in calls)
    yield "".join(record for record in calls if "[8,32,20,20]" in record or "Trace" in record).encode()


def output():
    lines = ["step 1: 12.5 ms\n", "took 1m30.5s\r1:02:03\b", "\033[1m1,250.5\033[0m µs", "1.2kit/s\0 1e-3 12,5 min"]
    yield from (bytes([choice]) + line.encode() for choice in range(8) for line in lines)


def safetensors():
    header, end = {"__metadata__": {"format": "pt"}}, 0
    for name, shape in {"c.weight": [1, 1, 2, 2], "c.bias": [1], "d.weight": [2, 1], "d.bias": [2]}.items():
        begin, end = end, end + 4 * math.prod(shape)
        header[name] = {"dtype": "F32", "shape": shape, "data_offsets": [begin, end]}

    # Blanks leave the header room to change without its length changing.
    for indent in (None, 1):
        text = json.dumps(header, indent=indent).encode()
        yield struct.pack("<Q", len(text)) + text + struct.pack("<f", 0.5) * (end // 4)


if __name__ == "__main__":
    target, folder = sys.argv[1:]
    for number, seed in enumerate(globals()[target]()):
        Path(folder, f"seed-{number}").write_bytes(seed)
