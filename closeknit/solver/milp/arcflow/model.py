"""Join the two halves. Every valid plan is a solution here, at no more than its true costs."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from closeknit.numerics.arrays import Floats, Ints
from closeknit.numerics.highs import LinearProgram
from closeknit.solver.milp.arcflow.classes import Classes
from closeknit.solver.milp.arcflow.costs import NUDGE, PER_GPU, costs, weights
from closeknit.solver.milp.arcflow.demand_graph import DemandGraph, Route
from closeknit.solver.milp.arcflow.packing_graph import PackingGraph
from closeknit.solver.milp.arcflow.queues import QueueRows
from closeknit.solver.problem.data import GangData
from closeknit.solver.problem.modes import has_every_flavor, larger, modes
from closeknit.solver.problem.specs import GangSpec, Mode, PodDemand, PodType
from closeknit.solver.problem.tree import Tree
from closeknit.solver.solution.solution import Solution
from closeknit.solver.state.fits import fewest_domains, may_fit

_SIZES = 24


class Entry(NamedTuple):
    """A column that starts one gang."""

    column: int
    spec: GangSpec
    mode: Mode
    route: Route
    state: int
    """Where the cutting of its first demand begins."""
    depth: int
    """The narrowest depth at which one domain could hold it."""


def modelled(gang: GangData) -> bool:
    """Whether the arc-flow model can stand for a gang: it waits, for whole GPUs, in a few sizes."""
    spec = gang.spec
    if spec is None or gang.state != "waiting" or not spec.need:
        return False
    elastic = [pod_set for pod_set in spec.pod_sets if pod_set.count < pod_set.most]
    few = len(elastic) < 2 and all(one.most - one.count <= _SIZES * one.unit for one in elastic)
    return few and not any(pod_set.pod_type.share for pod_set in spec.pod_sets)


def _modes(tree: Tree, spec: GangSpec) -> Iterator[Mode]:
    """Modes that together admit every valid placement."""
    sizes = [spec.least]
    for pod_set in spec.pod_sets:
        sizes += larger(spec, spec.least, pod_set.role) if pod_set.count < pod_set.most else ()
    main = spec.pod_sets[0]
    choosy = spec.slowdown or spec.caps or main.most * main.pod_type.gpus > tree.widest[tree.node]
    one_model = main.one_model or (main.most * main.pod_type.gpus == 1 and main.by_model)
    by_model = len(spec.networked) == 1 and one_model and choosy
    by_flavor = has_every_flavor(spec)
    for size in sizes:
        for mode in modes(tree, spec, size):
            if "" in mode.flavors if by_flavor else mode.flavors != spec.open_flavors:
                continue
            types = ((one.pod_type, spec.pod_sets[one.pod_set].pod_type) for one in mode.demands)
            any_model = [chosen.model == stated.model for chosen, stated in types]
            if not any_model[0] if by_model else all(any_model):
                yield mode


class ArcFlowModel:
    """For gangs that are `modelled`. The domains at `depth`, if any, are the upper bins."""

    def __init__(self, solution: Solution, gangs: Iterable[int], depth: int | None) -> None:
        self.program = program = LinearProgram()
        self.depth, self._solution, problem = depth, solution, solution.problem
        counts = Counter(map(problem.spec_of, gangs))
        pods = sum(count * pod_set.most for spec, count in counts.items() for pod_set in spec.pod_sets)
        gpus = int(solution.tree.gpus[0].sum())
        self.most = gpus if problem.fairness else min(gpus, pods)
        """No column exceeds this. Each counts things that hold a GPU pod or more, or else fair GPUs."""
        offered = ((spec, mode) for spec in counts for mode in _modes(solution.tree, spec))
        fitting = [(spec, mode) for spec, mode in offered if may_fit(solution, mode)]
        demands = (demand for _, mode in fitting for demand in mode.demands[: mode.networked])
        pod_types = dict.fromkeys(demand.pod_type for demand in demands)
        self.classes = Classes(solution, pod_types)
        self.packing = PackingGraph(program, solution, self.classes, depth)
        self.demand = DemandGraph(program, self.packing, solution.tree)
        self._upper_only = {pod_type: self._fills_idle_nodes(pod_type) for pod_type in pod_types}
        self.spec_row = {spec: program.at_most(counts[spec]) for spec in dict(fitting)}
        self._stages = sorted({spec.stage for spec in self.spec_row}, reverse=True)
        self.work_row = program.at_most(math.inf)
        self.work_unit = math.gcd(*(spec.work for spec in self.spec_row)) or 1
        self.queues = QueueRows(program, solution, self.spec_row)
        self.entries = [entry for spec, mode in fitting for entry in self._entries(spec, mode)]
        self.packing.connect(solution)
        self.states = self.packing.states
        self.costs: Floats = np.array(program.costs, float).reshape(-1, NUDGE + 1)
        self.weights = weights(solution.tree)
        supply = self.supply(solution, self.node_states(solution))
        for state, bins in zip(self.states.tolist(), supply, strict=True):
            program.upper[state] = float(bins)

    def node_states(self, solution: Solution) -> Ints:
        keys = self.classes.with_free_gpus(solution)
        states = {key: self.packing.node_state(*key) for key in set(keys)}
        return np.array([states[key] for key in keys], np.int64)

    def supply(self, solution: Solution, node_states: Ints) -> Ints:
        """The bins that are in each of `states`. An idle node counts in the upper layer, if there is one."""
        lower = node_states if self.depth is None else node_states[~solution.idle()]
        states = np.concatenate([lower, self.packing.upper_states(self.packing.room(solution))])
        return np.bincount(states[states >= 0], minlength=len(self.program.upper))[self.states]

    def _fills_idle_nodes(self, pod_type: PodType) -> bool:
        """Whether the upper layer alone holds every place for such pods, with one bin to a domain."""
        tree = self._solution.tree
        nodes = np.flatnonzero(self._solution.slots(pod_type))
        if self.depth is None or (tree.gpus[tree.node][nodes] != pod_type.gpus).any():
            return False
        bins = np.unique(self.packing.bin_of[nodes])
        return len(np.unique(self.packing.bin_domain[bins])) == len(bins)

    def _route(self, mode: Mode, demand: PodDemand, upper: bool, charged: bool = True) -> Route:
        depth = self.depth if upper and self.depth else self._solution.tree.node
        pod_class = self.classes.pod_class[demand.pod_type]
        return Route(pod_class, upper, demand.steps[depth], mode.within >= depth, charged, nudge=0)

    def _routes(self, mode: Mode, nodes: int) -> list[Route]:
        """The routes of a gang with one demand of GPU pods.

        The lower layer knows no domains. A gang of several nodes may therefore go by the upper one too, and
        is nudged to. A further column can only lower the optimum, so bounds stay true.
        """
        demand = mode.demands[0]
        if self._upper_only[demand.pod_type]:
            return [self._route(mode, demand, upper=True)]
        lower = self._route(mode, demand, upper=False)
        if self.depth is None or nodes == 1:
            return [lower]
        return [self._route(mode, demand, upper=True), lower._replace(nudge=0.3)]

    def _entries(self, spec: GangSpec, mode: Mode) -> Iterable[Entry]:
        tree, demands = self._solution.tree, mode.demands[: mode.networked]
        fewest = fewest_domains(self._solution, mode)
        if len(demands) == 1:
            options = [[route] for route in self._routes(mode, fewest[tree.node])]
        else:
            upper = self._upper_only
            options = [[self._route(mode, one, upper[one.pod_type], charged=False) for one in demands]]
        extras = sum(demand.pods * (demand.pod_type.milli or 1) for demand in mode.demands) - spec.base
        best = sum(demand.pod_type.best * demand.pods for demand in demands)
        # With several stages in one model, the work of an earlier one weighs more.
        nudge = -PER_GPU * self._stages.index(spec.stage) * spec.work / 1000
        for routes in options:
            rows: Counter[int] = Counter()
            for route, demand in zip(routes, demands, strict=True):
                row, amount = self.demand.enter(route, demand.pods)
                rows[row] += amount
            # The pieces pay for the levels that they know. The others cost what they would with no rival.
            paid = {tree.node, self.depth if routes[0].upper else None} if routes[0].charged else set()
            hops = sum(
                cost * (fewest[depth] * (depth not in paid) - tree.fewest(mode.milli, depth))
                for depth, cost in enumerate(tree.hop_cost)
            )
            own = [(self.spec_row[spec], 1), (self.work_row, spec.work / 1000)]
            cost = costs(0, spec.work, extras, mode.slowdown, mode.broken, hops, best, nudge)
            column = self.program.column([*rows.items(), *own, *self.queues.entries(spec, mode)], cost)
            narrowest = max(depth for depth, count in enumerate(fewest) if count == 1)
            yield Entry(column, spec, mode, routes[0], next(iter(rows)), narrowest)
