"""Each case is a process of its own, without site-packages, since the iterator takes over SIGTERM."""

import subprocess
import sys
from pathlib import Path
from textwrap import dedent

from deploy.local.control_plane import free_port, until
from deploy.local.sharing import Training

ROOT = Path(__file__).parents[2]
PRELUDE = """
import os, signal, sys, threading, time
from closeknit.lease import LeaseIterator
save = lambda: print("saved")
term = lambda: os.kill(os.getpid(), signal.SIGTERM)
"""


def ran(script, **env):
    command = [sys.executable, "-S", "-c", PRELUDE + dedent(script)]
    done = subprocess.run(
        command, env={"PYTHONPATH": ROOT, **env}, capture_output=True, text=True, timeout=120
    )
    return done.returncode, done.stdout.split(), done.stderr


def test_outside_a_cluster_it_simply_iterates_as_often_as_asked():
    script = """
        steps = LeaseIterator("abc", checkpoint=save)
        print(len(steps), *steps, *steps, *LeaseIterator(iter("d"), save), threading.active_count())
    """
    assert ran(script) == (0, list("3abcabcd1"), "")


def test_a_loop_that_is_left_early_leaves_its_loader_open():
    script = """
        steps = LeaseIterator((letter for letter in "abc"), save)
        print(next(iter(steps)), *steps)
    """
    assert ran(script) == (0, list("abc"), "")


def test_sigterm_lets_the_step_finish_and_fetches_nothing_more():
    script = """
        def loader():
            for step in range(9):
                print(f"fetched{step}")
                yield step
        for step in LeaseIterator(loader(), save):
            if step == 1:
                term(), term()
            print(f"did{step}")
    """
    assert ran(script) == (143, ["fetched0", "did0", "fetched1", "did1", "saved"], "")


def test_a_signal_between_two_epochs_is_not_lost():
    script = """
        print(*LeaseIterator("ab", save))
        term()
        print("validated")
        print(*LeaseIterator("cd", save))
    """
    assert ran(script) == (143, ["a", "b", "validated", "saved"], "")


def test_an_earlier_handler_runs_only_after_the_save():
    script = """
        signal.signal(signal.SIGTERM, lambda *_: print("theirs") or sys.exit(9))
        for step in LeaseIterator("ab", save):
            term()
            print(step)
    """
    assert ran(script) == (9, ["a", "saved", "theirs"], "")


def test_a_forked_worker_can_still_be_terminated():
    script = """
        LeaseIterator("", save)
        if not (child := os.fork()):
            term()
            os._exit(0)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    """
    assert ran(script) == (0, ["-15"], "")


def test_a_worker_that_dies_of_the_same_signal_costs_no_checkpoint():
    """As with a DataLoader, its death raises in whatever the job is doing, and in the next fetch."""
    script = """
        signal.signal(signal.SIGCHLD, lambda *_: print("died") or 1 / 0)
        def loader():
            yield 0
            term(), os.kill(os.getpid(), signal.SIGCHLD)
            raise RuntimeError("the worker is gone")
        for step in LeaseIterator(loader(), save):
            print(step)
    """
    code, printed, error = ran(script)
    assert (code, printed) == (143, ["0", "died", "saved"]) and "the worker is gone" in error


def test_without_a_signal_a_loaders_failure_is_the_jobs():
    code, printed, error = ran("print(*LeaseIterator((1 / 0 for _ in 'a'), save))")
    assert (code, printed) == (1, []) and "ZeroDivisionError" in error


def test_only_in_a_pod_do_workers_leave_the_process_group():
    script = """
        import multiprocessing, subprocess
        LeaseIterator("", save)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            print(pool.apply(os.getpgrp) == os.getpgrp())
        subprocess.run([sys.executable, "-Sc", ""], preexec_fn=os.setsid)
    """
    assert ran(script) == (0, ["True"], "")
    assert ran(script, KUBERNETES_SERVICE_HOST="127.0.0.1") == (0, ["False"], "")


def test_a_failed_save_is_a_failure_and_a_missing_one_is_refused_at_once():
    code, _, error = ran("for step in LeaseIterator('ab', lambda: 1 / 0): term()")
    assert code == 1 and "ZeroDivisionError" in error
    assert "checkpoint must be a function, not NoneType" in ran("LeaseIterator('ab', save())")[2]


def test_another_thread_may_neither_make_it_nor_iterate():
    for target in (
        "lambda: LeaseIterator('ab', save)",
        "lambda steps=LeaseIterator('ab', save): print(*steps)",
    ):
        _, printed, error = ran(f"threading.Thread(target={target}).start()")
        assert not printed and "RuntimeError: use the LeaseIterator in the main thread" in error


def test_several_ranks_must_agree():
    assert "WORLD_SIZE is 2, so pass agree" in ran("LeaseIterator('ab', save)", WORLD_SIZE="2")[2]
    assert ran("print(*LeaseIterator('ab', save, agree=bool))", WORLD_SIZE="2") == (0, ["a", "b"], "")
    assert ran("print(*LeaseIterator('ab', save))", WORLD_SIZE="1") == (0, ["a", "b"], "")


def test_training_goes_on_when_no_report_can_be_made(tmp_path):
    script = """
        import logging
        logging.getLogger("closeknit.lease").addFilter(lambda record: heard.append(record) or True)
        heard = []
        for step in LeaseIterator(iter(lambda: bool(heard), True), save):
            time.sleep(0.01)
        print("finished")
    """
    server = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(free_port())}
    code, printed, error = ran(script, CLOSEKNIT_LEASE=tmp_path, **server)
    assert (code, printed) == (0, ["finished"])
    assert "cannot report to the scheduler" in error and str(tmp_path / "token") in error


def test_all_ranks_stop_on_the_step_at_which_one_is_signalled(tmp_path):
    job = Training("three", {"fast": 10_000, "slow": 100}, steps=30_000, ranks=3)

    def start(model):
        command = job.job()["spec"]["template"]["spec"]["containers"][0]["command"]
        env = {"PYTHONPATH": ROOT, "PRETEND_GPU": model}
        return [
            subprocess.Popen(command, cwd=tmp_path, env=env | {"JOB_COMPLETION_INDEX": str(rank)})
            for rank in range(3)
        ]

    ranks, notes = start("slow"), [tmp_path / f"three-{rank}.steps" for rank in range(3)]
    until(lambda: notes[2].exists() and notes[2].read_text(), "a step")
    ranks[2].terminate()
    assert [rank.wait(120) for rank in ranks] == [143] * 3
    assert len({file.read_text() for file in notes}) == 1

    job = Training("three", job.rates, len(notes[0].read_text().split()) + 50, ranks=3)
    assert [rank.wait(120) for rank in start("fast")] == [0] * 3
    assert job.faults(tmp_path) == []
    notes[1].write_text(notes[1].read_text() + "7\n")
    assert job.faults(tmp_path) == ["rank 1 of three did not take each step once, in order"]
