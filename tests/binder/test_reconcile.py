"""The pass, over a cache that the test fills, with an actuator that is not the binder's own."""

import logging
import time

import pytest

from closeknit.adapters.kubernetes import Settings
from closeknit.adapters.kubernetes.objects.kinds import NODE, POD
from closeknit.binder.actuate.actuator import Actuator
from closeknit.binder.actuate.dry_run import DryRun
from closeknit.binder.context import PassContext
from closeknit.binder.journal.store import Journal
from closeknit.binder.metrics import Metrics
from closeknit.binder.reconcile import Reconciler
from closeknit.binder.settings import BinderSettings
from closeknit.kube.cache import Cache
from closeknit.kube.client.events import timestamp
from closeknit.models import Options
from deploy.local import objects


class Recording(Actuator):
    """It accepts every plan, and leaves the cluster to the test."""

    def __init__(self):
        self.committed, self.evicted, self.thorough = {}, set(), []

    def preflight(self, intents, now):
        return True

    def commit(self, intents, cluster):
        self.committed |= {one.gang: [pod.node for pod in one.pods] for one in intents}

    def evict(self, messages, cause, now):
        self.evicted.update(messages)

    def undo(self, thorough):
        self.thorough.append(thorough)


@pytest.fixture
def context():
    """`low` runs on both nodes, and `high` waits for them."""
    translation = Settings(frozenset({"closeknit"}), options=Options(effort=20, min_runtime=0))
    context = PassContext(BinderSettings(translation, "closeknit", 100), Cache(None), Journal(), Metrics())
    low, high = objects.gang("low", 2), objects.gang("high", 2)
    for index in range(2):
        low[index]["spec"]["nodeName"], high[index]["spec"]["priority"] = f"a{index}", 1000
        low[index]["metadata"]["annotations"] = {"closeknit.io/preemptible": "true"}
    for kind, made in (NODE, objects.node("a0", "a") + objects.node("a1", "a")), (POD, low + high):
        for one in made:
            stamps = {"resourceVersion": "1", "creationTimestamp": timestamp(time.time() - 60)}
            one["metadata"] |= stamps | {"uid": one["metadata"]["name"]}
        context.cache.observe_list(kind, made)
    return context


def solves(context):
    [family] = context.metrics.rounds.collect()
    return sum(sample.value for sample in family.samples if sample.name.endswith("_total"))


def test_a_gang_is_committed_to_its_held_room_once_its_victims_have_gone(context):
    reconciler = Reconciler(context, actuator := Recording())
    reconciler.step()
    assert (actuator.evicted, actuator.committed) == ({"low-0", "low-1"}, {})
    _, round = reconciler.look(time.time())
    assert [one.name for one in round.held_room] == ["default/high"]
    assert {one.name for one in round.gangs} == {"default/low", "default/high"}

    for uid in actuator.evicted:
        context.cache.observe(POD, context.cache.get(uid), deleted=True)
    reconciler.step()
    assert actuator.committed == {"default/high": ["a0", "a1"]}
    assert solves(context) == 1


def test_time_alone_costs_no_solve_while_room_is_held(context, monkeypatch):
    [other] = objects.gang("other", 1)
    other["metadata"] |= {"uid": "other", "resourceVersion": "1", "creationTimestamp": timestamp()}
    context.cache.observe(POD, other)
    reconciler = Reconciler(context, Recording())
    reconciler.step()
    reconciler.step()
    before, later = solves(context), time.time() + 5
    monkeypatch.setattr(time, "time", lambda: later)
    assert reconciler.step() > later
    assert context.journal.intents and solves(context) == before


def test_everything_is_taken_back_at_first_and_after_a_pass_that_failed(context):
    reconciler = Reconciler(context, actuator := Recording())
    reconciler.step()
    actuator.observe = lambda *_: 1 / 0
    with pytest.raises(ZeroDivisionError):
        reconciler.step()
    del actuator.observe
    reconciler.step()
    reconciler.step()
    assert actuator.thorough == [True, False, True, False]


def test_a_dry_run_says_its_plan_once_and_holds_nothing(context, caplog):
    reconciler = Reconciler(context, DryRun(context))
    with caplog.at_level(logging.INFO, "closeknit.binder.actuate"):
        assert min(reconciler.step(), reconciler.step()) > time.time()
    said = [(one.message, one.gang) for one in caplog.records if one.message.startswith("would")]
    assert said[:1] + said[-1:] == [("would bind", "default/high"), ("would preempt", "default/low")]
    assert len(said) == len(set(said)) and solves(context) == 1
    assert not context.journal.intents and not context.journal.evictions
