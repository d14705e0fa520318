"""The sample cluster has 16 GPUs."""

from itertools import product

import pytest
from hypothesis import given, strategies

from closeknit.models import Round
from closeknit.models.steps import WITHIN_QUOTA
from closeknit.state.cluster.least_excess import CANNOT_FIT
from closeknit.state.standing import Standing
from tests.check.samples import H100_ON_B, cluster, gang, queue


def standing(*gangs, **fields):
    return Standing(cluster(*gangs, **fields))


@pytest.mark.parametrize(
    ("fields", "state", "need", "held_gpus"),
    [
        ({}, "waiting", 4000, 0),
        ({"on": "a:01 z:01", "waited": 599}, "broken", 2000, 2000),
        ({"on": "a:01", "waited": 600}, "overdue", 2000, 2000),
        ({"on": "z:01", "waited": 600}, "broken", 4000, 0),
        ({"on": "a:01 b"}, "running", 0, 4000),
    ],
)
def test_states(fields, state, need, held_gpus):
    found = standing(gang(replicas=3, minReplicas=2, gpus=2, **fields)).gangs["g"]
    assert (found.state, found.need, found.held_gpus) == (state, need, held_gpus)


def test_turns():
    in_turn = [
        gang("owner", queue="q", priority=-5),
        gang("high", priority=1),
        gang("broken", 2, on="a:0"),
        gang("older", waited="2h"),
        gang("starving", waited="1h"),
        gang("other", waited=60),
    ]
    gangs = standing(*reversed(in_turn), queues=[queue("q", quota=1)]).gangs
    assert sorted(gangs, key=lambda name: gangs[name].turn) == [each["name"] for each in in_turn]


def test_a_starving_gang_is_not_patient():
    gangs = standing(gang(), gang("h", waited="30m"), options={"patience": "1h"}).gangs
    assert [(each.patient, each.starving) for each in gangs.values()] == [(True, False), (False, True)]


@pytest.mark.parametrize(
    ("quota", "gangs", "within"),
    [
        (4, [gang("x", gpus=3, priority=1), gang("y", gpus=2), gang("z")], "xz"),
        (4, [gang("r", gpus=3, on="a"), gang("x", gpus=2), gang("y")], "y"),
        (4, [gang("x", gpus=3), gang("y", gpus=4)], "y"),
        (4, [gang("x", gpus=3, waited=1), gang("y", gpus=4)], "x"),
        (6, [gang("never", gpus=5), gang("y", gpus=4)], "y"),
        (9, [gang("never", 9, topology={"required": "leaf"}), gang("y")], "y"),
        (4, [gang("never", gpus=3, locality={"nvlink": "required"}), gang("y", gpus=2)], "y"),
        (0, [gang("r", on="a"), gang("x", gpus=0)], ""),
        (
            {"A100": 1, "H100": 2},
            [gang("x", gpus=2, priority=1), gang("y", gpuModels=["H100"]), gang("z")],
            "xz",
        ),
    ],
)
def test_who_is_within_quota(quota, gangs, within):
    queues = [queue("top", quota=quota), queue("q", parent="top")]
    found = standing(*(each | {"queue": "q"} for each in gangs), queues=queues, nodes=H100_ON_B).gangs
    assert "".join(name for name in found if found[name].stage.group == WITHIN_QUOTA) == within


def test_neither_name_nor_order_breaks_a_tie():
    for names, order in product(("xy", "yx"), (1, -1)):
        pair = [gang(names[0], 2, queue="q"), gang(names[1], gpus=2, queue="q")][::order]
        found = standing(*pair, queues=[queue("q", quota=2)]).gangs
        assert found[names[1]].stage < found[names[0]].stage


@pytest.mark.parametrize(
    ("queues", "demands", "shares"),
    [
        ([queue("p", weight=2), queue("q")], {"p": 16, "q": 16}, {"p": 10666, "q": 5333}),
        ([queue("p"), queue("q")], {"p": 2, "q": 16}, {"p": 2000, "q": 14000}),
        ([queue("p", quota=6), queue("q")], {"p": 16, "q": 16}, {"p": 11000, "q": 5000}),
        ([queue("p", quota=16), queue("q", quota=4)], {"p": 16, "q": 16}, {"p": 12800, "q": 3200}),
        ([queue("p", limit=3), queue("q")], {"p": 16, "q": 16}, {"p": 3000, "q": 13000}),
        ([queue("p", weight=0), queue("q")], {"p": 16, "q": 15}, {"p": 1000, "q": 15000}),
        ([queue("p"), queue("q")], {"p": 17, "q": 16}, {"p": 0, "q": 16000}),
        ([], {"p": 16, "": 16}, {"p": 8000, "": 8000}),
        # p has its child's quota of 4 and half of the other 12. Its own gangs split the 6 with the child.
        (
            [queue("p"), queue("child", parent="p", quota=4), queue("q")],
            {"p": 16, "child": 16, "q": 16},
            {"p": 3000, "child": 7000, "q": 6000},
        ),
    ],
)
def test_fair_shares(queues, demands, shares):
    gangs = [gang(f"of-{name}", gpus, queue=name or None) for name, gpus in demands.items()]
    assert {name: each.own_share for name, each in standing(*gangs, queues=queues).queues.items()} == shares


def test_a_queue_borrows_by_model():
    queues = [queue("q", quota={"A100": 8, "H100": 1})]
    found = standing(gang(gpus=3, queue="q", on="b"), queues=queues, nodes=H100_ON_B)
    assert (found.queues["q"].held, found.borrowed_quotas("g")) == (3000, [("q", "H100", 2000)])


@pytest.mark.parametrize(
    ("asker", "quota", "could"),
    [
        ({"queue": "theirs", "priority": 1}, 1, True),
        ({"queue": "theirs"}, 2, False),
        ({"queue": "ours"}, 0, True),
        ({"queue": "ours", "priority": 1}, 1, False),
        ({}, 0, False),
    ],
)
def test_who_could_preempt(asker, quota, could):
    victim = gang("v", queue="theirs", preemptible=True, on="a:0")
    queues = [queue("ours", quota=1), queue("theirs", quota=quota)]
    assert standing(gang(**asker), victim, queues=queues).could_preempt("g", "v") == could


def test_a_gang_of_two_kinds_takes_each_node_at_its_best():
    """Its 4 GPUs would fit one node, but CPUs let a node hold at most the 2 of x."""
    roles = [{"name": "x", "gpus": 2}, {"name": "y", "gpus": 1, "replicas": 2}]
    round = cluster(gang(roles=[role | {"resources": {"cpu": 5}} for role in roles]))
    assert Standing(round).patient_excess(round.gangs[0]) == 2


@given(
    strategies.lists(
        strategies.tuples(*[strategies.integers(0, n) for n in (1, 2, 3)]), min_size=1, max_size=6
    ),
    strategies.integers(1, 4),
    strategies.sampled_from([None, "spine", "leaf", "node"]),
    strategies.sampled_from([None, "spine", "leaf", "node"]),
)
def test_a_patient_gangs_best_is_that_of_trying_every_place(nodes, pairs, required, sliced):
    """Each node is a spine, a leaf and a number of GPUs, and each pod takes one GPU."""
    slices = [{"size": 2, "required": sliced}] if sliced else []
    listed = [
        {"name": n, "topology": {"spine": s, "leaf": f}, "gpus": g} for n, (s, f, g) in enumerate(nodes)
    ]
    patient = gang(replicas=2 * pairs, topology={"required": required}, slices=slices)
    round = Round.parse({"levels": ["spine", "leaf"], "nodes": listed, "gangs": [patient]})

    def loads(counts, level):
        totals = {}
        for n, (spine, leaf, _) in enumerate(nodes):
            domain = {"spine": spine, "leaf": (spine, leaf), "node": n, None: 0}[level]
            totals[domain] = totals.get(domain, 0) + counts[n]
        return [total for total in totals.values() if total]

    def excess(counts, level):
        return 2 * (len(loads(counts, level)) + 2 * pairs // -max(loads([g for *_, g in nodes], level)))

    excesses = [
        sum(excess(counts, level) for level in ("spine", "leaf", "node"))
        for counts in product(*(range(gpus + 1) for *_, gpus in nodes))
        if loads(counts, required) == [2 * pairs] and not any(load % 2 for load in loads(counts, sliced))
    ]
    assert Standing(round).patient_excess(round.gangs[0]) == min(excesses, default=CANNOT_FIT)
