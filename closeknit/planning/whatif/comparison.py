"""Scenarios side by side with today."""

from typing import Literal

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from closeknit.models import Plan, Round
from closeknit.models.document import Document
from closeknit.models.plan import Gpus
from closeknit.models.round import Version


class Figures(Document):
    """A scenario in numbers, once its plan is carried out."""

    gpus: int
    """In service: on nodes that take pods."""
    running_gpus: Gpus
    """Held by gangs that have their minimum."""
    started_gpus: Gpus
    """Of new pods, less those that only replace lost ones."""
    started_gangs: int
    """Gangs that start."""
    waiting_gangs: int
    """Gangs that are left waiting, the displaced aside."""
    waiting_gpus: Gpus
    """The GPUs that those lack of their minimums."""
    displaced_gangs: int
    """Running gangs that lose a pod to a drain or a failure."""
    displaced_gpus: Gpus
    """Of the pods that they lose: all, for a gang that restarts whole."""
    stalled_gangs: int
    """Those of them that are left below their minimum."""
    stalled_gpus: Gpus
    """All that those held."""
    preempted_gpus: Gpus
    """As in the plan's score."""
    moved_gpus: Gpus
    """As in the plan's score."""
    hops: int
    """As in the plan's score."""
    excess_hops: int
    """As in the plan's score."""
    free_gpus: int
    """GPUs in service that no pod holds."""
    free_nodes: int
    """GPU nodes in service with no GPU in use."""
    fragmentation: float
    """The share of the free GPUs that lie on nodes in use, from 0 to 1."""
    largest_free: int
    """The most GPUs on free nodes in one domain of the narrowest level."""


class Displaced(Document):
    """A running gang that loses pods to the scenario or to its plan."""

    gang: str
    """Its name."""
    cause: Literal["drain", "fail", "move", "preempt"]
    """The scenario drains or fails its nodes, or the plan moves or preempts it."""
    fate: Literal["mended", "moved", "restarted", "shrunk", "stalled", "stopped"]
    """Shrunk: it keeps its minimum, and not all that it had. Stalled: it holds pods, and not its minimum.

    Restarted: Slurm stops it whole and requeues it, and it has room again.
    """
    gpus: Gpus
    """Of the pods that it loses."""
    from_: tuple[str, ...] = Field(alias="from")
    """The nodes that it loses."""
    to: tuple[str, ...]
    """The nodes that it gets."""

    @property
    def by_outage(self) -> bool:
        """Only these count as displaced. The others are evicted by the plan, and preempted or moved."""
        return self.cause in ("drain", "fail")


class Result(Document):
    """One scenario, and what comes of it."""

    name: str
    """The scenario's, or `today`."""
    changes: tuple[str, ...] = ()
    """What it changes, in words."""
    figures: Figures
    """What comes of it, in numbers."""
    failed: tuple[str, ...] = ()
    """The nodes that fail."""
    drained: tuple[str, ...] = ()
    """The nodes that are drained."""
    added: tuple[str, ...] = ()
    """The nodes that are added."""
    displaced: tuple[Displaced, ...] = ()
    """Each running gang that loses pods."""
    now_waiting: tuple[str, ...] = ()
    """Gangs that wait here and not today, the displaced aside."""
    now_starting: tuple[str, ...] = ()
    """Gangs that start here and not today."""
    plan: Plan
    """Its verified plan."""
    round: SkipJsonSchema[Round] = Field(exclude=True, repr=False)
    """What the plan is for. Its failed and drained nodes are `down`, so their pods are missing."""


class Comparison(Document):
    """Scenarios side by side with today."""

    version: Version = 1
    """Of this format."""
    scenarios: tuple[Result, ...]
    """Today first."""
    unfinished: tuple[str, ...] = ()
    """The scenarios that Ctrl-C left unsolved."""
