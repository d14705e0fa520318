"""A real child process that goes wrong in each way. The solve must return a verified plan all the same."""

import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import closeknit
from closeknit.solver import session
from closeknit.solver.api import Solver
from closeknit.solver.process import supervisor
from tests.solver.rounds import greedy_misses


@pytest.fixture
def sabotage(monkeypatch):
    """Run the real worker with another search. `real` is the real one."""

    def install(body):
        lines = ["import os, time, closeknit.solver.process.worker as worker", "real = worker.search"]
        lines += [f"def search(job, budget, floor, report): {body}", "worker.search = search; worker.main()"]
        monkeypatch.setattr(supervisor, "PROGRAM", "\n".join(lines))

    supervisor.close_all()
    yield install
    supervisor.close_all()


def test_a_search_that_hangs_gives_greedy(sabotage):
    sabotage("time.sleep(600)")
    supervisor.warm_up(supervisor.STARTUP)  # or, on a busy machine, the limit ends before the search begins
    plan = closeknit.solve(greedy_misses(), 0.3)
    assert (plan.status, plan.score.gpus, plan.warnings) == ("fallback", 96, ())


@pytest.mark.parametrize(
    ("body", "warning"), [("os.abort()", "its process ended"), ("raise KeyError('oops')", "oops")]
)
def test_a_search_that_crashes_gives_greedy(sabotage, body, warning):
    sabotage(body)
    plan = closeknit.solve(greedy_misses(), 600)
    assert (plan.status, plan.score.gpus) == ("fallback", 96) and warning in plan.warnings[0]


def test_what_was_found_before_a_crash_is_kept(sabotage):
    sabotage("real(job, budget, floor, lambda found: os.abort() if found is None else report(found))")
    plan = closeknit.solve(greedy_misses(), 30)
    assert plan.score.gpus == 120 and "its process ended" in plan.warnings[0]


def test_a_wrong_draft_does_not_get_out(sabotage):
    sabotage(
        "real(job, budget, floor, lambda f: report(dict.fromkeys(f, f[0]) if isinstance(f, dict) else f))"
    )
    round = greedy_misses()
    assert closeknit.verify(round, closeknit.solve(round, 30)).ok


@pytest.mark.parametrize(("allowance", "limit"), [("STARTUP", 600), ("UNCOUNTED", 0.5)])
def test_a_child_that_never_starts_gives_greedy(sabotage, monkeypatch, allowance, limit):
    monkeypatch.setattr(supervisor, "PROGRAM", "import time; time.sleep(600)")
    monkeypatch.setattr(supervisor, allowance, 0.2)
    plan = closeknit.solve(greedy_misses(), limit)
    assert plan.status == "fallback" and all("did not start" in warning for warning in plan.warnings)
    assert plan.warnings or limit < 1  # on a busy machine greedy may leave no time to wait in


def test_a_child_that_loads_slowly_is_awaited_while_the_limit_lasts(sabotage, monkeypatch):
    monkeypatch.setattr(supervisor, "UNCOUNTED", 0)
    assert closeknit.solve(greedy_misses(), 60).status == "optimal"


def test_the_limit_covers_the_loading_of_a_child_that_replaces_another(sabotage, monkeypatch):
    monkeypatch.setattr(supervisor, "UNCOUNTED", 600)
    real = supervisor.PROGRAM
    monkeypatch.setattr(supervisor, "PROGRAM", "")
    assert "its process ended" in closeknit.solve(greedy_misses(), 30).warnings[0]
    monkeypatch.setattr(supervisor, "PROGRAM", f"import time; time.sleep(5); {real}")
    assert closeknit.solve(greedy_misses(), 0.5).status == "fallback"


def test_the_solve_after_a_hang_gets_a_new_child(sabotage, monkeypatch):
    sabotage("time.sleep(600)")
    supervisor.warm_up(supervisor.STARTUP)
    assert closeknit.solve(greedy_misses(), 0.3).status == "fallback"
    monkeypatch.undo()
    assert closeknit.solve(greedy_misses(), 30).status == "optimal"


def test_a_late_child_that_was_slow_to_load_is_kept(sabotage, monkeypatch):
    sabotage("real(job, budget, floor, report); time.sleep(1)")
    monkeypatch.setattr(supervisor, "PROGRAM", f"import time; time.sleep(3); {supervisor.PROGRAM}")
    children = []
    for _ in range(2):
        assert closeknit.solve(greedy_misses(), 60).status == "optimal"
        children += supervisor._spare
    assert children[0] is children[1]


def test_ctrl_c_returns_the_plan_so_far(sabotage, tmp_path):
    os.mkfifo(running := tmp_path / "running")
    sabotage(f"floor(); open({str(running)!r}, 'w').close(); time.sleep(600)")

    def interrupt():
        running.read_text()
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    threading.Thread(target=interrupt, daemon=True).start()
    plan = closeknit.solve(greedy_misses(), 600)
    assert plan.score.gpus == 96 and "interrupted" in plan.warnings[0]


def test_threads_solve_side_by_side():
    with ThreadPoolExecutor(2) as pool:
        plans = list(pool.map(closeknit.solve, [greedy_misses(timeLimit=30)] * 2))
    assert [plan.score.gpus for plan in plans] == [120, 120]


def test_a_script_needs_no_main_guard(tmp_path):
    (script := tmp_path / "script.py").write_text(
        "import closeknit\nprint(closeknit.solve(closeknit.read('examples/demo.yaml'), 30).status)"
    )
    assert subprocess.run([sys.executable, script], capture_output=True, text=True).stdout == "optimal\n"


def test_the_caller_can_have_greedy_before_the_search():
    early = []
    plan = Solver(greedy_misses()).solve(30, on_greedy=early.append)
    assert [(one.status, one.score.gpus) for one in [*early, plan]] == [("fallback", 96), ("optimal", 120)]


def test_a_first_solve_is_searched_though_greedy_had_to_wait_for_a_core(sabotage, monkeypatch):
    monkeypatch.setattr(supervisor, "UNCOUNTED", 600)
    monkeypatch.setattr(supervisor, "PROGRAM", f"import time; time.sleep(1); {supervisor.PROGRAM}")
    greedy = session.greedy
    monkeypatch.setattr(session, "greedy", lambda *asked: time.sleep(3.5) or greedy(*asked))
    assert closeknit.solve(greedy_misses(), 3).status != "fallback"
