"""What a window of maintenance costs, and when it is cheapest."""

import math
from collections.abc import Container, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np

from closeknit.ask import premises
from closeknit.ask.forecasts import Delay, MaintenanceCost, WindowCost
from closeknit.ask.frozen_round import Progress
from closeknit.ask.premises import HOUR, Steps, Trace
from closeknit.models import InputError, Maintenance, Round, hostlist
from closeknit.models.arguments import checked
from closeknit.models.errors import under
from closeknit.models.trace import Job
from closeknit.models.units import parse_duration
from closeknit.models.words import counted, duration, moment, roughly
from closeknit.planning.forecast.futures import Futures
from closeknit.planning.forecast.outlook import Course, Outlook
from closeknit.planning.whatif.dates import seconds_until
from closeknit.state.topology_index import TopologyIndex

_DAY, _WEEK = 24 * HOUR, 168 * HOUR
_STEP, _MOST_STEPS = 900, 3000
"""Windows start on the quarter of an hour, or on a multiple of it in a long search."""
_TRIES = ((1000, 28), (4000, 12), (math.inf, 4))
"""Windows that are replayed, by the work of one replay."""
_ONLY_KNOWN_JOBS = " Today's jobs have all ended by then, and only a trace counts those to come."
_NOTICED = 60
"""The least delay that counts."""


@checked
def maintenance_cost(
    round: Round,
    nodes: str | None = None,
    duration: float | str | None = None,
    at: datetime | float | str | None = None,
    *,
    within: float | str | None = None,
    trace: Trace | None = None,
    placer: str | None = None,
    effort: int | None = None,
    progress: Progress | None = None,
) -> MaintenanceCost:
    """`nodes` are a range or a switch. The round's window on them, or its next, fills in what is left out.

    The cheapest window is sought `within` so long from now. A `trace` has the jobs that are still to come.
    """
    asked = _request(round, nodes, duration, at)
    reach = max(_WEEK, (asked.starts_in or 0) + _DAY) if within is None else _length(within, "within")
    arrivals, steps = premises.jobs_of(trace, round), Steps(progress)
    outlook = Outlook(round, placer, effort, steps.again)
    steps(0, 1, "replaying it without the maintenance")
    pricing = _Pricing(outlook, asked, arrivals, max(reach, asked.starts_in or 0))
    starts = dict.fromkeys(
        [*([] if asked.starts_in is None else [asked.starts_in]), *pricing.candidates(reach)]
    )
    costs, interrupted = list[WindowCost](), False
    try:
        for start in starts:
            steps(len(costs), len(starts), f"replaying a window {moment(round.now, start)}")
            costs.append(pricing.cost(start))
    except KeyboardInterrupt:
        if not costs:
            raise
        interrupted = True
    own = None if asked.starts_in is None else costs[0]
    allowed = [cost for cost in costs if cost.starts_in <= reach] or costs
    cheapest = min(allowed, key=lambda cost: (_price(cost), cost is not own, cost.starts_in))
    is_late = max(cheapest.starts_in, asked.starts_in or 0) >= pricing.busy_until
    return MaintenanceCost(
        summary=_summary(round, asked, own, cheapest, reach) + _ONLY_KNOWN_JOBS * (is_late and not arrivals),
        now=round.now,
        assumptions=tuple(_assumptions(outlook, asked, arrivals, pricing, len(costs))),
        interrupted=interrupted,
        placer=outlook.placer,
        nodes=asked.nodes,
        duration=asked.duration,
        gpu_hours_closed=pricing.closed,
        asked=own,
        cheapest=cheapest,
        windows=tuple(cost.replace(delays=()) for cost in sorted(costs, key=lambda cost: cost.starts_in)),
    )


class _Request(NamedTuple):
    name: str
    nodes: tuple[str, ...]
    duration: float
    starts_in: float | None
    planned: Maintenance | None
    """The round's own window for it, which is left out of every replay."""


def _request(round: Round, nodes: str | None, length: float | str | None, at: object) -> _Request:
    ahead = sorted((one for one in round.maintenance if one.starts_in), key=lambda one: one.starts_in)
    named = [one for one in ahead if nodes in (None, one.name)]
    if named:
        listed = named[0].nodes
    elif nodes is None:
        raise InputError(
            "is required, as the snapshot has no maintenance ahead", ("nodes",), code="missingField"
        )
    else:
        with under("nodes"):
            listed = tuple(TopologyIndex(round).nodes(nodes))
    with under("at"):
        start = None if at is None else seconds_until(round, str(at))
    alike = named or [one for one in ahead if set(one.nodes) == set(listed)]
    planned = min(alike, key=lambda one: abs(one.starts_in - (start or 0)), default=None)
    if length is None and planned:
        length, start = planned.duration, planned.starts_in if start is None else start
    if length is None:
        raise InputError("is required: how long the nodes are down", ("duration",), code="missingField")
    name = hostlist.compress(listed) if named or nodes is None else nodes
    return _Request(name, listed, _length(length, "duration"), start, planned)


def _length(value: float | str, argument: str) -> float:
    try:
        seconds = parse_duration(value)
    except ValueError as error:
        raise InputError(str(error), (argument,)) from None
    if not seconds:
        raise InputError("must be above 0", (argument,))
    return seconds


def _price(cost: WindowCost) -> tuple[float, ...]:
    return cost.gpu_hours_lost, cost.jobs_stopped, cost.jobs_delayed, cost.gpu_hours_behind


class _Pricing:
    """Each window is a replay, which is compared with the one without any."""

    def __init__(self, outlook: Outlook, asked: _Request, trace: Sequence[Job], last_start: float) -> None:
        self._outlook, self._asked, self._trace = outlook, asked, trace
        self._horizon, self._nodes = last_start + asked.duration + _DAY, set(asked.nodes)
        self._others = tuple(one for one in outlook.round.maintenance if one is not asked.planned)
        self._without = self._replayed(self._others)
        round, gpus = outlook.round, TopologyIndex(outlook.round).gpus
        serving = (node.name for node in round.nodes if node.name in self._nodes and not node.is_closed)
        self.closed = sum(map(gpus.__getitem__, serving)) * asked.duration / HOUR
        self._there = [
            (spell, share * spell.seat.gpus)
            for spell in self._without.spells
            if (share := sum(pod.node in self._nodes for pod in spell.seat.pods) / len(spell.seat.pods))
        ]
        """The spells on the nodes, and their GPUs there."""
        self.busy_until = max((one.until for one in self._without.spells if one.until < math.inf), default=0)

    def _replayed(self, windows: tuple[Maintenance, ...]) -> Course:
        outlook, round = self._outlook, self._outlook.round
        if self._trace:
            return outlook.over_trace(round.replace(maintenance=windows), self._trace, self._horizon)
        return outlook.replay(Futures(round, outlook.live, ()).to_limits(), windows=windows)

    def candidates(self, reach: float) -> list[float]:
        """Those that disturb least of the replay without it, and others evenly spaced, for comparison."""
        now, length = self._outlook.round.now, self._asked.duration
        step = _STEP * math.ceil(reach / _STEP / _MOST_STEPS)
        starts = np.union1d([0], np.arange(-now.timestamp() % _STEP if now else 0, reach + 1, step))
        disturbed = np.zeros(len(starts))
        for spell, _ in self._there:
            stopped = length + self._outlook.restarts.checkpoint_every
            cost = stopped if spell.since < 0 else starts + length - spell.since  # else it is held back
            disturbed += (
                (spell.since < starts + length) * (starts < spell.until) * cost * (spell.seat.gpus or 1)
            )
        work = self._outlook.weight * len(self._without.jobs)
        tries = next(count for most, count in _TRIES if work <= most)
        chosen: list[float] = []
        for at in np.argsort(disturbed, kind="stable").tolist():
            if len(chosen) == tries // 2 or (chosen and not disturbed[at] and not disturbed.min()):
                break
            if all(abs(starts[at] - other) >= max(HOUR, length / 2) for other in chosen):
                chosen.append(float(starts[at]))
        busy = starts[starts <= self.busy_until]
        return chosen + [float(busy[at]) for at in np.linspace(0, len(busy) - 1, tries // 2, dtype=int)]

    def cost(self, start: float) -> WindowCost:
        end = start + self._asked.duration
        window = Maintenance(nodes=self._asked.nodes).replace(starts_in=start, duration=self._asked.duration)
        # One that is under way at 0 would not stop what runs then.
        window = window if start else window.replace(starts_in=1e-3)
        course, settled = self._replayed((*self._others, window)), end + self._outlook.restarts.startup
        behind = max(0, self._without.gpu_hours_of_work(settled) - course.gpu_hours_of_work(settled))
        on_them = sum(gpus * max(0, min(end, one.until) - max(start, one.since)) for one, gpus in self._there)
        stopped = {
            spell.job: spell.seat.gpus * (spell.lost + self._outlook.restarts.startup) / HOUR
            for spell in course.spells
            if spell.until == window.starts_in != course.records[spell.job].end
            if any(pod.node in self._nodes for pod in spell.seat.pods)
        }
        delays = sorted(
            self._delays(course, end, stopped), key=lambda one: -one.gpus * (one.seconds or _WEEK)
        )
        return WindowCost(
            starts_in=start,
            gpu_hours_lost=round(self.closed + max(sum(stopped.values()), behind - on_them / HOUR), 1),
            gpu_hours_behind=round(behind, 1),
            jobs_delayed=len(delays),
            jobs_stopped=sum(one.stopped for one in delays),
            delays=tuple(delays),
        )

    def _delays(self, course: Course, end: float, stopped: Container[int]) -> Iterator[Delay]:
        """Of the jobs that have come by its end. Later ones differ mostly by chance."""
        for job, (before, after) in enumerate(zip(self._without.records, course.records, strict=False)):
            if before.end is not None and before.arrival < end:
                later = None if after.end is None else round(after.end - before.end)
                if later is None or later >= _NOTICED or job in stopped:
                    gpus = premises.whole(before.gpus)
                    yield Delay(gang=before.name, gpus=gpus, stopped=job in stopped, seconds=later)


def _summary(
    round: Round, asked: _Request, own: WindowCost | None, cheapest: WindowCost, reach: float
) -> str:
    def costs(window: WindowCost) -> str:
        stops = f" ({window.jobs_stopped:,} stopped)" * bool(window.jobs_stopped)
        jobs = counted(window.jobs_delayed, "job") if window.jobs_delayed else "no job"
        return f"costs {window.gpu_hours_lost:,.0f} GPU-hours and delays {jobs}{stops}"

    def when(window: WindowCost) -> str:
        return "on " * bool(round.now) + moment(round.now, window.starts_in) if window.starts_in else "now"

    what = f"Taking {asked.name} down for {duration(asked.duration)}"
    if own is None:
        return f"{what} is cheapest {when(cheapest)}. It then {costs(cheapest)}."
    if cheapest is own:
        return (
            f"{what} {when(own)} {costs(own)}. No window was found within {roughly(reach)} that is cheaper."
        )
    return (
        f"{what} {when(own)} {costs(own)}. The cheapest window starts {when(cheapest)}: it {costs(cheapest)}."
    )


def _assumptions(
    outlook: Outlook, asked: _Request, trace: Sequence[Job], pricing: _Pricing, tried: int
) -> Iterator[str]:
    round = outlook.round
    yield (
        f"GPU-hours lost are the {pricing.closed:,.0f} of the closed nodes, those that stand idle because of"
        " them, and the work that is done twice."
    )
    if asked.planned:
        planned = moment(round.now, asked.planned.starts_in)
        yield f"It takes the place of the window that the snapshot has on these nodes ({planned})."
    yield f"{counted(tried, 'window')} were replayed: the quietest on these nodes, and others evenly spaced."
    yield from premises.of_placer(outlook, over_trace=bool(trace))
    yield premises.of_limits(round, trace)
    yield premises.of_arrivals(trace)
    yield f"The last of these jobs ends {'on ' * bool(round.now)}{moment(round.now, pricing.busy_until)}."
    yield f"No job starts that would run into the window, by its limit. {premises.of_stops(outlook.restarts)}"
    yield premises.of_nodes(round)
