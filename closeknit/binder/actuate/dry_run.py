"""The binder without its writes: `--dry-run` and `--shadow` need only read access."""

import logging
import math
import time
from collections.abc import Callable, Iterable
from contextlib import closing

from closeknit.adapters.kubernetes import Kind, Translation
from closeknit.binder.control_loop import ControlLoop
from closeknit.binder.journal.records import Memory
from closeknit.binder.metrics import Metrics
from closeknit.binder.observed.history import GangHistory
from closeknit.binder.observed.view import ClusterView
from closeknit.binder.plan.budget import EvictionBudget
from closeknit.binder.plan.overlay import with_limits
from closeknit.binder.plan.solve import Planner
from closeknit.binder.plan.timers import next_deadline
from closeknit.binder.settings import BinderSettings
from closeknit.kube.cache import Cache
from closeknit.kube.client.connection import Api
from closeknit.kube.client.errors import ApiError
from closeknit.kube.client.fetching import list_all
from closeknit.kube.kinds import ESSENTIAL, scope, served
from closeknit.kube.watches import Watches
from closeknit.models import Plan, Round, hostlist

log = logging.getLogger(__name__)

See = Callable[[Translation, float], float]
"""Gets the cluster after each change, and gives the time when it wants it again anyway."""


def listed_once(api: Api, kinds: Iterable[Kind], namespace: str) -> Cache:
    """One list of each kind that is served."""
    cache, unread = Cache(api), {}
    for kind, resource in served(api, kinds, patience=3).items():
        try:
            cache.observe_list(kind, list_all(api, resource, *scope(kind, namespace))[0])
        except ApiError as error:
            if kind in ESSENTIAL:
                raise
            if error.status != 404:
                unread[kind] = error.message
    cache.set_unread(unread)
    return cache


def collect(cache: Cache, settings: BinderSettings) -> Translation:
    (view := ClusterView(cache, settings.translation)).catch_up()
    return view.translate(time.time())


def follow(api: Api, cache: Cache, settings: BinderSettings, pace: ControlLoop, see: See) -> None:
    view = ClusterView(cache, settings.translation)

    def step() -> float:
        view.catch_up()
        return see(view.translate(now := time.time()), now)

    with closing(api):
        pace.repeat(step, view, Watches(api, cache, settings.namespace))


class Rehearsal:
    """What the binder would do."""

    def __init__(self, cache: Cache, settings: BinderSettings, metrics: Metrics) -> None:
        self._budget, self._planner = (
            EvictionBudget(settings.evictions_per_hour),
            Planner(metrics, carried_out=False),
        )
        self._history = GangHistory(cache, Memory())
        self._said: set[tuple[str, ...]] = set()

    def plan(self, found: Translation) -> tuple[Round, Plan]:
        return self._planner.solve_anyway(self._round(found, time.time()), self._budget)

    def _round(self, found: Translation, now: float) -> Round:
        self._history.follow(found, now)
        return with_limits(self._history.amend(found.round, found, now), found, ())

    def see(self, found: Translation, now: float) -> float:
        self._planner.warn(found.warnings)
        round = self._round(found, now)
        if plan := self._planner.solve(round, self._budget):
            lines = {
                *(
                    ("would bind", one.gang, hostlist.compress(dict.fromkeys(p.node for p in one.pods)))
                    for one in plan.placements
                ),
                *((f"would {one.action}", one.gang, f"for {one.for_}") for one in plan.evictions),
                *(("would leave waiting", one.gang, one.message) for one in plan.unplaced),
            }
            for what, gang, detail in sorted(lines - self._said):
                log.info(what, extra={"gang": gang, "detail": detail})
            self._said = set(lines)
        return min(
            next_deadline(round, now), self._history.next_change(round, now), found.stale_at or math.inf
        )
