"""What changes to the cluster would buy, over the jobs that wait and those of a trace."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from closeknit.ask import premises
from closeknit.ask.forecasts import AccountFigures, CapacityGain, ScenarioFigures
from closeknit.ask.frozen_round import Progress
from closeknit.ask.premises import HOUR, Steps, Trace
from closeknit.models import Round
from closeknit.models.arguments import checked
from closeknit.models.trace import Job
from closeknit.models.words import counted, roughly
from closeknit.planning.forecast.outlook import Course, Outlook
from closeknit.planning.replay.assumptions import node_gpus
from closeknit.planning.timeline.steady import steady_span
from closeknit.planning.whatif import Scenario
from closeknit.planning.whatif.cases import cases_of

_Key = tuple[str, float, int]
"""A job in any scenario: its name, its arrival, and how many before it have both."""
_NO_ACCOUNT = "(none)"


@checked
def capacity_gain(
    round: Round,
    scenarios: Iterable[Scenario | Mapping[str, Any]],
    trace: Trace | None = None,
    *,
    placer: str | None = None,
    effort: int | None = None,
    progress: Progress | None = None,
) -> CapacityGain:
    """Today and each scenario are replayed from the snapshot on, with the `trace`'s jobs arriving anew."""
    cases, steps = cases_of(round, scenarios), Steps(progress)
    arrivals, outlook = premises.jobs_of(trace, round), Outlook(round, placer, effort, steps.again)
    courses, interrupted = list[Course](), False
    try:
        for name, case in cases.items():
            steps(len(courses), len(cases), f"replaying {name}")
            courses.append(outlook.over_trace(case.round, arrivals))
    except KeyboardInterrupt:
        if not courses:
            raise
        interrupted = True
    steady, today = steady_span(courses[0].jobs), courses[0].records
    span = steady.until if steady else _last(one.start for one in today) or _last(one.end for one in today)
    queued = [_queued(course) for course in courses]
    unstarted = {
        key
        for c, jobs in zip(courses, queued, strict=True)
        for key, job in jobs.items()
        if c.records[job].start is None
    }
    figures = [
        _scenario(name, sum(node_gpus(case.round)), course, jobs, unstarted, span)
        for (name, case), course, jobs in zip(cases.items(), courses, queued, strict=False)
    ]
    return CapacityGain(
        summary=_summary(figures, span),
        now=round.now,
        assumptions=tuple(_assumptions(outlook, arrivals, span, len(unstarted))),
        interrupted=interrupted,
        placer=outlook.placer,
        span=span,
        scenarios=tuple(figures),
    )


def _last(moments: Iterable[float | None]) -> float:
    return max([0, *filter(None, moments)])


def _queued(course: Course) -> dict[_Key, int]:
    """The jobs that waited or were still to come, but for those that are held for ever."""
    queued, alike = dict[_Key, int](), defaultdict[tuple[str, float], int](int)
    for number, job in enumerate(course.jobs):
        if number not in course.found and not (job.held_until and job.held_until.seconds == math.inf):
            queued[job.name, job.arrival, alike[job.name, job.arrival]] = number
            alike[job.name, job.arrival] += 1
    return queued


def _scenario(
    name: str, gpus: int, course: Course, queued: Mapping[_Key, int], unstarted: Collection[_Key], span: float
) -> ScenarioFigures:
    waits: dict[str | None, list[tuple[float, float]]] = defaultdict(list)
    work, never, held = defaultdict[str | None, float](float), defaultdict[str | None, int](int), 0.0
    for key, number in queued.items():
        job, record = course.jobs[number], course.records[number]
        for account in None, job.account or _NO_ACCOUNT:
            never[account] += record.start is None
            if key not in unstarted:  # what it had waited before the snapshot is the same in all
                before = 0 if job.held_until else max(0, -job.arrival)
                waits[account].append(((record.waited - before) / HOUR, job.gpus))
    for spell in course.spells:
        held += spell.seat.gpus * max(0, min(span, spell.until) - max(0, spell.since))
        for account in None, course.jobs[spell.job].account or _NO_ACCOUNT:
            work[account] += (spell.gpu_seconds_of_work(span) - spell.gpu_seconds_of_work(0)) / HOUR
    accounts = sorted({job.account or _NO_ACCOUNT for job in course.jobs if job.gpus})
    total, *each = (_account(one, waits[one], work[one], never[one]) for one in (None, *accounts))
    return ScenarioFigures(
        name=name,
        gpus=gpus,
        utilization=held / (gpus * span) if gpus * span else 0,
        total=total,
        accounts=() if accounts == [_NO_ACCOUNT] else tuple(each),
    )


def _account(name: str | None, waits: list[tuple[float, float]], work: float, never: int) -> AccountFigures:
    hours, gpus = sorted(wait for wait, _ in waits) or [0], sum(gpus for _, gpus in waits)
    return AccountFigures(
        account=name,
        jobs=len(waits),
        mean_wait_hours=sum(hours) / len(hours),
        gpu_weighted_wait_hours=sum(wait * gpus for wait, gpus in waits) / (gpus or 1),
        p95_wait_hours=hours[math.ceil(0.95 * len(hours)) - 1],
        gpu_hours=round(work, 1),
        never_started=never,
    )


def _wait(scenario: ScenarioFigures) -> str:
    hours = scenario.total.gpu_weighted_wait_hours
    return roughly(HOUR * hours) if hours else "zero"


def _summary(figures: Sequence[ScenarioFigures], span: float) -> str:
    today, *others = figures
    before = _wait(today)
    if not others:
        done = f"{today.total.gpu_hours:,.0f} GPU-hours of work are done in {roughly(span)}"
        return f"As it is, the GPU-weighted wait is {before}, and {done}."
    best = min(others, key=lambda one: (one.total.never_started, one.total.gpu_weighted_wait_hours, one.gpus))
    after = _wait(best)
    wait = f"stays at {before}" if after == before else f"goes from {before} to {after}"
    more, fit = (
        best.total.gpu_hours - today.total.gpu_hours,
        today.total.never_started - best.total.never_started,
    )
    share = f" ({more / today.total.gpu_hours:+.1%})" if today.total.gpu_hours else ""
    gain = f"{abs(more):,.0f} {'fewer' if more < 0 else 'more'}"
    sentences = [
        f'With "{best.name}", the GPU-weighted wait {wait}.',
        f"In {roughly(span)}, {gain} GPU-hours of work are done{share}.",
        f"It has room for {counted(fit, 'job')} that never start today." * (fit > 0),
        f"It has no room for {counted(-fit, 'job')} that start today." * (fit < 0),
        f"It is the best of {counted(len(others), 'scenario')}." * (len(others) > 1),
    ]
    return " ".join(filter(None, sentences))


def _assumptions(outlook: Outlook, trace: Sequence[Job], span: float, unstarted: int) -> Iterator[str]:
    yield premises.of_arrivals(trace) + " Users submit no more when waits fall." * bool(trace)
    yield premises.of_limits(outlook.round, trace)
    left_out = f" They leave out {counted(unstarted, 'job')} that some scenario never starts." * bool(
        unstarted
    )
    yield f"Waits count from now.{left_out} GPU-hours and GPUs held count for the first {roughly(span)}."
    yield from premises.of_placer(outlook, over_trace=True)
    yield premises.of_slowdown(outlook.round)
    yield premises.of_nodes(outlook.round)
