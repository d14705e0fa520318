"""A round goes out as a model, another solver solves it, and its solution comes back as a plan."""

import os
import re
import subprocess
import sys

import pytest
from hypothesis import given, strategies

import closeknit
from closeknit.models import InputError
from closeknit.solver.export import model as exported
from closeknit.solver.export import objective
from tests.adapters.milp.solvers import cbc, highs
from tests.cases.building import cluster, gang, gangs, node, round_of
from tests.reference.brute_force import searched
from tests.reference.tiny_rounds import tiny_rounds
from tests.sampling import fewer
from tests.solver.rounds import greedy_misses, with_options

PRIORITY = round_of(cluster([1]) + gang("low", "1x8") + gang("high", "1x1", priority=9))
PREEMPT = round_of(
    cluster([1]) + gang("low", "1x8", on="a0", preemptible=True) + gang("high", "1x8", priority=9)
)
WAYS = [(highs, "m.lp"), (highs, "m.mps"), (cbc, "m.lp"), (cbc, "m.mps")]


def through(round, solver, path):
    assert closeknit.export_model(round, path) == ()
    assert "leaves out" not in path.read_text()
    plan = closeknit.read_solution(round, solver(path))
    assert closeknit.verify(round, plan).ok and plan.status == "feasible"
    return plan


def started(plan):
    return [placement.gang for placement in plan.placements]


@pytest.mark.parametrize(("solver", "name"), WAYS)
def test_one_gpu_of_a_higher_priority_beats_eight(solver, name, tmp_path):
    assert started(through(PRIORITY, solver, tmp_path / name)) == ["high"]


@pytest.mark.parametrize(("solver", "name"), WAYS)
def test_a_higher_priority_preempts(solver, name, tmp_path):
    plan = through(PREEMPT, solver, tmp_path / name)
    assert [(one.gang, one.action, one.for_) for one in plan.evictions] == [("low", "preempt", "high")]


def test_a_round_with_nothing_to_decide_has_a_model(tmp_path):
    assert through(closeknit.Round.parse({}), highs, tmp_path / "m.lp").placements == ()


@pytest.mark.proof
@fewer(2)
@given(
    tiny_rounds({"priority", "reclaim", "limits", "moves"}) | tiny_rounds(live=True),
    strategies.sampled_from(WAYS),
)
def test_its_optimum_is_closeknits(tmp_path_factory, round, way):
    round, (solver, name) = with_options(round, effort=5000), way
    path = tmp_path_factory.mktemp("model") / name
    left_out, own = closeknit.export_model(round, path), closeknit.solve(round)
    plan = closeknit.read_solution(round, solver(path))
    assert own.status == "optimal" and all(one.startswith("the last tie") for one in left_out)
    assert searched(closeknit.verify(round, plan).costs) == searched(closeknit.verify(round, own).costs)


def many_priorities():
    """Each priority's gangs of 3 and 2 GPUs compete for what is left of 28."""
    rivals = (gang(f"p{p}x{size}", f"1x{size}", priority=p) for p in range(12) for size in (2, 3))
    return round_of(sum(rivals, cluster([2, 2], gpus=7)))


def test_steps_too_many_for_one_sum_are_pinned_at_their_proven_values(tmp_path):
    plan = through(round := many_priorities(), highs, tmp_path / "m.lp")
    assert "cost.work.p11 is pinned at -5, its proven optimum" in (tmp_path / "m.lp").read_text()
    assert plan.score.objectives == closeknit.solve(with_options(round, effort=3000)).score.objectives


def test_what_is_neither_proven_nor_weighed_is_said_to_be_left_out(tmp_path, monkeypatch):
    monkeypatch.setattr(objective, "_HEAVIEST", 1)
    (said,) = closeknit.export_model(greedy_misses(effort=0), tmp_path / "m.lp")
    text = (tmp_path / "m.lp").read_text()
    assert "cost.opened" in said and "cost.work" not in said
    assert "It leaves out the last" in text and "pin." not in text


def test_it_says_that_no_restart_goes_first(tmp_path):
    restarts = [{"gang": "g", "pods": [{"role": "worker", "index": 0, "node": "a1"}]}]
    round = round_of(cluster([2], restarts=restarts) + gang("g", "1x8"))
    assert closeknit.export_model(round, tmp_path / "m.lp") == (
        'that gangs which restart or take a spare back go first: "g"',
    )


def test_a_users_cap_is_kept_and_a_function_is_said_to_be_left_out(tmp_path):
    round, path = round_of(cluster([2], options={"effort": 50}) + gangs("g", "1x8", 2)), tmp_path / "m.lp"
    cap = closeknit.DomainCap("power", "leaf", 10, lambda gang, role: role.gpus)
    assert closeknit.export_model(round, path, rules=[cap]) == ()
    assert closeknit.read_solution(round, highs(path), rules=[cap]).score.gangs == 1
    rule = closeknit.GangRule("not a1", lambda gang, nodes: nodes[-1].name != "a1")
    assert closeknit.export_model(round, path, rules=[rule]) == ('your rules that are functions: "not a1"',)
    with pytest.raises(InputError, match="the rule not a1 does not allow"):
        closeknit.read_solution(round, highs(path), rules=[rule])


def test_names_tell_of_gangs_and_domains(tmp_path):
    sketch = gang("old", "1x4", on="a0", preemptible=True) + gang("new", "3x4", priority=1, required="leaf")
    closeknit.export_model(round_of(cluster([2, 2]) + sketch), tmp_path / "m.lp")
    words = set(re.findall(r"[\w.]+", (tmp_path / "m.lp").read_text()))
    assert {"start.new", "pods.new.worker.b1", "preempt.old.for.new", "levels.new.b", "whole.new"} <= words


@pytest.mark.parametrize(("solver", "name"), WAYS)
def test_any_names_are_valid_and_distinct(solver, name, tmp_path):
    odd = [
        "a-b",
        "a_b",
        "a.b",
        "a_b_2",
        "1e5",
        "end",
        "训练",
        "推理",
        "x:y/z+[1]",
        "n" * 120 + "1" + "n" * 120,
    ]
    odd += ["n" * 120 + "2" + "n" * 120]
    parts = (node(text, {"leaf": text}) + gang(text, roles=[{"name": text, "gpus": 4}]) for text in odd)
    plan = through(round_of(sum(parts, cluster(gpus=4))), solver, tmp_path / name)
    assert sorted(started(plan)) == sorted(odd)
    assert 'a_b_3 is the gang "a-b"' in (tmp_path / name).read_text(encoding="ascii")


def test_one_round_gives_one_file_in_any_process(tmp_path):
    script = (
        "import sys, closeknit; from tests.reference.tiny_rounds import tiny_round;"
        "closeknit.export_model(tiny_round(5, {'by_model', 'reclaim', 'flavors', 'rails'}), sys.argv[1])"
    )
    for seed in "12":
        command = [sys.executable, "-c", script, tmp_path / f"{seed}.lp"]
        subprocess.run(command, check=True, env=os.environ | {"PYTHONHASHSEED": seed})
    assert (tmp_path / "1.lp").read_bytes() == (tmp_path / "2.lp").read_bytes()


def test_a_round_too_large_is_refused_and_nothing_is_written(tmp_path, monkeypatch):
    monkeypatch.setattr(exported, "MAX_COUNTS", 10)
    with pytest.raises(InputError, match="about 12 variables, and the limit is 10"):
        closeknit.export_model(round_of(cluster([4]) + gangs("g", "1x1", 3)), tmp_path / "m.lp")
    assert not list(tmp_path.iterdir())


@pytest.fixture
def solved(tmp_path):
    """The lines of an optimal solution of PREEMPT, as Gurobi writes them."""
    closeknit.export_model(PREEMPT, tmp_path / "m.lp")
    return highs(tmp_path / "m.lp").read_text().split("# Columns")[1].split("# Rows")[0].partition("\n")[2]


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        ("start.high 1", "start.high 0.5", r"s\.sol:\d+: start\.high: is 0\.5, which is not whole"),
        ("start.high 1", "start.high 2", "start.high: is 2, and must be from 0 to 1"),
        ("start.high 1", "start.hihg 1", "start.hihg: is no variable of this round's model"),
        ("start.high 1", "start.high 0", "s.sol: is infeasible: it breaks the row"),
        ("model.", "# model.", "is no solution of this round's model"),
    ],
)
def test_a_faulty_solution_is_refused(solved, old, new, error, tmp_path):
    (tmp_path / "s.sol").write_text(solved.replace(old, new))
    with pytest.raises(InputError, match=error):
        closeknit.read_solution(PREEMPT, tmp_path / "s.sol")


def test_a_solution_of_another_round_is_refused(solved, tmp_path):
    (tmp_path / "s.sol").write_text(solved)
    low, high = PREEMPT.gangs
    with pytest.raises(InputError, match="is of another model"):
        closeknit.read_solution(PREEMPT.replace(gangs=(low, high.replace(priority=8))), tmp_path / "s.sol")


def test_a_poor_solution_is_read_as_it_stands(tmp_path):
    closeknit.export_model(PRIORITY, tmp_path / "m.lp")
    mark = re.search(r"model\.\w+", (tmp_path / "m.lp").read_text())[0]
    (tmp_path / "s.sol").write_text(f"solution status: optimal solution found\n{mark} 1\n")
    plan = closeknit.read_solution(PRIORITY, tmp_path / "s.sol")
    assert (plan.status, plan.placements) == ("feasible", ())
    assert {one.message for one in plan.unplaced} == {
        "it would fit, but the other solver's solution leaves it waiting"
    }


def test_a_broken_gang_that_is_preempted_waits_for_its_own_reason(tmp_path):
    broken = gang("broken", "2x8", on="a0", preemptible=True)
    plan = through(
        round_of(cluster([1]) + broken + gang("high", "1x8", priority=9)), highs, tmp_path / "m.lp"
    )
    assert [(one.gang, one.reason) for one in plan.unplaced] == [("broken", "capacity")]


@pytest.mark.parametrize(
    "solver",
    [
        lambda path: highs(path, 1),
        lambda path: highs(path, 4),
        lambda path: cbc(path, "printingOptions", "all"),
    ],
)
def test_the_solvers_other_styles_are_read(solver, tmp_path):
    assert started(through(PREEMPT, solver, tmp_path / "m.lp")) == ["high"]
