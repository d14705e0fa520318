import pytest

from closeknit.check import verify
from tests.check.samples import cluster, evicting, gang, plan, preempt

WORK = {"measure": "work", "withinQuota": False, "priority": 0}
OVERFULL = [gang("r", replicas=2, resources={"cpu": 5}, on="a:0 a:0"), gang("s", gpus=4, on="a")]


def test_an_overfilled_node_earns_one_warning():
    verdict = verify(cluster(*OVERFULL), plan())
    assert verdict.ok
    assert verdict.warnings == (
        "running pods overfill a: they hold 10 of its 8 cpu; they hold 5 of its 4 GPUs; they share 0",
    )


@pytest.mark.parametrize(
    ("asks", "where", "rules"),
    [
        ({"gpus": 0, "resources": {"cpu": 0}}, "a", []),
        ({"gpus": 0, "resources": {"cpu": 1}}, "a", ["resources"]),
        ({"gpus": 1}, "a:3", ["devices"]),
    ],
)
def test_a_new_pod_answers_only_for_what_it_asks(asks, where, rules):
    verdict = verify(cluster(*OVERFULL, gang(**asks)), plan(g=where))
    assert [violation.rule for violation in verdict.violations] == rules


def test_ranks_that_return_to_a_domain_earn_a_warning_and_no_more_hops():
    round = cluster(gang(replicas=3))
    tidy, scattered = verify(round, plan(g="a:0 b:0 c:0")), verify(round, plan(g="a:0 c:0 b:0"))
    assert scattered.ok
    assert scattered.score == tidy.score
    assert tidy.warnings == ()
    assert "the ranks of w in g leave a leaf" in scattered.warnings[0]


@pytest.mark.parametrize(
    ("claims", "warnings"),
    [
        ({"score": {"gpus": 2}, "bounds": {"gpus": 3, "work": 2, "excessHops": 0}}, ()),
        ({"score": {"excessHops": 0}}, ("the plan states score.excessHops 0, but scores 2",)),
        ({"bounds": {"open": WORK | {"value": 2}}}, ()),
        (
            {"bounds": {"open": WORK | {"value": 1}}},
            ("the plan states bounds.open 1, but crosses it with 2",),
        ),
        ({"bounds": {"gpus": 1}}, ("the plan states bounds.gpus 1, but crosses it with 2",)),
        ({"bounds": {"excessHops": 4}}, ("the plan states bounds.excessHops 4, but crosses it with 2",)),
    ],
)
def test_what_a_plan_says_of_itself_is_checked(claims, warnings):
    verdict = verify(cluster(gang(replicas=2)), plan(claims, g="a:0 b:0"))
    assert verdict.ok
    assert verdict.warnings == warnings


def test_a_pod_on_a_node_that_is_gone_earns_a_warning():
    verdict = verify(cluster(gang(replicas=2, on="a:0 z:0")), plan())
    assert verdict.warnings == ("w-1 of g is missing, because the round has no node z",)


@pytest.mark.parametrize(("holder", "nodes", "what"), [("x", "a", "such gang"), ("h", "a,z", "node z")])
def test_a_stale_reservation_lapses(holder, nodes, what):
    round = cluster(gang(), gang("h"), reservations=[{"gang": holder, "nodes": nodes}])
    verdict = verify(round, plan(g="a:0"))
    assert verdict.ok
    assert verdict.warnings == (f"the reservation for {holder} lapses, because the round has no {what}",)


def test_a_budget_that_matches_no_gang_earns_a_warning_beside_an_eviction():
    budgets = [{"selector": {"app": app}, "pods": 1} for app in ("chat", "caht")]
    gangs = (
        gang(on="a:0", preemptible=True, ranFor="1h", labels={"app": "chat"}),
        gang("h", gpus=4, priority=1),
    )
    round = cluster(*gangs, disruptionBudgets=budgets)
    verdict = verify(round, evicting(preempt("g", "h"), h="a:0123"))
    assert verdict.ok and not verify(round, plan()).warnings
    assert verdict.warnings == (
        "disruptionBudgets[1] limits no eviction, because its selector matches no gang",
    )
