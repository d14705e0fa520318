"""Scenarios side by side with today."""

from typing import Literal

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from closeknit.models import Plan, Round
from closeknit.models.document import Document
from closeknit.models.plan import Gpus
from closeknit.models.round import Version


class Figures(Document):
    """Once the plan is carried out."""

    gpus: int
    """In service: on nodes that take pods."""
    running_gpus: Gpus
    started_gpus: Gpus
    """Of new pods, less those that only replace lost ones."""
    started_gangs: int
    waiting_gangs: int
    waiting_gpus: Gpus
    displaced_gangs: int
    """Running gangs that lose a pod to a drain or a failure."""
    displaced_gpus: Gpus
    """Of the pods that they lose: all, for a gang that restarts whole."""
    stalled_gangs: int
    """Those of them that are left below their minimum."""
    stalled_gpus: Gpus
    """All that those held."""
    preempted_gpus: Gpus
    moved_gpus: Gpus
    hops: int
    excess_hops: int
    free_gpus: int
    free_nodes: int
    fragmentation: float
    """The share of the free GPUs that lie on nodes in use, from 0 to 1."""
    largest_free: int
    """The most GPUs on free nodes in one domain of the narrowest level."""


class Displaced(Document):
    """A running gang that loses pods to the scenario or to its plan."""

    gang: str
    cause: Literal["drain", "fail", "move", "preempt"]
    fate: Literal["mended", "moved", "restarted", "shrunk", "stalled", "stopped"]
    """Shrunk: it keeps its minimum, and not all that it had. Stalled: it holds pods, and not its minimum.

    Restarted: Slurm stops it whole and requeues it, and it has room again.
    """
    gpus: Gpus
    """Of the pods that it loses."""
    from_: tuple[str, ...] = Field(alias="from")
    to: tuple[str, ...]

    @property
    def by_outage(self) -> bool:
        """Only these count as displaced. The others are evicted by the plan, and preempted or moved."""
        return self.cause in ("drain", "fail")


class Result(Document):
    name: str
    changes: tuple[str, ...] = ()
    """In words."""
    figures: Figures
    failed: tuple[str, ...] = ()
    drained: tuple[str, ...] = ()
    added: tuple[str, ...] = ()
    """These three list nodes."""
    displaced: tuple[Displaced, ...] = ()
    now_waiting: tuple[str, ...] = ()
    """Gangs that wait here and not today, the displaced aside."""
    now_starting: tuple[str, ...] = ()
    """Gangs that start here and not today."""
    plan: Plan
    round: SkipJsonSchema[Round] = Field(exclude=True, repr=False)
    """What the plan is for. Its failed and drained nodes are `down`, so their pods are missing."""


class Comparison(Document):
    version: Version = 1
    scenarios: tuple[Result, ...]
    """Today first."""
    unfinished: tuple[str, ...] = ()
    """The scenarios that Ctrl-C left unsolved."""
