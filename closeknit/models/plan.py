"""The plan: what starts where, who waits and why, and how good that is."""

from operator import not_
from typing import Annotated, Literal, Self

from pydantic import Field
from pydantic.alias_generators import to_camel, to_snake

from closeknit.models.document import Document, Name, unstated
from closeknit.models.gang import Pod
from closeknit.models.reasons import Unplaced
from closeknit.models.restrictions import LISTING_NODES, Reservation
from closeknit.models.round import Version
from closeknit.models.steps import (
    EVICTED,
    GAINS,
    IN_GPUS,
    REST,
    WITHIN_QUOTA,
    Measure,
    Stage,
    Step,
    common_stage,
)
from closeknit.models.units import from_thousandths, thousandths

Status = Literal["optimal", "feasible", "fallback"]
Gpus = int | float
"""Whole, unless pods share GPUs."""


class Placement(Document):
    gang: Name
    pods: tuple[Pod, ...]
    advice: bool = Field(default=False, exclude_if=not_)
    """Some of its GPUs are only advice, because their node picks them."""
    in_turn: bool = Field(default=False, exclude_if=not_)
    """Its turn had come, so the search was bound to start it, and with no more excess hops."""


class Eviction(Document):
    gang: Name
    action: Literal["preempt", "move"]
    for_: Name = Field(alias="for")
    """The gang that starts by it, or the gang itself if it has been broken for too long."""
    pods: tuple[Pod, ...] = ()
    """For a move, its new places. For a preemption, the pods stopped; none means all."""

    def stops(self, held: tuple[Pod, ...]) -> tuple[Pod, ...]:
        """Those of the gang's pods that it stops or restarts."""
        if self.action == "move" or not self.pods:
            return held
        named = {(pod.role, pod.index) for pod in self.pods}
        return tuple(pod for pod in held if (pod.role, pod.index) in named)


class Term(Document):
    """A figure at one step of the order in which a round is settled."""

    measure: str
    value: int | float
    within_quota: bool | None = Field(default=None, exclude_if=unstated)
    priority: int | None = Field(default=None, exclude_if=unstated)
    waited: float | None = Field(default=None, exclude_if=unstated)
    victim_priority: int | None = Field(default=None, exclude_if=unstated)

    @classmethod
    def of(cls, step: Step, cost: int) -> Self:
        stage, measure, detail = step
        value = -cost if measure in GAINS else cost
        return cls(
            measure=to_camel(measure.name.lower()),
            value=from_thousandths(value) if measure in IN_GPUS else value,
            within_quota=None if stage >= EVICTED else stage.group == WITHIN_QUOTA,
            priority=None if stage >= EVICTED else -stage.urgency,
            waited=abs(detail) if measure in (Measure.MENDED, Measure.STARVING) else None,
            victim_priority=int(-detail) if measure == Measure.PREEMPTED else None,
        )

    def step_and_cost(self) -> tuple[Step, int]:
        """The reverse of `of`."""
        measure = Measure[to_snake(self.measure).upper()]
        group = WITHIN_QUOTA if self.within_quota else REST
        stage = common_stage(measure) if self.priority is None else Stage(group, -self.priority)
        value = thousandths(self.value) if measure in IN_GPUS else int(self.value)
        detail = -(self.waited or self.victim_priority or 0)
        return Step(stage, measure, detail), -value if measure in GAINS else value


class Score(Document):
    """What a plan achieves. For a gang that is moved, grown or mended it counts the change."""

    gangs: int = 0
    gpus: Gpus = 0
    """Of all new pods, minimums and extras. Moved pods are not new."""
    work: Gpus = 0
    """GPUs of minimums, where a gang without GPUs counts as one."""
    preempted_gpus: Gpus = 0
    moved_gpus: Gpus = 0
    broken_preferences: int = 0
    hops: int = 0
    excess_hops: int = 0
    locality: int = 0
    locality_loss: int = 0
    """Locality points below each pod's best on the empty cluster."""
    opened: int = 0
    """GPUs of the idle nodes, plus GPUs of the idle narrowest domains, that the plan puts a GPU pod in."""
    objectives: tuple[Term, ...] = ()
    """The whole objective vector, in order, without its zeros."""


class Bounds(Document):
    """Proven of the round's optimal plan. `None` claims nothing."""

    gpus: Gpus | None = None
    work: Gpus | None = None
    broken_preferences: int | None = None
    excess_hops: int | None = None
    locality_loss: int | None = None
    open: Term | None = None
    """The first step that is not proven, and its bound."""
    gpus_without_more_preemption: Gpus | None = Field(default=None, exclude_if=unstated)
    """Unlike the others, it is of every plan that preempts no more GPUs than this one."""


class QueueShare(Document):
    """In GPUs, for a queue and all below it."""

    queue: Name
    fair_share: Gpus
    held: Gpus
    """Once the plan is carried out."""
    demand: Gpus
    quota: Gpus | None = None


class Plan(Document):
    """Only `placements` is needed to verify a plan that another tool made."""

    version: Version = 1
    status: Status = "feasible"
    placements: tuple[Placement, ...]
    evictions: tuple[Eviction, ...] = ()
    reservations: Annotated[tuple[Reservation, ...], LISTING_NODES] = ()
    unplaced: tuple[Unplaced, ...] = ()
    queues: tuple[QueueShare, ...] = ()
    score: Score = Score()
    greedy: Score | None = None
    """The score of the greedy plan that the solver set out to beat."""
    bounds: Bounds = Bounds()
    warnings: tuple[str, ...] = ()
