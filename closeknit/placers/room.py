"""What a placer sees of the cluster."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random

import numpy as np

from closeknit.models.errors import InputError, unknown
from closeknit.numerics.arrays import Floats, Ints
from closeknit.placers.job import PendingJob
from closeknit.placers.network import DomainTree, NetworkArrays, NodeGroups, read_only


@dataclass(frozen=True)
class RoomSource:
    """What all the rooms of one replay share."""

    network: NetworkArrays
    free_gpus: Callable[[], Floats]
    random: Random


class Room:
    """The free room for one job, and the network. Nothing that a placer does to it changes the replay.

    Nodes are numbered from 0, and so are the domains of each level. A domain is such as one leaf.
    Wherever a level is asked for, None is the whole cluster.
    """

    __slots__ = ("_job", "_slots", "_source", "_totals", "_tree")

    def __init__(
        self,
        source: RoomSource,
        tree: DomainTree,
        job: PendingJob,
        slots: Ints,
        totals: dict[str | None, Ints],
    ) -> None:
        self._source, self._tree, self._job, self._totals = source, tree, job, totals
        self._slots = read_only(slots)

    @property
    def slots(self) -> Ints:
        """For each node, how many of the job's pods it can take now. Copy it to count down."""
        return self._slots

    @property
    def homes(self) -> NodeGroups:
        """The groups of nodes that the job cannot cross, by its required level and by GPU model."""
        job = self._job
        return self._source.network.groups(
            self._tree, job.required, job.gpus_per_pod > 0 and not job.mixes_models
        )

    @property
    def levels(self) -> tuple[str, ...]:
        """Widest first, down to `node`. For a job that names a side level, those that it names."""
        return self._tree.levels

    def domains(self, level: str | None) -> NodeGroups:
        """The nodes of each domain of a level."""
        return self._source.network.groups(self._tree_with(level), level)

    def domain_of(self, level: str | None) -> Ints:
        """For each node, its domain at a level."""
        return self._tree_with(level).domain[level]

    def parent_of(self, level: str) -> Ints:
        """For each domain of a level, the domain above it."""
        return self._tree_with(level).parent[level]

    def slots_in(self, level: str | None) -> Ints:
        """For each domain of a level, how many of the job's pods it can take now, in whole slices."""
        if (totals := self._totals.get(level)) is None:
            totals = np.bincount(self.domain_of(level), self._slots).astype(np.int64)
        return read_only(totals)

    @property
    def names(self) -> tuple[str, ...]:
        """Of each node."""
        return self._source.network.names

    @property
    def models(self) -> tuple[str | None, ...]:
        """Of each node's GPUs."""
        return self._source.network.models

    @property
    def gpus(self) -> Ints:
        """How many each node has."""
        return self._source.network.gpus

    @property
    def free_gpus(self) -> Floats:
        """How many of them no job holds."""
        return self._source.free_gpus()

    @property
    def by_address(self) -> Ints:
        """The nodes, in the order of their IP addresses."""
        return self._source.network.by_address

    @property
    def random(self) -> Random:
        """Seeded by the replay's seed. Draw from it, and one input still gives one result."""
        return self._source.random

    def _tree_with(self, level: str | None) -> DomainTree:
        if level is None or level in self._tree.domain:
            return self._tree
        network = self._source.network
        if level not in network.cluster.depth:
            raise InputError(unknown("level", str(level), network.cluster.depth), code="unknownName")
        return network.tree([level])


Placer = Callable[[PendingJob, Room], Sequence[int] | Sequence[str] | None]
"""Returns a node for each pod in rank order, by number or by name, or None to leave the job waiting.

It is asked only about a job that has enough slots, in one domain of its required level.
"""
