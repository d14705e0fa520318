"""What a plan costs at each step. GPUs are in thousandths, and gains are negative."""

from itertools import combinations

import pytest

from closeknit.check import verify
from closeknit.models.steps import LAST, REST, WITHIN_QUOTA, Measure, Stage, Step, better
from tests.check.samples import (
    H100_ON_B,
    LARGE_OR_SMALL,
    NICS,
    PARTITIONS,
    answering,
    cluster,
    evicting,
    gang,
    move,
    plan,
    preempt,
    queue,
)

DB = {"app": "db"}
SPEEDS = {"H100": 3, "A100": 1}
OVERDUE = gang(replicas=4, minReplicas=3, on="a:0 c:0", waited=600)

# name: (round, plan, each measure summed over its steps)
COSTS = {
    "a starving gang is also work": (
        cluster(gang(gpus=2, waited="30m")),
        plan(g="a:01"),
        {"STARVING": -2000, "WORK": -2000, "WAITED": -1800},
    ),
    "a mended gang gains its need, then extras, and pays for the hops that it adds": (
        cluster(gang(replicas=4, minReplicas=3, on="a:0 b:0")),
        plan(g="- - a:1 c:0"),
        {"MENDED": -1000, "WORK": -1000, "EXTRAS": -1000, "EXCESS_HOPS": 4},
    ),
    "a gang placed afresh is mended and moved": (
        cluster(OVERDUE),
        evicting(move("g", "g", "d:0 d:1 d:2 d:3")),
        {"MENDED": -1000, "EXTRAS": -1000, "MOVED": 2000, "EXCESS_HOPS": -4, "WAITED": -600},
    ),
    "a release is free": (cluster(OVERDUE), evicting(preempt("g", "g")), {"PREEMPTED": 0, "EXCESS_HOPS": 0}),
    "growth is no work": (
        cluster(gang(replicas=3, minReplicas=1, gpus=0, on="a", waited=5)),
        plan(g="- a a"),
        {"WORK": 0, "EXTRAS": -2, "WAITED": 0},
    ),
    "a share is a fraction": (cluster(gang(gpuShare=0.25)), plan(g="a:0"), {"WORK": -250}),
    "of 3, 3 and 3 GPUs, 6 fit a fair share of 8": (
        cluster(*(gang(name, gpus=3, queue="p") for name in "fgh"), gang("i", 4, gpus=4, queue="q")),
        plan(f="a:012", g="b:012", h="c:012"),
        {"FAIRNESS": -6000, "WORK": -9000},
    ),
    "an earlier stage uses up the share, even where it does not fit": (
        cluster(gang("f", 3, gpus=4, queue="p", priority=1), gang(queue="p"), gang("i", 4, gpus=4)),
        plan(f="a:0123 b:0123 c:0123", g="d:0"),
        {"FAIRNESS": 0},
    ),
    "fairness is void in one queue": (cluster(gang(queue="p")), plan(g="a:0"), {"FAIRNESS": 0}),
    "a slow model": (
        cluster(gang(gpus=2, throughput=SPEEDS), gang("h", throughput=SPEEDS), nodes=H100_ON_B),
        plan(g="a:01", h="b:0"),
        {"SLOWDOWN": 2 * 667},
    ),
    "a model left out has no speed": (
        cluster(gang(throughput={"H100": 1})),
        plan(g="a:0"),
        {"SLOWDOWN": 1000},
    ),
    "a move can gain speed and locality": (
        cluster(gang(gpus=2, throughput=SPEEDS, movable=True, on="a:12"), gang("h", gpus=2), nodes=H100_ON_B),
        evicting(move("g", "h", "b:01"), h="a:01"),
        {"WORK": -2000, "MOVED": 2000, "SLOWDOWN": -2 * 667, "LOCALITY_LOSS": -35},
    ),
    "affinity costs the domains beyond one": (
        cluster(gang(replicas=3, affinity=[{}])),
        plan(g="a:0 b:0 c:0"),
        {"BROKEN_PREFERENCES": 2},
    ),
    "anti-affinity costs the pods that crowd, or the domains that roles share": (
        cluster(gang(replicas=3, launcher=True, antiAffinity=[{"roles": ["w"]}, {}])),
        plan(g="a:0 a:1 a:2 launcher@a"),
        {"BROKEN_PREFERENCES": 2 + 1},
    ),
    "selectors cost the domains where they fail": (
        cluster(
            gang("r", labels=DB, on="a:0"),
            gang(replicas=3, affinity=[{"selector": DB}], antiAffinity=[{"selector": DB}]),
        ),
        plan(g="a:1 b:0 c:0"),
        {"BROKEN_PREFERENCES": 2 + 1},
    ),
    "a preference that was broken before costs nothing more": (
        cluster(gang(replicas=3, topology={"preferred": "leaf"}, on="a:0 c:0")),
        plan(g="- - d:0"),
        {"BROKEN_PREFERENCES": 0},
    ),
    "levels weigh": (
        cluster(gang(replicas=2), levelCosts={"spine": 10}),
        plan(g="a:0 d:0"),
        {"EXCESS_HOPS": 2 * (10 + 1 + 1)},
    ),
    "the fullest leaf": (
        cluster(gang(replicas=3, topology={"balance": True}), gang("h", 2, topology={"balance": True})),
        plan(g="a:0 b:0 c:0", h="a:1 b:1"),
        {"IMBALANCE": 2},
    ),
    "an unpaired NIC": (cluster(gang(nics=2), nodes=NICS), plan(g="a:0+xy"), {"UNPAIRED_NICS": 1}),
    "a second choice": (
        cluster(gang(gpus=0, deviceRequests=[LARGE_OR_SMALL]), nodes=PARTITIONS),
        plan(g=answering({"mig/small": "p"})),
        {"LATER_ALTERNATIVES": 1},
    ),
    "stranded memory, by an inherited tier": (
        cluster(
            gang(gpus=2, gpuMemory="29.5Gi", queue="q"),
            queues=[queue("top", tier="bronze"), queue("q", parent="top")],
        ),
        plan(g="a:01"),
        {"STRANDED": 2 * 10 * 3},
    ),
}


@pytest.mark.parametrize("name", COSTS)
def test_costs(name):
    round, valid, wanted = COSTS[name]
    verdict = verify(round, valid)
    assert verdict.violations == ()
    costs = verdict.costs.items()
    assert {m: sum(cost for step, cost in costs if step.measure.name == m) for m in wanted} == wanted


def test_a_whole_verdict():
    """h reclaims node a from g. The 16 GPUs cover both queues' demand, and h's node was busy."""
    round = cluster(
        gang("h", 2, gpus=2, queue="ours", priority=1, waited="1h"),
        gang(gpus=4, queue="theirs", priority=7, preemptible=True, on="a:0123"),
        queues=[queue("ours", quota=4), queue("theirs")],
    )
    verdict = verify(round, evicting(preempt("g", "h"), h="a:01 a:23"))
    stage = Stage(WITHIN_QUOTA, -1)
    assert verdict.ok
    assert verdict.costs == {
        Step(stage, Measure.STARVING, -3600): -4000,
        Step(stage, Measure.FAIRNESS): -4000,
        Step(stage, Measure.WORK): -4000,
        Step(stage, Measure.PREEMPTED, -7): 4000,
        Step(LAST, Measure.WAITED): -3600,
    }
    terms = [(term.measure, term.value) for term in verdict.score.objectives]
    assert terms == [("starving", 4), ("fairness", 4), ("work", 4), ("preempted", 4), ("waited", 3600)]
    assert (verdict.score.gpus, verdict.score.preempted_gpus, verdict.hops) == (4, 4, {"h": 0})
    shares = [(share.queue, share.fair_share, share.held, share.quota) for share in verdict.queues]
    assert shares == [("ours", 4, 4, 4), ("theirs", 4, 0, None)]


def test_the_score_counts_the_change_in_hops_and_the_verdict_all():
    verdict = verify(cluster(gang(replicas=3, on="a:0 b:0")), plan(g="- - c:0"))
    assert (verdict.score.hops, verdict.hops, verdict.queues) == (4, {"g": 6}, ())


def test_an_earlier_step_outweighs_all_later_ones():
    high, low = Stage(REST, -1), Stage(REST, 0)
    best_first = [
        {Step(high, Measure.WORK): -1, Step(high, Measure.EXCESS_HOPS): 9},
        {Step(low, Measure.WORK): -9},
        {},
        {Step(low, Measure.PREEMPTED, -1): 9},
        {Step(low, Measure.PREEMPTED, -2): 1},
    ]
    assert all(better(a, b) and not better(b, a) for a, b in combinations(best_first, 2))
    assert not better(best_first[0], best_first[0])
