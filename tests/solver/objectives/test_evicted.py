"""What victims and movers feel is settled once, after every stage."""

import pytest

import closeknit
from closeknit.models import Round
from tests.cases.building import cluster, gang, seated, solve


def evicted(plan):
    return {eviction.gang: eviction.action for eviction in plan.evictions}


@pytest.mark.parametrize("seconds", [0, None])
@pytest.mark.parametrize(
    ("first", "second", "victim"),
    [
        ({"ranFor": "10h"}, {"ranFor": "1h"}, "second"),
        ({"ranFor": "1h"}, {"ranFor": "10h"}, "first"),
        ({"ranFor": "1h"}, {"ranFor": "10h", "sinceCheckpoint": "5m"}, "second"),
        ({"ranFor": "1h", "priority": 1}, {"ranFor": "10h"}, "second"),
    ],
)
def test_of_equal_victims_the_one_that_loses_least_work_is_preempted(first, second, victim, seconds):
    sketch = cluster(leaves=[2]) + gang("urgent", "1x8", priority=10) + {"options": {"effort": 3000}}
    sketch += gang("first", "1x8", on="a0", preemptible=True, **first)
    sketch += gang("second", "1x8", on="a1", preemptible=True, **second)
    assert evicted(closeknit.solve(Round.parse(seated(sketch)), seconds)) == {victim: "preempt"}


def test_no_gpu_idles_to_save_a_move():
    """`high` could have leaf a as it is. It moves `small` out of leaf b, since `low` fits only leaf a."""
    sketch = (
        cluster(leaves=[3, 2, 1])
        + gang("pinned", "1x4", on="c0")
        + gang("small", "1x4", on="b0", movable=True)
    )
    sketch += gang("high", "2x8", required="leaf", priority=10) + gang("low", "3x8", required="leaf")
    plan = solve(sketch)
    assert (plan.score.gpus, evicted(plan), plan.status) == (40, {"small": "move"}, "optimal")
