"""One trace under several placers: its figures, and the conditions that they rest on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from closeknit.models import Round
from closeknit.models.trace import Job
from closeknit.models.words import counted, duration
from closeknit.planning.replay.assumptions import node_gpus, offered_gpus
from closeknit.planning.replay.simulation import Conditions, ReplayResult
from closeknit.planning.timeline.slowdown import slower
from closeknit.planning.timeline.steady import SteadySpan
from closeknit.report.content import replays
from closeknit.report.content.replays import ReplayAccount


@dataclass(frozen=True)
class Workload:
    jobs: Sequence[Job]
    trace: str | None = None
    """The name of its file."""
    mix: str | None = None
    """Of synthetic jobs."""
    scaled: bool = False
    """Its arrivals were set for a load, which then holds for the whole trace."""


def account_of(
    results: Sequence[ReplayResult],
    cluster: Round,
    workload: Workload,
    conditions: Conditions,
    steady: SteadySpan | None,
) -> ReplayAccount:
    groups = [replays.of_placer(one.figures.placer, one.figures, one.records) for one in results]
    gpus = sum(node_gpus(cluster))
    offered = steady.asked if steady and not workload.scaled else offered_gpus(workload.jobs)
    load = offered / gpus if offered else None
    jobs = counted(len(workload.jobs), "synthetic job" if workload.mix else "job")
    beaten = [
        f"{run.improved_rounds or 0:,} of {counted(run.rounds, 'round')}"
        for run in (one.figures for one in results)
        if run.rounds
    ]
    notes = [f"The solver improved on its greedy plan in {rounds}." for rounds in beaten]
    return ReplayAccount(
        subject=f"{jobs} on {counted(gpus, 'GPU')}" + (f", at {load:.0%} load" if load else ""),
        groups=groups,
        metrics=replays.shown(replays.OF_PLACERS, groups),
        conditions=list(_conditions(cluster, workload, conditions, load)),
        notes=[*notes, assumed(cluster, conditions)],
    )


def assumed(cluster: Round, conditions: Conditions) -> str:
    restarts, told = conditions.restarts, slower(cluster)
    actual = (
        told if conditions.slowdown is None else slower(cluster.with_options(slowdown=conditions.slowdown))
    )
    move = duration(restarts.of_a_move)
    misled = f" The solver is told {told}." * (told != actual)
    return f"Assumed: a spread gang takes {actual}, and a move costs {move}.{misled}"


def _conditions(
    cluster: Round, workload: Workload, conditions: Conditions, load: float | None
) -> Iterator[tuple[str, str]]:
    jobs, failures, budget = workload.jobs, conditions.failures, cluster.options.move_budget
    yield (
        "jobs",
        f"synthetic, of the {workload.mix} mix" if workload.mix else f"from {workload.trace or 'a trace'}",
    )
    yield "load", f"{load:.0%} of the GPU time" if load else "all jobs arrive at once"
    yield "seed", str(cluster.options.seed)
    if failures.every:
        yield (
            "failures",
            f"each node every {duration(failures.every)} on average, for {duration(failures.repair)}",
        )
    else:
        yield "failures", "none"
    if (movable := sum(job.asks.movable for job in jobs)) and budget:
        yield "moves", f"only the solver moves jobs, and it may move {movable:,} of the {len(jobs):,}"
    else:
        yield "moves", "no job may move"
