"""`meson install` of the build under test: the program, its man page and its completion."""

import re
import shlex
import shutil

import harness
import installed


class Install(installed.InstallCase):
    def setUp(self):
        super().setUp()
        self.prefix = self.install(harness.PROGRAM.parents[1])

    def help(self):
        """Return the flags of each command, as --help gives them."""
        names = re.findall(r"^  ([a-z]+) ", self.bench("--help").stdout, re.MULTILINE)
        self.assertIn("doctor", names)
        return {name: re.findall(r"^  (--\S+)", self.bench(name, "--help").stdout, re.MULTILINE) for name in names}

    def complete(self, *words):
        script = shlex.quote(str(self.prefix / "share/bash-completion/completions/lenet-bench"))
        call = f'. {script}; COMP_WORDS=(lenet-bench "$@"); COMP_CWORD=$#; _lenet_bench; echo "${{COMPREPLY[@]}}"'
        return self.command("bash", "-uc", call, "bash", *words).split()

    def test_it_trains_wherever_it_is_moved(self):
        self.assert_trains_for_an_ordinary_user(self.prefix)

    def test_the_installer_the_nets_and_the_manual_come_along(self):
        self.assertIn("Usage", self.bench(program=self.prefix / "bin/lenet-bench-install-stack", code=2).stderr)
        self.bench("--mode", "cpu", "--steps", 1, "--net", self.prefix / "share/lenet-bench/nets/mlp.net")
        self.assertTrue((self.prefix / "share/doc/lenet-bench/docs/install.md").is_file())

    def test_the_man_page_has_every_command_and_flag(self):
        if not shutil.which("groff"):
            self.skipTest("groff is not installed")
        page = self.prefix / "share/man/man1/lenet-bench.1"
        self.assertEqual(self.command("sh", "-c", 'groff -man -ww -z "$0" 2>&1', page), "")

        text = self.command("groff", "-man", "-Tascii", "-P-cbou", page)
        for command, flags in self.help().items():
            self.assertRegex(text, rf"\n +{command}\b")
            for flag in flags:
                self.assertRegex(text, rf"(?s)\n +{flag}\s(?:(?!\n\n).)*For (every command|[a-z,\s]*\b{command}\b)")

    def test_completion_offers_every_command_and_its_flags(self):
        commands = self.help()
        self.assertEqual(self.complete(""), list(commands))
        self.assertEqual(self.complete("--"), commands["run"])
        for command, flags in commands.items():
            self.assertEqual(self.complete(command, "--"), flags)

    def test_completion_offers_values_and_leaves_files_to_bash(self):
        self.assertEqual(self.complete("--mode", "cu"), ["cuda", "cudnn"])
        self.assertEqual(self.complete("verify", "--net", "len"), ["lenet5", "lenet5-classic"])
        self.assertEqual(self.complete("--precision", "="), ["fp32", "tf32", "bf16", "fp16"])
        self.assertEqual(self.complete("--optimizer", "=", "a"), ["adam"])
        self.assertEqual(self.complete("--offline", "--ep"), ["--epochs"])
        self.assertEqual(self.complete("--data", ""), [])
        self.assertEqual(self.complete("compare", ""), [])


if __name__ == "__main__":
    harness.main()
