"""The binder without its writes: `--dry-run`, `--shadow` and `snapshot` need only read access."""

import logging
import math
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

from closeknit.adapters import kubernetes
from closeknit.adapters.kubernetes import KINDS, Snapshot, Translation
from closeknit.binder.cache import Cache
from closeknit.binder.client.connection import Api
from closeknit.binder.client.errors import ApiError
from closeknit.binder.client.fetching import list_all
from closeknit.binder.kinds import ESSENTIAL, scope, served
from closeknit.binder.metrics import Metrics
from closeknit.binder.pacing import Pace
from closeknit.binder.rounds.amending import with_limits
from closeknit.binder.rounds.solving import Planner
from closeknit.binder.rounds.timers import next_turn
from closeknit.binder.settings import Settings
from closeknit.binder.trimming import trimmed
from closeknit.binder.view import View
from closeknit.binder.watches import Watches
from closeknit.models import Plan, Round, hostlist

log = logging.getLogger(__name__)


def collect(api: Api, settings: kubernetes.Settings, namespace: str | None) -> Translation:
    """One list of each kind that is served. One that we may not read is left out, with a warning."""
    snapshot, skipped = Snapshot(), []
    for kind, resource in served(api, KINDS, patience=3).items():
        try:
            objects, _ = list_all(api, resource, *scope(kind, namespace))
        except ApiError as error:
            if kind in ESSENTIAL or error.status not in (403, 404):
                raise
            skipped.append(repr(kind))
        else:
            for object in objects:
                snapshot.put(trimmed(object))
    found = snapshot.translate(time.time(), settings)
    left_out = [f"left out, as they may not be read: {', '.join(skipped)}"] if skipped else []
    return replace(found, warnings=(*left_out, *found.warnings))


def follow(api: Api, settings: Settings, pace: Pace, see: Callable[[Translation, float], float]) -> None:
    """`see` gets the cluster after each change, and gives the time when it wants it again anyway."""
    view = View(cache := Cache(api), settings.translation)

    def step() -> float:
        view.catch_up()
        return see(view.translate(now := time.time()), now)

    with closing(api):
        pace.repeat(step, view, Watches(api, cache, settings.namespace))


class Rehearsal:
    """What the binder would do."""

    def __init__(self, settings: Settings, metrics: Metrics) -> None:
        self._settings, self._planner = settings, Planner(metrics, carried_out=False)
        self._said: set[tuple[str, ...]] = set()

    def plan(self, found: Translation) -> tuple[Round, Plan]:
        round = with_limits(found.round, found, self._settings.evictions_per_hour, ())
        return round, self._planner.solve_anyway(round)

    def see(self, found: Translation, now: float) -> float:
        self._planner.warn(found.warnings)
        round = with_limits(found.round, found, self._settings.evictions_per_hour, ())
        if plan := self._planner.solve(round):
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
        return min(next_turn(round, now), found.stale_at or math.inf)
