"""Where room for a gang would be cheapest to make. These are estimates, to choose where to look."""

import math
from collections import defaultdict
from collections.abc import Hashable
from functools import cache, cached_property, partial
from typing import NamedTuple

import numpy as np

from closeknit.numerics.arrays import Flags, Floats, Ints, numbered
from closeknit.solver.problem.data import GangData
from closeknit.solver.problem.modes import loosest
from closeknit.solver.problem.spans import beyond_fewest, held_footprint
from closeknit.solver.problem.specs import Mode, PodDemand
from closeknit.solver.problem.tree import Tree
from closeknit.solver.rules.preemption import may_preempt
from closeknit.solver.rules.protected_gpus import owed_models
from closeknit.solver.solution.solution import Solution
from closeknit.solver.state.capacity import ResidualCapacity
from closeknit.solver.state.fits import fewest_domains, may_fit

_PRIORITY_FACTOR = 64.0
_MOST_LOST_WORK = 1e-4
"""What the longest time since a checkpoint adds to the weight of a GPU. It only breaks ties."""


class EvictionDomain(NamedTuple):
    cost: float
    depth: int
    domain: int
    nodes: list[int]
    """Those to clear, the cheapest first."""
    inside: Flags | None = None
    """The gang may take only these nodes of the domain, if not all."""


class Prospects(NamedTuple):
    """For each node: a demand's slots now, those without the victims, and the price of each one gained."""

    tree: Tree
    demand: PodDemand
    now: Ints
    then: Ints
    per_slot: Floats
    rooms: list[Ints]
    """What each domain would hold without the victims, by depth."""

    def targets(self, depths: range) -> list[EvictionDomain]:
        """Domains that would hold the demand: the cheapest first, then the narrowest."""
        found = (target for depth in depths for target in self.cheapest(depth))
        return sorted(found, key=lambda target: (target.cost, -target.depth))

    def cheapest(self, depth: int) -> list[EvictionDomain]:
        pods = self.demand.pods
        if not (able := self.rooms[depth] >= pods).any():
            return []
        domain_of, gain, per_slot = self.tree.domain[depth], self.then - self.now, self.per_slot
        lacking, nodes = pods - self.tree.total(self.now, depth), np.flatnonzero((gain > 0) & able[domain_of])
        nodes = nodes[np.lexsort([per_slot[nodes], domain_of[nodes]])]
        domains, before = domain_of[nodes], np.cumsum(gain[nodes]) - gain[nodes]
        before -= before[np.searchsorted(domains, domains)]
        taken = np.minimum(np.maximum(np.maximum(1, lacking[domains]) - before, 0), gain[nodes])
        costs = np.bincount(domains, taken * per_slot[nodes], len(lacking))
        present = np.flatnonzero(np.bincount(domains))
        best = present[np.argsort(costs[present], kind="stable")[:3]].tolist()
        return [EvictionDomain(costs.item(at), depth, at, nodes[domains == at].tolist()) for at in best]


class Victims:
    """The held pods of the gangs that may be evicted, as arrays."""

    def __init__(self, solution: Solution) -> None:
        self._solution, problem = solution, solution.problem
        gangs = problem.gangs
        self.movable = np.array([bool(one.full_spec) and one.state == "running" for one in gangs], bool)
        evictable = (gang for gang, one in enumerate(gangs) if one.preemptible or self.movable[gang])
        held = [(gang, held_pod) for gang in evictable for held_pod in gangs[gang].held]
        self._gang = np.array([gang for gang, _ in held], np.int64)
        self._node = np.array([held_pod.node for _, held_pod in held], np.int64)
        self._milli = np.array([held_pod.milli for _, held_pod in held], float)
        alike, firsts = numbered(held_pod.needs for _, held_pod in held)
        needs = [dict(held[first][1].needs) for first in firsts]
        resources = range(len(problem.resources))
        self._needs = [np.array([one.get(at, 0) for one in needs], float)[alike] for at in resources]
        self._pods = np.bincount(self._gang, minlength=len(gangs))
        self.milli: Floats = np.maximum(1000, np.bincount(self._gang, self._milli, len(gangs)))
        self._elastic = np.array([bool(one.spares) for one in gangs], bool)
        ranks = np.unique([-one.stage.urgency for one in gangs], return_inverse=True)[1]
        by_priority = _PRIORITY_FACTOR ** np.minimum(ranks, 100.0)
        unsaved = np.array([one.unsaved_minutes for one in gangs], float)
        self.weight: Floats = by_priority + _MOST_LOST_WORK * unsaved / unsaved.max(initial=1)
        owners = np.array([one.preemptible and one.quota.is_owner for one in gangs], bool)
        dearest = _PRIORITY_FACTOR * self.weight.max(initial=1)
        self.weight_within_quota: Floats = self.weight * np.where(owners, dearest, 1)
        self._outranked: dict[Hashable, Flags] = {}
        self._blank: ResidualCapacity | None = None
        self._seen: object = None
        self._least: Floats = np.zeros((2, 0))
        """The least excess of each mover's mode, as far as it is known for the version that was seen."""

    @cached_property
    def on_node(self) -> dict[int, list[int]]:
        gangs = defaultdict(list)
        for gang, node in dict.fromkeys(zip(self._gang.tolist(), self._node.tolist(), strict=True)):
            gangs[node].append(gang)
        return gangs

    def outranked_by(self, data: GangData) -> Flags:
        problem, key = self._solution.problem, data.rank
        if key not in self._outranked:
            gangs, ranks, samples = self._by_rank
            verdicts = np.array([may_preempt(problem, data, victim) for victim in samples], bool)
            flags = self._outranked[key] = np.zeros(len(problem.gangs), bool)
            flags[gangs] = verdicts[ranks]
        return self._outranked[key]

    @cached_property
    def _by_rank(self) -> tuple[Ints, Ints, list[GangData]]:
        """The gangs that may be preempted, the number of each one's rank, and a gang of each rank."""
        data = self._solution.problem.gangs
        gangs = [gang for gang, one in enumerate(data) if one.preemptible and one.state != "overdue"]
        ranks, firsts = numbered(data[gang].rank for gang in gangs)
        return np.array(gangs, np.int64), ranks, [data[gangs[first]] for first in firsts]

    def on_model(self, data: GangData, model: str | None) -> Flags:
        """Those that it may preempt if it runs on this model, or with None on any."""
        problem, victims = self._solution.problem, self.outranked_by(data).copy()
        if data.quota.claim_models is not None or data.quota.claims is not None:
            for gang in np.flatnonzero(victims).tolist():
                owed = owed_models(problem, data, problem.gangs[gang])
                victims[gang] = owed is None or model in owed
        return victims

    def held(self, victims: Flags, grain: int | None = None) -> Ints:
        """The GPUs that these gangs hold on each node, or what each pod holds beyond whole grains."""
        chosen = victims[self._gang]
        milli = self._milli[chosen] % grain if grain else self._milli[chosen]
        return np.bincount(self._node[chosen], milli, self._solution.tree.size).astype(np.int64)

    def with_a_place(self, victims: Flags, as_tight: bool) -> Flags:
        """Those that might fit in the room that is free, and with `as_tight` in no more domains than now."""
        kept: Flags = self._fitting(victims & (self._pods > 1), as_tight) | victims & (self._pods == 1)
        return kept

    def may_gather(self, movers: Flags, mode: Mode, allowed: Flags | None) -> bool:
        """Whether moves out of one domain could leave slots enough.

        A mover takes as many whole slots as it frees. What is closed to the mode is taken to be closed to it.
        """
        solution, demand, tree = self._solution, mode.demands[0], self._solution.tree
        if not (grain := demand.pod_type.milli):
            return True
        free, is_open = solution.free_milli(), True if allowed is None else allowed
        now = free // grain * is_open
        if (lacking := demand.pods - now.sum()) <= 0:
            return True
        if grain >= 1000 * tree.widest[tree.node]:  # no mover could stay beside such a pod
            movers = self._fitting(movers, as_tight=False)
        gained = (free + self.held(movers, grain)) // grain * is_open - now
        return bool(tree.total(gained, mode.within).max() >= lacking)

    def _fitting(self, movers: Flags, as_tight: bool) -> Flags:
        shapes, modes, excess = self._movers
        if self._seen is not self._solution.version:
            self._seen, self._least = self._solution.version, np.full((2, len(modes)), math.nan)
        least, kept = self._least[int(as_tight)], movers.copy()
        asked = np.flatnonzero(movers)
        for shape in set(shapes[asked].tolist()):
            if math.isnan(least[shape]):
                least[shape] = self._least_excess(modes[shape], as_tight)
        kept[asked] = least[shapes[asked]] <= excess[asked]
        return kept

    def _least_excess(self, mode: Mode, as_tight: bool) -> float:
        solution = self._solution
        if not may_fit(solution, mode):
            return math.inf
        spans = enumerate(fewest_domains(solution, mode) if as_tight else ())
        return sum(max(0, count - solution.tree.fewest(mode.milli, at)) for at, count in spans)

    @cached_property
    def _movers(self) -> tuple[Ints, list[Mode], Ints]:
        """The number of each movable gang's mode, the different modes, and each such gang's excess now."""
        problem, tree = self._solution.problem, self._solution.tree
        gangs = np.flatnonzero(self.movable).tolist()
        mode_of = cache(partial(loosest, tree))
        modes = [mode_of(problem.spec_of(gang, moved=True)) for gang in gangs]
        shapes, excess = np.full((2, len(problem.gangs)), -1)
        shapes[gangs], firsts = numbered(mode.shape for mode in modes)
        excess[gangs] = [sum(beyond_fewest(tree, *held_footprint(problem.gangs[gang]))) for gang in gangs]
        return shapes, [modes[first] for first in firsts], excess

    def prospects(
        self, demand: PodDemand, victims: Flags, weight: Floats, allowed: Flags | None
    ) -> Prospects:
        solution, tree, pod_type = self._solution, self._solution.tree, demand.pod_type
        self._blank = self._blank or ResidualCapacity(solution.problem, blank=True)
        chosen = victims[self._gang]
        solution.steps += 40
        gang, node = self._gang[chosen], self._node[chosen]

        def freed(amounts: Floats) -> Ints:
            return np.bincount(node, amounts[chosen], tree.size).astype(np.int64)

        now, then = solution.slots(pod_type), self._blank.slots(pod_type).copy()
        if pod_type.gpus:
            np.minimum(then, (solution.free_milli() + freed(self._milli)) // pod_type.milli, out=then)
        for resource, amount in pod_type.needs:
            np.minimum(then, (solution.spare[resource] + freed(self._needs[resource])) // amount, out=then)
        open_nodes = True if allowed is None else allowed
        now, then = now * open_nodes, np.maximum(then, now) * open_nodes
        # A victim is paid for whole, but as many of its nodes as the demand can use share the price.
        shared_price = self.milli[gang] / np.minimum(self._pods[gang], demand.pods)
        price = np.where(self._elastic[gang], self._milli[chosen], shared_price)
        per_slot = np.bincount(node, weight[gang] * price, tree.size) / np.maximum(1, then - now)
        return Prospects(tree, demand, now, then, per_slot, solution.room(demand, then))
