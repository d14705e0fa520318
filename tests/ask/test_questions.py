"""Cases that can be checked by eye."""

import pytest

from closeknit import InputError, Round, ask, whatif
from closeknit.ask import failures
from closeknit.models import EvictionAllowance
from closeknit.planning.generated import generate
from tests.cases.building import cluster, gang, gangs, node, queue, round_of

PAIRS = [{"name": f"gpu-{n}", "nvlink": n // 2} for n in range(4)]


def shape(gpus, replicas=1, level=None, **fields):
    roles = [{"name": "w", "replicas": replicas, "gpus": gpus, **fields}]
    return {"name": "new", "topology": {"required": level}, "roles": roles}


def sizes(answer):
    assert answer.proven
    return {fit.level: fit.pods for fit in answer.levels}


def test_largest_counts_the_room_at_each_level_and_evicts_nothing():
    sketch = cluster(leaves=[3, 2]) + gang("old", "1x6", on="a0", preemptible=True, movable=True, priority=-1)
    assert sizes(ask.largest_gang(round_of(sketch), shape(4))) == {None: 8, "leaf": 4, "node": 2}
    assert sizes(ask.largest_gang(round_of(sketch), shape(2))) == {None: 17, "leaf": 9, "node": 4}


def test_largest_keeps_slices_limits_and_reservations():
    sliced = shape(8, 2, slices=[{"size": 2, "required": "leaf"}])
    assert sizes(ask.largest_gang(round_of(cluster(leaves=[3, 3])), sliced))[None] == 4
    limited = cluster(leaves=[3, 3]) + queue("q", limit=20) + gang("g", "1x8", queue="q")
    assert sizes(ask.largest_gang(round_of(limited), "g"))[None] == 2
    reserved = cluster(leaves=[3], reservations=[{"gang": "g", "nodes": "a[0-1]"}]) + gang(
        "g", "9x8", waited="1h"
    )
    assert sizes(ask.largest_gang(round_of(reserved), shape(8)))[None] == 1
    assert sizes(ask.largest_gang(round_of(reserved), "g"))[None] == 3


def test_largest_of_a_running_gang_is_one_more_of_its_kind():
    assert sizes(ask.largest_gang(round_of(cluster(leaves=[3]) + gang("g", "1x8", on="a0")), "g"))[None] == 2


def test_fewest_moves_clears_the_cheaper_leaf():
    """Leaf a would cost 3 GPUs, and leaf b 4."""
    sketch = cluster(leaves=[2, 2]) + gang("one", "1x1", on="a0", movable=True)
    sketch += gang("two", "1x2", on="a1", movable=True) + gang("four", "1x4", on="b0", movable=True)
    answer = ask.fewest_moves(round_of(sketch), shape(8, 2, "leaf"))
    assert (answer.gpus, answer.bound, {move.gang for move in answer.moves}) == (3, 3, {"one", "two"})
    assert {pod.node for pod in answer.placement} == {"a0", "a1"}


def test_fewest_moves_follows_a_chain():
    """The 4 fits nowhere until the 2 has joined the 6."""
    sketch = cluster(leaves=[1, 2]) + gang("four", "1x4", on="a0", movable=True) + gang("six", "1x6", on="b0")
    sketch += gang("two", "1x2", on="b1", movable=True) + gang("fixed", "1x4", on="b1")
    answer = ask.fewest_moves(round_of(sketch), shape(8))
    assert {move.gang: move.pods[0].node for move in answer.moves} == {"four": "b1", "two": "b0"}
    assert answer.proven


@pytest.mark.parametrize("fields", [{}, {"movable": True, "ran_for": "1m"}])
def test_only_movable_and_seasoned_gangs_move_unless_any_may(fields):
    round = round_of(cluster(leaves=[2]) + gangs("g", "1x4", on="a0 a1", **fields))
    none = ask.fewest_moves(round, shape(8))
    assert (none.gpus, none.bound, none.proven) == (None, None, True)
    assert ask.fewest_moves(round, shape(8), move_any=True).gpus == 4


def test_moves_keep_disruption_budgets():
    sketch = cluster(leaves=[2], disruption_budgets=[{"selector": {"app": "chat"}, "pods": 0}])
    sketch += gang("chat", "1x1", on="a0", movable=True, labels={"app": "chat"})
    sketch += gang("batch", "1x4", on="a1", movable=True)
    assert [move.gang for move in ask.fewest_moves(round_of(sketch), shape(8)).moves] == ["batch"]
    assert [move.gang for move in ask.defragment(round_of(sketch)).moves] == ["batch"]


def test_a_broken_gang_is_mended_beside_its_pods():
    sketch = cluster(leaves=[2, 3]) + gang("g", "2x8", on="a0", required="leaf")
    round = round_of(sketch + gang("small", "1x1", on="a1", movable=True))
    assert [pod.node for pod in ask.fewest_moves(round, "g").placement] == ["a1"]
    assert ask.fewest_nodes(round, "g").scenario.add[0].in_ == "a"


def test_a_moved_gang_keeps_its_indexes():
    elastic = gang("elastic", "3x1", on="a0 a0 a0", movable=True, min_replicas=1)
    round = round_of(cluster(leaves=[2]) + elastic + gang("fixed", "1x4", on="a1"))
    holed = round.gangs[0].model_copy(update={"placement": round.gangs[0].placement[::2]})
    (move,) = ask.defragment(round.model_copy(update={"gangs": (holed, round.gangs[1])})).moves
    assert sorted((pod.index, pod.node) for pod in move.pods) == [(0, "a1"), (2, "a1")]


def test_fewest_nodes_join_the_roomiest_leaf_and_the_scenario_starts_the_gang():
    round = round_of(cluster(leaves=[2, 3]) + gang("big", "5x8", required="leaf"))
    answer = ask.fewest_nodes(round, "big", rack_size=5)
    assert (answer.nodes, answer.bound, answer.scenario.add[0].in_) == (2, 2, "b")
    assert whatif(round, [answer.scenario]).scenarios[1].now_starting == ("big",)


def test_full_racks_call_for_a_new_one():
    round = round_of(
        cluster(leaves=[3]) + gang("old", "2x8", on="a0 a1") + gang("big", "3x8", required="leaf")
    )
    (new,) = ask.fewest_nodes(round, "big").scenario.add
    assert (new.racks, new.nodes) == (1, 3)
    hopeless = ask.fewest_nodes(round, "big", rack_size=2)
    assert (hopeless.nodes, hopeless.bound, hopeless.proven) == (None, None, True)


def test_a_rack_grows_no_further_than_the_largest():
    sketch = cluster(leaves=[2, 3]) + gang("old", "1x8", on="b0")
    answer = ask.fewest_nodes(round_of(sketch + gang("big", "3x8", required="leaf")), "big")
    assert (answer.nodes, answer.bound, answer.scenario.add[0].in_) == (1, 1, "a")
    answer = ask.fewest_nodes(round_of(sketch + gang("big", "4x8", required="leaf")), "big")
    assert (answer.nodes, answer.proven) == (None, True) and "in racks of up to 3" in answer.summary


def test_an_nvlink_domain_grows_no_further_than_the_largest():
    """Leaf `a` has room for two more nodes, but they would be a third and a fourth in its clique."""
    places = {"a[0-1]": ("a", "x"), "b[0-1]": ("b", "y"), "b[2-3]": ("b", "z")}
    nodes = [{"name": n, "gpus": 4, "topology": {"leaf": a, "clique": b}} for n, (a, b) in places.items()]
    round = Round.parse({"levels": ["leaf"], "sideLevels": ["clique"], "nodes": nodes})
    answer = ask.fewest_nodes(round, shape(3, 4) | {"topology": {"required": "clique"}})
    assert (answer.nodes, answer.proven) == (None, True)


def test_the_added_nodes_are_of_a_kind_that_suits():
    sketch = cluster(leaves=[3]) + node("b0", gpus={"count": 4, "model": "B200"})
    answer = ask.fewest_nodes(round_of(sketch), shape(2, 6, gpuModels=["B200"]))
    assert (answer.nodes, answer.scenario.add[0].like) == (2, "b0")


def test_no_nodes_help_a_gang_over_its_limit():
    sketch = cluster(leaves=[1]) + queue("q", limit=8) + gang("big", "2x8", queue="q")
    answer = ask.fewest_nodes(round_of(sketch), "big")
    assert (answer.nodes, answer.proven) == (None, True)


@pytest.mark.parametrize(("budget", "freed"), [(0, 0), (1, 1), (2, 1), (3, 2), (99, 2)])
def test_defragmenting_frees_more_as_the_budget_grows(budget, freed):
    sketch = cluster(leaves=[3])
    for size in (1, 2, 4):
        sketch += gang(f"g{size}", f"1x{size}", on=f"a{size // 2}", movable=True)
    answer = ask.defragment(round_of(sketch), budget=budget)
    assert (answer.freed, answer.bound, answer.gpus) == (freed, freed, [0, 1, 3][freed])


def test_a_move_within_a_node_frees_an_island_and_one_between_leaves_a_leaf():
    round = round_of(cluster(leaves=[1], gpus=PAIRS) + gangs("g", "1x1", on="a0:0 a0:2", movable=True))
    assert [ask.defragment(round, unit).freed for unit in ("island", "node")] == [1, 0]
    round = round_of(cluster(leaves=[2, 2]) + gangs("g", "1x8", on="a0 b0", movable=True))
    assert [ask.defragment(round, unit).freed for unit in ("node", "leaf")] == [0, 1]


def test_the_worst_failure_is_not_the_largest_if_that_can_restart():
    sketch = cluster(leaves=[2, 4]) + node("c0", gpus={"count": 4, "model": "B200"})
    sketch += gang("large", "2x8", on="a0 a1") + gang("rare", "1x4", on="c0", gpu_models=["B200"])
    answer = ask.worst_failures(round_of(sketch))
    assert answer.proven
    assert [(one.domain, one.down_gpus, one.down) for one in answer.levels] == [
        ("c", 4, ("rare",)),
        ("c0", 4, ("rare",)),
    ]


def test_a_gang_that_keeps_its_minimum_is_not_stopped():
    answer = ask.worst_failures(round_of(cluster(leaves=[2]) + gang("g", "2x8", on="a0 a1", min_replicas=1)))
    assert [(one.level, one.down_gpus) for one in answer.levels] == [("leaf", 8)]


def test_failures_that_are_not_tried_are_the_gap(monkeypatch):
    monkeypatch.setattr(failures, "_TRIES", 1)
    sketch = cluster(leaves=[1, 1, 1]) + gang("eight", "1x8", on="a0") + gang("four", "1x4", on="b0")
    answer = ask.worst_failures(round_of(sketch))
    assert not answer.proven and [(one.down_gpus, one.bound) for one in answer.levels] == [(0, 4)] * 2


def test_one_gang_on_three_nodes_is_cheaper_to_drain_than_three_smaller():
    sketch = cluster(leaves=[3, 4]) + gang("wide", "3x2", on="a0 a1 a2") + gangs("g", "1x4", on="b0 b1 b2")
    round = round_of(sketch)
    answers = [ask.cheapest_drain(round, count) for count in (1, 2, 4)]
    assert [(one.gpus, one.proven) for one in answers] == [(0, True), (4, True), (6, True)]
    assert set(answers[2].nodes) == {"a0", "a1", "a2", "b3"}
    assert [(one.gang, one.fate) for one in answers[2].displaced] == [("wide", "moved")]
    assert ask.cheapest_drain(round, 4, among="b").gpus == 12


@pytest.mark.parametrize(
    ("question", "words"),
    [
        (lambda round: ask.fewest_moves(round, "lama"), '"llama"'),
        (lambda round: ask.fewest_moves(round, "llama"), "runs already"),
        (lambda round: ask.fewest_nodes(round, "held"), "on hold: suspended"),
        (lambda round: ask.fewest_nodes(round, shape(8), like="a11"), '"a1"'),
        (lambda round: ask.fewest_nodes(round, shape(8, level="lef")), '"leaf"'),
        (lambda round: ask.largest_gang(round, shape(0)), "no GPUs"),
        (lambda round: ask.defragment(round, "nodes"), '"node"'),
        (lambda round: ask.cheapest_drain(round, 3), "from 1 to the 2"),
        (lambda round: ask.cheapest_drain(round, 1, among="a11"), '"a1"'),
    ],
)
def test_a_fault_is_named(question, words):
    sketch = cluster(leaves=[2]) + gang("llama", "1x8", on="a0") + gang("held", "1x8", hold="suspended")
    with pytest.raises(InputError, match=words):
        question(round_of(sketch))


def test_an_empty_round_has_answers():
    round = round_of({"gangs": []})
    assert sizes(ask.largest_gang(round, shape(1))) == {None: 0, "node": 0}
    assert ask.fewest_moves(round, shape(1)).gpus is None
    assert ask.defragment(round).freed == 0 and ask.worst_failures(round).levels == ()


def test_ctrl_c_and_a_lack_of_effort_claim_nothing():
    def interrupt(*_):
        raise KeyboardInterrupt

    round = generate("tenants", "1k", 1)
    best = ask.defragment(round)
    cut_short, hasty = ask.defragment(round, progress=interrupt), ask.defragment(round, effort=0)
    assert best.proven and cut_short.interrupted and not cut_short.proven
    assert all(one.freed <= best.freed <= one.bound for one in (cut_short, hasty)) and best.freed


def test_largest_says_why_free_gpus_are_of_no_use():
    alike = cluster(leaves=[2])
    assert "needs 9 GPUs in one node" in ask.largest_gang(round_of(alike), shape(9)).summary
    assert ask.largest_gang(round_of(alike), shape(8)).summary.endswith("in one node.")
    mixed = alike + node("x", {"leaf": "x"}, gpus={"count": 8, "model": "other"})
    assert ask.largest_gang(round_of(mixed), shape(8)).summary.endswith("a role keeps to one GPU model.")
    assert sizes(ask.largest_gang(round_of(mixed), shape(8, mixModels=True)))[None] == 3


def test_held_room_is_taken_in_every_answer():
    round = round_of(cluster(leaves=[2]) + gang("promised", "1x4", on="a0", movable=True))
    round = round.replace(gangs=(), held_room=round.gangs)
    assert sizes(ask.largest_gang(round, shape(4)))[None] == 3
    assert ask.fewest_moves(round, shape(8, 2), move_any=True).gpus is None
    assert ask.fewest_nodes(round, shape(8, 2), rack_size=3).nodes == 1
    assert ask.cheapest_drain(round, 1).nodes == ("a1",)
    assert {one.unit: one.before for one in ask.defragment(round).whole}["node"] == 1
    assert whatif(round, []).scenarios[0].figures.free_gpus == 12


def test_a_node_that_is_down_has_no_room_and_no_tenant():
    round = round_of(cluster(leaves=[2]) + gang("old", "1x4", on="a0")).with_nodes({"a0"}, down=True)
    assert sizes(ask.largest_gang(round, shape(4)))[None] == 2
    assert ask.worst_failures(round).levels == ()


@pytest.mark.parametrize(("left", "gpus"), [(0, None), (1, 4)])
def test_moves_keep_within_the_eviction_allowance(left, gpus):
    round = round_of(cluster(leaves=[2]) + gang("x", "1x4", on="a0") + gang("y", "1x4", on="a1"))
    round = round.replace(eviction_allowance=EvictionAllowance(per_hour=5, left=left))
    assert ask.fewest_moves(round, shape(8), move_any=True).gpus == gpus


@pytest.mark.parametrize(("left", "moved"), [(1, []), (2, ["pair"])])
def test_the_eviction_allowance_counts_each_pod_of_a_moved_gang(left, moved):
    sketch = cluster(leaves=[2]) + gang("pair", "2x2", on="a0 a0", movable=True) + gang("y", "1x4", on="a1")
    round = round_of(sketch).replace(eviction_allowance=EvictionAllowance(per_hour=5, left=left))
    for answer in (ask.fewest_moves(round, shape(8)), ask.defragment(round)):
        assert answer.proven
        assert [move.gang for move in answer.moves] == moved
