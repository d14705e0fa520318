"""Follow the cluster and its twin, and add up how they differ."""

import logging
import math
import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from closeknit.adapters.kubernetes import Translation
from closeknit.binder.metrics import Metrics
from closeknit.binder.policy import Amendment
from closeknit.binder.shadow.fairness import PlaceQuality, quality
from closeknit.binder.shadow.record import (
    FreeGpuHours,
    FreeSides,
    ShadowRecord,
    ShadowReport,
    SideFigures,
    Sides,
    WatchedGang,
)
from closeknit.binder.shadow.store import RecordStore
from closeknit.binder.shadow.twin import Counterpart, Twin
from closeknit.kube.client.errors import ApiError
from closeknit.models import Gang, InputError, Round
from closeknit.models.restrictions import HOUR
from closeknit.models.units import from_thousandths
from closeknit.state.cluster.tree import Cluster
from closeknit.state.free_gpus import free_gpus
from closeknit.state.gangs.minimum import milli_gpus, minimum_gpus

log = logging.getLogger(__name__)

_LOOK_EVERY = 30.0
_BLIND_AFTER = 120.0
"""Seconds without a pass after which the time counts as not watched."""
_TWIN_LASTS = 3600.0
"""Seconds without a pass after which the twin starts again from the cluster as it is."""
_SAVE_AFTER, _BYTES_A_SECOND = 5.0, 10_000
"""A large record is saved less often."""


class ShadowWatcher:
    """The policy of a dry run."""

    def __init__(self, metrics: Metrics, store: RecordStore, now: float) -> None:
        self._metrics, self._store = metrics, store
        self.record = store.read() or ShadowRecord(ended=ShadowReport(since=now, until=now))
        """It is replaced and never changed, so another thread may read it."""
        self._twin = Twin(self.record.places)
        self._hourly: tuple[dict[str, Sides], FreeSides] | None = None
        """What each gang and the free room add up to in an hour, if all stays as at the last pass."""
        self._save_at, self._cannot_save = 0.0, False

    def amend(self, cluster: Translation, round: Round, now: float) -> Amendment:
        if self._hourly is None:
            log.info("following", extra={"running": sum(bool(one.placement) for one in round.gangs)})
        self._pass_time(now)
        gangs = self._twin.follow(replace(cluster, round=cluster.round.replace(history=round.history)), now)
        self._count(gangs)
        if is_due := now >= self._save_at:
            self.save(now)
        again_at = min(now + _LOOK_EVERY, self._twin.settles_at, math.inf if is_due else self._save_at)
        # They are movable only so that all about them is read.
        staying = (one.replace(movable=False) if one.movable else one for one in round.gangs)
        return Amendment(round.replace(gangs=tuple(staying)), again_at=again_at)

    def close(self) -> None:
        if self._hourly:
            self._pass_time(now := time.time())
            self.save(now)

    def save(self, now: float) -> None:
        """The watching goes on without a store, and says so once."""
        try:
            size, self._cannot_save = self._store.write(self.record), False
        except (ApiError, InputError) as error:
            if not self._cannot_save:
                log.warning("cannot keep the record", extra={"error": str(error)})
            self._metrics.errors.inc()
            size, self._cannot_save = int(_LOOK_EVERY * _BYTES_A_SECOND), True
        self._save_at = now + min(max(_SAVE_AFTER, size / _BYTES_A_SECOND), _BLIND_AFTER)

    def _pass_time(self, now: float) -> None:
        record = self.record
        ended, seconds = record.ended, max(0, now - record.ended.until)
        if seconds > _TWIN_LASTS:
            record, self._twin = record.closed(), Twin(None)
            ended = record.ended
        elif self._hourly and seconds <= _BLIND_AFTER:
            (by_gang, free), present = self._hourly, dict(record.present)
            for name, hourly in by_gang.items():
                present[name] = (one := present[name]).replace(
                    figures=one.figures.plus(hourly, seconds / HOUR)
                )
            record, watched = record.replace(present=present), ended.watched_seconds + seconds
            ended = ended.replace(free=ended.free.plus(free, seconds / HOUR), watched_seconds=watched)
        self.record, self._hourly = record.replace(ended=ended.replace(until=now)), ({}, FreeSides())

    def _count(self, gangs: list[Counterpart]) -> None:
        twin, gone, present, by_gang = self._twin, dict(self.record.present), {}, {}
        for one in gangs:
            name = one.gang.name
            is_next_run = name in gone and gone[name].is_compared and one.is_new
            last = None if is_next_run else gone.pop(name, None)
            if last and last.is_compared and one.is_compared and last.pods == len(one.origin.pods) == 1:
                present[name] = last  # nothing more will happen to it, and there may be many
            elif found := self._watched(one, last):
                present[name], by_gang[name] = found
        ended, (*_, narrowest) = self.record.ended.including(gone.values()), (None, *twin.round.levels)
        ended = ended.replace(narrowest_level=narrowest)
        self.record = self.record.replace(ended=ended, present=present, places=twin.places)
        theirs = _free(twin.round, twin.tree, [*twin.others, *(one.gang for one in gangs)])
        self._hourly = (
            by_gang,
            FreeSides(theirs=theirs, ours=_free(twin.round, twin.tree, twin.holders(gangs))),
        )

    def _watched(self, one: Counterpart, last: WatchedGang | None) -> tuple[WatchedGang, Sides] | None:
        """With what it adds up to in an hour. None for a gang that there is nothing to say about."""
        is_half_started = one.is_settled and not one.has_started and bool(one.theirs) and one.origin.ours
        has_just_started = one.has_started and one.is_new and one.origin.ours
        if not (last or one.waits or is_half_started or has_just_started):
            return None
        gang, held = one.gang, from_thousandths(milli_gpus(one.gang, one.theirs))
        gpus = held if one.has_started else from_thousandths(minimum_gpus(gang))
        run = last or WatchedGang(gang=gang.name)
        run = run.replace(
            pods=max(run.pods, len(one.origin.pods)),
            gpus=max(run.gpus, gpus),
            has_started=run.has_started or has_just_started,
            was_half_started=run.was_half_started or is_half_started,
            had_room_sooner=run.had_room_sooner or one.has_room,
            had_room_later=run.had_room_later or one.is_late,
        )
        if one.is_compared:
            return self._compared(one, run, held)
        if one.is_late:
            gpus -= from_thousandths(milli_gpus(gang, one.ours))
        waiting = SideFigures(wait_hours=1, wait_gpu_hours=gpus)
        theirs = waiting if one.waits else SideFigures()
        ours = waiting if one.is_late or (one.waits and not one.has_room) else SideFigures()
        return run, Sides(theirs=theirs.replace(half_started_gpu_hours=held * is_half_started), ours=ours)

    def _compared(self, one: Counterpart, run: WatchedGang, gpus: float) -> tuple[WatchedGang, Sides]:
        """Its hops are those at its largest, since pods end one by one."""
        round, tree = self._twin.round, self._twin.tree
        theirs, ours = (quality(round, tree, one.gang, pods) for pods in (one.theirs, one.ours))
        if theirs.locality is None or ours.locality is None:  # it counts on both sides, or on neither
            theirs, ours = replace(theirs, locality=None), replace(ours, locality=None)
        if not run.is_compared:
            self._announce(one, theirs, ours)
        if not run.is_compared or gpus == run.gpus:
            sides = run.figures
            figures = Sides(theirs=_placed(sides.theirs, theirs), ours=_placed(sides.ours, ours))
            run = run.replace(is_compared=True, figures=figures)
        work = gpus / (1 + theirs.slowdown)  # the same under both
        return run, Sides(theirs=_running(gpus, work, theirs), ours=_running(gpus, work, ours))

    def _announce(self, one: Counterpart, theirs: PlaceQuality, ours: PlaceQuality) -> None:
        hops = {"hops": theirs.hops, "our_hops": ours.hops}
        locality = {"locality": theirs.locality, "our_locality": ours.locality}
        log.info("compared", extra={"gang": one.gang.name, "pods": len(one.theirs)} | hops | locality)
        self._metrics.shadow_gangs.inc()
        for by, side in ("them", theirs), ("us", ours):
            self._metrics.shadow_hops.labels(by).inc(side.hops)
            self._metrics.shadow_locality.labels(by).inc(side.locality or 0)


def _placed(figures: SideFigures, place: PlaceQuality) -> SideFigures:
    return figures.replace(hops=place.hops, excess_hops=place.excess_hops, locality=place.locality or 0)


def _running(gpus: float, work: float, place: PlaceQuality) -> SideFigures:
    spread = gpus * bool(place.excess_hops)
    return SideFigures(gpu_hours=gpus, spread_gpu_hours=spread, slowdown_gpu_hours=work * place.slowdown)


def _free(round: Round, tree: Cluster, holders: Iterable[Gang]) -> FreeGpuHours:
    free = free_gpus(round, tree, ((gang, gang.placement) for gang in holders))
    used = {node for node, count in free.items() if count < tree.sites[node].layout.count}
    depth, by_domain = max(0, len(round.levels) - 1), Counter[int]()
    for node, count in free.items():
        by_domain[tree.sites[node].domains[depth]] += count
    in_used_domains = sum(by_domain[at] for at in {tree.sites[node].domains[depth] for node in used})
    on_used_nodes = sum(free[node] for node in used)
    return FreeGpuHours(
        total=sum(free.values()), on_used_nodes=on_used_nodes, in_used_domains=in_used_domains
    )
