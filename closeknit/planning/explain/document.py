"""The explanation of what a plan does with one gang."""

from typing import Literal

from pydantic import JsonValue

from closeknit.models import Term
from closeknit.models.document import Document
from closeknit.models.plan import Gpus

Fate = Literal["blocked", "lost", "started", "mended", "grown", "moved", "preempted", "unchanged"]
Part = Literal["takesRoom", "wouldWait", "preempted", "moved"]


class Setting(Document):
    """A field of the round that has a part in a conflict."""

    path: str
    """Its place in the merged round, as `closeknit convert` prints it."""
    value: JsonValue = None
    """What it is set to."""
    meaning: str
    """What it demands, in words."""


class Remedy(Document):
    """A change to the round that a solve has shown to help."""

    change: str
    """In words."""
    paths: tuple[str, ...] = ()
    """The fields to change."""


class Contest(Document):
    """The first step at which the plan differs from the best plan found that places the gang."""

    plan: Term
    """The plan's figure at that step."""
    with_gang: Term
    """That of the plan with the gang."""


class Party(Document):
    """Another gang that has a part in it."""

    gang: str
    """Its name."""
    part: Part
    """It takes the room, would wait if the gang started, or is preempted or moved."""
    gpus: Gpus
    """The GPUs in question."""
    priority: int
    """Its priority."""
    queue: str | None = None
    """Its queue."""
    nodes: tuple[str, ...] = ()
    """The nodes in question."""


class Footing(Document):
    """A place for all the pods of a gang, and how good it is."""

    pods: int
    """How many."""
    gpus: Gpus
    """Of all those pods."""
    nodes: tuple[str, ...]
    """The nodes that they are on."""
    domains: dict[str, tuple[str, ...]]
    """The domains that they are in, by level."""
    hops: int
    """Links that its ring crosses."""
    least_hops: int
    """The floor for so many GPUs, which no place need reach."""
    broken_preferences: int
    """Its stated preferences that fail there."""
    locality: int | None = None
    """Its locality points. Unknown if a running pod does not name its GPUs."""
    best_locality: int | None = None
    """The most points that it could have on the empty cluster."""


class Explanation(Document):
    """What a plan does with one gang, why, and what would change that."""

    gang: str
    """Its name."""
    fate: Fate
    """What becomes of it. A gang that waits is `blocked` if it could not start even with no rival, and has
    `lost` if it could.
    """
    summary: str
    """The answer, in words."""
    proven: bool
    """If false, the summary is what the solves found, and a longer search might find otherwise."""
    conflict: tuple[Setting, ...] = ()
    """The settings that together keep it from starting."""
    contest: Contest | None = None
    """Where a plan that places it falls behind."""
    others: tuple[Party, ...] = ()
    """The other gangs that have a part in it."""
    place: Footing | None = None
    """Where it is after the plan."""
    before: Footing | None = None
    """Where it was, if the plan changes that."""
    alone: Footing | None = None
    """What it would get with no rival."""
    remedies: tuple[Remedy, ...] = ()
    """What would help."""
    notes: tuple[str, ...] = ()
    """Further remarks, in words."""
