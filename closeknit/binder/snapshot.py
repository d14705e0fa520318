"""`closeknit snapshot`: the round that a binder solves, or without one the whole cluster."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, replace

from closeknit.adapters import kubernetes
from closeknit.adapters.kubernetes import KINDS, Snapshot, Translation
from closeknit.adapters.kubernetes.objects.settings import FILES
from closeknit.adapters.kubernetes.workloads.controllers import Controllers
from closeknit.binder import registry
from closeknit.binder.journal.store import NAME, Journal
from closeknit.binder.policy import Amendment
from closeknit.binder.read_only import at_this_moment, listed_once
from closeknit.kube.client.connection import Api
from closeknit.kube.client.errors import ApiError
from closeknit.kube.client.fetching import get
from closeknit.kube.client.resources import CONFIG_MAPS, LEASES
from closeknit.kube.kinds import default_namespace
from closeknit.models import InputError, Round

_STILL_THERE = 600
"""Seconds for which a binder that has stopped still counts. Its journal outlives an uninstall."""

Taken = tuple[Round, list[str]]
"""With its warnings."""


def take(api: Api, asked: kubernetes.Settings, namespace: str | None, everyone: bool) -> Taken:
    try:
        namespace = namespace or _binder_namespace(api, asked.schedulers, everyone) or default_namespace(api)
        is_at_work = not everyone and namespace in _at_work(api, asked.schedulers)
        stored = get(api, CONFIG_MAPS, namespace, NAME, patience=3) if is_at_work else None
    except ApiError as error:
        if error.status != 403:
            raise
        round, warnings = _of_cluster(api, asked, namespace or default_namespace(api))
        return round, [f"this is the whole cluster, not a binder's round: {error.message}", *warnings]
    journal = Journal(stored)
    if (flags := journal.memory.flags) is None:
        return _of_cluster(api, asked, namespace)
    settings = flags.settings(namespace)
    if asked.levels:
        settings = replace(settings, translation=replace(settings.translation, levels=asked.levels))
    reconciler = at_this_moment(api, settings, journal, _RecordedPolicy(journal.memory.holds))
    cluster, round = reconciler.look(now := time.time())
    return reconciler.planner.with_allowance(round, now), list(cluster.warnings)


def _at_work(api: Api, schedulers: frozenset[str] | None) -> list[str]:
    """The namespaces of the binders that have all these names. Of those that share a name, the last."""
    leaders = registry.leaders_in(get(api, LEASES, registry.NAMESPACE, registry.NAME, patience=3))
    found, taken = [], set[str]()
    for namespace, one in sorted(leaders.items(), key=lambda pair: -pair[1].renewed):
        if time.time() < one.renewed + _STILL_THERE and taken.isdisjoint(one.schedulers):
            taken.update(one.schedulers)
            found += [namespace] * {*one.schedulers}.issuperset(schedulers or ())
    return found


def _binder_namespace(api: Api, schedulers: frozenset[str] | None, everyone: bool) -> str | None:
    found = _at_work(api, schedulers)
    if len(found) > 1 and not everyone:
        raise InputError(f"binders are at work in {', '.join(sorted(found))}. Name one.", ("--namespace",))
    return found[0] if len(found) == 1 else None


@dataclass(frozen=True)
class _RecordedPolicy:
    """Holds the gangs that the binder's own policy held in its last pass."""

    holds: Mapping[str, str]

    def amend(self, cluster: Translation, round: Round, now: float) -> Amendment:
        gangs = (one.replace(hold=self.holds.get(one.name, one.hold)) for one in round.gangs)
        return Amendment(round.replace(gangs=tuple(gangs)))


def _of_cluster(api: Api, settings: kubernetes.Settings, namespace: str) -> Taken:
    """Read as a dump of all kinds would be, so Kueue's quotas hold, and the jobs that it suspends wait."""
    cache, snapshot = listed_once(api, KINDS, namespace), Snapshot()
    for kind in KINDS:
        for object in cache.all(kind):
            snapshot.put(object)
    snapshot.unread = cache.unread
    (controllers := Controllers(snapshot)).run()
    found = snapshot.translate(time.time(), replace(settings, source=FILES))
    left_out = [f"{name} is left out: {why}" for name, why in controllers.refused.items()]
    return found.round, [*left_out, *found.warnings]
