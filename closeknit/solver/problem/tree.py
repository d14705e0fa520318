"""The network as arrays. Nodes are numbered in tree order, so that every domain is a run of numbers.

Depth 0 is the whole cluster, depths 1 to `leaf` are the round's levels, and depth `node` is the nodes.
Side levels follow as further depths. Their domains are not runs, and they have no children.
Last come the crossings, one for each level and side level: the nodes that share a domain of both.
"""

from collections.abc import Iterable, Sequence
from ipaddress import ip_address
from itertools import pairwise, product

import numpy as np

from closeknit.models import NODE, Node, Round
from closeknit.numerics.arrays import Flags, Ints


def paths_of(nodes: Sequence[Node], levels: Sequence[str]) -> Ints:
    """Each node's domain at every level, one row a level. Row 0 is the whole cluster."""
    paths = np.zeros((len(levels) + 1, len(nodes)), np.int64)
    for depth, level in enumerate(levels, 1):
        seen: dict[tuple[int, str | int], int] = {}
        # A node that lacks the level stands there under its own number, alone.
        steps = (node.topology.get(level, number) for number, node in enumerate(nodes))
        keys = zip(paths[depth - 1].tolist(), steps, strict=True)
        paths[depth] = [seen.setdefault(key, len(seen)) for key in keys]
    return paths


def in_tree_order(nodes: Sequence[Node], levels: Sequence[str]) -> tuple[list[Node], Ints]:
    """Sort nodes by domain, then by address. Also returns their paths."""
    paths = paths_of(nodes, levels)
    addressed = sorted((ip_address(n.ip).packed.rjust(16, b"\0"), i) for i, n in enumerate(nodes) if n.ip)
    by_address = np.full(len(nodes), len(nodes))
    by_address[[number for _, number in addressed]] = np.arange(len(addressed))
    order = np.lexsort([by_address, *paths[::-1]])
    return [nodes[number] for number in order.tolist()], paths[:, order]


class Tree:
    def __init__(self, round: Round, paths: Ints, side_paths: Ints, gpus: Ints) -> None:
        self.levels: tuple[str, ...] = ("cluster", *round.levels, NODE, *round.side_levels)
        self.leaf = len(round.levels)
        self.node = self.leaf + 1
        self.hop_cost = [0, *(2 * round.level_costs.get(level, 1) for level in (*round.levels, NODE))]
        """Of one more domain at each depth."""
        self.size = len(gpus)
        changes = [np.diff(path, prepend=-1) != 0 for path in paths] + [np.ones(self.size, bool)]
        self.starts: list[Ints] = [np.flatnonzero(change) for change in changes]
        """The first node of each domain."""
        self.edges: list[list[int]] = [[*starts.tolist(), self.size] for starts in self.starts]
        self.domain: list[Ints] = [np.cumsum(change) - 1 for change in changes] + list(side_paths[1:])
        """The domain of each node."""
        mains, sides = range(1, self.node), range(self.node + 1, len(self.domain))
        self.parts = [(depth, 0) for depth in range(self.node + 1)] + [(0, depth) for depth in sides]
        """For each depth, the level and the side level that it is of. 0 stands for none."""
        for main, side in product(mains, sides):
            pairs = self.domain[main] * self.size + self.domain[side]
            self.domain.append(np.unique(pairs, return_inverse=True)[1])
            self.parts.append((main, side))
            self.levels += (f"{self.levels[main]} and {self.levels[side]}",)
        self.count = [int(domain.max(initial=-1)) + 1 for domain in self.domain]
        self.path: list[list[int]] = [domain.tolist() for domain in self.domain]
        """The same, for plain Python."""
        steps = zip(self.starts[:-1], self.domain[1:], strict=False)
        self.first_child: list[Ints] = [below[starts] for starts, below in steps]
        self.child_edges = [[*first.tolist(), self.count[at]] for at, first in enumerate(self.first_child, 1)]
        self.children: list[Ints] = [self._padded(edges) for edges in self.child_edges]
        """A row of children for each domain, padded with the number one past the last child."""
        self.gpus = [self.total(gpus, depth) for depth in range(self.node + 1)]
        self.widest = [int(total.max(initial=0)) for total in self.gpus]

    @staticmethod
    def _padded(edges: list[int]) -> Ints:
        first, end = np.array(edges[:-1], np.int64), np.array(edges[1:], np.int64)
        width = max((b - a for a, b in pairwise(edges)), default=0)
        if width * len(first) > 4_000_000:  # a lopsided tree: callers then go domain by domain
            return np.zeros((0, 0), np.int64)
        rows = first[:, None] + np.arange(width)
        return np.where(rows < end[:, None], rows, edges[-1])

    def mask(self, nodes: Iterable[int]) -> Flags:
        mask = np.zeros(self.size, bool)
        mask[list(nodes)] = True
        return mask

    def inside(self, depth: int, domains: Iterable[int]) -> Flags:
        """The nodes of some domains."""
        chosen = np.zeros(self.count[depth], bool)
        chosen[list(domains)] = True
        return chosen[self.domain[depth]]

    def depth(self, level: str | None) -> int:
        return self.levels.index(level, 1) if level else 0

    def common(self, depth: int, other: int) -> int:
        """The widest depth whose domains each lie in one domain of both. Nodes lie in both trees."""
        main, side = map(max, self.parts[depth], self.parts[other])
        return main if main == self.node else self.parts.index((main, side))

    def total(self, per_node: Ints, depth: int) -> Ints:
        if depth > self.node:
            return np.bincount(self.domain[depth], per_node, self.count[depth]).astype(np.int64)
        return per_node if depth == self.node else np.add.reduceat(per_node, self.starts[depth])

    def nodes(self, depth: int, domain: int) -> range:
        return range(self.edges[depth][domain], self.edges[depth][domain + 1])

    def under(self, depth: int, domain: int, deeper: int) -> range:
        """The domains of a deeper level that lie in one domain."""
        nodes = self.nodes(depth, domain)
        return range(self.path[deeper][nodes[0]], self.path[deeper][nodes[-1]] + 1)

    def fewest(self, milli: int, depth: int) -> int:
        """The domains that so many thousandths of GPUs would span if all were the largest, and empty."""
        return max(1, -(-milli // max(1, 1000 * self.widest[depth])))

    def spanned(self, nodes: Iterable[int], depth: int) -> int:
        path = self.path[depth]
        return len({path[node] for node in nodes})
