"""The things that an eviction model has columns for."""

from dataclasses import dataclass, field
from typing import NamedTuple

from closeknit.models.steps import Stage
from closeknit.numerics.integer_program import Terms
from closeknit.solver.problem.data import GangData
from closeknit.solver.problem.specs import GangSpec, PodType


@dataclass(eq=False)
class GangColumns:
    number: int
    data: GangData
    spec: GangSpec
    started: int
    sizes: list[Terms] = field(default_factory=list)
    pods: list[dict[int, int]] = field(default_factory=list)
    """For each pod set, a column by bin. Pods that take no whole node have one bin stand for each leaf."""

    @property
    def milli(self) -> Terms:
        sized = zip(self.spec.pod_sets, self.sizes, strict=True)
        return [(column, one.pod_type.milli * pods) for one, size in sized for column, pods in size]


class EvictionColumn(NamedTuple):
    """A flag: these pods of a running gang are stopped for one of the causes, which share a stage."""

    column: int
    victim: int
    positions: tuple[int, ...]
    stage: Stage
    causes: tuple[GangColumns, ...]
    moves: bool
    reservations: frozenset[int] = frozenset()
    """Those that keep it out once it moves."""


class MoverShape(NamedTuple):
    """What movers' whole-node pods have in common, if they can take each other's places."""

    pod_type: PodType
    pods: int
    within: int
    """They must lie in one domain of this depth."""
    broken: tuple[int, ...] | None
    """The preferences that break if they share no domain below each depth. None if they are not the gang."""
    slowdown: tuple[object, ...]
    reservations: frozenset[int]
    """Those that keep them out."""


@dataclass(eq=False)
class Landing:
    """Where the movers of one shape go in one stage."""

    shape: MoverShape
    stage: Stage
    movers: list[tuple[EvictionColumn, int]] = field(default_factory=list)
    """Each with the number of its pod set."""
    pods: dict[int, int] = field(default_factory=dict)
    """A column by bin."""
    gangs: dict[tuple[int, int], int] = field(default_factory=dict)
    """A column by (depth, domain), for the movers that lie in it and in no narrower one."""


class SmallPod(NamedTuple):
    """What pods that take part of a node have in common, if they can take each other's places."""

    pod_type: PodType
    reservations: frozenset[int]
    """Those that keep them out."""


class DrawColumn(NamedTuple):
    """So many moved pods take their GPUs from one scope of a node."""

    column: int
    pod: SmallPod
    node: int
    scope: int
    stage: Stage | None
    """If it has one, they move in this stage, and the node stands for all like it that are opened."""
