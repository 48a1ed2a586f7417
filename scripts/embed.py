#!/usr/bin/env python3
"""Write files as one C list of `struct embedded_file`: embed.py OUTPUT.c LIST_NAME FILE..."""

import sys
from pathlib import Path

BYTES_PER_LINE = 24


def array(name: str, content: bytes) -> str:
    """Return a C array, since a string literal this long is not portable."""
    numbers = [str(byte) for byte in content + b"\0"]
    lines = (", ".join(numbers[start : start + BYTES_PER_LINE]) for start in range(0, len(numbers), BYTES_PER_LINE))
    return f"static const unsigned char {name}[] = {{\n    " + ",\n    ".join(lines) + "\n};\n"


def main() -> None:
    output, list_name, *names = sys.argv[1:]
    paths = [Path(name) for name in names]
    arrays = "".join(array(f"file_{i}", path.read_bytes()) for i, path in enumerate(paths))
    entries = "".join(
        f'    {{"{path.name}", (const char *)file_{i}, sizeof file_{i} - 1}},\n' for i, path in enumerate(paths)
    )
    Path(output).write_text(
        f'#include "base/embedded.h"\n{arrays}const struct embedded_file {list_name}[] = {{\n{entries}    {{0}},\n}};\n'
    )


if __name__ == "__main__":
    main()
