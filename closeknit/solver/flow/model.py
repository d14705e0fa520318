"""Join the two halves. Every valid plan is a solution here, at no more than its true costs."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from closeknit.solver.flow.bins import Bins
from closeknit.solver.flow.classes import Classes
from closeknit.solver.flow.costs import NUDGE, PER_GPU, costs, weights
from closeknit.solver.flow.cuts import Cuts, Route
from closeknit.solver.flow.shares import Shares
from closeknit.solver.index import Member
from closeknit.solver.ledger import Ledger
from closeknit.solver.lp import Program
from closeknit.solver.shapes import Kind, Lot, Shape, Way
from closeknit.solver.state.fits import fewest_domains, may_fit
from closeknit.solver.tree import Floats, Ints, Tree
from closeknit.solver.ways import has_every_flavor, larger, ways

_SIZES = 24


class Entry(NamedTuple):
    """A column that starts one gang."""

    column: int
    shape: Shape
    way: Way
    route: Route
    state: int
    """Where the cutting of its first lot begins."""
    depth: int
    """The narrowest depth at which one domain could hold it."""


def modelled(member: Member) -> bool:
    """Whether the flow model can stand for a gang: it waits, for whole GPUs, in a few sizes."""
    shape = member.shape
    if shape is None or member.state != "waiting" or not shape.need:
        return False
    elastic = [part for part in shape.parts if part.count < part.most]
    few = not elastic or (
        len(elastic) == 1 and elastic[0].most - elastic[0].count <= _SIZES * elastic[0].unit
    )
    return few and not any(part.kind.share for part in shape.parts)


def _ways(tree: Tree, shape: Shape) -> Iterator[Way]:
    """Ways that together admit every valid placement."""
    sizes = [shape.least]
    for part in shape.parts:
        sizes += larger(shape, shape.least, part.role) if part.count < part.most else ()
    main = shape.parts[0]
    choosy = shape.slowdown or shape.caps or main.most * main.kind.gpus > tree.widest[tree.node]
    one_model = main.one_model or (main.most * main.kind.gpus == 1 and main.by_model)
    by_model = len(shape.walked) == 1 and one_model and choosy
    by_flavor = has_every_flavor(shape)
    for size in sizes:
        for way in ways(tree, shape, size):
            if "" in way.flavors if by_flavor else way.flavors != shape.open_flavors:
                continue
            open_lots = [lot.kind.model == shape.parts[lot.part].kind.model for lot in way.lots]
            if not open_lots[0] if by_model else all(open_lots):
                yield way


class FlowModel:
    """For gangs that are `modelled`. The domains at `depth`, if any, are the upper bins."""

    def __init__(self, ledger: Ledger, gangs: Iterable[int], depth: int | None) -> None:
        self.program = program = Program()
        self.depth, self._ledger, index = depth, ledger, ledger.index
        counts = Counter(map(index.asks, gangs))
        pods = sum(count * part.most for shape, count in counts.items() for part in shape.parts)
        gpus = int(ledger.tree.gpus[0].sum())
        self.most = gpus if index.fairness else min(gpus, pods)
        """No column exceeds this. Each counts things that hold a GPU pod or more, or else fair GPUs."""
        fitting = [
            (shape, way) for shape in counts for way in _ways(ledger.tree, shape) if may_fit(ledger, way)
        ]
        kinds = dict.fromkeys(lot.kind for _, way in fitting for lot in way.lots[: way.walked])
        self.classes = Classes(ledger, kinds)
        self.bins = Bins(program, ledger, self.classes, depth)
        self.cuts = Cuts(program, self.bins, ledger.tree)
        self._upper_only = {kind: self._fills_idle_nodes(kind) for kind in kinds}
        self.shape_row = {shape: program.at_most(counts[shape]) for shape in dict(fitting)}
        self._stages = sorted({shape.stage for shape in self.shape_row}, reverse=True)
        self.work_row = program.at_most(math.inf)
        self.work_unit = math.gcd(*(shape.work for shape in self.shape_row)) or 1
        self.shares = Shares(program, ledger, self.shape_row)
        self.entries = [entry for shape, way in fitting for entry in self._entries(shape, way)]
        self.bins.connect(ledger)
        self.states = self.bins.states
        self.costs: Floats = np.array(program.costs, float).reshape(-1, NUDGE + 1)
        self.weights = weights(ledger.tree)
        supply = self.supply(ledger, self.node_states(ledger))
        for state, bins in zip(self.states.tolist(), supply, strict=True):
            program.upper[state] = float(bins)

    def node_states(self, ledger: Ledger) -> Ints:
        keys = list(
            zip(self.classes.of.tolist(), map(ledger.free_gpus, range(ledger.tree.size)), strict=True)
        )
        states = {key: self.bins.node_state(*key) for key in set(keys)}
        return np.array([states[key] for key in keys], np.int64)

    def upper_states(self, ledger: Ledger) -> Ints:
        return self.bins.upper_state[self.bins.bin_class, self.bins.room(ledger)]

    def supply(self, ledger: Ledger, node_states: Ints) -> Ints:
        """The bins that are in each of `states`. An idle node counts in the upper layer, if there is one."""
        lower = node_states if self.depth is None else node_states[~ledger.idle()]
        states = np.concatenate([lower, self.upper_states(ledger)])
        return np.bincount(states[states >= 0], minlength=len(self.program.upper))[self.states]

    def _fills_idle_nodes(self, kind: Kind) -> bool:
        """Whether the upper layer alone holds every place for such pods, with one bin to a domain."""
        tree = self._ledger.tree
        nodes = np.flatnonzero(self._ledger.slots(kind))
        if self.depth is None or (tree.gpus[tree.node][nodes] != kind.gpus).any():
            return False
        bins = np.unique(self.bins.bin_of[nodes])
        return len(np.unique(self.bins.bin_domain[bins])) == len(bins)

    def _route(self, way: Way, lot: Lot, upper: bool, charged: bool, nudge: float = 0) -> Route:
        depth = self.depth if upper and self.depth else self._ledger.tree.node
        return Route(
            self.classes.demand[lot.kind], upper, lot.steps[depth], way.within >= depth, charged, nudge
        )

    def _routes(self, way: Way, nodes: int) -> list[Route]:
        """The routes of a gang with one lot of GPU pods.

        The lower layer knows no domains. A gang of several nodes may therefore go by the upper one too, and
        is nudged to. A further column can only lower the optimum, so bounds stay true.
        """
        lot = way.lots[0]
        if self._upper_only[lot.kind]:
            return [self._route(way, lot, upper=True, charged=True)]
        if self.depth is None or nodes == 1:
            return [self._route(way, lot, upper=False, charged=True)]
        return [
            self._route(way, lot, upper, charged=True, nudge=0.3 * (not upper)) for upper in (True, False)
        ]

    def _entries(self, shape: Shape, way: Way) -> Iterable[Entry]:
        tree, lots = self._ledger.tree, way.lots[: way.walked]
        fewest = fewest_domains(self._ledger, way)
        options = (
            [[route] for route in self._routes(way, fewest[tree.node])]
            if len(lots) == 1
            else [[self._route(way, lot, self._upper_only[lot.kind], charged=False) for lot in lots]]
        )
        extras = sum(lot.pods * (lot.kind.milli or 1) for lot in way.lots) - shape.base
        best = sum(lot.kind.best * lot.pods for lot in lots)
        # With several stages in one model, the work of an earlier one weighs more.
        nudge = -PER_GPU * self._stages.index(shape.stage) * shape.work / 1000
        for routes in options:
            rows: Counter[int] = Counter()
            for route, lot in zip(routes, lots, strict=True):
                row, amount = self.cuts.enter(route, lot.pods)
                rows[row] += amount
            # The pieces pay for the levels that they know. The others cost what they would with no rival.
            paid = {tree.node, self.depth if routes[0].upper else None} if routes[0].charged else set()
            hops = sum(
                cost * (fewest[depth] * (depth not in paid) - tree.fewest(way.milli, depth))
                for depth, cost in enumerate(tree.hop_cost)
            )
            own = [
                (self.shape_row[shape], 1),
                (self.work_row, shape.work / 1000),
                *self.shares.entries(shape, way),
            ]
            cost = costs(0, shape.work, extras, way.slowdown, way.broken, hops, best, nudge)
            column = self.program.column([*rows.items(), *own], cost)
            narrowest = max(depth for depth, count in enumerate(fewest) if count == 1)
            yield Entry(column, shape, way, routes[0], next(iter(rows)), narrowest)
