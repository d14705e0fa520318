"""A round in numbers: all that a search needs, and small enough to send to another process.

GPUs are counted in thousandths.
"""

import math
from collections.abc import Hashable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from itertools import repeat
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from closeknit.models import Queue
from closeknit.models.steps import Stage
from closeknit.numerics.arrays import Flags, Floats, Ints
from closeknit.solver.problem.devices.free_devices import Shares
from closeknit.solver.problem.devices.layout import DeviceLayout, Draws, bits
from closeknit.solver.problem.spare_nodes import SpareNodes
from closeknit.solver.problem.specs import Charged, GangSpec, Loads
from closeknit.solver.problem.tree import Tree
from closeknit.solver.problem.user_rules import DomainCapData, GangRuleData


class HeldPod(NamedTuple):
    """A running pod that a plan may stop."""

    role: int
    rank: int
    node: int
    devices: int
    share: int
    milli: int
    needs: tuple[tuple[int, int], ...]
    tallies: tuple[int, ...]
    """Those that count it."""
    named: bool
    """Whether the round says which GPUs it has."""
    assumed: int = 0
    """The devices that it is only taken to have."""
    later: int = 0
    """The positions of the alternatives that it has."""
    draws: Draws = ()
    loads: Loads = ()


class BorrowedQuotaData(NamedTuple):
    """What a queue with a quota holds above it: in all, or of one model."""

    queue: int
    model: str | None
    borrowed: int
    least_need: int | None
    """Of the queue's waiting gangs. With so much of its quota free, one of them reclaims."""


class ProtectedGpusData(NamedTuple):
    """Some of the gangs of these sizes fill so many GPUs of a quota, and must go on filling as many."""

    queue: int
    by_model: bool
    priority: int
    gpus: int
    sizes: tuple[tuple[int, int], ...]
    """(a gang's minimum, how many gangs have it)"""


class QuotaStatus(NamedTuple):
    """What quotas say of a gang."""

    borrowings: tuple[BorrowedQuotaData, ...] = ()
    """One for each queue with a quota that it lies under."""
    held_models: frozenset[str | None] = frozenset()
    """The models of its GPUs, if some queue counts by model."""
    claims: frozenset[str] | None = None
    """Under a quota by model, those in which it is within quota."""
    claim: int | None = None
    """The narrowest queue whose protected GPUs it would add to by starting."""
    claim_models: frozenset[str] | None = None
    protections: tuple[int, ...] = ()
    """The entries of `ProblemData.protections` that it could be part of."""
    essential: tuple[int, ...] = ()
    """Those of them that fall if it is preempted at all."""

    @property
    def is_owner(self) -> bool:
        return bool(self.borrowings) and not any(borrowing.borrowed for borrowing in self.borrowings)


_NO_QUOTA = QuotaStatus()


@dataclass(slots=True)
class GangData:
    """A gang that a plan may change."""

    name: str
    spec: GangSpec | None
    """The pods that it asks for, beside those that it holds."""
    stage: Stage
    turn: tuple[Stage, int, float]
    queue: int
    state: str = "waiting"
    starving: bool = False
    waited: float = 0
    duration: float | None = None
    says_preemptible: bool = False
    """However long it has run, unless evictions are off. `preemptible` also heeds the minimum runtime."""
    held: tuple[HeldPod, ...] = ()
    full_spec: GangSpec | None = None
    """Its pods from scratch, if it may be moved or placed afresh."""
    broken_preferences: int = 0
    """By its held pods."""
    preemptible: bool = False
    spares: tuple[tuple[tuple[tuple[int, ...], ...], int], ...] = ()
    """For each role with extras: its runs of held positions, and how many pods may go."""
    minimum: int = 0
    """If it is preemptible, the GPUs that it holds without its extras."""
    unsaved_minutes: int = 0
    """If it is preemptible, those since its last checkpoint."""
    budgets: tuple[tuple[int, frozenset[int]], ...] = ()
    """Each disruption budget that covers it, with the roles that it covers."""
    caps: tuple[int, ...] = ()
    flavors: Mapping[str, Charged] = field(default_factory=dict)
    """Those of its held pods."""
    preempts: bool = True
    backs_off: bool = False
    """It has just been evicted, so nobody is preempted or moved for it."""
    patience: float = 0
    """The seconds for which it will still hold out for a better place."""
    remaining: float = math.inf
    """The seconds for which it is expected to run, where `duration` is what it states."""
    clear_for: float = -math.inf
    """The seconds that must lie between its start and any maintenance of its nodes."""
    slowdown: Sequence[float] = ()
    """At each depth from 1. Empty if its wait is not priced."""
    quota: QuotaStatus = _NO_QUOTA

    @property
    def rank(self) -> Hashable:
        """Equal for gangs that outrank the same gangs, and are outranked by the same."""
        return self.stage, self.queue, self.preempts, self.quota

    @property
    def urgent(self) -> bool:
        """It goes before the other gangs of its stage."""
        return self.starving or self.state in ("broken", "overdue")

    @property
    def milli(self) -> int:
        return sum(pod.milli for pod in self.held)

    @property
    def every_position(self) -> tuple[int, ...]:
        """What `Change.stopped` is if the gang is stopped whole."""
        return tuple(range(len(self.held)))


class QueueData(NamedTuple):
    name: str
    line: frozenset[int]
    """Itself and the queues above it."""
    room: int
    """What its own gangs may still start within its fair share."""
    limited: bool
    tier_weight: int
    stated: tuple[Queue, ...] = ()
    """Itself, then those above it. Empty in a round where no queue forbids a preemption."""


class QueueLimit(NamedTuple):
    """A limit, a guarantee, or a quota for the gangs that are not preemptible."""

    queue: int
    """-1 is the whole cluster."""
    name: str
    model: int | None
    room: int
    """What the held pods leave of it."""
    resource: int | None = None
    """None is GPUs."""
    flavor: str | None = None
    guarantees: tuple[int, ...] = ()
    """Those below it. Each comes after those below itself."""
    overdrawn: int = 0
    """By how much the held pods and the guarantees exceed it already."""

    @property
    def binds(self) -> bool:
        return self.name != "guarantee"

    @property
    def on_all_gpus(self) -> bool:
        return self.binds and (self.model, self.resource, self.flavor) == (None, None, None)


class ReservationData(NamedTuple):
    gang: int
    nodes: Flags
    horizon: float
    """Gangs that end by then may use the nodes: by what they state if it is firm, and else as expected."""
    kind: Literal["firm", "tentative", "fallback"] = "firm"
    start: float = math.inf
    max_excess: int | None = None
    """The excess hops that its gang holds out for."""

    @property
    def is_in_turn(self) -> bool:
        """Greedy starts its gang there now."""
        return self.kind == "tentative" and not self.start


class InitialDevices:
    """What is free before any change. Nodes with the same layout and free devices share a state."""

    def __init__(self, layouts: list[DeviceLayout], layout: Ints, free: list[int] | None) -> None:
        self.layout: list[int] = layout.tolist()
        self.wiring = [layouts[at] for at in self.layout]
        self.free = [one.every for one in self.wiring] if free is None else free
        keys: list[tuple[int, int, Shares]] = list(zip(self.layout, self.free, repeat(())))
        self.states = {key: number for number, key in enumerate(dict.fromkeys(keys))}
        self.state = np.fromiter(map(self.states.__getitem__, keys), np.int64, len(keys))
        counts = [(free & layouts[at].full).bit_count() for at, free, _ in self.states]
        self.free_count: Ints = np.array(counts, np.int64)[self.state]


@dataclass(frozen=True)
class ProblemData:
    tree: Tree
    layouts: list[DeviceLayout]
    layout: Ints
    """The layout of each node."""
    models: list[str | None]
    model: Ints
    """Of each node's first GPU."""
    memory: Floats
    resources: list[str]
    capacity: list[Ints]
    spare: list[Ints]
    """What the running pods leave of each resource, on each node. It may be below 0."""
    free: list[int]
    shares: dict[int, Shares]
    idle: Ints
    """The GPUs of each node on which none is in use."""
    tallies: list[Ints]
    """Pods by domain, for the rules between gangs."""
    tally_depth: list[int]
    gangs: list[GangData]
    queues: list[QueueData]
    fairness: bool
    caps: list[QueueLimit]
    budgets: list[int]
    move_budget: int
    busy_until: Floats
    """For each node, when its GPUs are expected to be free: infinite if that is not known."""
    known_until: Floats
    """The longest `duration` that a gang on it states, and below 0 with none."""
    closes_in: Floats | None = None
    """For each node, when maintenance closes it to every gang. None without maintenance."""
    looks_ahead: bool = False
    """The round has times in it."""
    follows_others: bool = False
    """It has a history, or the last plan's tentative reservations."""
    reservations: tuple[ReservationData, ...] = ()
    protections: tuple[ProtectedGpusData, ...] = ()
    spare_nodes: tuple[SpareNodes, ...] = ()
    domain_caps: tuple[DomainCapData, ...] = ()
    gang_rules: tuple[GangRuleData, ...] = ()

    def replace(self, **fields: Any) -> Self:
        """For other reservations, times or waiting gangs. What has been worked out of the rest is kept."""
        other = copy(self)
        vars(other).update(fields)
        return other

    @cached_property
    def start(self) -> InitialDevices:
        return InitialDevices(self.layouts, self.layout, self.free)

    @cached_property
    def blank(self) -> InitialDevices:
        """As if no pod were running."""
        return InitialDevices(self.layouts, self.layout, None)

    @cached_property
    def total(self) -> list[float]:
        """The cluster's capacity of each resource."""
        return [float(capacity.sum(dtype=float)) for capacity in self.capacity]

    @cached_property
    def evictable(self) -> list[int]:
        """The gangs that a plan may preempt or move."""
        return [gang for gang, data in enumerate(self.gangs) if data.preemptible or data.full_spec]

    @property
    def has_user_rules(self) -> bool:
        """No mode states them, so not even a `plain` spec is sure to take what best fit proposes."""
        return bool(self.domain_caps or self.gang_rules)

    def layout_of(self, node: int) -> DeviceLayout:
        layout: DeviceLayout = self.layouts[self.layout.item(node)]
        return layout

    def model_of(self, node: int, gpu: int) -> int:
        if (layout := self.layout_of(node)).mixed:
            return self.models.index(layout.models[gpu.bit_length() - 1])
        return self.model.item(node)

    def models_of(self, node: int, devices: int) -> list[int]:
        """One for each GPU among the devices."""
        layout = self.layout_of(node)
        if layout.mixed:
            return [self.model_of(node, gpu) for gpu in bits(devices & layout.full)]
        return [self.model.item(node)] * (devices & layout.full).bit_count()

    def memory_of(self, node: int, gpu: int) -> float:
        layout = self.layout_of(node)
        return layout.memory[gpu.bit_length() - 1] if layout.mixed else self.memory.item(node)

    def spec_of(self, gang: int, moved: bool = False) -> GangSpec:
        """The pods that a gang asks for, or if it is moved all its pods."""
        spec = self.gangs[gang].full_spec if moved else self.gangs[gang].spec
        assert spec is not None
        return spec
