"""A run between two rounds, as versioned JSON. It goes on only with the inputs that it began with."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from closeknit.models.errors import InputError
from closeknit.models.words import some
from closeknit.planning.sweep.stored import VERSION, restore
from closeknit.planning.timeline.state import ReplayState
from closeknit.policies.replay.scheduler import SchedulerState
from closeknit.policies.replay.setup import CODE, Setup


@dataclass
class Checkpoint:
    inputs: dict[str, str]
    state: ReplayState
    tally: SchedulerState
    kind: Literal["checkpoint"] = "checkpoint"
    version: int = VERSION


def resumed(path: str | Path, setup: Setup) -> Checkpoint:
    point = restore(path, Checkpoint, "checkpoint")
    fingerprints = setup.fingerprints()
    stored = {CODE: fingerprints.get(CODE)} | point.inputs  # that one is optional
    if other := [name for name, mark in fingerprints.items() if stored.get(name) != mark]:
        raise InputError(f"is from a run that differs in its {some(other, len(other))}", file=str(path))
    if not _consistent(point, setup):
        raise InputError("is damaged: its parts do not agree on which jobs there are", file=str(path))
    return point


def _consistent(point: Checkpoint, setup: Setup) -> bool:
    state, tally = point.state, point.tally
    unfinished = {job for job, record in enumerate(state.records) if record.end is None}
    admitted = {str(job): state.records[job].left for job in unfinished if job < tally.admitted}
    return (
        0 <= tally.admitted <= len(state.records) <= len(setup.jobs)
        and state.waiting.keys() == unfinished
        and not state.running
        and {name: job.steps_left for name, job in tally.books.jobs.items()} == admitted
        and tally.books.fault() is None
    )
