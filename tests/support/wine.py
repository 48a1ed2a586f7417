"""How harness.py starts the Windows build: under Wine, in the prefix that scripts/windows/test has made."""

import os
import shutil
import tempfile
from pathlib import Path

LOADER = "/usr/lib/wine/wine64"  # `wine` is a script, which needs a PATH
TOOLS = Path(os.environ.get("WINDOWS_TOOLS", ""))
RELAYED = ("gnuplot", "curl", "fc-list", "nvcc", "xz")


def folder_of_relay(name):
    folder = Path(os.environ["WINEPREFIX"], "relays", name)
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / f"{name}.exe").exists():
        descriptor, copy = tempfile.mkstemp(dir=folder)
        os.close(descriptor)
        Path(shutil.copy(TOOLS / "relay.exe", copy)).rename(folder / f"{name}.exe")
    return folder


def needs_linux(environment, options):
    """Whether a test asks for what Windows has no counterpart of."""
    return "LD_PRELOAD" in environment or options.keys() & {"preexec_fn", "user"}


def command(words, folder):
    """A Linux program after `--` gets a relay: beside it if it is the test's own, and else beside a link to it."""
    at = words.index("--") + 1 if "--" in words[:-1] else 0
    program = Path(words[at])

    if at and program.is_absolute() and program.is_file() and program.suffix != ".exe":
        if folder not in program.parents:
            link = folder / "relayed" / program.name
            link.parent.mkdir(exist_ok=True)
            link.unlink(missing_ok=True)
            link.symlink_to(program)
            program = link
        shutil.copy(TOOLS / "relay.exe", f"{program}.exe")
    return [LOADER, *words[:at], program, *words[at + 1 :]]


def environment(linux):
    """Say the same to Windows: the home, the library path, and the programs that PATH has."""
    unix_path = linux.get("PATH", "/usr/bin:/bin")
    libraries = linux.get("WINDOWS_PATH", linux.get("LD_LIBRARY_PATH", "").replace(":", ";"))
    relays = [str(folder_of_relay(name)) for name in RELAYED if shutil.which(name, path=unix_path)]
    home = {"USERPROFILE": linux["HOME"], "LOCALAPPDATA": f"{linux['HOME']}/.cache"} if "HOME" in linux else {}
    for_wine = {
        "WINEPATH": ";".join([libraries, *relays]),
        "WINETEMP": linux.get("TMPDIR", "/tmp"),
        "TMPDIR": os.environ.get("TMPDIR", "/tmp"),  # where its server is
        "LC_ALL": "C.UTF-8",  # for the names of files
    }
    return {"UNIX_PATH": unix_path} | home | linux | for_wine
