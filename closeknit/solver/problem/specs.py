"""Gangs as the searches see them. Alike gangs share one spec, and alike pods one type."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import Literal, NamedTuple, Self

from closeknit.models.steps import Stage
from closeknit.numerics.arrays import Flags, Ints
from closeknit.solver.problem.devices.layout import Draws, Requests

Pods = tuple[tuple[int, int, int], ...]
"""(pod set, node, devices) for each pod. Ranks are given last of all."""
Loads = tuple[tuple[int, int], ...]
"""(domain cap, load) for each that a pod counts toward."""


class Change(NamedTuple):
    """What a plan does to one gang. With both `pods` and `stopped` it is a move."""

    pods: Pods = ()
    stopped: tuple[int, ...] = ()
    """Positions among the gang's held pods."""
    cause: int = -1
    """The gang that the pods are stopped for."""
    flavors: tuple[str, ...] = ()
    """For each choice of its spec. The solution picks them if they are left out."""

    @property
    def nodes(self) -> list[int]:
        """Of each new pod."""
        return [node for _, node, _ in self.pods]


Decisions = dict[int, Change]
"""A plan in the making, by the number of each gang that it changes."""


@dataclass(frozen=True, eq=False)
class PodType:
    """What one pod needs."""

    gpus: int
    share: int
    """In thousandths, or 0 for whole GPUs."""
    memory: float
    requests: Requests
    devices: int
    """Equal for pod types with equal requests."""
    needs: tuple[tuple[int, int], ...]
    """(resource, thousandths)"""
    eligible: Flags
    best: int
    """The most locality points that it could score on the empty cluster."""
    model: int | None = None
    """The one GPU model that it is confined to, if it is."""
    draws: Draws = ()
    """From each GPU that it shares."""
    loads: Loads = ()

    @cached_property
    def milli(self) -> int:
        return (self.share or 1000) * self.gpus

    @property
    def each(self) -> int:
        """What one of its GPUs counts for."""
        return self.share or 1000


@dataclass(frozen=True, eq=False)
class PodSet:
    """Interchangeable pods: several alike roles, one role, or the missing pods of one of its slices."""

    pod_type: PodType
    count: int
    """When the gang takes the least that it may."""
    most: int
    unit: int
    role: int
    """Equal for the pod sets of one role."""
    pinned: bool
    """It completes a slice, so it is placed whole if any pod of its role is."""
    by_model: tuple[PodType, ...]
    """Its pod type confined to each model, where the model matters."""
    one_model: bool
    one_rail: bool
    tallies: tuple[int, ...]
    """The tallies that count its pods."""


class SameDomain(NamedTuple):
    """The pods of some pod sets lie in one domain, or in the `anchors` if held pods have set any."""

    rule: str
    pod_sets: frozenset[int]
    depth: int
    anchors: frozenset[int] = frozenset()
    preference_id: int | None = None
    """None if it is hard. Constraints with one number are one preference, broken once at most."""
    graded: int = 0
    """As a preference, it costs this for each domain too many."""


class SliceConstraint(NamedTuple):
    """Each domain holds a multiple of `size` pods of a pod set."""

    pod_set: int
    depth: int
    size: int
    preference_id: int | None = None
    rival_id: int | None = None
    """A second preference. This holds if both are kept, and it is enough to break either."""


@dataclass(frozen=True, eq=False)
class NodePreference:
    pod_sets: frozenset[int]
    welcome: Flags
    preference_id: int
    costs: Ints | None = None
    """Of each pod, by node. Without them it is broken once at most."""


class AntiAffinity(NamedTuple):
    """Pods of different groups share no domain. With one group, no more than `most` of its pods do."""

    groups: tuple[frozenset[int], ...]
    held: tuple[frozenset[int], ...]
    """The domains that each group holds already."""
    depth: int
    hard: bool
    weight: int = 1
    most: int = 1


@dataclass(frozen=True, eq=False)
class InterGangConstraint:
    """A rule about the pods of other gangs, which a tally counts by domain."""

    kind: Literal["near", "away", "spread"]
    rule: str
    pod_sets: frozenset[int]
    tally: int
    depth: int
    hard: bool
    weight: int = 1
    by_pod: bool = False
    matches: bool = False
    """Its own pods match, so they may be the first that do."""
    followers: int = -1
    """The tally of the pods that are no company for these."""
    skew: int = 0
    domains: Flags | None = None
    """Those that an affinity heeds, by default all. Those that a spread compares, if they are enough."""
    nodes: Flags | None = None
    """Those whose pods a spread counts, by default all."""


@dataclass(frozen=True, eq=False)
class FlavorNodes:
    """The nodes of one flavor, or of several."""

    nodes: Flags


Charged = frozenset[tuple[int, int | None]]
"""Each (role, resource) that counts under a flavor. None stands for GPUs."""


class FlavorChoiceData(NamedTuple):
    """Some roles get one of these flavors."""

    roles: frozenset[int]
    charged: Charged
    pools: dict[str, FlavorNodes]
    any: FlavorNodes


class PodDemand(NamedTuple):
    """The pods that one mode asks of one pod set."""

    pod_set: int
    pod_type: PodType
    pods: int
    steps: tuple[int, ...]
    """At each depth, every domain holds a multiple of so many of them."""


@dataclass(frozen=True, eq=False)
class Mode:
    """A spec of one size, on chosen models, with some preferences made hard and the others dropped.

    Best fit and the arc-flow model try modes, so they deal in hard rules on the main tree alone.
    """

    counts: tuple[int, ...]
    """The pods of each pod set."""
    demands: tuple[PodDemand, ...]
    """The first `networked` count for hops."""
    networked: int
    within: int
    """All pods lie in one domain of this depth."""
    broken: int
    """Preferences that a placement breaks, at least, if no stricter mode admits it."""
    slowdown: int
    flavors: tuple[str, ...] = ()
    """For each choice. Empty text leaves it open."""

    @property
    def shape(self) -> Hashable:
        """Equal for modes that fit in the same places."""
        return self.demands, self.networked, self.within

    def with_flavor(self, choice: int, name: str) -> Self:
        return replace(self, flavors=(*self.flavors[:choice], name, *self.flavors[choice + 1 :]))

    @cached_property
    def milli(self) -> int:
        return sum(demand.pods * demand.pod_type.milli for demand in self.demands)


@dataclass(frozen=True, eq=False)
class GangSpec:
    pod_sets: tuple[PodSet, ...]
    """Those with the most GPUs come first."""
    networked: frozenset[int]
    """The pod sets that count for hops: those with GPUs, or all if none has any."""
    anchors: tuple[int, ...]
    """The node of each held pod that counts for hops."""
    held_milli: int
    base: int
    """Of the new pods' weight, this much is the minimum and the rest is extras."""
    same_domains: tuple[SameDomain, ...]
    slices: tuple[SliceConstraint, ...]
    node_preferences: tuple[NodePreference, ...]
    anti_affinities: tuple[AntiAffinity, ...]
    inter_gang: tuple[InterGangConstraint, ...]
    max_excess: int | None
    """While it is patient."""
    balance: bool
    slowdown: tuple[Fraction, ...]
    """For each model, the share of speed that a GPU loses. Empty if the gang does not say."""
    caps: tuple[int, ...]
    stage: Stage
    queue: int
    work: int
    need: int
    plain: bool
    """Whether a mode states all its rules, apart from those that only close nodes."""
    choices: tuple[FlavorChoiceData, ...] = ()
    modes: dict[tuple[int, ...], list[Mode]] = field(default_factory=dict)
    """By the count of each pod set, as they are asked for."""

    def counts_of(self, pods: Pods) -> tuple[int, ...]:
        """How many of the pods belong to each pod set."""
        if len(self.pod_sets) == 1:
            return (len(pods),)
        counts = [0] * len(self.pod_sets)
        for pod_set, _, _ in pods:
            counts[pod_set] += 1
        return tuple(counts)

    @cached_property
    def most_milli(self) -> int:
        return sum(pod_set.most * pod_set.pod_type.milli for pod_set in self.pod_sets)

    @cached_property
    def least(self) -> tuple[int, ...]:
        return tuple(pod_set.count for pod_set in self.pod_sets)

    @property
    def open_flavors(self) -> tuple[str, ...]:
        """Those of a mode that chooses none where it has a choice."""
        return tuple("" if len(choice.pools) > 1 else next(iter(choice.pools)) for choice in self.choices)

    @cached_property
    def is_counted(self) -> bool:
        """Some rule between gangs heeds its pods."""
        return any(pod_set.tallies for pod_set in self.pod_sets)

    @cached_property
    def elastic(self) -> bool:
        return any(pod_set.count < pod_set.most for pod_set in self.pod_sets)
