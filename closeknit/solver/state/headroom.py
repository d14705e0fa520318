"""What is left under each of a user's caps, by domain."""

import numpy as np

from closeknit.numerics.arrays import Flags, Ints
from closeknit.solver.problem.data import ProblemData
from closeknit.solver.problem.specs import Loads

_PLENTY = 1 << 40


class Headroom:
    def __init__(self, problem: ProblemData, blank: bool) -> None:
        self._caps, self._tree = problem.domain_caps, problem.tree
        self.left = [cap.most - cap.running * (not blank) for cap in self._caps]
        self.added = [np.zeros_like(cap.most) for cap in self._caps]
        """By new pods."""

    def shift(self, node: int, loads: Loads, sign: int, is_new: bool) -> None:
        for number, load in loads:
            cap = self._caps[number]
            domain, amount = self._tree.path[cap.depth][node], sign * load * cap.factor.item(node)
            self.left[number][domain] += amount
            self.added[number][domain] -= amount * is_new

    def exceeded(self, number: int) -> Flags:
        """The domains whose new pods do not fit under the cap."""
        return (self.left[number] < 0) & (self.added[number] > 0)

    def limits(self, loads: Loads, slots: Ints) -> list[Ints]:
        """At each depth, no domain takes more such pods than this. Exact where its nodes have one factor."""
        tree = self._tree
        limits = [np.full(tree.count[depth], _PLENTY) for depth in range(tree.node + 1)]
        for number, load in loads:
            cap = self._caps[number]
            use, left = load * cap.factor, np.maximum(self.left[number], 0)[tree.domain[cap.depth]]
            alone = np.where(use > 0, left // np.maximum(use, 1), _PLENTY) * (slots > 0)
            for depth in range(min(cap.depth, tree.node), tree.node + 1):
                np.minimum(limits[depth], np.maximum.reduceat(alone, tree.starts[depth]), out=limits[depth])
        return limits
