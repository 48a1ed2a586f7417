"""The zip: what a clean Windows needs to start it, and the licences."""

import re
import subprocess

from harness import PROGRAM, ROOT, BenchCase, main

FOLDER = PROGRAM.parent

# Parts of every Windows 10 and 11. The Universal C Runtime, api-ms-win-crt-*, is another.
IN_WINDOWS = {
    "advapi32.dll",
    "crypt32.dll",
    "dbghelp.dll",
    "iphlpapi.dll",
    "kernel32.dll",
    "msvcrt.dll",
    "ole32.dll",
    "psapi.dll",
    "user32.dll",
    "userenv.dll",
    "version.dll",
    "ws2_32.dll",
}
LICENSED_AS = {
    "charset": "libiconv",
    "iconv": "libiconv",
    "libcrypto": "openssl",
    "openblas": "libopenblas",
    "pcre2": "pcre2",
    "vcruntime140": "vc14_runtime",
}
LINKED_IN = ("libuv", "jansson", "utf8proc", "libz-", "mingw-w64", "gcc-")


def imports(path):
    headers = subprocess.run(["x86_64-w64-mingw32-objdump", "-p", path], capture_output=True, text=True, check=True)
    return {name.lower() for name in re.findall(r"DLL Name: (\S+)", headers.stdout)}


class Package(BenchCase):
    def test_every_import_is_in_the_zip_or_in_windows(self):
        shipped = {path.name.lower() for path in FOLDER.glob("*.dll")}
        wanted = set().union(*(imports(path) for path in [PROGRAM, *FOLDER.glob("*.dll")]))

        self.assertIn("kernel32.dll", wanted)
        self.assertEqual({name for name in wanted - shipped - IN_WINDOWS if "api-ms-win-crt-" not in name}, set())
        self.assertEqual(shipped - wanted, {"openblas.dll"})  # which is opened at run time

    def test_all_that_is_shipped_has_its_licence(self):
        notice = (FOLDER / "licences/NOTICE.txt").read_text()
        dlls = [re.match(r"\w+", path.name)[0] for path in FOLDER.glob("*.dll")]

        for dll in dlls:
            self.assertIn(dll, notice)
        for package in [*LINKED_IN, *(LICENSED_AS[dll] for dll in dlls)]:
            self.assertTrue([path for path in FOLDER.glob(f"licences/{package}*/*") if path.stat().st_size], package)
        self.assertEqual((FOLDER / "LICENSE").read_text(), (ROOT / "LICENSE").read_text())

    def test_it_asks_for_no_administrator_and_for_utf_8(self):
        self.assertRegex(PROGRAM.read_bytes(), rb'(?s)level="asInvoker".*>UTF-8</activeCodePage>')

    def test_it_loads_only_its_own_dlls_though_path_has_others(self):
        self.write("other/openblas.dll", "not a DLL")
        self.bench("--mode", "cpu", "--steps", 1, env={"WINDOWS_PATH": self.folder / "other", "PATH": "/nonexistent"})
        loaded = re.findall(r",Z:(/.*\.dll),", (self.runs()[0] / "libraries.csv").read_text())
        self.assertCountEqual(loaded, map(str, FOLDER.glob("*.dll")))


if __name__ == "__main__":
    main()
