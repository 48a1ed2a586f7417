"""Workers that die or hang, and parents that are interrupted or killed."""

import os
import signal
import time
from pathlib import Path

from harness import linux_only, main, parse_csv
from quick import QuickCase, sabotage

THREE_WORKERS = ("--repeat", 3, "--epochs", 2)
IN_THE_SECOND_WORKER = 3  # after its first epoch


def state_of(process_id):
    """Return the kernel's letter for it, which is Z for a process that has ended."""
    try:
        return Path(f"/proc/{process_id}/stat").read_text().rpartition(")")[2].split()[0]
    except OSError:
        return "Z"


def arm():
    """A shell has its background jobs ignore Ctrl-C, and the tests may be one."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def outcomes(rows):
    return [f"{row['repeat']}.{row['epoch']} {row['status']}" for row in rows]


class Workers(QuickCase):
    def assert_costs_one_row(self, fault, reason, *words):
        result = self.train(*THREE_WORKERS, *words, env=sabotage(fault, IN_THE_SECOND_WORKER), code=1)
        rows = self.saved_rows()

        self.assertEqual(outcomes(rows), ["1.1 ok", "1.2 ok", "2.1 ok", "2.2 failed", "3.1 ok", "3.2 ok"])
        self.assertEqual(rows[3]["train_s"], "")
        self.assertRegex(rows[3]["reason"], reason)
        self.assertIn(rows[3]["reason"], result.stderr)

    def test_a_crash_costs_one_row(self):
        self.assert_costs_one_row("crash", "Segmentation fault")

    def test_an_abort_is_saved_with_its_last_words(self):
        self.assert_costs_one_row("abort", "Aborted.*a library's last words")

    def test_a_kill_points_to_memory(self):
        self.assert_costs_one_row("kill", "signal 9.*memory")

    def test_an_early_exit_is_no_success(self):
        self.assert_costs_one_row("exit", "exited with code 0")

    def test_a_hang_that_keeps_printing_is_ended(self):
        self.assert_costs_one_row("chatter", "hung.*--timeout", "--timeout", 2)

    def test_a_hang_with_closed_pipes_is_ended(self):
        self.assert_costs_one_row("hang-with-closed-pipes", "hung", "--timeout", 2)

    def test_a_crash_is_told_though_our_parent_ignores_its_children(self):
        def ignore_children():
            signal.signal(signal.SIGCHLD, signal.SIG_IGN)

        result = self.train(env=sabotage("crash", 1), preexec_fn=ignore_children, code=1)
        self.assertIn("Segmentation fault", result.stderr)

    def test_a_workers_end_is_noticed_though_our_parent_blocks_the_signal(self):
        self.train("--timeout", 5, preexec_fn=lambda: signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGCHLD}))

    def test_closed_standard_streams_do_no_harm(self):
        def close_streams():
            os.close(0)
            os.close(2)

        self.assertEqual(self.train(preexec_fn=close_streams).rows[0]["train_loss"], self.train().rows[0]["train_loss"])


@linux_only("these signals")
class Parents(QuickCase):
    def start_and_wait(self, *words, first=arm):
        """Return the parent, and the ID of its second worker, which waits between its epochs."""
        waiting = sabotage("wait", IN_THE_SECOND_WORKER)
        parent = self.start(*self.quick, *THREE_WORKERS, *words, env=waiting, start_new_session=True, preexec_fn=first)
        self.link = self.folder / "waiting"
        self.wait_until(self.link.is_symlink)
        return parent, int(os.readlink(self.link))

    def assert_finished_epochs_kept(self, parent, worker, sent):
        stdout, _ = parent.communicate(timeout=60)
        self.assertEqual(parent.returncode, -sent)
        self.assertEqual(outcomes(self.saved_rows()), ["1.1 ok", "1.2 ok", "2.1 ok"])
        self.assertEqual(parse_csv(stdout), self.saved_rows())
        self.assertEqual(state_of(worker), "Z")

    def test_ctrl_c_keeps_finished_epochs(self):
        parent, worker = self.start_and_wait()
        os.killpg(parent.pid, signal.SIGINT)
        self.assert_finished_epochs_kept(parent, worker, signal.SIGINT)

    def test_ctrl_c_may_end_the_reader_of_our_notes_too(self):
        parent, worker = self.start_and_wait()
        parent.stderr.close()
        parent.stderr = None
        os.killpg(parent.pid, signal.SIGINT)
        self.assert_finished_epochs_kept(parent, worker, signal.SIGINT)

    def test_termination_of_the_parent_alone(self):
        parent, worker = self.start_and_wait()
        parent.terminate()
        self.assert_finished_epochs_kept(parent, worker, signal.SIGTERM)

    def test_kill_9_leaves_no_worker(self):
        parent, worker = self.start_and_wait()
        parent.kill()
        parent.communicate()
        self.wait_until(lambda: state_of(worker) == "Z")
        self.assertEqual(outcomes(self.saved_rows()), ["1.1 ok", "1.2 ok"])

    def test_kill_9_leaves_no_other_program_either(self):
        self.write_script("bin/gnuplot", f"echo $$ >{self.folder}/id; exec /bin/sleep 100")
        written = self.write("id", "")
        parent = self.start("report", self.write("in.csv", "mode,train_s\ncpu,1\n"), "--out", "out")
        self.wait_until(written.read_text)
        parent.kill()
        parent.communicate()
        self.wait_until(lambda: state_of(int(written.read_text())) == "Z")

    def test_under_nohup_a_hangup_ends_nothing(self):
        parent, _ = self.start_and_wait(first=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN))
        os.killpg(parent.pid, signal.SIGHUP)
        self.link.unlink()
        parent.communicate()
        self.assertEqual((parent.returncode, [row["status"] for row in self.saved_rows()]), (0, ["ok"] * 6))

    def test_a_pause_is_no_hang(self):
        parent, _ = self.start_and_wait("--timeout", 2)
        time.sleep(0.05)
        parent.send_signal(signal.SIGSTOP)
        time.sleep(2.1)
        parent.send_signal(signal.SIGCONT)
        time.sleep(0.3)
        self.link.unlink()
        self.assertEqual((parent.communicate()[1].count("hung"), parent.returncode), (0, 0))

    def test_the_worker_has_our_name_and_goes_first_when_memory_runs_out(self):
        _, worker = self.start_and_wait()
        self.assertEqual(Path(f"/proc/{worker}/oom_score_adj").read_text(), "1000\n")
        self.assertEqual(Path(f"/proc/{worker}/comm").read_text(), "lenet-bench\n")

    def test_a_run_that_is_tidied_away_is_saved_again(self):
        parent, _ = self.start_and_wait()
        self.results.rename(self.folder / "attic")
        self.link.unlink()
        parent.communicate()
        self.assertEqual((parent.returncode, len(self.saved_rows())), (0, 6))
        self.assertEqual(len(list(self.results.glob("*/nets/*/tiny.net"))), 1)


if __name__ == "__main__":
    main()
