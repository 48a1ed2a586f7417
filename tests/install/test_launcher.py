"""./bench and scripts/setup, on a pretend machine: its PATH has only a few real tools, and stand-ins for the rest."""

import os
import pty
import shutil

from harness import ROOT, BenchCase, main

REAL_TOOLS = ("bash", "cat", "cp", "dirname", "env", "flock", "mkdir", "readlink", "rm", "touch")

# A package is installed if `installed` has a file of its name. `archive` holds what apt-get can put on PATH.
STAND_INS = {
    "bin/id": 'echo "$USER_ID"',
    "bin/sudo": 'echo sudo >>"$MACHINE/log"; exec "$@"',
    "bin/apt-cache": '[ "$2" != "$NOT_IN_THIS_RELEASE" ]',
    "bin/apt-get": """
        echo "apt-get $*" >>"$MACHINE/log"
        for word; do
            case $word in -* | install | update) continue ;; esac
            touch "$MACHINE/installed/$word"
            if [ -d "$MACHINE/archive/$word" ]; then cp "$MACHINE/archive/$word"/* "$MACHINE/bin"; fi
        done""",
    "homebrew/brew": """
        case "$1 $2" in
            "--prefix openblas") echo /opt/homebrew/opt/openblas ;;
            "bundle check") [ -e "$MACHINE/installed/Brewfile" ] ;;
            "bundle install")
                echo brew >>"$MACHINE/log"
                cp "$5" "$MACHINE/installed" && cp "$MACHINE"/archive/*/* "$MACHINE/bin" ;;
        esac""",
    "archive/gcc/cc": "",
    "archive/curl/curl": "",
    "archive/gnuplot-nox/gnuplot": "",
    "archive/pkg-config/pkg-config": """
        case $2 in
            zlib) package=zlib1g-dev ;;
            libpcre2-8) package=libpcre2-dev ;;
            libcrypto) package=libssl-dev ;;
            libuv) package=libuv1-dev ;;
            *) package=lib${2#lib}-dev ;;
        esac
        [ -e "$MACHINE/installed/$package" ]""",
    "archive/meson/meson": 'echo meson >>"$MACHINE/log"; echo "$@" >"$2/build.ninja"',
    "archive/ninja-build/ninja": """
        if [ ! -e "$MACHINE/edited" ]; then echo "ninja: no work to do."; exit; fi
        if [ "$3" = -n ]; then echo "[1/1] Compiling"; exit; fi
        if [ -s "$MACHINE/edited" ]; then cat "$MACHINE/edited"; exit 1; fi
        echo ninja >>"$MACHINE/log"
        mkdir -p "$2/src" && cp "$MACHINE/program" "$2/src/lenet-bench" && rm "$MACHINE/edited" """,
    "program": 'printf "%s\\n" "$PWD" "$BENCH_DOWNLOADS" "$@"; exit "${EXIT_CODE:-0}"',
}


class Launcher(BenchCase):
    def setUp(self):
        super().setUp()
        self.checkout = self.folder / "a checkout"
        (self.checkout / "scripts").mkdir(parents=True)
        for name in ("bench", "Brewfile", "scripts/setup", "scripts/build"):
            shutil.copy(ROOT / name, self.checkout / name)

        for name, body in STAND_INS.items():
            self.write_script(name, body)
        for name in REAL_TOOLS:
            (self.folder / "bin" / name).symlink_to(shutil.which(name))
        (self.folder / "installed").mkdir()
        self.write("edited", "")
        self.environment = {"PATH": self.folder / "bin", "MACHINE": self.folder, "USER_ID": 0}

    def launch(self, *words, answer=None, **options):
        """Run the launcher; with an answer, as an ordinary user at a terminal. Set `log` to what it called."""
        log = self.write("log", "")
        if answer is not None:
            keyboard, terminal = pty.openpty()
            self.addCleanup(os.close, keyboard)
            self.addCleanup(os.close, terminal)
            os.write(keyboard, f"{answer}\n".encode())
            options |= {"stdin": terminal, "env": {"USER_ID": 1000}}
        done = self.bench(*words, **({"program": self.checkout / "bench"} | options))
        self.log = log.read_text()
        return done

    def test_on_a_bare_machine_it_installs_builds_and_becomes_the_program(self):
        done = self.launch("--label", "two words", "", env={"EXIT_CODE": 3}, code=3)
        self.assertEqual(done.stdout, f"{self.folder}\n{self.checkout}/data\n--label\ntwo words\n\n")
        self.assertRegex(self.log, r"apt-get update.*\napt-get install.*libopenblas-dev.*gnuplot-nox.*\nmeson\nninja\n")
        self.assertIn("libuv1-dev libutf8proc-dev", self.log)
        self.assertNotRegex(self.log, "sudo|cuda|nvidia")

    def test_with_nothing_to_do_it_does_nothing_and_says_nothing(self):
        self.launch()
        link = self.folder / "link"
        link.symlink_to(self.checkout / "bench")
        self.assertEqual((self.launch(program=link).stderr, self.log), ("", ""))

    def test_it_rebuilds_after_an_edit_and_never_runs_a_stale_program(self):
        self.launch()
        self.write("edited", "")
        self.launch()
        self.assertRegex(self.log, r"\A(apt-get .*\n)*ninja\n\Z")

        self.write("edited", "main.c:1: error")
        done = self.launch(code=1)
        self.assertIn("main.c:1: error", done.stderr)
        self.assertEqual(done.stdout, "")

    def test_it_asks_before_sudo(self):
        for refusal in ("", "no"):
            done = self.launch(answer=refusal, code=1)
            self.assertEqual(self.log, "")
            self.assertRegex(done.stderr, r"with sudo apt-get\? ")
        self.launch(answer="y")
        self.assertRegex(self.log, "sudo\napt-get install.* meson ")

    def test_with_nobody_to_ask_or_no_apt_it_prints_what_to_install(self):
        self.assertRegex(self.launch(env={"USER_ID": 1000}, code=1).stderr, "apt-get install .*libjansson-dev")
        self.assertEqual(self.log, "")

        (self.folder / "bin/apt-get").unlink()
        self.assertRegex(self.launch(code=1).stderr, "apt-get install .*libjansson-dev")

    def test_an_optional_package_that_the_release_lacks_holds_nothing_up(self):
        done = self.launch(env={"NOT_IN_THIS_RELEASE": "gnuplot-nox"})
        self.assertIn("without these optional packages: gnuplot-nox", done.stderr)
        self.assertNotIn("gnuplot", self.log)

    def test_on_macos_it_installs_with_homebrew(self):
        self.environment["OSTYPE"] = "darwin24"
        self.assertIn("brew.sh", self.launch(code=1).stderr)

        shutil.copy(self.folder / "homebrew/brew", self.folder / "bin")
        self.launch()
        self.assertEqual(self.log, "brew\nmeson\nninja\n")
        self.assertIn('brew "libomp"', (self.folder / "installed/Brewfile").read_text())
        self.assertIn("=/opt/homebrew/opt/openblas/lib/pkgconfig", (self.checkout / "build/build.ninja").read_text())

        self.write("edited", "")
        self.launch()
        self.assertEqual(self.log, "ninja\n")

    def test_the_tests_set_up_installs_only_what_is_still_missing(self):
        self.launch()
        self.launch("--tests", program=self.checkout / "scripts/setup")
        self.assertIn("libcmocka-dev", self.log)
        self.assertNotIn("libopenblas-dev", self.log)


if __name__ == "__main__":
    main()
