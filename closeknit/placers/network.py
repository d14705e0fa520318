"""The empty cluster in arrays, of which every `Room` of a replay is a view."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from ipaddress import ip_address

import numpy as np

from closeknit.models import NODE
from closeknit.numerics.arrays import Ints, numbered
from closeknit.state.cluster.tree import Cluster

NodeGroups = tuple[tuple[int, ...], ...]


def read_only(numbers: Ints) -> Ints:
    """A copy in memory that cannot be made writable again."""
    return np.frombuffer(numbers.tobytes(), np.int64)


class DomainTree:
    """The level None is the whole cluster. Domains are numbered by their first node."""

    def __init__(self, cluster: Cluster, levels: tuple[str, ...]) -> None:
        self.levels = (*levels, NODE)
        above = np.zeros(len(cluster.sites), np.int64)
        self.domain: dict[str | None, Ints] = {None: read_only(above)}
        """For each level, each node's domain."""
        self._upward: list[tuple[str, Ints]] = []
        """Each level, and the parent of each of its domains. NumPy would copy a read-only one at each use."""
        for level in self.levels:
            places = (site.places[cluster.depth[level]] for site in cluster.sites.values())
            domain, first_nodes = numbered(zip(above.tolist(), places, strict=True))
            self._upward.insert(0, (level, above[first_nodes]))
            self.domain[level], above = read_only(domain), domain
        self.parent = {level: read_only(parents) for level, parents in self._upward}

    def totals(self, slots: Ints, slices: Iterable[tuple[str, int]]) -> dict[str | None, Ints]:
        """The pods that each domain of each level holds, in whole slices."""
        totals, sizes = dict[str | None, Ints](), dict(slices)
        for level, parents in self._upward:
            totals[level] = slots = slots // sizes[level] * sizes[level] if level in sizes else slots
            slots = np.bincount(parents, slots).astype(np.int64)
        totals[None] = slots
        return totals


class NetworkArrays:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster, self.names = cluster, tuple(cluster.sites)
        layouts = [site.layout for site in cluster.sites.values()]
        self.gpus = read_only(np.array([layout.count for layout in layouts], np.int64))
        self.models = tuple(next(iter(layout.models), None) for layout in layouts)
        self._trees: dict[tuple[str, ...], DomainTree] = {}
        self._groups: dict[tuple[DomainTree, str | None, bool], NodeGroups] = {}

    @cached_property
    def by_address(self) -> Ints:
        addresses = [int(ip_address(site.node.ip or "0.0.0.0")) for site in self.cluster.sites.values()]
        return read_only(np.array(sorted(range(len(addresses)), key=addresses.__getitem__), np.int64))

    def tree(self, named: Sequence[str] = ()) -> DomainTree:
        """A job that names a side level is placed in a tree of the levels that it names."""
        cluster = self.cluster
        levels = cluster.levels[:-1]
        if not set(named) <= set(cluster.levels):
            levels = tuple(level for level in cluster.depth if level in named and level != NODE)
        if levels not in self._trees:
            self._trees[levels] = DomainTree(cluster, levels)
        return self._trees[levels]

    def groups(self, tree: DomainTree, level: str | None, by_model: bool = False) -> NodeGroups:
        """The nodes of each domain, or of each GPU model in each."""
        if (key := (tree, level, by_model)) not in self._groups:
            members = defaultdict(list)
            for node, domain in enumerate(tree.domain[level].tolist()):
                members[domain, by_model and self.models[node]].append(node)
            self._groups[key] = tuple(map(tuple, members.values()))
        return self._groups[key]
