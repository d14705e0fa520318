"""When each node is expected to have no GPU in use, as gangs come and go."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from closeknit.numerics.arrays import Floats
from closeknit.solver.problem.tree import Tree
from closeknit.state.forecast import HORIZON


class Ends:
    def __init__(self, fixed: Floats) -> None:
        self.nodes = fixed.copy()
        self._fixed = fixed
        self._on: dict[int, dict[int, float]] = defaultdict(dict)

    def add(self, gang: int, nodes: Iterable[int], end: float) -> None:
        for node in nodes:
            self._on[node][gang] = end
            if end > self.nodes.item(node):
                self.nodes[node] = end

    def remove(self, gang: int, nodes: Iterable[int]) -> None:
        for node in nodes:
            if self._on[node].pop(gang, None) == self.nodes.item(node):
                self.nodes[node] = max([self._fixed.item(node), *self._on[node].values()])


class Postponement(NamedTuple):
    """By how many seconds a gang would put off the moment when each node, and each leaf, is idle."""

    nodes: Floats
    leaves: Floats


def postponement(tree: Tree, ends: Floats, seconds: float) -> Postponement:
    nodes = np.maximum(0, min(seconds, HORIZON) - ends)
    return Postponement(nodes, np.minimum.reduceat(nodes, tree.starts[tree.leaf]) * bool(tree.leaf))
