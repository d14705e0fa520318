import pytest

from closeknit import solve, verify
from closeknit.models import Plan, Round
from closeknit.planning.explain import explain

ISLANDS = [{"name": f"g{n}", "nvlink": n // 2} for n in range(4)]
LINKED = {"gpus": 2, "gpuChoice": "advice", "locality": {"nvlink": "required"}}


def gang(name, role=None, **fields):
    return {"name": name, "roles": [{"name": "w"} | (role or {"gpus": 4})], **fields}


def cluster(*gangs, nodes=({"name": "a", "gpus": ISLANDS},), **fields):
    return Round.parse({"nodes": nodes, "gangs": gangs, "options": {"effort": 100}, **fields})


def test_a_gang_on_hold_waits_with_its_message_and_blocks_nobody():
    round = cluster(
        gang("held", hold="2 pods are missing", priority=9, waited="2h", queue="q"),
        gang("other", queue="q"),
        queues=[{"name": "q", "quota": 4}],
        reservations=[{"gang": "held", "nodes": "a"}],
    )
    plan = solve(round)
    assert [one.gang for one in plan.placements] == ["other"]
    assert [(one.gang, one.reason, one.message) for one in plan.unplaced] == [
        ("held", "hold", "2 pods are missing")
    ]
    assert not plan.reservations
    assert plan.queues[0].demand == 4
    assert "2 pods are missing" in explain(round, "held", plan).summary


@pytest.mark.parametrize("minimum", [1, 2])
def test_a_gang_on_hold_is_neither_grown_nor_mended_nor_released(minimum):
    role = {"gpus": 1, "replicas": 2, "minReplicas": minimum}
    pod = {"role": "w", "index": 0, "node": "a"}
    plan = solve(cluster(gang("held", role, hold="no", waited="2h", placement=[pod])))
    assert not plan.placements and not plan.evictions
    assert len(plan.unplaced) == minimum - 1


def test_a_running_gang_on_hold_can_be_preempted():
    role = {"gpus": 4, "replicas": 2, "minReplicas": 1}
    pod = {"role": "w", "index": 0, "node": "a"}
    plan = solve(
        cluster(gang("held", role, hold="no", preemptible=True, placement=[pod]), gang("g", priority=1))
    )
    assert [(one.gang, one.action) for one in plan.evictions] == [("held", "preempt")]


def test_advised_gpus_meet_a_required_locality_only_where_every_choice_does():
    waiting = solve(cluster(gang("g", LINKED)))
    assert "picks" in waiting.unplaced[0].message
    nodes = [{"name": "a", "gpus": ISLANDS}, {"name": "b", "gpus": 8, "nvswitch": True}]
    (placement,) = solve(cluster(gang("g", LINKED), nodes=nodes)).placements
    assert (placement.pods[0].node, placement.advice) == ("b", True)


def test_the_verifier_refuses_advice_that_leaves_a_requirement_to_chance():
    pod = {"role": "w", "index": 0, "node": "a", "gpus": ["g0", "g1"]}
    plan = Plan.parse({"placements": [{"gang": "g", "pods": [pod]}]})
    assert verify(cluster(gang("g", LINKED | {"gpuChoice": "exact"})), plan).ok
    assert [one.rule for one in verify(cluster(gang("g", LINKED)), plan).violations] == ["locality"]


def test_a_gang_that_preempts_nobody_waits_while_its_like_preempts():
    old = gang("old", preemptible=True, placement=[{"role": "w", "index": 0, "node": "a"}])
    meek, bold = gang("meek", priority=1, preempts=False, waited=9), gang("bold", priority=1)
    assert not solve(cluster(old, meek)).evictions
    plan = solve(cluster(old, meek, bold))
    assert [(one.gang, one.for_) for one in plan.evictions] == [("old", "bold")]
    violations = verify(cluster(old, meek, bold | {"preempts": False}), plan).violations
    assert [one.rule for one in violations] == ["preemption"]


def test_a_spread_of_some_roles_does_not_count_the_others():
    """Counted with the launchers on b, both workers on a would be an even spread."""
    roles = [{"name": "launcher", "replicas": 2}, {"name": "w", "replicas": 2, "gpus": 2}]
    spread = [{"selector": {"app": "g"}, "level": "node", "roles": ["w"]}]
    round = cluster(
        gang("g", roles=roles, labels={"app": "g"}, spread=spread), nodes=[{"name": "a,b", "gpus": 4}]
    )
    assert sorted(pod.node for pod in solve(round).placements[0].pods if pod.role == "w") == ["a", "b"]
    pods = [{"role": "launcher", "index": n, "node": "b"} for n in range(2)]
    pods += [{"role": "w", "index": n, "node": "a", "gpus": [f"gpu-{n}", f"gpu-{n + 2}"]} for n in range(2)]
    plan = Plan.parse({"placements": [{"gang": "g", "pods": pods}]})
    assert [one.rule for one in verify(round, plan).violations] == ["spread"]
