from pathlib import Path

import pytest

import closeknit
from closeknit import InputError, Round
from closeknit.planning.generated import generate
from closeknit.planning.whatif.reading import levels_of, scenarios_from
from closeknit.solver import api
from tests.ask import snapshots
from tests.cases.building import cluster, gang, gangs, queue, round_of

ROOT = Path(__file__).parents[3]


def compare(sketch, *scenarios):
    results = closeknit.whatif(round_of(sketch), scenarios).scenarios
    for result in results:
        assert closeknit.verify(result.round, result.plan).violations == ()
    return results


def fates(result):
    return {one.gang: (one.cause, one.fate, one.to) for one in result.displaced}


def test_a_drained_pod_is_mended_beside_its_gang():
    today, drained = compare(
        cluster(leaves=[3, 3]) + gang("llama", "2x8", on="a0 a1", required="leaf"), {"drain": "a1"}
    )
    assert fates(drained) == {"llama": ("drain", "mended", ("a2",))}
    assert (drained.figures.gpus, drained.figures.displaced_gpus, drained.figures.started_gpus) == (40, 8, 0)
    assert drained.figures.running_gpus == today.figures.running_gpus == 16


def test_only_a_drain_lets_a_movable_gang_leave_its_leaf_at_once():
    sketch = cluster(leaves=[2, 2]) + gang("llama", "2x8", on="a0 a1", required="leaf", movable=True)
    _, drained, failed = compare(sketch, {"drain": "a1"}, {"fail": "a1"})
    assert fates(drained) == {"llama": ("drain", "moved", ("b0", "b1"))}
    assert fates(failed) == {"llama": ("fail", "stalled", ())}
    assert (failed.figures.stalled_gpus, failed.figures.running_gpus) == (16, 0)


def test_a_failed_switch_takes_its_nodes_and_the_displaced_go_before_those_that_wait():
    sketch = cluster(leaves=[2, 2]) + gang("old", "2x8", on="a0 a1") + gang("new", "2x8")
    _, failed = compare(sketch, {"fail": "a"})
    assert (failed.failed, failed.now_waiting) == (("a0", "a1"), ("new",))
    assert fates(failed) == {"old": ("fail", "moved", ("b0", "b1"))}


def test_a_failed_node_is_down_and_its_pods_keep_its_name():
    _, failed = compare(cluster(leaves=[2]) + gang("old", "1x8", on="a0"), {"fail": "a0"})
    assert [node.name for node in failed.round.nodes if node.down] == ["a0"]
    assert [pod.node for pod in failed.round.gangs[0].placement] == ["a0"] and not failed.plan.warnings


def test_a_new_rack_is_a_leaf_of_its_own_and_new_nodes_can_join_one():
    sketch = cluster(leaves=[2, 1]) + gang("big", "3x8", required="leaf")
    _, rack, large, joined = compare(
        sketch, {"add": {"racks": 1}}, {"add": {"racks": 1, "nodes": 3}}, {"add": {"nodes": 1, "in": "a"}}
    )
    assert [(len(one.added), one.now_starting) for one in (rack, large, joined)] == [
        (2, ()),
        (3, ("big",)),
        (1, ("big",)),
    ]


def test_finishing_submitting_and_priorities():
    sketch = cluster(leaves=[3]) + gang("old", "1x8", on="a0") + gang("two", "2x8") + gang("one", "1x8")
    urgent = {"name": "urgent", "priority": 9, "roles": [{"name": "w", "replicas": 2, "gpus": 8}]}
    results = compare(sketch, {"finish": "old"}, {"submit": urgent}, {"priorities": {"one": 1}})
    assert [(one.name, one.now_starting, one.now_waiting) for one in results] == [
        ("today", (), ()),
        ("finish old", ("one",), ()),
        ("submit urgent", ("urgent",), ("two",)),
        ("one at priority 1", ("one",), ("two",)),
    ]


def test_a_quota_changes_the_shares():
    sketch = cluster(leaves=[4]) + queue("x", quota=24) + queue("y", quota=8)
    sketch += gangs("x", "1x8", 4, queue="x") + gangs("y", "1x8", 4, queue="y")
    today, turned = compare(sketch, {"queues": [{"name": "x", "quota": 8}, {"name": "y", "quota": 24}]})
    assert [[share.held for share in one.plan.queues] for one in (today, turned)] == [[24, 8], [8, 24]]


def test_fragmentation_is_the_share_of_free_gpus_on_nodes_in_use():
    today, tidy = compare(cluster(leaves=[2]) + gang("small", "1x4", on="a0"), {"finish": "small"})
    assert (today.figures.fragmentation, today.figures.free_nodes) == (pytest.approx(4 / 12, abs=1e-4), 1)
    assert (tidy.figures.fragmentation, tidy.figures.largest_free) == (0, 16)


@pytest.mark.parametrize(
    ("scenario", "place", "words"),
    [
        ({"drain": ["a0", "a11"]}, ("drain", 1), '"a1"'),
        ({"fail": "a[0-9]"}, ("fail", 0), '"a2"'),
        ({"finish": "lama"}, ("finish", 0), '"llama"'),
        ({"priorities": {"lama": 1}}, ("priorities", "lama"), '"llama"'),
        ({"queues": {"name": "x"}}, ("queues", 0, "name"), "no queue"),
        ({"add": {"racks": 1, "machine": "bx"}}, ("add", 0, "machine"), '"box"'),
        ({"add": {"racks": 1, "in": "a"}}, ("add", 0, "racks"), "one rack already"),
        ({"add": {"racks": 200_000}}, ("add", 0), "limit"),
        ({"submit": {"name": "llama", "roles": [{"name": "w"}]}}, ("submit", 0, "name"), "already"),
        ({"name": "today"}, ("name",), "already"),
        ({"drian": "a0"}, ("drian",), '"drain"'),
    ],
)
def test_a_fault_is_named_with_its_place(scenario, place, words):
    with pytest.raises(InputError) as caught:
        compare(cluster(leaves=[2]) + gang("llama", "1x8"), {}, scenario)
    assert caught.value.place == ("scenarios", 1, *place) and words in caught.value.cause


def test_all_scenarios_together_add_no_more_nodes_than_a_round_may_have(monkeypatch):
    monkeypatch.setattr("closeknit.planning.whatif.cases.MAX_NODES", 100)
    with pytest.raises(InputError, match="scenarios together"):
        compare(cluster(leaves=[2]), *[{"add": {"racks": 1, "nodes": 40}}] * 3)


@pytest.fixture(scope="module")
def busy():
    """At this effort the search ends unproven, so that two of them could differ."""
    round = generate("busy", "1k", 2)
    return round.model_copy(update={"options": round.options.model_copy(update={"effort": 30})})


def test_a_change_that_touches_nothing_changes_nothing(busy):
    too_large = {"name": "huge", "roles": [{"name": "w", "replicas": 9999, "gpus": 8}]}
    today, *others = closeknit.whatif(
        busy, [{}, {"submit": too_large}, {"options": {"moveBudget": 1}}]
    ).scenarios
    assert today.plan.status == "feasible"
    assert all(one.plan.placements == today.plan.placements for one in others)


def test_a_small_drain_leaves_most_gangs_where_they_are_and_every_run_agrees(busy):
    alone = (one.pods[0] for one in closeknit.solve(busy).placements if len(one.pods) == 1)
    nodes = [pod.node for pod in alone if len(pod.gpus) == 8][:2]
    assert nodes
    comparison = closeknit.whatif(busy, [{"drain": node} for node in nodes])
    today, *others = comparison.scenarios
    for other in others:
        kept = [one for one in other.plan.placements if one in today.plan.placements]
        assert len(kept) >= 0.75 * len(today.plan.placements)
        assert 0 <= today.figures.started_gpus - other.figures.started_gpus <= 8
    assert comparison == closeknit.whatif(busy, [{"drain": node} for node in nodes])


def test_the_cluster_is_indexed_once(monkeypatch):
    built, cluster_of = [], api.ClusterData
    monkeypatch.setattr(api, "ClusterData", lambda round: built.append(round) or cluster_of(round))
    sketch = cluster(leaves=[3, 3]) + gang("old", "1x8", on="a0") + gangs("new", "2x8", 3)
    compare(sketch, {"drain": "a"}, {"fail": "b1"}, {"finish": "old"}, {"priorities": {"new2": 1}})
    assert len(built) == 1


def test_ctrl_c_keeps_the_finished_scenarios():
    def progress(done, total, what):
        if what == "solving drain b":
            raise KeyboardInterrupt

    scenarios = [{"drain": "a"}, {"drain": "b"}, {"fail": "a"}]
    comparison = closeknit.whatif(round_of(cluster(leaves=[1, 1])), scenarios, progress=progress)
    assert [one.name for one in comparison.scenarios] == ["today", "drain a"]
    assert comparison.unfinished == ("drain b", "fail a")


def test_a_round_with_no_nodes_can_be_given_some():
    round = Round.parse(
        {"machines": {"box": {"gpus": 8}}, "gangs": [{"name": "g", "roles": [{"name": "w", "gpus": 8}]}]}
    )
    assert closeknit.whatif(round, [{"add": {"nodes": 1, "machine": "box"}}]).scenarios[1].now_starting == (
        "g",
    )


@pytest.mark.parametrize(
    "text",
    [
        "drain: a",
        "version: 1\ndrain: [a]",
        "- drain: a",
        "scenarios:\n- drain: a",
        '{"version": 1, "scenarios": [{"drain": ["a"]}]}',
    ],
)
def test_a_file_is_one_scenario_or_a_list(text):
    assert [one.scenario.drain for one in scenarios_from("s.yaml", text.encode())] == [("a",)]


@pytest.mark.parametrize("text", ["version: 2\ndrain: a", "version: 2\nscenarios: [{drain: a}]"])
def test_a_later_version_is_refused(text):
    with pytest.raises(InputError, match=r"s\.yaml:1: version"):
        scenarios_from("s.yaml", text.encode())


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("fixtures/v*/scenarios.yaml")), ids=lambda path: path.parent.name
)
def test_stored_scenarios_still_open_and_mean_the_same(path):
    round = closeknit.read(ROOT / "examples" / "tenants.yaml")
    scenarios = [one.scenario for one in scenarios_from(path.name, path.read_bytes())]
    _, outage, growth, policy = closeknit.whatif(round, scenarios).scenarios
    assert (outage.failed, outage.drained) == (("b2", "b3"), ("c1", "c2"))
    assert (growth.figures.gpus, growth.now_starting) == (104, ("distill",)) and "eval" in growth.now_waiting
    assert "asr" in policy.now_waiting and policy.round.options.starvation_after == 7200


def test_the_displaced_are_counted_once():
    """One of the gang's two nodes is drained, and both of its pods restart."""
    sketch = cluster(leaves=[2, 2]) + gang("llama", "2x8", on="a0 a1", required="leaf", movable=True)
    _, drained = compare(sketch, {"drain": "a1"})
    assert [one.gpus for one in drained.displaced] == [drained.figures.displaced_gpus] == [16]


def test_a_result_says_what_its_scenario_changes():
    big = {"name": "big", "preemptible": True, "roles": [{"name": "w", "replicas": 2, "gpus": 8}]}
    today, other = compare(cluster(leaves=[2, 2]), {"name": "friday", "drain": "a", "submit": big})
    assert (today.changes, other.changes) == ((), ("drain a", "submit big (2 × 8 GPUs, preemptible)"))


@pytest.mark.parametrize("text", ["levels: [row]\ndrain: a", "levels: [row]\nscenarios: [{drain: a}]"])
def test_a_file_keeps_its_levels_and_two_files_must_agree(text):
    stated = scenarios_from("s.yaml", text.encode()) + scenarios_from("bare.yaml", b"drain: b")
    assert levels_of(stated) == ("row",)
    with pytest.raises(InputError, match=r"other\.yaml:\d: .*other levels than the scenario in s\.yaml"):
        levels_of(stated + scenarios_from("other.yaml", text.replace("row", "rack").encode()))


def test_under_slurm_a_job_that_loses_a_node_stops_whole():
    """Both have a node in leaf a. Leaf b then has four free nodes: room for the smaller alone."""
    round = snapshots.snapshot(
        snapshots.running("wide", "a[1-3],b[1-2]"), snapshots.running("narrow", "a4,b3"), scheduler="slurm"
    )
    drained = closeknit.whatif(round, [{"drain": "a"}]).scenarios[1]
    assert [(one.gang, one.fate, one.gpus) for one in drained.displaced] == [
        ("wide", "stopped", 40),
        ("narrow", "restarted", 16),
    ]
    assert (drained.figures.displaced_gpus, drained.figures.started_gangs) == (56, 0)


def test_a_dated_window_keeps_out_the_gang_that_would_run_into_it():
    window = {"nodes": "a", "at": "2027-01-05T08:00", "duration": "4h"}
    round = snapshots.snapshot(snapshots.waiting("long", 8, "2d"))
    maintained = closeknit.whatif(round, [{"maintenance": window}]).scenarios[1]
    assert (maintained.name, maintained.now_waiting) == ("maintain a at 2027-01-05T08:00 for 4h", ("long",))
