"""One trace on one cluster, under each of some placers."""

import heapq
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from operator import not_
from typing import Literal

from pydantic import Field

from closeknit import defaults
from closeknit.models import Round
from closeknit.models.document import Document, unstated
from closeknit.models.restrictions import HOUR
from closeknit.models.slowdown import Slowdown
from closeknit.models.trace import Job, Outage
from closeknit.planning.replay.assumptions import node_gpus
from closeknit.planning.replay.baseline_scheduler import BaselineScheduler
from closeknit.planning.replay.baselines import BASELINES
from closeknit.planning.replay.own.naming import OwnPlacer
from closeknit.planning.replay.recorded import AS_IT_HAPPENED, RecordedScheduler, at_full_speed
from closeknit.planning.replay.solver_scheduler import SolverScheduler
from closeknit.planning.session import Solver, uninterrupted
from closeknit.planning.sweep.stored import VERSION
from closeknit.planning.sweep.tasks import Progress
from closeknit.planning.timeline.engine import Replay, Scheduler
from closeknit.planning.timeline.outages import FailureRate, planned_outages, random_outages
from closeknit.planning.timeline.slowdown import SlowdownModel
from closeknit.planning.timeline.state import JobHistory, JobPlacement, RestartCosts, Spell
from closeknit.planning.timeline.steady import steady_span
from closeknit.planning.timeline.summary import Summary, summarise

SOLVER = "solver"
PLACERS = (SOLVER, *BASELINES)


@dataclass(frozen=True)
class Conditions:
    restarts: RestartCosts = field(default_factory=RestartCosts)
    failures: FailureRate = field(default_factory=FailureRate)
    slowdown: Slowdown | None = None
    """What jobs really lose, where that is not what the cluster's options say."""
    faults: Sequence[Outage] = ()
    """Those of a trace, in order of start. No scheduler knows of them ahead."""


class PlacerFigures(Summary):
    placer: str
    load: float | None = None
    """The share of the GPU time that the jobs ask for. None if they all arrive at once."""
    seed: int = 0
    lost_gpu_hours: float = 0
    """To failures, by the jobs that they stopped."""
    rounds: int | None = None
    solved_rounds: int | None = None
    """Those that left a choice, and went through the whole solver."""
    improved_rounds: int | None = None
    """Those in which it beat its own greedy plan."""


class SeedSpread(Document):
    """One figure of one placer at one load, over the seeds."""

    placer: str
    load: float | None = None
    figure: str
    seeds: int
    """Those that have the figure. A run in which no job finishes has no times."""
    mean: float
    std: float | None = None
    """The sample's standard deviation, which one seed does not have."""
    min: float
    max: float


class PlacerComparison(PlacerFigures):
    """The figures of the first run, and those of the others."""

    compared: tuple[PlacerFigures, ...] = ()
    spread: tuple[SeedSpread, ...] = Field(default=(), exclude_if=not_)
    """With several seeds."""
    as_it_happened: PlacerFigures | None = Field(default=None, exclude_if=unstated)
    """Of a trace that has the jobs' starts. Its hops are those of the jobs with node lists."""


@dataclass(frozen=True)
class ReplayResult:
    figures: PlacerFigures
    records: Sequence[JobHistory]
    cpu_seconds: float
    warnings: tuple[str, ...]
    spells: Sequence[Spell] = ()
    """Of a replay with `seats`."""
    kind: Literal["run"] = "run"
    version: int = VERSION


class Simulation:
    """The cluster starts empty but for the jobs that have `seats`. Its options are the solver's."""

    def __init__(
        self,
        cluster: Round,
        jobs: Sequence[Job],
        conditions: Conditions,
        seats: Mapping[int, JobPlacement] | None = None,
    ) -> None:
        if cluster.options.effort is None:
            cluster = cluster.with_options(effort=defaults.REPLAY_EFFORT)
        self._cluster = cluster.replace(
            gangs=(), reservations=(), held_room=(), restarts=(), eviction_allowance=None
        )
        self._slowdown = SlowdownModel(cluster, conditions.slowdown)
        self._jobs = jobs = at_full_speed(jobs, self._slowdown)
        self._conditions, self._seats = conditions, seats
        reasons = _refusals(self._cluster, (job for n, job in enumerate(jobs) if n not in (seats or ())))
        self._refusal = lambda job: reasons.get(id(job.asks))
        self.steady = steady_span([job for job in jobs if id(job.asks) not in reasons])

    def run(self, placer: str | OwnPlacer, progress: Progress = lambda *_: None) -> ReplayResult:
        """`progress` is told how many jobs have ended, of how many, and under which placer."""
        began, cluster, jobs, conditions = time.process_time(), self._cluster, self._jobs, self._conditions
        name = placer if isinstance(placer, str) else placer.name
        drawn = random_outages(cluster, jobs, conditions.failures, cluster.options.seed)
        failures = heapq.merge(drawn, conditions.faults, key=lambda outage: outage.start)
        planned = planned_outages(cluster)
        replay = Replay(jobs, conditions.restarts, planned, None, failures, self._refusal, self._seats)
        solver = SolverScheduler(cluster, replay, conditions.slowdown) if placer == SOLVER else None
        scheduler: Scheduler
        if placer == AS_IT_HAPPENED:  # its failures are in its record
            replay, scheduler = Replay(jobs, refusal=self._refusal), RecordedScheduler(self._slowdown)
        else:
            scheduler = solver or BaselineScheduler(
                BASELINES[placer] if isinstance(placer, str) else placer, cluster, jobs, conditions.slowdown
            )
        for state in replay.turns(scheduler):
            progress(len(state.records) - len(state.waiting) - len(state.running), len(jobs), name)
        figures = PlacerFigures(
            **dict(summarise(replay.state.records, sum(node_gpus(cluster)), self.steady)),
            placer=name,
            seed=cluster.options.seed,
            lost_gpu_hours=sum(one.gpus * one.lost for one in replay.state.records) / HOUR,
            rounds=solver.rounds if solver else None,
            solved_rounds=solver.solved_rounds if solver else None,
            improved_rounds=solver.improved_rounds if solver else None,
        )
        warnings = tuple(solver.warnings) if solver else ()
        return ReplayResult(
            figures, replay.state.records, time.process_time() - began, warnings, replay.spells()
        )


def _refusals(cluster: Round, jobs: Iterable[Job]) -> dict[int, str]:
    """Why a gang does not start even alone and out of patience, by its `id`."""
    solver, reasons = Solver(cluster), {}
    for key, asks in {id(job.asks): job.asks for job in jobs}.items():
        alone = asks.replace(waited=cluster.options.starvation_after)
        solver.follow(cluster.replace(gangs=(alone,), maintenance=()))
        greedy = uninterrupted(solver.solve(time_limit=0))
        if greedy.unplaced and (unplaced := uninterrupted(solver.solve()).unplaced):
            reasons[key] = unplaced[0].message
    return reasons
