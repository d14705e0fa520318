"""What a run comes to: its figures, and what became of each job."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from closeknit.numerics.arrays import Floats
from closeknit.planning.sweep.stored import VERSION
from closeknit.planning.timeline.state import JobHistory
from closeknit.planning.timeline.summary import Summary, summarise
from closeknit.policies.jobs import ActiveJob
from closeknit.policies.model import Model, View
from closeknit.policies.replay.lanes import Span, coarse
from closeknit.policies.replay.scheduler import SchedulerState
from closeknit.policies.replay.setup import Setup

_HOUR = 3600


class RunFigures(Summary):
    """All but the makespan, the utilisation and the counts of rounds are those of the window's jobs."""

    policy: str
    placer: str | None = None
    seed: int
    load: str | None = None
    avg_rho: float
    worst_rho: float
    """Finish-time fairness: a job's completion time, over that on an equal part of the cluster."""
    total_cost: float | None = None
    deadlines: int
    missed_deadlines: int
    spread_share: float
    """Of the jobs' run time, that with their GPUs on several nodes."""
    rounds: int
    solves: int
    leases: int
    extended_leases: int


class ComparedFigures(RunFigures):
    """The figures of the first run, and those of the others."""

    synthetic: tuple[str, ...] = ()
    """The inputs that are made up."""
    compared: tuple[RunFigures, ...] = ()


@dataclass(frozen=True, slots=True)
class JobResult:
    """What the engine's record of a job does not say."""

    job_type: str
    rho: float
    cost: float | None
    deadline: float | None
    late: bool


@dataclass
class RunResult:
    figures: RunFigures
    records: list[JobHistory]
    """Of the window's jobs."""
    fates: list[JobResult]
    lanes: dict[int, list[Span]]
    """By position in `records`."""
    warnings: list[str] = field(default_factory=list)
    kind: Literal["run"] = "run"
    version: int = VERSION


def result_of(
    setup: Setup, jobs: Sequence[ActiveJob], records: list[JobHistory], tally: SchedulerState
) -> RunResult:
    window, makespan = setup.window or range(len(jobs)), tally.round_end
    measured, gpus = records[window.start : window.stop], sum(setup.cluster.gpus.values())
    rhos = _rhos(setup, jobs, records, makespan)[window.start : window.stop].tolist()
    fates = []
    for job, record, rho in zip(jobs[window.start : window.stop], measured, rhos, strict=True):
        deadline = tally.deadlines.get(job.name)
        late = deadline is not None and (record.end or 0) > deadline + 1e-3
        fates.append(JobResult(job.job_type or "", rho, tally.costs.get(job.name), deadline, late))
    whole_run = {
        "makespan_hours": makespan / _HOUR,
        "utilization": sum(record.gpu_seconds for record in records) / (gpus * makespan or 1),
    }
    spread = sum(tally.spread_seconds.get(str(job), 0) for job in window)
    figures = RunFigures(
        **dict(summarise(measured, gpus)) | whole_run,
        policy=setup.policy_name,
        placer=setup.placer,
        seed=setup.seed,
        load=setup.load,
        avg_rho=sum(rhos) / len(rhos),
        worst_rho=max(rhos),
        total_cost=sum(fate.cost or 0 for fate in fates) if setup.prices else None,
        deadlines=sum(fate.deadline is not None for fate in fates),
        missed_deadlines=sum(fate.late for fate in fates),
        spread_share=spread / (sum(record.ran for record in measured) or 1),
        rounds=tally.books.rounds,
        solves=tally.books.solves,
        leases=tally.extensible,
        extended_leases=tally.extended,
    )
    turns = {int(job): own for job, own in tally.turns.items()}
    lanes = {job - window.start: coarse(own, makespan) for job, own in turns.items() if job in window}
    return RunResult(figures, measured, fates, lanes)


def _rhos(setup: Setup, jobs: Sequence[ActiveJob], records: Sequence[JobHistory], makespan: float) -> Floats:
    """An equal part is one in n, for the mean number n of jobs that were there while the job was."""
    arrivals = np.array([record.arrival for record in records])
    ends = np.array([makespan if record.end is None else record.end for record in records])
    moments = np.concatenate([arrivals, ends])
    order = np.argsort(moments, kind="stable")
    present = np.cumsum(np.where(order < len(records), 1, -1))[:-1]
    job_seconds = np.empty(len(moments))
    job_seconds[order] = np.append(0, np.cumsum(present * np.diff(moments[order])))
    jcts = ends - arrivals
    at_arrival, at_end = np.split(job_seconds, 2)
    concurrency = np.maximum(1, (at_end - at_arrival) / np.maximum(jcts, 1e-9))
    model = Model(setup.pool(), jobs[: len(records)], View.PERF)
    time = model.usable * model.capacity / (concurrency * model.gpus)[:, None]
    rates = (model.rates * time).sum(axis=1) / np.maximum(1, time.sum(axis=1))
    rhos: Floats = jcts * rates / model.steps_left
    return rhos
