"""The real bins behind the states of the arc-flow model, and how a gang's pieces are put into them."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from closeknit.numerics.arrays import Floats, Ints
from closeknit.solver.construct.best_fit import complete
from closeknit.solver.construct.descent import spread
from closeknit.solver.milp.arcflow.costs import POINT
from closeknit.solver.milp.arcflow.model import ArcFlowModel, Entry
from closeknit.solver.milp.arcflow.packing_graph import Item
from closeknit.solver.problem.devices import choice
from closeknit.solver.problem.specs import Decisions, GangSpec, Pods
from closeknit.solver.solution.solution import Solution


class BinLoad(NamedTuple):
    """So many pods go into a bin: an upper bin or a node, as the gang's route says."""

    bin: int
    pods: int
    head: int | None = None
    """The state that a node should be left in, where the flow says which."""


class BinAssignment:
    def __init__(self, model: ArcFlowModel, solution: Solution, gangs: Iterable[int]) -> None:
        self.model, self.solution = model, solution
        self.node_state = model.node_states(solution)
        self.room = model.packing.room(solution)
        self.waiting: dict[GangSpec, list[int]] = defaultdict(list)
        """The gang at the end of each list starts first."""
        for gang in sorted(gangs, key=lambda gang: (solution.problem.gangs[gang].waited, -gang)):
            self.waiting[solution.problem.spec_of(gang)].append(gang)
        self.prices: Floats = np.zeros(len(model.program.upper) + 1)
        """What a bin in each state is worth. The last entry is state -1."""
        self._started: list[tuple[int, int]] = []
        self._members: list[list[int]] = [[] for _ in self.room]
        for node, number in enumerate(model.packing.bin_of.tolist()):
            if number >= 0:
                self._members[number].append(node)

    def upper_states(self) -> Ints:
        return self.model.packing.upper_states(self.room)

    def state(self, upper: bool, number: int) -> int:
        packing = self.model.packing
        if upper:
            return int(packing.upper_state[packing.bin_class[number], self.room[number]])
        return int(self.node_state[number])

    def idle_nodes(self, upper_bin: int) -> list[int]:
        free_gpus, wiring = self.solution.free_gpus, self.solution.wiring
        return [node for node in self._members[upper_bin] if free_gpus(node) == wiring[node].full]

    def item(self, entry: Entry, load: BinLoad) -> Item:
        model, pod_class = self.model, entry.route.pod_class
        if entry.route.upper:
            number = int(model.packing.bin_class[load.bin])
            return Item(number, math.ceil(load.pods / model.demand.per_node(pod_class, number)))
        number = int(model.classes.of[load.bin])
        return Item(number, load.pods, pod_class.request(model.classes, number))

    def start(self, entry: Entry, loads: list[BinLoad]) -> bool:
        """Start a gang with its first demand in these bins, if the solution agrees."""
        pods: Pods = ()
        for load in loads:
            more = self._in_upper(entry, load) if entry.route.upper else self._in_node(entry, load)
            if not more:
                return False
            pods += more
        mode, rest = entry.mode, range(1, len(entry.mode.demands))
        every = complete(self.solution, entry.spec, mode, pods, rest, (mode.within, pods[0][1]))
        return every is not None and self.commit(entry.spec, every)

    def commit(self, spec: GangSpec, pods: Pods) -> bool:
        checkpoint = self.solution.checkpoint()
        if not self.waiting[spec] or self.solution.place(self.waiting[spec][-1], pods):
            return False
        self._started.append((self.waiting[spec].pop(), checkpoint))
        self._refresh(pods)
        return True

    def checkpoint(self) -> int:
        return len(self._started)

    def since(self, checkpoint: int) -> Decisions:
        return {gang: self.solution.decisions[gang] for gang, _ in self._started[checkpoint:]}

    def rollback(self, checkpoint: int) -> None:
        while len(self._started) > checkpoint:
            gang, before = self._started.pop()
            pods = self.solution.decisions[gang].pods
            self.solution.rollback(before)
            self.waiting[self.solution.problem.spec_of(gang)].append(gang)
            self._refresh(pods)

    def _refresh(self, pods: Pods) -> None:
        packing, upper = self.model.packing, set()
        for _, node, _ in pods:
            node_class = self.model.classes.of.item(node)
            self.node_state[node] = packing.node_state(node_class, self.solution.free_gpus(node))
            upper.add(packing.bin_of.item(node))
        for number in upper - {-1}:
            self.room[number] = len(self.idle_nodes(number))

    def _in_upper(self, entry: Entry, load: BinLoad) -> Pods | None:
        solution, demand, depth = self.solution, entry.mode.demands[0], self.model.depth
        assert depth is not None
        nodes = self.idle_nodes(load.bin)
        if depth < solution.tree.leaf:
            slots = np.zeros(solution.tree.size, np.int64)
            slots[nodes] = solution.slots(demand.pod_type)[nodes]
            room, domain = solution.room(demand, slots), int(self.model.packing.bin_domain[load.bin])
            if room[depth][domain] < load.pods:
                return None
            spread_out = spread(solution, demand.pod_type, load.pods, room, depth, domain)
            return solution.with_devices(demand, spread_out)
        counts, left = [], load.pods
        for node in nodes:
            fit = min(left, solution.slots_at(demand.pod_type, node))
            if fit := fit - fit % demand.steps[-1]:
                counts.append((node, fit))
                left -= fit
            if not left:
                return solution.with_devices(demand, counts)
        return None

    def _in_node(self, entry: Entry, load: BinLoad) -> Pods | None:
        solution, node = self.solution, load.bin
        free, number = solution.free_gpus(node), self.model.classes.of.item(node)
        demand = entry.mode.demands[0]
        request = demand.pod_type.requests[solution.layout[node]]
        if request.details:
            return solution.with_devices(demand, [(node, load.pods)])

        def regret(option: choice.GpuChoice) -> tuple[bool, float]:
            head = self.model.packing.node_state(number, free ^ sum(option.gpus))
            return head != load.head, -option.points * POINT - self.prices[head]

        options = list(choice.outcomes(solution.wiring[node], free, request, load.pods).values())
        if not options:
            return None
        best = min(options, key=regret) if options[1:] else options[0]
        return tuple((demand.pod_set, node, gpus) for gpus in best.gpus)
