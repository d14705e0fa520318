"""What a round may evict, and what its snapshot then explains."""

import json

import pytest

from closeknit.adapters.kubernetes import Settings
from closeknit.adapters.writers.documents import write_round
from closeknit.binder.context import PassContext
from closeknit.binder.journal.store import Journal
from closeknit.binder.metrics import Metrics
from closeknit.binder.plan.solve import Planner
from closeknit.binder.settings import BinderSettings
from closeknit.kube.cache import Cache
from closeknit.kube.client.events import timestamp
from closeknit.models import Round
from closeknit.planning.explain import explain
from tests.solver.rounds import cluster, gang, round_of

NOW = 1_800_000_000.5


def snapshot(per_hour, *spent):
    """`high` needs the three nodes of `low`. Each of `spent` is the seconds since then, and the pods."""
    pods = [{"role": "worker", "index": index, "node": f"l0n{index}"} for index in range(3)]
    low = gang("low", 3) | {"preemptible": True, "placement": pods}
    round = round_of(cluster(3), low, gang("high", 3) | {"priority": 1}, effort=20)
    journal = Journal()
    journal.evictions = tuple((NOW - ago, count) for ago, count in spent)
    context = PassContext(BinderSettings(Settings(), "closeknit", per_hour), Cache(None), journal, Metrics())
    return Round.parse(json.loads(write_round(Planner(context, True).with_allowance(round, NOW), "json")))


@pytest.mark.parametrize(
    ("per_hour", "spent", "left"),
    [
        pytest.param(5, [(60, 2)], 3, id="enough"),
        pytest.param(5, [(60, 3)], 0, id="saved up"),
        pytest.param(2, [], 3, id="whole, and less than it needs"),
        pytest.param(5, [(3601, 5)], 5, id="expired"),
    ],
)
def test_the_allowance(per_hour, spent, left):
    assert snapshot(per_hour, *spent).eviction_allowance.pods == left


@pytest.mark.parametrize(
    ("per_hour", "spent", "words"),
    [
        (0, [], "evictions are off"),
        (5, [(600, 5)], f"spent until {timestamp(NOW + 3001)}"),
        (5, [(600, 3)], f"spent until {timestamp(NOW + 3001)}"),
        # The first expiry frees two pods, which is one too few.
        (5, [(1200, 2), (600, 3)], f"spent until {timestamp(NOW + 3001)}"),
        (5, [(1200, 3), (600, 2)], f"spent until {timestamp(NOW + 2401)}"),
    ],
)
def test_explain_says_that_evictions_are_off_or_until_when_they_are_spent(per_hour, spent, words):
    assert words in explain(snapshot(per_hour, *spent), "high").model_dump_json()
