"""The packing half of the model: a state is a bin with some room left, and an arc puts an item in.

There are two layers. In the upper one a bin is the idle nodes of one class in one domain, and an item is
some of them. In the lower one a bin is a node, and an item is some alike pods. A link hands one idle node
from the upper layer to the lower.
"""

from collections import defaultdict
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from closeknit.numerics.arrays import Ints
from closeknit.numerics.highs import LinearProgram
from closeknit.solver.milp.arcflow.classes import Classes
from closeknit.solver.milp.arcflow.costs import costs
from closeknit.solver.problem.devices import choice
from closeknit.solver.problem.devices.layout import DeviceDemand, DeviceLayout
from closeknit.solver.solution.solution import Solution

MAX_COLUMNS = 40_000


class TooLargeError(Exception):
    """The model would cost more time than it could repay."""


class Item(NamedTuple):
    node_class: int
    size: int
    """Pods, or without a request whole nodes."""
    request: DeviceDemand | None = None


class Arc(NamedTuple):
    tail: int
    head: int
    """States are rows of the program. A bin with no room left is in state -1."""
    item: Item
    points: int


class PackingGraph:
    def __init__(
        self, program: LinearProgram, solution: Solution, classes: Classes, depth: int | None
    ) -> None:
        self._program, self.classes, self.depth = program, classes, depth
        self._items: dict[Item, int] = {}
        self._node_states: dict[tuple[int, Hashable], int] = {}
        self._samples: list[tuple[int, int, int]] = []
        self.arcs: dict[int, Arc] = {}
        """By column."""
        self.bin_of: Ints = np.full(solution.tree.size, -1)
        """The upper bin of each node that was idle at the start."""
        self.bin_domain = self.bin_class = np.zeros(0, np.int64)
        if depth is not None:
            idle = np.flatnonzero(solution.idle())
            keys = solution.tree.domain[depth][idle] * len(classes) + classes.of[idle]
            bins, self.bin_of[idle] = np.unique(keys, return_inverse=True)
            self.bin_domain, self.bin_class = np.divmod(bins, len(classes))
        room = self.room(solution)
        self.widest = [int(room[self.bin_class == number].max(initial=0)) for number in range(len(classes))]
        self.upper_state = np.full((len(classes), max(self.widest, default=0) + 1), -1)
        """By class and idle nodes."""
        for number, widest in enumerate(self.widest):
            self.upper_state[number, 1 : widest + 1] = [program.at_most(0) for _ in range(widest)]

    def room(self, solution: Solution) -> Ints:
        """The idle nodes in each upper bin."""
        bins = self.bin_of[solution.idle()]
        return np.bincount(bins[bins >= 0], minlength=len(self.bin_class))

    def upper_states(self, room: Ints) -> Ints:
        """The state of each upper bin, if it has so many idle nodes."""
        return self.upper_state[self.bin_class, room]

    def item(self, item: Item) -> int:
        """The row in which the pieces cut from gangs equal the items put in bins."""
        if item not in self._items:
            self._items[item] = self._program.balanced()
        return self._items[item]

    def node_state(self, node_class: int, free: int, create: bool = False) -> int:
        if not free or node_class < 0:
            return -1
        key = (node_class, choice.residue(self.classes.wiring[node_class], free))
        if create and key not in self._node_states:
            self._node_states[key] = self._program.at_most(0)
            self._samples.append((self._node_states[key], node_class, free))
        return self._node_states.get(key, -1)

    @property
    def states(self) -> Ints:
        return np.array([*self.upper_state[self.upper_state >= 0], *self._node_states.values()], np.int64)

    def connect(self, solution: Solution) -> None:
        """Add the arcs, once every item is known."""
        lower = defaultdict(list)
        for item in self._items:
            if item.request:
                lower[item.node_class].append((item, item.request))
        for number, free in dict.fromkeys(self.classes.with_free_gpus(solution)):
            if number in lower:
                self.node_state(number, free, create=True)
        for number in lower:
            if self.widest[number]:
                idle = self.node_state(number, self.classes.wiring[number].full, create=True)
                self._program.column([(self.item(Item(number, 1)), 1), (idle, -1)], costs(nudge=0.001))
        for state, number, free in self._samples:  # it grows as states are reached
            layout = self.classes.wiring[number]
            for item, request in lower[number]:
                if item.size * request.gpus > free.bit_count():
                    continue
                for after, points in self._steps(layout, free, request, item.size):
                    self._add(Arc(state, self.node_state(number, after, create=True), item, points))
        for item in self._items:
            if not item.request:
                states = self.upper_state[item.node_class].tolist()
                for room in range(item.size, self.widest[item.node_class] + 1):
                    self._add(Arc(states[room], states[room - item.size], item, 0))

    @staticmethod
    def _steps(layout: DeviceLayout, free: int, request: DeviceDemand, pods: int) -> list[tuple[int, int]]:
        if layout.enumerable:
            outcomes = choice.outcomes(layout, free, request, pods).values()
            return [(free ^ sum(outcome.gpus), outcome.points) for outcome in outcomes]
        # Only the number of free GPUs is kept, so each pod is credited with the machine's best.
        left = free.bit_count() - pods * request.gpus
        return [((1 << left) - 1, pods * choice.best_points(layout, layout.full, request))]

    def _add(self, arc: Arc) -> None:
        entries = [(arc.tail, 1), (self._items[arc.item], -1), *([(arc.head, -1)] if arc.head >= 0 else [])]
        column = self._program.column(entries, costs(loss=-arc.points))
        self.arcs[column] = arc
        if column > MAX_COLUMNS:
            raise TooLargeError
