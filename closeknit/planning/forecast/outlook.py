"""A snapshot under one placer, and replays that start from it."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from closeknit.models import InputError, Maintenance, Plan, Round
from closeknit.models.errors import unknown
from closeknit.models.trace import Job
from closeknit.planning.forecast.futures import Futures, to_come
from closeknit.planning.forecast.snapshot_scheduler import SnapshotScheduler
from closeknit.planning.replay.baseline_scheduler import BaselineScheduler
from closeknit.planning.replay.baselines import BASELINES
from closeknit.planning.replay.simulation import PLACERS, SOLVER, Conditions, Simulation
from closeknit.planning.session import Session
from closeknit.planning.timeline.engine import Replay, Scheduler
from closeknit.planning.timeline.live import LiveJobs, live_jobs
from closeknit.planning.timeline.outages import planned_outages
from closeknit.planning.timeline.state import JobHistory, RestartCosts, Spell

YEAR = 365 * 86_400
"""No forecast looks further."""
_SOLVER_WEIGHT = 10
"""A replay takes the solver about so many times as long as it takes a baseline."""
_EXACT_ROUNDS = 300
"""The solver's rounds that come at every event, before they are spaced out."""
_SAMPLED_ROUNDS, _SAMPLED_PODS = 30, 3000
"""The same in a sampled future, and at most times the pods of the snapshot."""


@dataclass(frozen=True)
class Course:
    """What became of the jobs in one replay."""

    jobs: Sequence[Job]
    records: Sequence[JobHistory]
    spells: Sequence[Spell]
    found: Collection[int]
    """Those that ran already."""

    def gpu_hours_of_work(self, by: float) -> float:
        return sum(one.gpu_seconds_of_work(by) - one.gpu_seconds_of_work(0) for one in self.spells) / 3600


class Outlook:
    def __init__(
        self, round: Round, placer: str | None, effort: int | None, tick: Callable[[], None] = lambda: None
    ) -> None:
        """By default the placer is the snapshot's own. `tick` is called at every turn, and may raise."""
        self.placer = placer or round.scheduler or SOLVER
        if self.placer not in PLACERS:
            raise InputError(unknown("placer", self.placer, PLACERS), ("placer",), code="unknownName")
        self.round, self._effort, self._tick = round, effort, tick
        self.restarts, self.turns = RestartCosts(), 0
        self.weight = _SOLVER_WEIGHT if self.placer == SOLVER else 1
        self.pods = sum(role.replicas for gang in round.gangs for role in gang.roles)

    @cached_property
    def live(self) -> LiveJobs:
        """A spread one takes no longer, since its run time is given."""
        gangs = (gang if gang.slowdown is None else gang.replace(slowdown=None) for gang in self.round.gangs)
        return live_jobs(self.round.replace(gangs=tuple(gangs)))

    @cached_property
    def session(self) -> Session:
        return Session(self.round, self._effort)

    @cached_property
    def opening(self) -> Plan:
        return self.session.solve(self.round, fit=True)

    def replay(
        self,
        live: LiveJobs,
        until_started: Collection[int] | None = None,
        windows: Sequence[Maintenance] | None = None,
        sampled: bool = False,
    ) -> Course:
        """Under every rule that the placer knows. `windows` take the place of the round's."""
        round = self.round if windows is None else self.round.replace(maintenance=tuple(windows))
        replay = Replay(live.jobs, self.restarts, planned_outages(round), seats=live.seats)
        scheduler: Scheduler
        if self.placer == SOLVER:
            few = min(_SAMPLED_ROUNDS, _SAMPLED_PODS // max(1, self.pods))
            scheduler = SnapshotScheduler(
                round, self.session, self.opening, few if sampled else _EXACT_ROUNDS
            )
        else:
            scheduler = BaselineScheduler(BASELINES[self.placer], round, live.jobs, 0)
        awaited = None if until_started is None else list(until_started)
        for state in replay.turns(scheduler):
            self._tick()
            self.turns += 1
            while awaited and state.records[awaited[-1]].start is not None:
                awaited.pop()
            if awaited == [] or state.now > YEAR:
                break
        return Course(live.jobs, replay.state.records, replay.spells(), live.seats)

    def over_trace(self, round: Round, trace: Sequence[Job], horizon: float = math.inf) -> Course:
        """An edit of the round, with the trace's jobs until `horizon`. It is replayed as `simulate` does."""
        live = Futures(round, live_jobs(round, one_role=self.placer == SOLVER), trace).as_in_history()
        live = live.followed_by(job for job in to_come(trace) if job.arrival <= horizon)
        cluster = round if self._effort is None else round.with_options(effort=self._effort)
        simulation = Simulation(cluster, live.jobs, Conditions(self.restarts), live.seats)
        result = simulation.run(self.placer, lambda *_: self._tick())
        return Course(live.jobs, result.records, result.spells, live.seats)
