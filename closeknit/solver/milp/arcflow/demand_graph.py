"""The cutting half of the model: a state is "so many pods still to place", and an arc is one piece."""

import math
from collections import defaultdict
from typing import NamedTuple

from closeknit.numerics.highs import LinearProgram
from closeknit.solver.milp.arcflow.classes import PodClass
from closeknit.solver.milp.arcflow.costs import costs
from closeknit.solver.milp.arcflow.packing_graph import MAX_COLUMNS, Item, PackingGraph, TooLargeError
from closeknit.solver.problem.devices import choice
from closeknit.solver.problem.tree import Tree

_ARCS_PER_GANG = 3000


class Route(NamedTuple):
    """How pods are cut. Gangs of any size with one route share its states."""

    pod_class: PodClass
    upper: bool
    """Into runs of idle nodes in one domain, and not into the pods of one node."""
    step: int
    single: bool
    """It must stay in one piece."""
    charged: bool
    """Each piece costs its hops."""
    nudge: float


class Piece(NamedTuple):
    item: Item
    pods: int
    head: int
    """The state that is left: -1 at the end, and the same again in bulk."""


class DemandGraph:
    def __init__(self, program: LinearProgram, packing: PackingGraph, tree: Tree) -> None:
        self._program, self._packing = program, packing
        self._hop_cost = tree.hop_cost[tree.node], tree.hop_cost[packing.depth or 0]
        self._states: dict[tuple[Route, int], int] = {}
        self._sizes: dict[Route, list[tuple[Item, int, int]]] = {}
        self.pieces: dict[int, list[tuple[int, Piece]]] = defaultdict(list)
        """(column, piece) for each state."""

    def per_node(self, pod_class: PodClass, node_class: int) -> int:
        """The pods that an idle node of a class takes."""
        classes = self._packing.classes
        layout = classes.wiring[node_class]
        fit = choice.slots(layout, layout.full, pod_class.request(classes, node_class))
        return min(fit, pod_class.limits[node_class])

    def enter(self, route: Route, pods: int) -> tuple[int, int]:
        """The row and coefficient by which a gang's column asks for so many pods."""
        if route not in self._sizes:
            self._sizes[route] = self._list_sizes(route)
        sizes = self._sizes[route]
        unit = math.gcd(*(size for _, size, _ in sizes)) or 1
        if not route.single and pods // unit * sum(size <= pods for _, size, _ in sizes) > 2 * _ARCS_PER_GANG:
            # Too many states: count this gang's pods in bulk, and let a piece be any fraction of it.
            row = self._program.balanced()
            for item, size, points in sizes:
                if size <= pods:
                    self._add(route, row, size, Piece(item, size, row), points)
            return row, pods
        todo: list[int] = []
        first = self._state(route, pods, todo)
        while todo:
            left = todo.pop()
            for item, size, points in self._options(route, left):
                piece = Piece(item, size, self._state(route, left - size, todo))
                self._add(route, self._states[route, left], 1, piece, points)
        return first, 1

    def _state(self, route: Route, pods: int, todo: list[int]) -> int:
        if pods and (route, pods) not in self._states:
            self._states[route, pods] = self._program.balanced()
            todo.append(pods)
        return self._states.get((route, pods), -1)

    def _list_sizes(self, route: Route) -> list[tuple[Item, int, int]]:
        """(item, pods, points) of every full piece."""
        classes, sizes = self._packing.classes, []
        for number in range(len(classes)):
            most = self.per_node(route.pod_class, number)
            request = route.pod_class.request(classes, number)
            if not route.upper:
                counts = range(route.step, most + 1, route.step)
                sizes += [(Item(number, pods, request), pods, 0) for pods in counts]
            elif most:
                step, points = math.lcm(route.step, most), self._points(route, number)
                ends = range(step, most * self._packing.widest[number] + 1, step)
                sizes += [(Item(number, pods // most), pods, pods * points) for pods in ends]
        return sizes

    def _points(self, route: Route, number: int) -> int:
        layout = self._packing.classes.wiring[number]
        return choice.best_points(layout, layout.full, route.pod_class.request(self._packing.classes, number))

    def _options(self, route: Route, left: int) -> list[tuple[Item, int, int]]:
        sizes = self._sizes[route]
        options = [size for size in sizes if size[1] == left or (size[1] < left and not route.single)]
        for number, widest in enumerate(self._packing.widest if route.upper else ()):
            most = self.per_node(route.pod_class, number)
            if most and left % most and left < most * widest:  # a last node that is not filled
                options.append((Item(number, -(-left // most)), left, left * self._points(route, number)))
        return options

    def _add(self, route: Route, state: int, amount: int, piece: Piece, points: int) -> None:
        entries = [(state, -amount), (self._packing.item(piece.item), 1)]
        if piece.head not in (-1, state):
            entries.append((piece.head, 1))
        node, level = self._hop_cost
        hops = level + node * piece.item.size if route.upper else node
        cost = costs(hops=hops * route.charged, loss=-points, nudge=route.nudge)
        column = self._program.column(entries, cost)
        self.pieces[state].append((column, piece))
        if column > MAX_COLUMNS:
            raise TooLargeError
