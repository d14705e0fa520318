"""When each waiting gang starts: if every job runs to its limit, and in sampled futures."""

import math
import time
from collections.abc import Iterator, Sequence
from statistics import median_low

from closeknit.ask import premises
from closeknit.ask.forecasts import GangStart, LikelyRange, StartTimes
from closeknit.ask.frozen_round import Asked, FrozenRound, Progress
from closeknit.ask.obstacles import Obstacles
from closeknit.ask.premises import Steps, Trace
from closeknit.models import InputError, Round
from closeknit.models.arguments import checked
from closeknit.models.errors import quoted
from closeknit.models.trace import Job
from closeknit.models.words import counted, moment, roughly, some
from closeknit.planning.forecast.futures import Futures
from closeknit.planning.forecast.outlook import YEAR, Course, Outlook

MAX_FUTURES = 9999
_FUTURES = ((2000, 39), (8000, 19), (math.inf, 9))
"""By the pods of the snapshot. Each count leaves a tenth on either side of two of its futures."""
_MOST_TURNS = 10_000
"""Of a baseline. Past them, sampling ends at the next such count."""
_DAY = 86_400


@checked
def start_times(
    round: Round,
    gang: Asked | None = None,
    *,
    trace: Trace | None = None,
    placer: str | None = None,
    futures: int | None = None,
    time_limit: float | None = None,
    effort: int | None = None,
    progress: Progress | None = None,
) -> StartTimes:
    """For one `gang`, or all that wait. A `trace` of the past tells how long jobs run, and which arrive.

    No more `futures` are sampled after `time_limit` seconds, or after Ctrl-C.
    """
    deadline = math.inf if time_limit is None else time.monotonic() + time_limit
    if futures is not None and futures > MAX_FUTURES:
        raise InputError(f"must be at most {MAX_FUTURES:,}, not {futures:,}", ("futures",))
    round, name = _asking(round, gang)
    history, steps = premises.jobs_of(trace, round), Steps(progress)
    outlook = Outlook(round, placer, effort, steps.again)
    live, names = outlook.live, {one.name for one in round.gangs}
    waiting = [n for n, job in enumerate(live.jobs) if n not in live.seats and job.name in names]
    waiting = [number for number in waiting if name in (None, live.jobs[number].name)]
    if name and not waiting:
        raise InputError(f"{quoted(name)} runs already", ("gang",))

    steps(0, 1, "running every job to its limit")
    sampler = Futures(round, live, history)
    limited = usual = outlook.replay(live, waiting)
    if any(job.work == math.inf for job in live.jobs) and math.inf in _starts(limited, waiting).values():
        usual = outlook.replay(sampler.to_limits(), waiting)
    starting = {number: start for number, start in _starts(usual, waiting).items() if start < math.inf}
    latest = max(starting.values(), default=0)

    size = outlook.pods * outlook.weight
    wanted = next(count for most, count in _FUTURES if size <= most) if futures is None else futures
    later = [number for number, start in starting.items() if start]
    samples, interrupted = list[dict[int, float]](), False
    try:
        for future in sampler.sampled(wanted, 2 * latest + _DAY):
            is_enough = len(samples) % 10 == 9 and outlook.turns * outlook.weight > _MOST_TURNS
            if (is_enough and futures is None) or time.monotonic() > deadline:
                break
            steps(len(samples), wanted, "sampling futures")
            sampled = _starts(outlook.replay(future, later, sampled=True), later) if later else {}
            samples.append(starting | sampled)
    except KeyboardInterrupt:
        interrupted = True

    obstacles, at_limits = Obstacles(outlook, usual), _starts(limited, waiting)
    gangs = []
    for number in sorted(waiting, key=lambda number: (at_limits[number], starting.get(number, math.inf))):
        job, (waits_for, reason) = live.jobs[number], obstacles.of(number)
        gangs.append(
            GangStart(
                gang=job.name,
                gpus=premises.whole(job.gpus),
                queue=job.account,
                starts_in=_finite(at_limits[number]),
                likely=_range([sample[number] for sample in samples if number in sample]),
                waits_for=waits_for,
                reason=reason,
                nodes=obstacles.nodes(number) if at_limits[number] < math.inf else (),
            )
        )
    confidence = 1 - 2 * _left_out(len(samples)) / (len(samples) + 1) if len(samples) > 1 else None
    return StartTimes(
        summary=_summary(round, gangs),
        now=round.now,
        assumptions=tuple(_assumptions(outlook, history, len(samples), confidence)),
        interrupted=interrupted,
        placer=outlook.placer,
        futures=len(samples),
        confidence=confidence,
        gangs=tuple(gangs),
    )


def _asking(round: Round, gang: Asked | None) -> tuple[Round, str | None]:
    """A gang that is not in the round joins it."""
    if gang is None:
        return round, None
    asked = FrozenRound(round, 0, None).gang(gang)
    return round if isinstance(gang, str) else round.replace(gangs=(*round.gangs, asked)), asked.name


def _starts(course: Course, jobs: Sequence[int]) -> dict[int, float]:
    starts = ((job, course.records[job].start) for job in jobs)
    return {job: math.inf if start is None or start > YEAR else start for job, start in starts}


def _finite(seconds: float) -> float | None:
    return round(seconds) if seconds < math.inf else None


def _left_out(futures: int) -> int:
    """One more draw falls below the k-th least of n with a chance of k in n + 1."""
    return max(1, (futures + 1) // 10)


def _range(starts: list[float]) -> LikelyRange | None:
    if len(starts) < 2:
        return None
    starts, rank = sorted(starts), _left_out(len(starts))
    earliest, middle, latest = map(_finite, (starts[rank - 1], median_low(starts), starts[-rank]))
    return LikelyRange(earliest=earliest, median=middle, latest=latest)


def _summary(round: Round, gangs: Sequence[GangStart]) -> str:
    if not gangs:
        return "No gang is waiting."
    timed = [one for one in gangs if one.starts_in or (one.starts_in is None and one.likely)]
    main = max(timed or gangs, key=lambda one: one.gpus)
    if len(gangs) == 1:
        return f"{main.gang} {_outlook(round, main)}."
    counts = {
        ("starts now", "start now"): sum(one.starts_in == 0 for one in gangs),
        ("starts later", "start later"): len(timed),
        ("has no start", "have no start"): sum(one.starts_in is None and not one.likely for one in gangs),
    }
    parts = some([f"{count:,} {words[count > 1]}" for words, count in counts.items() if count])
    lead = f"{main.gang}, of {counted(main.gpus, 'GPU')}, {_outlook(round, main)}. " * bool(timed)
    return f"{lead}Of {counted(len(gangs), 'waiting gang')}, {parts}."


def _outlook(round: Round, gang: GangStart) -> str:
    likely = ""
    if gang.likely and gang.likely.earliest is not None:
        soonest, latest = roughly(gang.likely.earliest), gang.likely.latest
        span = f"{soonest} or more" if latest is None else f"{soonest} to {roughly(latest)}"
        likely = f"likely in {soonest if latest is not None and roughly(latest) == soonest else span}"
    if gang.starts_in is None:
        return f"starts {likely}, behind jobs with no limit" if likely else f"has no start: {gang.reason}"
    if not gang.starts_in:
        return "starts now"
    date = f" ({moment(round.now, gang.starts_in)})" if round.now else ""
    at_limits = f"starts in {roughly(gang.starts_in)}{date} if every job runs to its limit"
    return f"{at_limits}, and {likely}" if likely else at_limits


def _assumptions(
    outlook: Outlook, history: Sequence[Job], futures: int, confidence: float | None
) -> Iterator[str]:
    yield from premises.of_placer(outlook)
    yield "For the start at the limits no other job arrives, and one that states no limit never ends."
    if confidence is not None:
        yield f"The likely range holds {confidence:.0%} of starts, by {counted(futures, 'sampled future')}."
        if history:
            yield f"In those, jobs run and arrive as the {counted(len(history), 'job')} of the trace did."
        elif outlook.round.history:
            yield "In those, jobs run as long as the round's history has it, and up to as many arrive as end."
        else:
            yield (
                "In those, jobs end early as they do in published traces, and up to as many arrive as end."
                " A trace of this cluster would put its own habits in their place."
            )
    yield premises.of_nodes(outlook.round)
