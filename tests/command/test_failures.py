"""`-- COMMAND`: programs that crash, hang, flood their output or leave processes behind; and interrupts."""

import contextlib
import os
import shutil
import signal
import time

import harness
from commands import MILLISECONDS, ONCE, PYTHON, SLEEP, CommandCase

# A plain child, and a daemon that has left its parent and its session and will not be asked to end.
FAMILY = f"""
{SLEEP} 100 & echo $! >>ids
({shutil.which("setsid")} /bin/sh -c 'trap "" TERM; echo $$ >>ids; : >ready; exec {SLEEP} 100' &)
until [ -e ready ]; do {SLEEP} 0.01; done
echo $$ >>ids; : >started
"""


def is_running(process_id):
    with contextlib.suppress(OSError), open(f"/proc/{process_id}/stat") as status:
        return status.read().rpartition(")")[2].split()[0] != "Z"
    return False


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


class Failing(CommandCase):
    def test_a_failure_costs_one_row_and_keeps_its_output(self):
        body = "echo out; echo err >&2; [ -e once ] || { : >once; exit 5; }"
        result = self.bench(*ONCE, "--repeat", 2, "--", self.write_script("train", body), code=1)

        self.assertEqual([row["status"] for row in self.rows()], ["failed", "ok"])
        self.assertEqual(self.rows()[0]["reason"], "the program exited with code 5: out err")
        self.assertEqual(self.outputs(), [b"out\nerr\n"])
        self.assertIn(str(next(self.runs()[0].glob("output/*")).relative_to(self.folder)), result.stderr)

    def test_a_crash_after_a_reading_is_no_time(self):
        self.bench(*MILLISECONDS, "--", self.write_script("train", "echo 5 ms; kill -ABRT $$"), code=1)
        self.assertEqual(self.rows()[0]["train_s"], "")
        self.assertIn("signal 6", self.rows()[0]["reason"])

    def test_the_reason_is_the_error_and_not_its_stack_trace(self):
        script = self.write("train.py", "def step():\n    raise ValueError('no memory')\nstep()")
        self.bench("--", *PYTHON[:2], script, code=1)
        self.assertRegex(
            self.rows()[0]["reason"], r"code 1: Traceback \(most recent call last\): ValueError: no memory$"
        )

    def test_a_missing_interpreter(self):
        self.write("train", "#!/bin/sh\r\necho\r\n").chmod(0o755)
        self.assertIn("first line", self.bench("--", "./train", code=1).stderr)

    def test_a_flood_of_bytes_keeps_its_end_and_stays_off_the_terminal(self):
        code = "import os\nfor _ in range(4000): os.write(1, bytes(range(256)) * 256)\nos.write(1, b'end'); os._exit(1)"
        result = self.bench(*MILLISECONDS, "--", *PYTHON, code, code=1)

        (output,) = self.outputs()
        self.assertTrue(output.endswith(b"\xfe\xffend") and 2**16 <= len(output) <= 2**17, len(output))
        self.assertNotRegex(result.stderr + result.stdout + self.rows()[0]["reason"], "[\0-\t\v-\x1f\ufffd]")

    def test_a_hang_is_killed_whatever_it_prints(self):
        code = "import time\nwhile True: print('waiting'); time.sleep(0.05)"
        self.bench("--timeout", 2, "--", *PYTHON, code, code=1)

        self.assertRegex(self.rows()[0]["reason"], "hung.*--timeout")
        self.assertTrue(self.outputs()[0].startswith(b"waiting\n"))

    def test_readings_are_signs_of_life(self):
        script = self.write_script("train", f"for _ in 1 2 3 4 5 6 7 8 9 10 11 12; do echo 5 ms; {SLEEP} 0.2; done")
        self.bench(*ONCE, "--timeout", 2, *MILLISECONDS, "--", script)
        self.assertGreater(float(self.rows()[0]["wall_s"]), 2)

    def test_killing_its_own_group_does_not_reach_us(self):
        self.bench("--repeat", 2, "--", self.write_script("train", "kill 0"), code=1)
        self.assertEqual(["signal 15" in row["reason"] for row in self.rows()], [True, True])


class Leaving(CommandCase):
    def survivors(self):
        ids = (self.folder / "ids").read_text().split()
        self.assertEqual(len(ids), 3)
        return [each for each in ids if is_running(each)]

    def test_after_a_good_end(self):
        result = self.bench(*ONCE, "--", self.write_script("train", FAMILY))

        self.assertEqual(self.survivors(), [])
        self.assertEqual((self.rows()[0]["status"], self.rows()[0]["left_running"]), ("ok", "2"))
        self.assertIn("left processes running", result.stderr)

    def test_after_a_hang(self):
        self.bench("--timeout", 2, "--", self.write_script("train", f"{FAMILY}trap '' TERM; wait"), code=1)
        self.assertEqual(self.survivors(), [])

    def stop_second_run(self, number):
        body = f"[ -e once ] || {{ : >once; exit; }}\ntrap ': >tidied; exit' TERM\n{FAMILY}wait"
        process = self.start(*ONCE, "--repeat", 3, "--", self.write_script("train", body), start_new_session=True)

        self.assertTrue(wait_until((self.folder / "started").exists))
        os.killpg(process.pid, number)
        process.communicate()
        self.assertEqual(process.returncode, -number)
        self.assertEqual([row["status"] for row in self.rows()], ["ok"])

    def test_after_ctrl_c(self):
        self.stop_second_run(signal.SIGINT)
        self.assertEqual(self.survivors(), [])
        self.assertTrue((self.folder / "tidied").exists())

    def test_after_kill_9(self):
        self.stop_second_run(signal.SIGKILL)
        self.assertTrue(wait_until(lambda: not self.survivors()))

    def test_what_the_shell_started_beside_us_is_spared(self):
        launcher = self.write_script("launch", f'{SLEEP} 100 >/dev/null 2>&1 & echo $! >tee; exec "$@"')
        self.bench(harness.PROGRAM, "--", SLEEP, 0, program=launcher)

        tee = int((self.folder / "tee").read_text())
        self.assertTrue(is_running(tee))
        os.kill(tee, signal.SIGKILL)


if __name__ == "__main__":
    harness.main()
