"""Why a gang waits: causes for programs, and the one place where English is made of them."""

import math
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from operator import not_
from typing import Any, Self

from pydantic import Field

from closeknit.models.document import Document, Name
from closeknit.models.reason_codes import CauseCode, ReasonCode
from closeknit.models.units import format_quantity
from closeknit.models.words import counted, duration, some

Value = int | float | str | tuple[str, ...]


class Cause(Document):
    """One clause of the reason why a gang waits."""

    code: CauseCode
    """What it says. The meaning of each code names its values."""
    values: dict[str, Value] = Field(default_factory=dict)
    """Its numbers and names."""


def cause(code: str, **values: Value) -> Cause:
    return Cause.model_construct(code=code, values=values)


def in_seconds(seconds: float, now: datetime | None) -> dict[str, Value]:
    """The values of a cause that ends in so long. With a clock they also say when, to the next second."""
    if now is None:
        return {"seconds": seconds}
    until = datetime.fromtimestamp(math.ceil(round(now.timestamp() + seconds, 3)), UTC)
    return {"seconds": seconds, "until": f"{until:%Y-%m-%dT%H:%M:%SZ}"}


class Unplaced(Document):
    """A gang that still waits, or is still broken, once the plan is carried out."""

    gang: Name
    """Its name."""
    reason: ReasonCode = Field(default_factory=str)
    """In one word, for programs."""
    message: str = ""
    """In a sentence with numbers, for people. Its wording may change."""
    causes: tuple[Cause, ...] = Field(default=(), exclude_if=not_)
    """What the message is made of."""

    @classmethod
    def because(cls, gang: str, reason: str, causes: Sequence[Cause]) -> Self:
        return cls(gang=gang, reason=reason, message=render(causes), causes=tuple(causes))


def render(causes: Iterable[Cause]) -> str:
    """Each clause begins with what joins it to the one before. Clauses of one code form a list."""
    text, last = "", None
    for one in causes:
        text += "," * (one.code == last and not text.endswith((".", "?"))) + CLAUSES[one.code](**one.values)
        last = one.code
    return text.lstrip()


def _span(seconds: float) -> str:
    for unit, name in (3600, "h"), (60, "m"):
        if seconds >= 2 * unit or seconds % unit == 0 < seconds:
            return f"{seconds // unit:.0f}{name}"
    return f"{seconds // 1:.0f}s"


def _pods(pods: int, gpus: float) -> str:
    return f"needs {counted(pods, 'pod')} " + (f"of {counted(gpus, 'GPU')}" if gpus else "without GPUs")


def _devices(gpus: int, **asked: Any) -> str:
    words: dict[str, Callable[[Any], str]] = {
        "models": lambda models: f"of model {' or '.join(models)}",
        "memory": lambda memory: f"with {format_quantity(memory)} each",
        "locality": lambda kinds: f"that share {' and '.join(kinds)}",
        "bandwidth": lambda bandwidth: f"at {bandwidth / 1e9:g} GB/s of NVLink",
    }
    of_gpus = [say(asked[key]) for key, say in words.items() if asked[key]]
    wanted = [
        " ".join([counted(gpus, "GPU"), *of_gpus] if gpus else of_gpus),
        counted(asked["nics"], "NIC") + " beside its GPUs" * asked["paired"] if asked["nics"] else "",
        *(f"devices for {request}" for request in asked["requests"]),
        f"one value of {' and '.join(asked['attributes'])}" if asked["attributes"] else "",
    ]
    return f"needs {', and '.join(filter(None, wanted))}"


CLAUSES: dict[str, Callable[..., str]] = {
    "hold": lambda detail: detail,
    "invalid": lambda error, path, detail: f"{f' {path}:' * bool(path)} {detail}",
    "role": lambda role: f"role {role} ",
    "noNodes": lambda: "has nowhere to run: the round has no node with a machine",
    "noUsableNode": lambda nodes: f"may use none of the {counted(nodes, 'node')}:",
    "excluded": lambda rule, nodes, detail: f" {nodes:,} {detail}",
    "noSuchModel": lambda models: f"needs GPUs of model {' or '.join(models)}, and no node has one",
    "models": lambda models, others: f". The models are {', '.join(models)}" + " and others" * bool(others),
    "noModels": lambda: ". No GPU states its model",
    "needsDevices": _devices,
    "inNoNode": lambda: " in one node, and no node that it may use has that",
    "leftToChance": lambda: (
        ". The node picks its GPUs, and on no node that it may use does every choice have that"
    ),
    "podTooLarge": lambda resource, amount, most: (
        f"needs {format_quantity(amount)} {resource} a pod;"
        f" the nodes that suit it have at most {format_quantity(most)}"
    ),
    "maintenance": lambda nodes: (
        f"the {counted(nodes, 'node')} that suit it go into maintenance before it ends"
    ),
    "tooFewGpus": lambda gpus, level, free: (
        f"needs {counted(gpus, 'GPU')} in {f'one {level}' if level else 'the cluster'};"
        f" at most {free:,g} are free"
    ),
    "needsPods": _pods,
    "tooFewSlots": lambda room: f"; the nodes that suit it have room for {room:,}",
    "tooFewResources": lambda resources, room: (
        f"; the free {' and '.join(resources)} leaves room for {room:,}"
    ),
    "tooFewSlices": lambda slices, size, level, fit: (
        f"needs {counted(slices, 'slice')} of {counted(size, 'pod')}, each in one {level}; {fit:,} fit, and"
    ),
    "noDomain": lambda level: f" in one {level};",
    "noSideDomain": lambda pods, level: f"needs {counted(pods, 'pod')} in one {level};",
    "bestDomain": lambda domain, room: f" the best, {domain}, has room for {room:,}",
    "widerLevel": lambda level: f", and one {level} would hold it",
    "roomInCluster": lambda room: f", and the cluster has room for {room:,}",
    "noCommonDomain": lambda level: f"each role has room in some {level}, but none has room for all",
    "evenIfEmpty": lambda: ", even on the empty cluster",
    "lessMaintenance": lambda: " less the nodes that go into maintenance before it ends",
    "othersStarted": lambda: " once the others have started",
    "started": lambda gangs, others: (
        f" once {', '.join(gangs)}{f' and {others:,} more' * bool(others)}"
        f" {'has' if len(gangs) + others == 1 else 'have'} started"
    ),
    "shortBefore": lambda level: (
        f"; before that, too, no {level} had room for it" if level else "; it did not fit before that either"
    ),
    "beforePlan": lambda: ", before the plan's evictions",
    "ahead": lambda: ", ahead of it",
    "reservedForAnother": lambda nodes, gang: (
        f"its room is in the {counted(nodes, 'node')} reserved for {gang}"
    ),
    "backfill": lambda seconds: f", which only gangs that end within {_span(seconds)} may use",
    "heldForRestart": lambda gang: f"its room is held for {gang}, which is restarting",
    "keptAsSpares": lambda nodes: (
        f"its room is in {counted(nodes, 'spare node')}, kept for the gangs that lose a node"
    ),
    "noRoomForSpares": lambda nodes, level: (
        f"there is room for it, but not for its {counted(nodes, 'spare node')}"
        + f" in each {level} as well" * bool(level)
    ),
    "roomBreaksRules": lambda pods: (
        f"there is room for its {counted(pods, 'pod')},"
        " but none was found that keeps its rules: at the best, "
    ),
    "refused": lambda rule, detail: detail,
    "noJointPlace": lambda: (
        "each of its roles has room, but no place was found for all together under its rules"
    ),
    "leftWaiting": lambda: "it would fit, but the other solver's solution leaves it waiting",
    "patient": lambda seconds: f"; it takes a worse place in {_span(seconds)}",
    "backsOff": lambda: "; it has just been evicted, and evicts nobody yet",
    "victimsOfNoUse": lambda gpus: (
        f"; no way was found to make room from the {counted(gpus, 'GPU')} that it may preempt"
    ),
    "notPreemptible": lambda gpus: (
        f"; the gangs of lower priority on {counted(gpus, 'GPU')} are not preemptible"
    ),
    "withinMinRuntime": lambda gpus, seconds: (
        f"; the gangs of lower priority on {counted(gpus, 'GPU')} are within minRuntime, {_span(seconds)}"
    ),
    "onlyMinRuntime": lambda gangs, seconds, until=None: (
        f". Only minRuntime holds it back: {some(gangs)} may be evicted for it "
        + (f"at {until}" if until else f"in {duration(math.ceil(seconds))}")
    ),
    "ageUnknown": lambda gangs: f". With no ranFor, the age of {some(gangs)} counts from now",
    "noVictims": lambda: "; it may preempt no running gang",
    "needsEvictions": lambda pods: (
        f"it would start if {counted(pods, 'pod')} {'was' if pods == 1 else 'were'} evicted"
    ),
    "evictionsOff": lambda: ", but evictions are off",
    "evictionsSpent": lambda seconds, until=None: (
        ", but the hour's evictions are spent "
        + (f"until {until}" if until else f"for another {_span(seconds)}")
    ),
    "released": lambda seconds: f". It has been broken for {_span(seconds)}, so its pods are released",
    "reserved": lambda nodes: f". {counted(nodes, 'node')} reserved for it",
    "expectedStart": lambda seconds: f", expected free in {_span(seconds)}",
    "tighterPlace": lambda hops: (
        "it could start now, spread out, but the slowdown would cost more than the wait for a place with "
        + (f"{hops:,} excess hops" if hops else "no excess hops")
    ),
}
