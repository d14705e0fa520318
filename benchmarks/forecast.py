"""How often the likely range of `ask when` holds the true start, in replays whose truth is known.

python -m benchmarks.forecast [--snapshots 12] [--seeds 6 7 8 9] [--cases slurm kueue] [--trace FILE]

A trace is replayed once. At moments when jobs wait, a snapshot is taken that knows only their limits, and its
forecast is held against what the replay went on to do. Each snapshot counts alike, however many jobs wait.
"""

import argparse
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from random import Random
from statistics import fmean, median, stdev
from typing import NamedTuple

import closeknit
from closeknit.adapters.traces.read import read_trace
from closeknit.ask.forecasts import LikelyRange
from closeknit.models import Round
from closeknit.models.trace import Job
from closeknit.planning.replay.simulation import Conditions, ReplayResult, Simulation
from closeknit.planning.replay.synthetic import MIXES, synthesise

HOUR = 3600
CLUSTER = Round.parse(
    {
        "levels": ["leaf"],
        "machines": {"node": {"gpus": {"count": 8}}},
        "defaultMachine": "node",
        "nodes": [{"name": f"l{leaf}-n[1-8]", "topology": {"leaf": f"l{leaf}"}} for leaf in range(4)],
    }
)
_JOBS, _LOAD = 2500, 0.9
_LIMITS = (1, 4, 12, 24, 48, 96, 168)
"""Hours."""


def _drawn(seed: int, count: int = _JOBS) -> list[Job]:
    jobs = synthesise(CLUSTER, MIXES["llm"], count, _LOAD, seed)
    fixed = {id(job.asks): job.asks.replace(movable=False) for job in jobs}
    return [replace(job, asks=fixed[id(job.asks)]) for job in jobs]


def _with_limits(seed: int) -> list[Job]:
    """Users choose a round limit above their guess, and a job that reaches it is ended."""
    limits = (
        (job, HOUR * next((hours for hours in _LIMITS if hours * HOUR >= (job.estimate or 0)), _LIMITS[-1]))
        for job in _drawn(seed)
    )
    limited = ((job, limit if job.estimate else 24 * HOUR) for job, limit in limits)
    return [replace(job, estimate=limit, work=min(job.work, limit)) for job, limit in limited]


def _with_none(seed: int) -> list[Job]:
    return [replace(job, estimate=None) for job in _drawn(seed)]


class Case(NamedTuple):
    placer: str
    jobs: Callable[[int], list[Job]]


CASES = {
    "slurm": Case("slurm", _with_limits),
    "kueue": Case("best-fit", _with_none),
    "closeknit": Case("solver", lambda seed: _drawn(seed, _JOBS // 4)),
}


def snapshot(cluster: Round, jobs: Sequence[Job], truth: ReplayResult, now: float) -> Round:
    gangs = []
    pods = {spell.job: spell.seat.pods for spell in truth.spells if spell.since <= now < spell.until}
    for number, (job, record) in enumerate(zip(jobs, truth.records, strict=True)):
        if record.start is not None and number in pods:
            age = now - record.start
            left = None if job.estimate is None else max(0, job.estimate - age)
            gangs.append(
                job.asks.replace(name=str(number), duration=left, ran_for=age, placement=pods[number])
            )
        elif record.start is not None and job.arrival <= now < record.start:
            gangs.append(job.asks.replace(name=str(number), duration=job.estimate, waited=now - job.arrival))
    return cluster.replace(gangs=tuple(gangs))


class Outcome(NamedTuple):
    """Of one snapshot: shares of its waiting jobs, and median errors in hours."""

    claimed: float
    held: float
    sooner: float
    later: float
    median_error: float
    limits_error: float


def outcomes(
    cluster: Round, placer: str, jobs: Sequence[Job], count: int, futures: int | None, learn: bool, seed: int
) -> Iterator[Outcome]:
    cluster = cluster.replace(scheduler="slurm" if placer == "slurm" else None).with_options(seed=seed)
    truth = Simulation(cluster, jobs, Conditions(slowdown=0), seats={}).run(placer)
    rng, first, last = Random(seed), jobs[len(jobs) // 3].arrival, jobs[-len(jobs) // 8].arrival
    waits = [(one.arrival, one.start) for one in truth.records if one.start is not None]
    moments = (rng.uniform(first, last) for _ in range(50 * count))
    busy = (now for now in moments if any(arrival <= now < start for arrival, start in waits))
    for now, _ in zip(busy, range(count), strict=False):
        past = [job for job, one in zip(jobs, truth.records, strict=True) if one.end and one.end <= now]
        round = snapshot(cluster, jobs, truth, now)
        answer = closeknit.ask.start_times(
            round, trace=past * learn, placer=placer, futures=futures, effort=0
        )
        rows = [
            ((truth.records[int(one.gang)].start or 0) - now, one.likely or LikelyRange(), one.starts_in)
            for one in answer.gangs
        ]
        sooner = fmean(true < _time(likely.earliest) - 1 for true, likely, _ in rows)
        later = fmean(true > _time(likely.latest) + 1 for true, likely, _ in rows)
        yield Outcome(
            answer.confidence or 0,
            1 - sooner - later,
            sooner,
            later,
            median(abs(true - _time(likely.median)) for true, likely, _ in rows) / HOUR,
            median(abs(true - _time(start)) for true, _, start in rows) / HOUR,
        )


def _time(seconds: float | None) -> float:
    return math.inf if seconds is None else seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--snapshots", type=int, default=12, help="of each seed")
    parser.add_argument("--seeds", type=int, nargs="+", default=[6, 7, 8, 9])
    parser.add_argument("--futures", type=int, default=9)
    parser.add_argument("--trace", help="in place of the cases, under the model of Slurm")
    parser.add_argument("--cluster", nargs="+", help="for the trace")
    given = parser.parse_args()
    cluster = closeknit.read(*given.cluster) if given.cluster else CLUSTER
    cases = {name: CASES[name] for name in given.cases}
    if given.trace:
        cases = {"trace": Case("slurm", lambda _: read_trace(given.trace, cluster))}
    print("| case | trace | snapshots | claimed | held | sooner | later | median off by | limits off by |")
    print("|---|---|--:|--:|--:|--:|--:|--:|--:|")
    for name, (placer, jobs) in cases.items():
        for learn in False, True:
            found = [
                one
                for seed in given.seeds
                for one in outcomes(cluster, placer, jobs(seed), given.snapshots, given.futures, learn, seed)
            ]
            claimed, held, sooner, later, errors, at_limits = zip(*found, strict=True)
            shares = f"{fmean(claimed):.0%} | {fmean(held):.0%} ± {100 * stdev(held) / len(held) ** 0.5:.0f}"
            missed = f"{fmean(sooner):.0%} | {fmean(later):.0%}"
            off = f"{median(errors):.1f} h | {median(at_limits):.1f} h".replace("inf h", "no time")
            print(
                f"| {name} | {'yes' if learn else 'no'} | {len(found)} | {shares} | {missed} | {off} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
