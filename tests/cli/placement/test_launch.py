"""Hostfiles, node lists and manifests hand out only room that is free."""

import json

import pytest
from typer.testing import CliRunner

from closeknit.cli import app
from closeknit.cli.placement.launch import emit_places
from closeknit.models import Plan, Round
from closeknit.planning.startable import awaited_evictions


def gang(name, gpus, on=None, **more):
    held = {"placement": [{"role": "w", "index": 0, "node": on}], "ranFor": "1h"} if on else {}
    return {"name": name, "roles": [{"name": "w", "gpus": gpus}], **held, **more}


def placed(name, node, *gpus):
    pod = {"role": "w", "index": 0, "node": node, "gpus": [f"gpu-{gpu}" for gpu in gpus]}
    return {"gang": name, "pods": [pod]}


NODES = [{"name": "big", "gpus": 8}, {"name": "small", "gpus": 2}]
LOW, HIGH = gang("low", 8, on="big", preemptible=True), gang("high", 8, priority=10)


def solve(gangs, *flags):
    arguments = ["solve", "-", "--time-limit=0", *flags]
    return CliRunner().invoke(app, arguments, json.dumps({"nodes": NODES, "gangs": gangs}))


@pytest.mark.parametrize("output", ["hostfile", "nodelist", "manifests"])
def test_a_victims_room_is_handed_out_only_when_asked_for(output):
    gangs, why = [LOW, HIGH, gang("free", 2)], "high can start only after low has been stopped"
    asked = solve(gangs, "-o", output, "--gang=high")
    assert (asked.exit_code, asked.stdout) == (3, "") and f"error: {why}" in asked.stderr
    whole = solve(gangs, "-o", output)
    assert (whole.exit_code, "small" in whole.stdout, "big" in whole.stdout) == (0, True, False)
    later = solve(gangs, "-o", output, "--gang=high", "--after-evictions")
    assert later.exit_code == 0 and "big" in later.stdout
    assert f"warning: {why}" in whole.stderr and f"warning: {why}" in later.stderr


@pytest.mark.parametrize("output", ["hostfile", "nodelist", "manifests"])
@pytest.mark.parametrize(
    ("gangs", "flags", "status"),
    [
        ([LOW, HIGH], ["--gang=low"], 3),
        ([LOW, HIGH], [], 3),
        ([gang("wide", 9)], [], 3),
        ([gang("wide", 9), HIGH], ["--gang=wide"], 3),
        ([gang("wide", 9), HIGH], [], 0),
        ([gang("wide", 9), LOW], ["--gang=low"], 0),
        ([LOW], [], 0),
    ],
)
def test_it_fails_if_what_was_asked_for_does_not_start(output, gangs, flags, status):
    done = solve(gangs, "-o", output, *flags)
    assert done.exit_code == status and not (status and done.stdout)


def test_a_gang_awaits_a_victim_that_was_not_evicted_for_it_only_if_it_needs_the_room():
    gangs = [gang("low", 6, on="big", preemptible=True), gang("high", 4, priority=10)]
    gangs[0]["placement"][0]["gpus"] = [f"gpu-{gpu}" for gpu in range(6)]
    round = Round.parse({"nodes": NODES, "gangs": [*gangs, gang("rider", 2), gang("beside", 2)]})
    placements = [
        placed("high", "big", 0, 1, 2, 3),
        placed("rider", "big", 4, 5),
        placed("beside", "big", 6, 7),
    ]
    plan = Plan.parse(
        {"placements": placements, "evictions": [{"gang": "low", "action": "preempt", "for": "high"}]}
    )
    assert awaited_evictions(round, plan) == {"high": [*plan.evictions], "rider": [*plan.evictions]}


def test_a_moved_gang_and_the_gang_that_it_makes_room_for_both_wait(capsys):
    round = Round.parse({"nodes": NODES, "gangs": [gang("old", 2, on="big", movable=True), HIGH]})
    move = placed("old", "small", 0, 1) | {"action": "move", "for": "high"}
    plan = Plan.parse({"placements": [placed("high", "big", *range(8))], "evictions": [move]})
    assert list(awaited_evictions(round, plan)) == ["high", "old"]
    assert not emit_places(round, plan, "old", False, str)
    assert "old can start only after old has left" in capsys.readouterr().err
