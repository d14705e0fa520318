"""Find real bins for the pieces of one gang. The flow does not know which bins lie near each other."""

import math
from collections import Counter, defaultdict

import numpy as np

from closeknit.numerics.arrays import Floats, Ints
from closeknit.solver.milp.arcflow.assignment import BinAssignment, BinLoad
from closeknit.solver.milp.arcflow.cheapest import cheapest
from closeknit.solver.milp.arcflow.costs import POINT, span_cost
from closeknit.solver.milp.arcflow.packing_graph import Item
from closeknit.solver.milp.arcflow.paths import ONE, Paths, Pattern

_OFFERED = 0.02
_NOISE = 0.002


class Matcher:
    def __init__(self, assignment: BinAssignment, rng: np.random.Generator) -> None:
        self._assignment, self._rng = assignment, rng
        self._model, self._solution = assignment.model, assignment.solution
        self._tree = assignment.solution.tree
        self._rows = len(self._model.program.upper)
        arcs = defaultdict(list)
        for arc in self._model.packing.arcs.values():
            if arc.item.request:
                arcs[arc.item].append((arc.tail, arc.head, arc.points))
        self._arcs = {item: np.array(found).T for item, found in arcs.items()}

    def _bins(self, upper: bool) -> tuple[int, Ints, Ints]:
        """The depth of a layer, and the domain and state of each of its bins."""
        if upper:
            return self._model.depth or 0, self._model.packing.bin_domain, self._assignment.upper_states()
        return self._tree.node, self._tree.domain[self._tree.node], self._assignment.node_state

    def as_offered(self, pattern: Pattern, paths: Paths) -> list[BinLoad] | None:
        """Bins that the flow itself gives these pieces to, as close together as the model assumed."""
        depth, domains, states = self._bins(pattern.entry.route.upper)
        above = min(pattern.entry.depth, depth - 1)
        if above < pattern.entry.mode.within or pattern.pieces[-1].head >= 0:
            return None
        homes = self._tree.domain[above][self._tree.starts[depth][domains]]
        wanted = Counter((piece.item, piece.pods) for piece in pattern.pieces)
        offers = {item: paths.offers(item, self._rows) for item, _ in wanted}
        usable = True if pattern.entry.route.upper or not self._model.depth else ~self._solution.idle()
        offered = {item: (offer[states] >= ONE) & usable for item, offer in offers.items()}
        spare = np.full(len(self._tree.starts[above]), np.inf)
        for (item, _), count in wanted.items():
            spare = np.minimum(spare, np.bincount(homes[offered[item]], minlength=len(spare)) / count)
        for home in np.argsort(-spare * self._rng.uniform(0.8, 1, len(spare)))[:3].tolist():
            loads: dict[int, BinLoad] = {}
            taken: Counter[int] = Counter()
            for (item, pods), count in wanted.items() if spare[home] >= 1 else ():
                for number in self._rng.permutation(np.flatnonzero(offered[item] & (homes == home))).tolist():
                    domain, state = domains[number], states[number]
                    if count and domain not in loads and taken[state] + ONE <= offers[item][state]:
                        loads[domain] = BinLoad(number, pods)
                        taken[state] += 1
                        count -= 1
            if len(loads) == len(pattern.pieces):
                return list(loads.values())
        return None

    def by_price(self, pattern: Pattern, paths: Paths, noise: float = 1) -> list[BinLoad] | None:
        """The bins that cost the other gangs least, going by the prices of the relaxation."""
        entry, tree = pattern.entry, self._tree
        demand = entry.mode.demands[0]
        depth, domains, _ = self._bins(entry.route.upper)
        unit = demand.steps[depth]
        table = (self._upper_table if entry.route.upper else self._node_table)(pattern, paths, unit)
        table[:, 0] = 0
        noises = self._rng.uniform(0, _NOISE * noise, (len(table), table.shape[1] - 1))
        table[:, 1:] += span_cost(tree, depth) + noises
        bins = np.flatnonzero(np.isfinite(table[:, 1:]).any(axis=1))
        if not len(bins):
            return None
        table, domains = table[bins], domains[bins]
        first = np.flatnonzero(np.diff(domains, prepend=-1))
        least = np.minimum.reduceat(table, first) if len(first) < len(bins) else table
        jitter = [self._rng.uniform(0, _NOISE * noise, len(starts)) for starts in tree.starts[:depth]]
        found = cheapest(tree, entry.mode, depth, domains[first], least, unit, jitter)
        loads = []
        for domain, pods in found or ():
            rows = np.flatnonzero(domains == domain)
            loads.append(BinLoad(int(bins[rows[table[rows, pods // unit].argmin()]]), pods))
        return loads or None

    def _bonus(self, pattern: Pattern, paths: Paths, table: Floats, states: Ints, unit: int) -> Floats:
        """Prices tie often. Among equals, do as the flow does."""
        for item, pods in {(piece.item, piece.pods) for piece in pattern.pieces}:
            if pods // unit < table.shape[1]:
                table[:, pods // unit] -= _OFFERED * np.minimum(1, paths.offers(item, self._rows))[states]
        return table

    def _upper_table(self, pattern: Pattern, paths: Paths, unit: int) -> Floats:
        assignment, bins, demand = self._assignment, self._model.packing, pattern.entry.mode.demands[0]
        pod_class = pattern.entry.route.pod_class
        by_class = [self._model.demand.per_node(pod_class, number) for number in range(len(bins.widest))]
        per_node, idle = np.array(by_class)[bins.bin_class], np.flatnonzero(self._solution.idle())
        slots = self._solution.slots(demand.pod_type)[idle]
        fit = np.bincount(bins.bin_of[idle], slots, len(per_node)).astype(np.int64)
        pods = np.arange(0, min(demand.pods, fit.max(initial=0)) + 1, unit)
        nodes = -(-pods // np.maximum(1, per_node)[:, None])
        states = assignment.upper_states()
        after = bins.upper_state[bins.bin_class[:, None], np.maximum(0, assignment.room[:, None] - nodes)]
        points = np.zeros(len(per_node))
        points[bins.bin_of[idle]] = self._solution.points(demand.pod_type, 1, idle)
        price = assignment.prices[states, None] - assignment.prices[after]
        table = price + nodes * span_cost(self._tree, self._tree.node) - POINT * points[:, None] * pods
        return self._bonus(pattern, paths, np.where(pods <= fit[:, None], table, np.inf), states, unit)

    def _node_table(self, pattern: Pattern, paths: Paths, unit: int) -> Floats:
        assignment, classes, demand = self._assignment, self._model.classes, pattern.entry.mode.demands[0]
        slots, prices = self._solution.slots(demand.pod_type), assignment.prices
        sizes = range(0, min(demand.pods, slots.max()) + 1, unit)
        by_state = np.full((self._rows + 1, len(sizes)), np.inf)
        for number in range(len(classes)):
            request = pattern.entry.route.pod_class.request(classes, number)
            for column, pods in enumerate(sizes):
                if (item := Item(number, pods, request)) in self._arcs:
                    tail, head, points = self._arcs[item]
                    np.minimum.at(by_state[:, column], tail, prices[tail] - prices[head] - POINT * points)
        table = np.where(np.array(sizes) <= slots[:, None], by_state[assignment.node_state], math.inf)
        if self._model.depth is not None:  # an idle node costs what its upper bin loses by it
            bins, idle = self._model.packing, np.flatnonzero(self._solution.idle())
            after = bins.upper_states(np.maximum(0, assignment.room - 1))
            loss = (prices[assignment.upper_states()] - prices[after])[bins.bin_of[idle]]
            table[idle] += (loss - prices[assignment.node_state[idle]] + _NOISE)[:, None]
        return self._bonus(pattern, paths, table, assignment.node_state, unit)
