"""Every placer at every load and seed, as the tasks of a sweep."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from hashlib import sha256
from pathlib import Path

from pydantic_core import to_json

from closeknit.models import InputError, Round
from closeknit.models.trace import Job
from closeknit.models.words import percent
from closeknit.planning.replay.assumptions import node_gpus, offered_gpus
from closeknit.planning.replay.own.naming import OwnPlacer
from closeknit.planning.replay.recorded import AS_IT_HAPPENED
from closeknit.planning.replay.simulation import Conditions, ReplayResult, Simulation
from closeknit.planning.sweep.tasks import Progress, SweepTask, run_tasks


def _silent(*_: object) -> None:
    pass


@dataclass(frozen=True)
class ReplayInputs:
    """What every placer meets at one load and seed. The seed is among the cluster's options."""

    cluster: Round
    jobs: Sequence[Job]
    conditions: Conditions
    load: float | None
    """What the arrivals were scaled to."""

    def run(self, name: str, placer: str | OwnPlacer, progress: Progress) -> ReplayResult:
        try:
            result = self._simulation.run(placer, progress)
        except InputError as error:
            if isinstance(placer, str):
                raise
            at_load = f" and a load of {percent(self.load)}" if self.load else ""
            cause = f"{error.cause.removesuffix('.')} (with seed {self.cluster.options.seed}{at_load})"
            raise InputError(cause, error.place, error.file, error.line, code=error.code) from None
        return replace(result, figures=result.figures.replace(placer=name, load=self.load or self._offered()))

    def fingerprint(self, name: str, placer: str | OwnPlacer) -> tuple[object, ...]:
        return self._digest, name, placer if isinstance(placer, str) else None

    def _offered(self) -> float | None:
        steady = self._simulation.steady
        asked = steady.asked if steady else offered_gpus(self.jobs)
        return asked / sum(node_gpus(self.cluster)) if asked else None

    @cached_property
    def _simulation(self) -> Simulation:
        return Simulation(self.cluster, self.jobs, self.conditions)

    @cached_property
    def _digest(self) -> str:
        digest = sha256(to_json([self.cluster, self.conditions, self.load]))
        for job in self.jobs:
            digest.update(to_json(job))
        return digest.hexdigest()


@dataclass(frozen=True)
class SweptReplays:
    results: Sequence[ReplayResult]
    """By load, seed and placer. A load and seed is there with all its placers, or with none."""
    recorded: ReplayResult | None
    unfinished: int
    """The runs that Ctrl-C has left."""


@dataclass(frozen=True)
class PlacerSweep:
    inputs: Sequence[ReplayInputs]
    placers: Mapping[str, str | OwnPlacer]
    """By the name that the results show."""
    is_recorded: bool
    """The trace says when each job really started."""
    trace: str | None
    """The name of its file."""
    mix: str | None
    """Of synthetic jobs."""

    @property
    def size(self) -> int:
        return len(self.inputs) * len(self.placers) + self.is_recorded

    def run(
        self, processes: int, dask: str | None, folder: str | Path | None, progress: Progress = _silent
    ) -> SweptReplays:
        """`progress` counts the runs, or the jobs where one load and seed runs in this process."""
        by_job = len(self.inputs) == 1 and processes <= 1 and dask is None
        runs = [(one, *placer) for one in self.inputs for placer in self.placers.items()]
        runs += [(self.inputs[0], AS_IT_HAPPENED, AS_IT_HAPPENED)] * self.is_recorded
        tasks = [
            SweepTask(
                partial(one.run, name, placer, progress if by_job else _silent),
                partial(one.fingerprint, name, placer),
                isinstance(placer, str),
            )
            for one, name, placer in runs
        ]
        ended = run_tasks(tasks, ReplayResult, processes, dask, folder, _silent if by_job else progress)
        unfinished, recorded = sum(one is None for one in ended), ended.pop() if self.is_recorded else None
        rivals = (ended[at : at + len(self.placers)] for at in range(0, len(ended), len(self.placers)))
        results = [result for some in rivals if all(some) for result in filter(None, some)]
        return SweptReplays(results, recorded, unfinished)
