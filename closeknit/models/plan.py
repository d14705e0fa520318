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
    """The new pods of a gang that is started, mended or grown."""

    gang: Name
    """Its name."""
    pods: tuple[Pod, ...]
    """Only the new ones."""
    advice: bool = Field(default=False, exclude_if=not_)
    """Some of its GPUs are only advice, because their node picks them."""
    in_turn: bool = Field(default=False, exclude_if=not_)
    """Its turn had come, so the search was bound to start it, and with no more excess hops."""


class Eviction(Document):
    """A running gang is stopped, shrunk or moved."""

    gang: Name
    """The gang that is evicted."""
    action: Literal["preempt", "move"]
    """`preempt` stops pods, and `move` restarts them all elsewhere."""
    for_: Name = Field(alias="for")
    """The gang that needs the room, or the gang itself if it has been broken for too long."""
    pods: tuple[Pod, ...] = ()
    """For a move, its new places. For a preemption, the pods stopped, where none means all."""

    def stops(self, held: tuple[Pod, ...]) -> tuple[Pod, ...]:
        """Those of the gang's pods that it stops or restarts."""
        if self.action == "move" or not self.pods:
            return held
        named = {(pod.role, pod.index) for pod in self.pods}
        return tuple(pod for pod in held if (pod.role, pod.index) in named)


class Term(Document):
    """A figure at one step of the order in which a round is settled."""

    measure: str
    """What is counted at that step, such as `work` or `excessHops`."""
    value: int | float
    """The figure."""
    within_quota: bool | None = Field(default=None, exclude_if=unstated)
    """With `priority`, the stage. The measures of fit have none."""
    priority: int | None = Field(default=None, exclude_if=unstated)
    """That of the stage's gangs."""
    waited: float | None = Field(default=None, exclude_if=unstated)
    """For `mended` and `starving`, the wait of the gangs counted, in seconds."""
    victim_priority: int | None = Field(default=None, exclude_if=unstated)
    """For `preempted`, the priority of the victims counted."""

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
    """What a plan achieves. For a gang that is moved, grown or mended, the change counts. GPUs are fractions
    where pods share them.
    """

    gangs: int = 0
    """Gangs placed."""
    gpus: Gpus = 0
    """GPUs of new pods, minimums and extras. Moved pods are not new."""
    work: Gpus = 0
    """GPUs of minimums, where a gang without GPUs counts as one."""
    preempted_gpus: Gpus = 0
    """GPUs of the pods that are stopped."""
    moved_gpus: Gpus = 0
    """GPUs of the pods that are moved."""
    broken_preferences: int = 0
    """Stated preferences that fail."""
    hops: int = 0
    """Links that the gangs' rings cross."""
    excess_hops: int = 0
    """The hops above the floor."""
    locality: int = 0
    """Locality points: for each pod, 25 for one NVLink island, 15 for one NUMA node and 10 for one PCIe
    switch.
    """
    locality_loss: int = 0
    """Locality points below each pod's best on the empty cluster."""
    opened: int = 0
    """GPUs of the idle nodes, plus GPUs of the idle narrowest domains, that get a GPU pod."""
    objectives: tuple[Term, ...] = ()
    """A term for each step of the order, without the zeros."""


class Bounds(Document):
    """What is proven of the round's optimal plan, given this plan's reservations. One that is left out claims
    nothing. A worse plan may pass one by giving up something that ranks higher: greedy's may start more GPUs
    of a lower priority.
    """

    gpus: Gpus | None = None
    """Its `score.gpus` is at most this."""
    work: Gpus | None = None
    """Its `score.work` is at most this."""
    broken_preferences: int | None = None
    """Its `score.brokenPreferences` is at least this."""
    excess_hops: int | None = None
    """Its `score.excessHops` is at least this."""
    locality_loss: int | None = None
    """Its `score.localityLoss` is at least this."""
    open: Term | None = None
    """The first step that is not proven, with its bound."""
    gpus_without_more_preemption: Gpus | None = Field(default=None, exclude_if=unstated)
    """The most GPUs in any plan that preempts no more GPUs than this one. The optimal plan may preempt more.
    Given only where it is below `gpus`.
    """


class QueueShare(Document):
    """In GPUs, for a queue and all below it."""

    queue: Name
    """Its name."""
    fair_share: Gpus
    """Its quota up to its demand, and its part of the rest."""
    held: Gpus
    """What it holds once the plan is carried out."""
    demand: Gpus
    """What its gangs hold and still ask for."""
    quota: Gpus | None = None
    """Summed over models."""


class Plan(Document):
    """What starts where, and who waits and why. All evictions are carried out, in their order, before any
    start. Only `placements` is needed to verify a plan that another tool made.
    """

    version: Version = 1
    """Of this format."""
    status: Status = "feasible"
    """`optimal` is proven best, `feasible` is the best found, and `fallback` is greedy's because no solver
    answered in time.
    """
    placements: tuple[Placement, ...]
    """One for each gang that is started, mended or grown."""
    evictions: tuple[Eviction, ...] = ()
    """The gangs that are stopped, shrunk or moved."""
    reservations: Annotated[tuple[Reservation, ...], LISTING_NODES] = ()
    """To be passed to the next round."""
    unplaced: tuple[Unplaced, ...] = ()
    """Each gang that still waits, and why."""
    queues: tuple[QueueShare, ...] = ()
    """Each queue's share."""
    score: Score = Score()
    """What the plan achieves."""
    greedy: Score | None = None
    """The score of the greedy plan that the solver set out to beat."""
    bounds: Bounds = Bounds()
    """What is proven."""
    warnings: tuple[str, ...] = ()
    """Sentences for people."""
