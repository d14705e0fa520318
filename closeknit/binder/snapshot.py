"""`closeknit snapshot`: the round that a binder solves, or without one the whole cluster."""

import time
from dataclasses import replace

from closeknit.adapters import kubernetes
from closeknit.adapters.kubernetes import KINDS, Snapshot
from closeknit.adapters.kubernetes.workloads.controllers import Controllers
from closeknit.binder import registry
from closeknit.binder.actuate.dry_run import listed_once
from closeknit.binder.journal import store
from closeknit.binder.observed.history import GangHistory
from closeknit.binder.observed.view import ClusterView
from closeknit.binder.plan.budget import Allowance, EvictionBudget
from closeknit.binder.plan.overlay import with_holds, with_intents, with_limits, with_refusals
from closeknit.binder.plan.victims import with_backoffs
from closeknit.binder.settings import BinderSettings
from closeknit.kube.client.connection import Api
from closeknit.kube.client.errors import ApiError
from closeknit.kube.client.fetching import get
from closeknit.kube.client.resources import CONFIG_MAPS, LEASES, Object
from closeknit.kube.kinds import WATCHED, default_namespace
from closeknit.models import InputError, Round
from closeknit.solver.api import Solver

_STILL_THERE = 600
"""Seconds for which a binder that has stopped still counts. Its journal outlives an uninstall."""

Taken = tuple[Round, list[str]]
"""With its warnings."""


def take(api: Api, asked: kubernetes.Settings, namespace: str | None, everyone: bool) -> Taken:
    try:
        namespace = (
            _binder_namespace(api, asked.schedulers, namespace, everyone)
            or namespace
            or default_namespace(api)
        )
        stored = None if everyone else _journal_in_use(api, namespace, asked.schedulers)
    except ApiError as error:
        if error.status != 403:
            raise
        round, warnings = _of_cluster(api, asked, namespace or default_namespace(api))
        return round, [f"this is the whole cluster, not a binder's round: {error.message}", *warnings]
    if stored is None or (flags := store.read_memory(stored).flags) is None:
        return _of_cluster(api, asked, namespace)
    settings = flags.settings(namespace)
    if asked.levels:
        settings = replace(settings, translation=replace(settings.translation, levels=asked.levels))
    return _of_binder(api, settings, stored)


def _at_work(api: Api, schedulers: frozenset[str] | None) -> list[str]:
    """The namespaces of the binders that have all these names. Of those that share a name, the last."""
    leaders = registry.leaders_in(get(api, LEASES, registry.NAMESPACE, registry.NAME, patience=3))
    found, taken = [], set[str]()
    for namespace, one in sorted(leaders.items(), key=lambda pair: -pair[1].renewed):
        if time.time() < one.renewed + _STILL_THERE and taken.isdisjoint(one.schedulers):
            taken.update(one.schedulers)
            found += [namespace] * {*one.schedulers}.issuperset(schedulers or ())
    return found


def _binder_namespace(
    api: Api, schedulers: frozenset[str] | None, named: str | None, everyone: bool
) -> str | None:
    if named:
        return named
    found = _at_work(api, schedulers)
    if len(found) > 1 and not everyone:
        raise InputError(f"binders are at work in {', '.join(sorted(found))}. Name one.", ("--namespace",))
    return found[0] if len(found) == 1 else None


def _journal_in_use(api: Api, namespace: str, schedulers: frozenset[str] | None) -> Object | None:
    is_at_work = namespace in _at_work(api, schedulers)
    return get(api, CONFIG_MAPS, namespace, store.NAME, patience=3) if is_at_work else None


def _of_binder(api: Api, settings: BinderSettings, stored: Object) -> Taken:
    contents, memory = store.read_contents(stored), store.read_memory(stored)
    cache = listed_once(api, WATCHED, settings.namespace)
    (view := ClusterView(cache, settings.translation, memory.finished)).catch_up()
    found = view.translate(now := time.time())
    (history := GangHistory(cache, memory)).follow(found, now)
    round = with_intents(history.amend(found.round, found, now), found, contents.intents)
    round = with_holds(with_refusals(round, memory.refusals, now), memory.holds)
    budget = EvictionBudget.at(now, settings.evictions_per_hour, contents.evictions)
    round = with_backoffs(with_limits(round, found, contents.reservations), found, cache, memory.victims, now)
    allowance = Allowance(round, budget, Solver(Round()))
    return allowance.round, list(found.warnings)


def _of_cluster(api: Api, settings: kubernetes.Settings, namespace: str) -> Taken:
    """Read as a dump of all kinds would be, so Kueue's quotas hold, and the jobs that it suspends wait."""
    cache, snapshot = listed_once(api, KINDS, namespace), Snapshot()
    for kind in KINDS:
        for object in cache.all(kind):
            snapshot.put(object)
    snapshot.unread = cache.unread
    (controllers := Controllers(snapshot)).run()
    found = snapshot.translate(time.time(), replace(settings, live=False))
    return found.round, [
        *(f"{name} is left out: {why}" for name, why in controllers.refused.items()),
        *found.warnings,
    ]
