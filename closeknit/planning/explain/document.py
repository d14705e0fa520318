"""The explanation of what a plan does with one gang."""

from typing import Literal

from pydantic import JsonValue

from closeknit.models import Term
from closeknit.models.document import Document
from closeknit.models.plan import Gpus

Fate = Literal["blocked", "lost", "started", "mended", "grown", "moved", "preempted", "unchanged"]
Part = Literal["takesRoom", "wouldWait", "preempted", "moved"]


class Setting(Document):
    path: str
    """In the merged round, as `closeknit convert` prints it."""
    value: JsonValue = None
    meaning: str


class Remedy(Document):
    """A change to the round that a solve has shown to help."""

    change: str
    paths: tuple[str, ...] = ()


class Contest(Document):
    """The first step at which the plan differs from the best plan found that places the gang."""

    plan: Term
    with_gang: Term


class Party(Document):
    """Another gang that has a part in it."""

    gang: str
    part: Part
    gpus: Gpus
    priority: int
    queue: str | None = None
    nodes: tuple[str, ...] = ()


class Footing(Document):
    """A place for all the pods of a gang, and how good it is."""

    pods: int
    gpus: Gpus
    nodes: tuple[str, ...]
    domains: dict[str, tuple[str, ...]]
    """By level."""
    hops: int
    least_hops: int
    """The floor for so many GPUs, which no place need reach."""
    broken_preferences: int
    locality: int | None = None
    """Unknown if a running pod does not name its GPUs."""
    best_locality: int | None = None


class Explanation(Document):
    gang: str
    fate: Fate
    summary: str
    proven: bool
    """If false, the summary is what the solves found, and a longer search might find otherwise."""
    conflict: tuple[Setting, ...] = ()
    contest: Contest | None = None
    others: tuple[Party, ...] = ()
    place: Footing | None = None
    """Where it is after the plan."""
    before: Footing | None = None
    """Where it was, if the plan changes that."""
    alone: Footing | None = None
    """What it would get with no rival."""
    remedies: tuple[Remedy, ...] = ()
    notes: tuple[str, ...] = ()
