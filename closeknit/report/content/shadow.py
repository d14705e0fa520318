"""The shadow report in words and figures, for the terminal and the page alike."""

from collections.abc import Iterator
from dataclasses import dataclass

from closeknit.binder.shadow.record import FreeGpuHours, GangTotals, ShadowReport, WatchedGang
from closeknit.kube.client.events import timestamp
from closeknit.models.restrictions import HOUR
from closeknit.models.words import counted, number, roughly
from closeknit.report.content.text_table import TextTable

_WORTH_A_WORD = 10
"""Seconds that were not watched. Every start takes a few."""
_METHOD = (
    "closeknit filled a twin of the cluster with the same pods, at the same times and under the same rules."
    " It moved and preempted nobody, and waited for no better place."
)
_UNKNOWN = (
    "How fast the jobs would have run. GPU-hours lost to hops are an estimate from each level's slowdown,"
    " and pods that never talk lose none.",
    "What an earlier start or end would have done to the jobs after it. Each ends here when it really did.",
    "Why the other scheduler let a gang wait. It may keep a quota or a rule that closeknit does not see.",
    "The wait of a job that has no pods yet, or is gated, as under Kueue. It counts on neither side.",
)


@dataclass(frozen=True)
class ShadowMeasure:
    label: str
    theirs: float
    ours: float
    texts: tuple[str, str]
    more_is_better: bool = False


@dataclass(frozen=True)
class ShadowText:
    headline: str
    lines: tuple[str, ...]
    measures: tuple[ShadowMeasure, ...]
    tables: tuple[TextTable, ...]
    unknown: tuple[str, ...]


def shadow_text(report: ShadowReport) -> ShadowText:
    headers = ("gang", "#pods", "#GPUs", "#hops", "#our hops", "#wait", "#our wait", "#GPU-hours gained")
    half_started = [
        (*_sized(one), _amount(one.figures.theirs.half_started_gpu_hours)) for one in report.half_started
    ]
    tables = (
        TextTable(
            "Gangs that gain most", headers, [*map(_row, report.gain_most)], "No gang would have gained."
        ),
        TextTable(
            "Gangs that lose most", headers, [*map(_row, report.lose_most)], "No gang would have lost."
        ),
        TextTable("Half-started gangs", (*headers[:3], "#GPU-hours held in vain"), half_started),
    )
    watched = f"Watched for {roughly(report.watched_seconds)}"
    lines = (
        f"{watched}, from {timestamp(report.since)} to {timestamp(report.until)}. {_METHOD}",
        *_outcomes(report.gangs),
        *_single_pods(report.single_pods),
    )
    measures = (*_of_gangs(report.gangs), *_fragmentation(report))
    return ShadowText(_headline(report.gangs), lines, measures, tables, (*_UNKNOWN, *_gaps(report)))


def _headline(gangs: GangTotals) -> str:
    theirs, ours = gangs.figures.theirs, gangs.figures.ours
    if gangs.compared:
        placed = (
            f"closeknit would have placed {counted(gangs.compared, 'gang')} on {counted(ours.hops, 'hop')}"
        )
        return f"{placed}, against {number(theirs.hops)}" if ours.hops != theirs.hops else f"{placed} too"
    if gangs.half_started:
        return f"closeknit would not have left {counted(gangs.half_started, 'gang')} half started"
    if gangs.sooner:
        return f"closeknit had room for {counted(gangs.sooner, 'gang')} that waited"
    return "No gang has been compared yet"


def _outcomes(gangs: GangTotals) -> Iterator[str]:
    if gangs.compared or gangs.sooner or gangs.later:
        yield (
            f"Gangs with fewer hops: {gangs.fewer_hops:,}. With more: {gangs.more_hops:,}."
            f" With room sooner: {gangs.sooner:,}. With room only later: {gangs.later:,}."
        )


def _single_pods(pods: GangTotals) -> Iterator[str]:
    theirs, ours = pods.figures.theirs, pods.figures.ours
    if pods != GangTotals():
        waits = f"{roughly(HOUR * theirs.wait_hours)}, and with closeknit {roughly(HOUR * ours.wait_hours)}"
        points = f" Their locality was {number(theirs.locality)}, and with closeknit {number(ours.locality)}."
        started = f"Single pods count only toward fragmentation. {pods.started:,} started"
        yield f"{started}, and in all they waited {waits}.{points * bool(theirs.locality or ours.locality)}"


def _of_gangs(gangs: GangTotals) -> Iterator[ShadowMeasure]:
    theirs, ours = gangs.figures.theirs, gangs.figures.ours

    def measure(label: str, field: str, more_is_better: bool = False) -> ShadowMeasure:
        both = getattr(theirs, field), getattr(ours, field)
        return ShadowMeasure(label, *both, (_amount(both[0]), _amount(both[1])), more_is_better)

    yield measure("hops", "hops")
    yield measure("excess hops", "excess_hops")
    if theirs.locality or ours.locality:
        yield measure("locality points (more is better)", "locality", True)
    yield measure(f"GPU-hours run with excess hops, of {_amount(theirs.gpu_hours)}", "spread_gpu_hours")
    yield measure("GPU-hours lost to hops (estimate)", "slowdown_gpu_hours")
    waits = roughly(HOUR * theirs.wait_hours), roughly(HOUR * ours.wait_hours)
    yield ShadowMeasure("time waited", theirs.wait_hours, ours.wait_hours, waits)
    yield measure("GPU-hours waited", "wait_gpu_hours")
    yield ShadowMeasure("half-started gangs", gangs.half_started, 0, (number(gangs.half_started), "0"))
    yield measure("GPU-hours that they held in vain", "half_started_gpu_hours")


def _fragmentation(report: ShadowReport) -> Iterator[ShadowMeasure]:
    def share(free: FreeGpuHours, field: str) -> float:
        return 100 * getattr(free, field) / free.total if free.total else 0

    places = {"on_used_nodes": "on a partly used node"}
    if report.narrowest_level:
        places["in_used_domains"] = f"in a partly used {report.narrowest_level.rpartition('/')[2]}"
    for field, place in places.items():
        theirs, ours = share(report.free.theirs, field), share(report.free.ours, field)
        texts = f"{theirs:.0f} %", f"{ours:.0f} %"
        yield ShadowMeasure(f"fragmentation: free GPUs {place}", theirs, ours, texts)


def _gaps(report: ShadowReport) -> Iterator[str]:
    yield "Where closeknit would have put the gangs that ran before it came. They stay where they are."
    if (missed := report.until - report.since - report.watched_seconds) >= _WORTH_A_WORD:
        yield f"What came and went in the {roughly(missed)} for which nobody watched."
    if left := report.gangs.started - report.gangs.compared:
        yield (
            f"The hops of {counted(left, 'gang')} that it did not place: it had no room in time,"
            " could not read all their rules, or would not have used their nodes. They count on neither side."
        )
    if not report.narrowest_level:
        yield "The network. No levels were found, so only hops between nodes count. Give --levels."


def _sized(one: WatchedGang) -> tuple[str, ...]:
    return one.gang, number(one.pods), number(one.gpus)


def _row(one: WatchedGang) -> tuple[str, ...]:
    sides = one.figures.theirs, one.figures.ours
    hops = (number(side.hops) if one.is_compared else "-" for side in sides)
    return *_sized(one), *hops, *(roughly(HOUR * side.wait_hours) for side in sides), _amount(one.gain[0])


def _amount(value: float) -> str:
    return number(round(value, 0 if abs(value) >= 100 else 1 if abs(value) >= 1 else 3) or 0)
