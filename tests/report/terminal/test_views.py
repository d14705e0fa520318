import io

import pytest
from rich.console import Console

from closeknit import Plan, Round, verify
from closeknit.planning.explain import Explanation
from closeknit.report.terminal.explanation import explanation_view
from closeknit.report.terminal.plan import plan_view
from closeknit.report.terminal.screen import render
from closeknit.report.terminal.verdict import verdict_view

ROUND = Round.parse(
    {
        "levels": ["spine", "leaf"],
        "nodes": [
            {"name": "n[1-2]", "gpus": 2, "topology": {"spine": "s", "leaf": "l0"}},
            {"name": "n[3-99]", "gpus": 2, "topology": {"spine": "s", "leaf": "l1"}},
        ],
        "gangs": [
            {"name": "wide", "roles": [{"name": "w", "replicas": 3, "gpus": 2}]},
            {"name": "long", "roles": [{"name": "w", "replicas": 40, "gpus": 2}]},
            {"name": "[/bold]:smile:", "roles": [{"name": "w", "gpus": 1}]},
            *({"name": f"g{n}", "roles": [{"name": "w", "gpus": 1}]} for n in range(60)),
        ],
    }
)


def placed(gang, nodes, gpus=("gpu-0", "gpu-1")):
    pods = [{"role": "w", "index": index, "node": f"n{n}", "gpus": gpus} for index, n in enumerate(nodes)]
    return {"gang": gang, "pods": pods}


def shown(blocks, width=120):
    text = render(blocks, Console(file=io.StringIO(), width=width, force_terminal=False))
    assert max(map(len, text.splitlines())) <= width
    return [" ".join(line.split()) for line in text.splitlines()]


def test_a_plan_says_where_why_and_how_good():
    plan = Plan.parse(
        {
            "placements": [placed("[/bold]:smile:", [4], ["gpu-1"]), placed("wide", [3, 1, 2])],
            "unplaced": [{"gang": "g0", "message": "no [red]room\x1b[2J"}],
            "score": {"gangs": 2, "gpus": 7, "work": 7, "hops": 6, "excessHops": 2},
            "greedy": {"gangs": 1, "gpus": 6, "work": 6, "hops": 6, "excessHops": 2},
            "bounds": {"gpus": 8, "excessHops": 0},
        }
    )
    assert shown(plan_view(ROUND, plan, 0.5)) == [
        "Starting: 2 gangs, 7 GPUs",
        "gang GPUs hops within nodes",
        "wide 6 6 s (2 × leaf) n[1-3]",
        "[/bold]:smile: 1 0 l1 n4 (gpu-1)",
        "",
        "Waiting: 1 gang, 1 GPU",
        "gang GPUs why",
        r"g0 1 no [red]room\x1b[2J",
        "",
        "Feasible plan in 0.50 s: the best found, and not proven optimal",
        "plan greedy bound",
        "gangs started 2 1",
        "GPUs started 7 6 at most 8",
        "hops 6 6",
        "excess hops 2 2 at least 0",
    ]


@pytest.mark.parametrize("width", [60, 80, 120])
def test_long_lists_are_cut_unless_all_is_asked_for(width):
    plan = Plan.parse(
        {
            "placements": [placed("long", range(11, 91, 2))]
            + [placed(f"g{n}", [10 + 2 * n], ["gpu-0"]) for n in range(30)],
            "unplaced": [{"gang": f"g{n}", "message": "no room"} for n in range(30, 60)],
        }
    )
    cut = shown(plan_view(ROUND, plan, 1), width)
    assert "and 19 more (--all shows them)" in cut and "and 22 more (--all shows them)" in cut
    assert cut[-1].startswith("excess hops")
    whole = "".join(shown(plan_view(ROUND, plan, 1, everything=True), width))
    assert "more" not in whole and "g59" in whole and "89]" in whole


def pods(*nodes, first=0, **devices):
    return [{"role": "w", "index": index, "node": node} | devices for index, node in enumerate(nodes, first)]


def test_a_plan_shows_evictions_repairs_reservations_and_shares():
    elastic = [{"name": "w", "replicas": 2, "minReplicas": 1, "gpus": 1}]
    pair = [{"name": "w", "replicas": 2, "gpus": 1}]
    shares = [{"name": "w", "gpuShare": 0.25, "nics": 1}]
    nics = [{"name": "ib0"}, {"name": "ib1"}]
    round = Round.parse(
        {
            "nodes": [{"name": "n[1-9]", "gpus": 1, "nics": nics, "devices": [{"name": "fpga"}]}],
            "queues": [{"name": "team", "parent": "[org]"}, {"name": "other"}, {"name": "[org]"}],
            "gangs": [
                {"name": "shrunk", "roles": elastic, "placement": pods("n1", "n2")},
                {"name": "moved", "roles": elastic, "placement": pods("n3")},
                {"name": "mended", "roles": pair, "placement": pods("n4", "gone")},
                {"name": "grown", "roles": elastic, "placement": pods("n5")},
                {"name": "small", "roles": shares},
                {"name": "big", "roles": elastic},
            ],
        }
    )
    one = {"gpus": ["gpu-0"]}
    hops = {"measure": "excessHops", "withinQuota": True, "priority": 5}
    plan = Plan.parse(
        {
            "evictions": [
                {"gang": "shrunk", "action": "preempt", "for": "mended", "pods": pods("n2", first=1)},
                {"gang": "moved", "action": "move", "for": "small", "pods": pods("n6", **one)},
            ],
            "placements": [
                {"gang": "grown", "pods": pods("n7", first=1, **one)},
                {"gang": "small", "pods": pods("n3", nics=["ib1"], devices={"r": ["fpga"]}, **one)},
                {"gang": "mended", "pods": pods("n2", first=1, **one)},
            ],
            "unplaced": [{"gang": "big", "message": "no room"}],
            "reservations": [{"gang": "big", "nodes": "n[8-9]"}],
            "queues": [
                {"queue": "team", "fairShare": 2.666, "held": 0.25, "demand": 3},
                {"queue": "other", "fairShare": 1, "held": 5, "demand": 6},
                {"queue": "[org]", "fairShare": 3, "held": 0.25, "demand": 3, "quota": 4},
            ],
            "score": {
                "gangs": 3,
                "gpus": 2.25,
                "work": 2.25,
                "preemptedGpus": 1,
                "movedGpus": 1,
                "objectives": [hops | {"value": 4}, {"measure": "work", "priority": 0, "value": 1}],
            },
            "bounds": {"open": hops | {"value": 2}},
        }
    )
    assert "\n".join(shown(plan_view(round, plan, 1))) == (
        """Evicting: 2 gangs, 2 GPUs
gang GPUs action for from to
shrunk 1 preempt 1 extra mended n2
moved 1 move small n3 n6

Mending: 1 gang, 1 GPU
gang GPUs hops nodes
mended +1 2 n2

Starting: 1 gang, 0.25 GPUs
gang GPUs hops nodes
small 0.25 0 n3 (ib1 fpga)

Growing: 1 gang, 1 GPU
gang GPUs hops nodes
grown +1 2 n7

Waiting: 1 gang, 1 GPU
gang GPUs why
big 1 no room

Reserved: 2 nodes
for nodes
big n[8-9]

Queues: GPUs after the plan
queue holds fair share demand quota
[org] 0.25 3 3 4
team 0.25 2.666 3
other 5 1 6

Feasible plan in 1.00 s: the best found, and not proven optimal
plan
gangs started 3
GPUs started 2.25
GPUs preempted 1
GPUs moved 1
hops 0
excess hops 0
Proven best up to excess hops (priority 5, within quota): the plan has 4, and any has at least 2"""
    )


@pytest.mark.parametrize("width", [60, 120])
def test_an_explanation_takes_no_text_for_markup(width):
    odd = "[/b]\x1b[2J"
    place = {"pods": 1, "gpus": 0.5, "nodes": ["n1"], "domains": {"leaf": ["[bold]"]}, "brokenPreferences": 0}
    term = {"measure": "starving", "value": 8, "priority": 0, "waited": 5400}
    explanation = Explanation.parse(
        {
            "gang": odd,
            "fate": "lost",
            "summary": odd,
            "proven": False,
            "notes": [odd],
            "conflict": [{"path": odd, "value": {"size": 2}, "meaning": odd}],
            "contest": {"plan": term, "withGang": term | {"value": 0}},
            "others": [{"gang": odd, "part": "takesRoom", "gpus": 8, "priority": 1, "nodes": ["n1", "n2"]}],
            "alone": place | {"hops": 4, "leastHops": 2},
            "remedies": [{"change": odd}],
        }
    )
    lines = shown(explanation_view(explanation), width)
    assert "\x1b" not in "".join(lines) and "".join(lines).count("[/b]") == 7 and "leaf [bold]" in lines
    assert "hops 4 (floor 2)" in lines and any(line.startswith("Not proven") for line in lines)


def test_an_empty_round():
    assert shown(plan_view(Round(), Plan(placements=()), 0))[0] == "No gang is waiting"


def test_a_verdict_names_each_violation():
    good = verify(ROUND, Plan.parse({"placements": [placed("wide", [1, 2, 3])]}))
    assert shown(verdict_view(good))[0] == "The plan is valid"
    bad = verify(ROUND, Plan.parse({"placements": [placed("wide", [1, 2])]}))
    lines = shown(verdict_view(bad))
    assert lines[1].startswith("wide whole ")
    assert "The plan is not valid: 1 violation" in lines
