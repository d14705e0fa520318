"""Filling equal nodes alike gives the plan that starting one gang after another does."""

import math
import random

import pytest

import closeknit
from closeknit.solver.construct import alike
from closeknit.solver.solution.solution import Solution
from tests.solver.rounds import bugs, cluster, gang

ROLES = {
    "one GPU": {"gpus": 1},
    "pairs": {"gpus": 2, "resources": {"cpu": 9}},
    "hungry for CPU": {"gpus": 1, "resources": {"cpu": 20}},
    "shares": {"gpus": 1, "gpuShare": 0.4},
    "selected nodes": {"gpus": 3, "nodeSelector": {"pool": "a"}},
}


def backlog(role, limit):
    """Some nodes have less CPU, some another pool, and some run a pod."""
    rng, round = random.Random(1), cluster(6, 6, 5, 3)
    for node in round["nodes"]:
        node |= {"labels": {"pool": rng.choice("aab")}, "resources": {"cpu": rng.choice([64, 64, 30])}}
    pods = [{"role": "worker", "index": 0, "node": node["name"]} for node in rng.sample(round["nodes"], 6)]
    gangs = [gang(f"on-{pod['node']}", 1, 2) | {"placement": [pod]} for pod in pods]
    gangs += [gang(f"g{at}", 1, **role) | {"waited": rng.randrange(9)} for at in range(200)]
    queued = {"gangs": [one | {"queue": "q"} for one in gangs], "queues": [{"name": "q", "limit": limit}]}
    return closeknit.Round.parse(round | queued)


@pytest.mark.parametrize("limit", [None, 61])
@pytest.mark.parametrize("role", ROLES.values(), ids=ROLES)
def test_plan_is_that_of_one_gang_after_another(monkeypatch, role, limit):
    round, repeated, repeat = backlog(role, limit), [], Solution.repeat
    monkeypatch.setattr(Solution, "repeat", lambda *asked: repeated.append(asked) or repeat(*asked))
    together = closeknit.solve(round, 0)
    monkeypatch.setattr(alike, "_FEW", math.inf)
    assert repeated and not bugs(together)
    assert together == closeknit.solve(round, 0)
