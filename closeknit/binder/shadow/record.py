"""What the watcher keeps, and the report that follows from it. Times are in seconds since 1970."""

from collections.abc import Callable, Iterable
from heapq import nlargest
from typing import Annotated, Self

from pydantic import Field

from closeknit.models import Pod
from closeknit.models.document import Document, Name
from closeknit.models.round import Version

_LISTED = 20
Amount = Annotated[float, Field(ge=0, le=1e15)]
Moment = Annotated[float, Field(ge=0, le=1e11)]


class Additive(Document):
    def plus(self, other: Self, times: float = 1) -> Self:
        sums = {}
        for name, own in vars(self).items():
            more = getattr(other, name)
            sums[name] = own.plus(more, times) if isinstance(own, Additive) else own + times * more
        return self.replace(**sums)


class SideFigures(Additive):
    """Under one scheduler."""

    hops: Amount = 0
    excess_hops: Amount = 0
    locality: Amount = 0
    gpu_hours: Amount = 0
    """While a gang runs under both. The next two are parts of that."""
    spread_gpu_hours: Amount = 0
    """With excess hops."""
    slowdown_gpu_hours: Amount = 0
    """An estimate, by the round's slowdown."""
    wait_hours: Amount = 0
    wait_gpu_hours: Amount = 0
    half_started_gpu_hours: Amount = 0


class Sides(Additive):
    theirs: SideFigures = SideFigures()
    ours: SideFigures = SideFigures()


class WatchedGang(Document):
    """One run of a gang."""

    gang: Name
    pods: int = 0
    gpus: Amount = 0
    figures: Sides = Sides()
    has_started: bool = False
    is_compared: bool = False
    """closeknit has chosen a place for each of its pods."""
    was_half_started: bool = False
    had_room_sooner: bool = False
    had_room_later: bool = False

    @property
    def gain(self) -> tuple[float, float]:
        """The GPU-hours that it would not have waited or been slowed for, then the hops that it saves."""
        theirs, ours = self.figures.theirs, self.figures.ours
        waited = theirs.wait_gpu_hours - ours.wait_gpu_hours
        return waited + theirs.slowdown_gpu_hours - ours.slowdown_gpu_hours, theirs.hops - ours.hops


class GangTotals(Additive):
    started: int = 0
    """Since the watching began."""
    compared: int = 0
    fewer_hops: int = 0
    more_hops: int = 0
    half_started: int = 0
    sooner: int = 0
    later: int = 0
    figures: Sides = Sides()

    @classmethod
    def of(cls, one: WatchedGang) -> Self:
        saved = one.figures.theirs.hops - one.figures.ours.hops
        return cls(
            started=int(one.has_started),
            compared=int(one.is_compared),
            fewer_hops=int(saved > 0),
            more_hops=int(saved < 0),
            half_started=int(one.was_half_started),
            sooner=int(one.had_room_sooner),
            later=int(one.had_room_later),
            figures=one.figures,
        )


class FreeGpuHours(Additive):
    total: Amount = 0
    on_used_nodes: Amount = 0
    in_used_domains: Amount = 0
    """Those of the narrowest level."""


class FreeSides(Additive):
    theirs: FreeGpuHours = FreeGpuHours()
    ours: FreeGpuHours = FreeGpuHours()


class ShadowReport(Document):
    """Its size is bounded: sums, and the few gangs that stand out."""

    since: Moment
    until: Moment
    watched_seconds: Amount = 0
    narrowest_level: Name | None = None
    gangs: GangTotals = GangTotals()
    single_pods: GangTotals = GangTotals()
    free: FreeSides = FreeSides()
    gain_most: tuple[WatchedGang, ...] = ()
    lose_most: tuple[WatchedGang, ...] = ()
    half_started: tuple[WatchedGang, ...] = ()

    def including(self, runs: Iterable[WatchedGang]) -> Self:
        """Single pods have totals of their own, and are in no list."""
        gangs, single_pods, several = self.gangs, self.single_pods, []
        for one in runs:
            if one.pods > 1:
                gangs = gangs.plus(GangTotals.of(one))
                several.append(one)
            else:
                single_pods = single_pods.plus(GangTotals.of(one))
        return self.replace(
            gangs=gangs,
            single_pods=single_pods,
            gain_most=_most([*self.gain_most, *several], lambda one: one.gain),
            lose_most=_most([*self.lose_most, *several], lambda one: (-one.gain[0], -one.gain[1])),
            half_started=_most(
                [*self.half_started, *several], lambda one: (one.figures.theirs.half_started_gpu_hours, 0)
            ),
        )


class ShadowRecord(Document):
    version: Version = 1
    ended: ShadowReport
    """Without the gangs that are still there."""
    present: dict[str, WatchedGang] = Field(default_factory=dict)
    places: dict[str, Pod | None] | None = None
    """The twin's. Without them, it starts again from the cluster as it is."""

    def report(self) -> ShadowReport:
        return self.ended.including(self.present.values())

    def closed(self) -> Self:
        """With the same report, and nothing that grows with the cluster."""
        return self.replace(ended=self.report(), present={}, places=None)


def _most(
    runs: list[WatchedGang], key: Callable[[WatchedGang], tuple[float, float]]
) -> tuple[WatchedGang, ...]:
    return tuple(nlargest(_LISTED, (one for one in runs if key(one) > (0, 0)), key))
