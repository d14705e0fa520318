from pathlib import Path

import pytest
import yaml

from closeknit import InputError, Plan, Round, read
from closeknit.planning.explain import Explanation, case, explain
from tests.ask import snapshots

TENANTS = Path(__file__).parents[3] / "examples" / "tenants.yaml"
CLUSTER = """
levels: [spine, leaf]
machines:
  new: {resources: {cpu: 64}, gpus: {count: 8, model: H100, memory: 80Gi, nvlink: 0}, nics: [{name: ib0}]}
  old: {resources: {cpu: 32}, gpus: {count: 8, model: A100, memory: 40Gi}}
nodes:
  - {name: "a[1-2]", machine: new, topology: {spine: s, leaf: a}, labels: {zone: x}}
  - {name: b1, machine: new, topology: {spine: s, leaf: b}}
  - {name: "c[1-3]", machine: old, topology: {spine: t, leaf: c}, taints: [{key: old}]}
options: {effort: 400}
"""


def gang(name="g", replicas=1, on=(), role=None, **fields):
    """Its pods take whole nodes. Untainted, there are three: two in leaf a and one in leaf b."""
    roles = [{"name": "w", "replicas": max(replicas, len(on)), "gpus": 8} | (role or {})]
    gpus = [f"gpu-{number}" for number in range(roles[0]["gpus"])]
    placement = [{"role": "w", "index": index, "node": node, "gpus": gpus} for index, node in enumerate(on)]
    return {"name": name, "roles": roles, "placement": placement} | fields


def round_of(*gangs, **fields):
    return Round.parse(yaml.safe_load(CLUSTER) | {"gangs": gangs} | fields)


def explained(*gangs, **fields):
    return explain(round_of(*gangs, **fields), "g")


def paths(explanation):
    return {setting.path.removeprefix("gangs[0].") for setting in explanation.conflict}


def changes(explanation):
    return [remedy.change for remedy in explanation.remedies]


@pytest.fixture(autouse=True)
def edited_rounds_are_valid(monkeypatch):
    solve = case.solve

    def checked(round, time_limit=None):
        Round.parse(round.model_dump(mode="json"))
        return solve(round, time_limit)

    monkeypatch.setattr(case, "solve", checked)


TAINT = "nodes[3].taints[0]"
RUNNING = "gangs[*].placement"
ANYWHERE = {"tolerations": [{"operator": "Exists"}]}
IN_X = {"key": "zone", "operator": "In", "values": ["x"]}
AFFINITY = {
    "requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [{"matchExpressions": [IN_X]}]}
}


def test_a_conflict_leaves_out_the_rules_that_do_not_matter():
    """Only leaf c has three nodes, and its GPUs are A100s. The CPUs and the memory are no obstacle."""
    asks = ANYWHERE | {"gpuModels": ["H100"], "gpuMemory": "40Gi", "resources": {"cpu": 8}}
    found = explained(gang(replicas=3, role=asks, topology={"required": "leaf"}))
    assert (found.fate, found.proven) == ("blocked", True)
    assert [(one.path, one.value) for one in found.conflict] == [
        ("gangs[0].topology.required", "leaf"),
        ("gangs[0].roles[0].gpuModels", ["H100"]),
    ]
    assert changes(found) == [
        "keep it in one spine, not one leaf",
        "let w do without GPUs of model H100",
        "lower the replicas of w from 3 to 2, the most that fits",
    ]
    assert Explanation.model_validate_json(found.model_dump_json()) == found


@pytest.mark.parametrize(
    ("replicas", "asks", "conflict"),
    [
        (3, {"nodeSelector": {"zone": "x"}}, {"nodeSelector.zone"}),
        (3, {"nodeAffinity": AFFINITY}, {"nodeAffinity"}),
        (1, {"gpuMemory": "90Gi"}, {"gpuMemory"}),
        (1, {"minNvlinkBandwidth": "1GB/s"}, {"minNvlinkBandwidth"}),
        (1, {"resources": {"cpu": 65}}, {"resources.cpu"}),
        (1, {"nics": 2, "locality": {"rail": "required"}}, {"nics"}),
        (1, {"locality": {"numa": "required"}}, {"locality.numa"}),
        (4, {}, {"mixModels"}),
        (4, {"topology": {"required": "spine"}, "mixModels": True}, {"topology.required"}),
        (
            4,
            {
                "slices": [{"size": 4, "required": "spine"}, {"size": 2, "required": "leaf"}],
                "mixModels": True,
            },
            {"slices[0]"},
        ),
        (
            1,
            {
                "deviceRequests": [{"name": "f", "deviceClass": "fpga"}],
                "deviceMatches": [{"attribute": "x", "requests": ["f"]}],
            },
            {"deviceRequests[0]"},
        ),
        (
            1,
            {
                "deviceRequests": [{"name": "n", "devices": ["ib0"]}],
                "nics": 1,
                "deviceMatches": [{"attribute": "x"}],
            },
            {"deviceRequests[0]", "deviceMatches[0]"},
        ),
    ],
)
def test_each_rule_of_a_role_can_be_the_cause(replicas, asks, conflict):
    found = explained(gang(replicas=replicas, role=ANYWHERE | asks))
    assert paths(found) == {f"roles[0].{path}" for path in conflict}
    assert found.proven and found.remedies


SMALL = {"gpus": 1}
NEIGHBOURS = [gang("x", on=["a1", "b1"], role=SMALL, labels={"app": "x"})]


@pytest.mark.parametrize(
    ("gangs", "fields", "conflict", "remedy"),
    [
        ([gang(replicas=4, role={"mixModels": True})], {}, {TAINT}, "tolerate the taint old"),
        ([gang(replicas=3)], {"boundary": "leaf"}, {TAINT, "boundary"}, "tolerate the taint old"),
        (
            [
                gang(replicas=2, topology={"preferred": "leaf", "patience": "10m"}, waited="4m"),
                gang("x", on=["a1"]),
            ],
            {},
            {TAINT, RUNNING, "topology.patience"},
            "wait 6m more, until its patience ends",
        ),
        (
            [gang(role=SMALL, topology={"exclusive": "leaf"}), *NEIGHBOURS],
            {},
            {TAINT, RUNNING, "topology.exclusive"},
            "let it share a leaf",
        ),
        (
            [gang(role=SMALL, affinity=[{"selector": {"app": "y"}, "required": True}]), *NEIGHBOURS],
            {},
            {"affinity[0]"},
            "make the affinity a preference",
        ),
        (
            [gang(replicas=4, role=SMALL, antiAffinity=[{"level": "leaf", "required": True}])],
            {},
            {"antiAffinity[0]"},
            "lower the replicas of w from 4 to 2, the most that fits",
        ),
        (
            [gang(replicas=2, topology={"required": "leaf"}, spread=[{"selector": {}, "level": "leaf"}])],
            {},
            {"topology.required", "spread[0]"},
            "drop the spread",
        ),
        (
            [gang(replicas=2, queue="q")],
            {"queues": [{"name": "q", "parent": "p"}, {"name": "p", "limit": 8}]},
            {"queues[1].limit"},
            "raise the limit of p to 16",
        ),
        (
            [gang(replicas=2, queue="q")],
            {"queues": [{"name": "q", "quota": 8}]},
            {"queues[0].quota"},
            "make it preemptible",
        ),
        (
            [gang(replicas=3)],
            {"maintenance": [{"nodes": "a1", "startsIn": "2h"}]},
            {TAINT, "maintenance[0]"},
            "give it a duration of at most 2h",
        ),
        (
            [gang(), gang("x", on=["a1", "a2"], duration="1h"), gang("big", replicas=3, priority=1)],
            {"reservations": [{"gang": "big", "nodes": "a[1-2],b1"}]},
            {TAINT, "reservations[0]"},
            "lift the reservation for big",
        ),
        (
            [gang(replicas=3), gang("x", on=["a1"], duration="90m")],
            {},
            {TAINT, RUNNING},
            "wait for x to end (8 GPUs, expected in 1h30m)",
        ),
        (
            [gang(replicas=3), gang("x", on=["a1"], preemptible=True, priority=5)],
            {},
            {TAINT, RUNNING},
            "give it a priority above 5, so that it may preempt",
        ),
        (
            [gang(replicas=3, priority=1), gang("x", on=["a1"], preemptible=True, ranFor="4m")],
            {},
            {TAINT, RUNNING},
            "wait 6m, until the gangs in its way may be evicted",
        ),
        (
            [gang(replicas=3, priority=1), gang("x", on=["a1"], preemptible=True)],
            {"disruptionBudgets": [{"selector": {}, "pods": 0}]},
            {TAINT, RUNNING},
            "lift the disruption budgets",
        ),
        (
            [gang(replicas=2, topology={"required": "leaf"}), gang("x", on=["a1"], movable=True)],
            {"options": {"effort": 400, "moveBudget": 0}},
            {TAINT, RUNNING, "topology.required"},
            "raise the move budget to 8",
        ),
    ],
)
def test_each_rule_of_a_gang_or_a_round_can_be_the_cause(gangs, fields, conflict, remedy):
    found = explained(*gangs, **fields)
    assert (found.fate, found.proven, paths(found)) == ("blocked", True, conflict)
    assert remedy in changes(found)


def test_a_gang_larger_than_the_cluster_has_no_rule_to_blame():
    found = explained(gang(replicas=7))
    assert (found.conflict, found.proven) == ((), True)
    assert changes(found) == ["lower the replicas of w from 7 to 3, the most that fits"]


def test_two_conflicts_need_two_changes():
    found = explained(gang(role={"gpuMemory": "90Gi", "resources": {"cpu": 65}}))
    assert len(found.conflict) == 1
    assert changes(found) == ["ask for no cpu in w; and let w do without GPUs with 90Gi"]


def test_a_broken_gang_is_explained_with_its_pods_fixed():
    found = explained(gang(on=["b1", "gone"], topology={"required": "leaf"}))
    assert (found.fate, paths(found)) == ("blocked", {"topology.required"})
    assert "1 more pod with 8 GPUs" in found.summary


def test_a_solve_that_proves_nothing_is_not_passed_off_as_proof(monkeypatch):
    solve = case.solve
    unproven = {"status": "feasible"}
    monkeypatch.setattr(
        case, "solve", lambda *given, **named: solve(*given, **named).model_copy(update=unproven)
    )
    found = explained(gang(replicas=4, role={"mixModels": True}))
    assert not found.proven and "not proven" in found.summary
    assert "lower the replicas of w from 4 to 3, the most found to fit" in changes(found)


def test_a_gang_that_lost_to_a_priority():
    found = explained(gang(replicas=3), gang("urgent", priority=7))
    assert (found.fate, found.proven) == ("lost", True)
    assert (found.contest.plan.measure, found.contest.plan.priority) == ("work", 7)
    assert (found.contest.plan.value, found.contest.with_gang.value) == (8, 0)
    assert [(one.gang, one.part) for one in found.others] == [("urgent", "takesRoom")]
    assert changes(found) == ["give it a priority above 7", "withdraw urgent"]


def test_a_gang_that_lost_to_more_work():
    found = explained(gang(waited="10m"), gang("big", replicas=3))
    assert (found.contest.plan.value, found.contest.with_gang.value) == (24, 8)
    assert "wait 20m, until it is starving" in changes(found)


def test_a_gang_that_lost_to_a_quota_is_not_promised_a_priority():
    queues = [{"name": "guest"}, {"name": "owner", "quota": 24}]
    found = explained(gang(queue="guest", priority=9), gang("x", replicas=3, queue="owner"), queues=queues)
    assert found.contest.plan.within_quota
    assert changes(found) == ["give guest a quota of 8 GPUs", "withdraw x"]


def test_a_gang_that_lost_to_growth_is_not_called_blocked():
    elastic = gang("x", replicas=3, on=["a1"], role={"minReplicas": 1}, priority=5)
    assert explained(gang(), elastic).fate == "lost"


def test_a_tie_is_called_a_tie():
    round = round_of(gang(replicas=3), gang("twin", replicas=3))
    assert sum("lost a tie" in explain(round, name).summary for name in ("g", "twin")) == 1


def test_a_poor_plan_is_called_poor():
    found = explain(round_of(gang()), "g", Plan(placements=()))
    assert not found.proven and "a better plan places it" in found.summary


def test_a_placed_gang_is_shown_what_rivals_cost_it():
    first = gang("first", priority=1, role={"nodeSelector": {"zone": "x"}})
    found = explained(gang(replicas=2), first)
    assert (found.fate, found.place.hops, found.place.least_hops, found.alone.hops) == ("started", 4, 2, 2)
    assert found.place.domains == {"spine": ("s",), "leaf": ("s/a", "s/b")}
    assert [one.gang for one in found.others] == ["first"]


@pytest.mark.parametrize(
    ("ours", "fate"),
    [
        (gang(on=["a1"]), "unchanged"),
        (gang(replicas=2, on=["a1"], role={"minReplicas": 1}), "grown"),
        (gang(on=["a1", "gone"]), "mended"),
        (gang(on=["b1", "gone"], topology={"required": "leaf"}, waited="1h"), "mended"),
    ],
)
def test_a_gang_that_holds_pods(ours, fate):
    found = explained(ours)
    assert (found.fate, found.place.pods) == (fate, ours["roles"][0]["replicas"])


def test_a_preempted_gang_is_told_who_would_go_in_its_place():
    running = [gang(on=["a1"], preemptible=True), gang("x", on=["a2", "b1"], preemptible=True)]
    found = explained(*running, gang("urgent", priority=3))
    assert found.fate == "preempted" and "priority of 3" in found.summary and "would evict x" in found.summary
    assert changes(found) == ["set preemptible: false", "give it a priority of 3"]


def test_the_tenants_example_shows_what_it_says():
    round = read(TENANTS)
    round = round.model_copy(update={"options": round.options.model_copy(update={"effort": 1000})})
    found = {name: explain(round, name) for name in ("notebook", "sweep", "asr", "distill", "ann-2", "bob-1")}
    assert [one.fate for one in found.values()] == [
        "moved",
        "preempted",
        "started",
        "blocked",
        "lost",
        "started",
    ]
    assert found["notebook"].place.nodes == ("b1",)
    assert "The plan reserves c[1-2] for it." in found["distill"].notes


def test_bad_questions_are_refused():
    with pytest.raises(InputError, match='Did you mean "llama"'):
        explain(round_of(gang("llama")), "lama")
    with pytest.raises(InputError, match="the plan is not valid"):
        explain(
            round_of(gang()),
            "g",
            Plan.parse({"placements": [{"gang": "g", "pods": gang(on=["c1"])["placement"]}]}),
        )


def test_held_room_is_in_the_way_as_running_pods_are():
    found = explained(gang(replicas=2), heldRoom=[gang("promised", on=["a1", "b1"])])
    assert (found.fate, found.proven) == ("blocked", True) and RUNNING in paths(found)


def test_a_node_that_is_down_is_named():
    round = round_of(gang(replicas=3)).with_nodes({"b1"}, down=True)
    assert "bring b1 back up" in changes(explain(round, "g"))


def test_of_two_reservations_on_one_node_only_the_one_that_bars_is_named():
    """g goes before `later`, and after `first`."""
    others = gang("first", 3, priority=1, waited=9999), gang("later", 3, priority=-1, waited=9999)
    held = [{"gang": name, "nodes": ["a1", "a2", "b1"]} for name in ("first", "later")]
    round = round_of(gang(), *others, reservations=held)
    found = explain(round, "g", Plan(placements=()))
    assert [one.path for one in found.conflict if one.path.startswith("res")] == ["reservations[0]"]


def test_a_spent_allowance_is_named_as_what_keeps_a_gang_from_preempting():
    victim = gang("old", on=["a1", "a2", "b1"], preemptible=True)
    found = explained(gang(priority=1), victim, evictionAllowance={"perHour": 5, "left": 0})
    assert "lift the eviction allowance" in changes(found)


@pytest.mark.parametrize(("left", "fate"), [(2, "blocked"), (3, "started")])
def test_an_allowance_must_cover_every_pod_of_the_victim(left, fate):
    victim = gang("old", on=["a1", "a2", "b1"], preemptible=True)
    found = explained(gang(priority=1), victim, evictionAllowance={"perHour": 5, "left": left})
    assert found.fate == fate
    assert ("lift the eviction allowance" in changes(found)) == (fate == "blocked")


@pytest.mark.parametrize(
    ("windows", "remedy"),
    [
        ([], "wait for second and first to end (32 GPUs, expected in 3h)"),
        (
            [{"nodes": "a1", "startsIn": "4h", "duration": "2h"}],
            "wait for second and first, and then the maintenance, to end (32 GPUs, expected in 6h)",
        ),
    ],
)
def test_the_remedy_is_the_soonest_wait_and_not_that_for_the_fewest_gangs(windows, remedy):
    running = [("first", "a[1-2]", "2h"), ("second", "a[3-4]", "3h"), ("alone", "b[1-4]", "2d")]
    gangs = *(snapshots.running(*one) for one in running), snapshots.waiting("next", 4, "5h")
    explanation = explain(snapshots.snapshot(*gangs, maintenance=windows), "next", time_limit=0)
    assert [one.change for one in explanation.remedies if one.change.startswith("wait for")] == [remedy]
