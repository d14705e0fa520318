"""A run between two rounds, as versioned JSON. It goes on only with the inputs that it began with."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar

import orjson
from pydantic import TypeAdapter, ValidationError

from closeknit.adapters.core import files
from closeknit.adapters.core.decode import decode
from closeknit.models.errors import InputError, quoted, spell
from closeknit.models.words import some
from closeknit.planning.timeline.state import ReplayState
from closeknit.policies.replay.scheduler import SchedulerState
from closeknit.policies.replay.setup import CODE, Setup

VERSION = 1
Stored = TypeVar("Stored")


@dataclass
class Checkpoint:
    inputs: dict[str, str]
    state: ReplayState
    tally: SchedulerState
    kind: Literal["checkpoint"] = "checkpoint"
    version: int = VERSION


def store(path: str | Path, value: object) -> None:
    files.save(path, TypeAdapter(type(value)).dump_json(value) + b"\n")


def restore(path: str | Path, model: type[Stored], kind: str) -> Stored:
    name, data = files.load(path)
    if data.startswith(b"\x80"):
        raise InputError(f"is a pickle, as Gavel writes them. A {kind} of closeknit is JSON.", file=name)
    text = decode(name, data).content
    try:
        raw = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise InputError(f"is not a whole {kind}: {error.msg}", file=name, line=error.lineno) from None
    if not isinstance(raw, dict) or raw.get("kind") != kind:
        raise InputError(f"is not a {kind}", file=name)
    if raw.get("version") != VERSION:
        cause = f"this closeknit reads version {VERSION}, not {quoted(raw.get('version'))}"
        raise InputError(cause, ("version",), name)
    try:
        return TypeAdapter(model).validate_json(text)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"is damaged: {spell(fault['loc'])}: {fault['msg']}", file=name) from None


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
