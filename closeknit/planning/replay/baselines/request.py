"""One gang before a baseline: the tree that it is placed in, and the room in each domain."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from closeknit.models import NODE, Gang, Role
from closeknit.numerics.arrays import Flags, Ints, numbered
from closeknit.planning.replay.baselines.capacity import FreeCapacity
from closeknit.state.cluster.tree import Cluster


class DomainTree:
    """Depth 0 is the whole cluster, and the last the nodes. Domains are numbered by their first node."""

    def __init__(self, cluster: Cluster, levels: tuple[str, ...]) -> None:
        self.depth = {level: depth for depth, level in enumerate((*levels, NODE), 1)}
        self.node = len(levels) + 1
        self.domain = [np.zeros(len(cluster.sites), np.int64)]
        """For each depth, each node's domain."""
        self.parent = [np.zeros(1, np.int64)]
        for level in self.depth:
            places = (site.places[cluster.depth[level]] for site in cluster.sites.values())
            domain, first_nodes = numbered(zip(self.domain[-1].tolist(), places, strict=True))
            self.parent.append(self.domain[-1][first_nodes])
            self.domain.append(domain)

    def totals(self, slots: Ints, steps: dict[int, int] | None = None) -> list[Ints]:
        """The pods that each domain of each depth holds, in whole steps at the depths that have one."""
        totals = [slots]
        for depth in range(self.node, 0, -1):
            if steps and depth in steps:
                totals[0] = totals[0] // steps[depth] * steps[depth]
            totals.insert(0, np.bincount(self.parent[depth], totals[0]).astype(np.int64))
        return totals


@dataclass(frozen=True)
class PlacementRequest:
    room: FreeCapacity
    tree: DomainTree
    slots: Ints
    pods: int
    within: int
    """The depth of which one domain must hold all pods."""
    preferred: int | None
    steps: dict[int, int]
    """The size of its slices, by the depth that each must stay in."""

    @cached_property
    def totals(self) -> list[Ints]:
        return self.tree.totals(self.slots, self.steps)


Choose = Callable[[PlacementRequest], list[int]]
"""A node for each pod, in rank order. It is asked only if a domain at `within` has room, and may refuse."""


class RequestBuilder:
    """Makes requests, and keeps the trees that they need."""

    def __init__(self, room: FreeCapacity) -> None:
        self._room = room
        self._trees: dict[tuple[str, ...], DomainTree] = {}

    def of(self, gang: Gang, slots: Ints, role: Role | None = None) -> PlacementRequest | None:
        """For one of its roles, by default the first. None if these slots cannot hold that."""
        role = role or gang.roles[0]
        if slots.sum() < role.replicas:
            return None
        required = [
            level for level in (gang.topology.required, role.topology.required, self._room.boundary) if level
        ]
        preferred = role.topology.preferred or gang.topology.preferred
        sliced = {one.required: one.size for one in role.slices if one.required}
        tree = self._tree([*required, *filter(None, [preferred]), *sliced])
        within = max((tree.depth[level] for level in required), default=0)
        steps = {tree.depth[level]: size for level, size in sliced.items() if tree.depth[level] > within}
        wished = tree.depth.get(preferred or "")
        request = PlacementRequest(self._room, tree, slots, role.replicas, within, wished, steps)
        return request if request.totals[within].max() >= role.replicas else None

    def plain(self, slots: Ints, pods: int) -> PlacementRequest:
        return PlacementRequest(self._room, self._tree([]), slots, pods, 0, None, {})

    def homes(self, gang: Gang) -> list[Flags]:
        """The nodes of each domain that could be the whole gang's. None if it requires no level."""
        required = [level for level in (gang.topology.required, self._room.boundary) if level]
        if not required:
            return []
        tree = self._tree(required)
        domains = tree.domain[max(tree.depth[level] for level in required)]
        return [domains == domain for domain in range(domains.max(initial=-1) + 1)]

    def _tree(self, named: list[str]) -> DomainTree:
        """A gang that names a side level is placed in a tree of the levels that it names."""
        cluster = self._room.cluster
        levels = cluster.levels[:-1]
        if not set(named) <= set(cluster.levels):
            levels = tuple(level for level in cluster.depth if level in named and level != NODE)
        if levels not in self._trees:
            self._trees[levels] = DomainTree(cluster, levels)
        return self._trees[levels]


def tightest(totals: Ints, pods: int) -> int:
    """The first of the domains with the least room that suffices."""
    return int(np.where(totals >= pods, totals, np.iinfo(np.int64).max).argmin())
