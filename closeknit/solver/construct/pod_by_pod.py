"""Place a gang pod by pod. It is slower than best fit, and heeds every rule between pods."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice, permutations
from typing import NamedTuple

import numpy as np

from closeknit.numerics.arrays import Flags, Ints
from closeknit.solver.problem.specs import AntiAffinity, GangSpec, InterGangConstraint, Mode, PodDemand, Pods
from closeknit.solver.rules import spread, user
from closeknit.solver.rules.affinity import failures_by_domain
from closeknit.solver.rules.devices import on_rails
from closeknit.solver.rules.network import room_in_slices
from closeknit.solver.solution.solution import Solution

_STARTS = 12
_DETOURS = 24
"""Pods that one start may take back."""


class _Colocated(NamedTuple):
    """Pods that share a domain."""

    depth: int
    anchors: frozenset[int]
    hard: bool
    first: int
    demands: Counter[PodDemand]


def pod_by_pod(
    solution: Solution, gang: int, spec: GangSpec, mode: Mode, allowed: Flags | None
) -> Iterator[Pods]:
    near = [rule for rule in spec.inter_gang if rule.kind == "near" and rule.by_pod]

    def turn(demand: PodDemand) -> tuple[bool, bool]:
        """Pods that are company for others of their gang go first."""
        is_company = any(rule.tally in spec.pod_sets[demand.pod_set].tallies for rule in near)
        return not is_company, any(demand.pod_set in rule.pod_sets for rule in near)

    for order in islice(permutations(sorted(mode.demands, key=turn)), 1 if solution.throttle_level else 6):
        yield from _PodSearch(solution, gang, spec, order, allowed).placements()


class _PodSearch:
    """Depth first, with a few detours."""

    def __init__(
        self, solution: Solution, gang: int, spec: GangSpec, order: Sequence[PodDemand], allowed: Flags | None
    ) -> None:
        self._solution, self._tree, self._gang, self._spec = solution, solution.tree, gang, spec
        self._allowed = np.ones(solution.tree.size, bool) if allowed is None else allowed
        self._demands = [demand for demand in order for _ in range(demand.pods)]
        self._pods: list[tuple[int, int, int]] = []
        self._loads = {demand.pod_set: np.zeros(solution.tree.size, np.int64) for demand in order}
        """The pods of each pod set on each node."""
        self._groups: list[list[_Colocated]] = [[] for _ in self._demands]
        for rule in spec.same_domains:
            own = [at for at, demand in enumerate(self._demands) if demand.pod_set in rule.pod_sets]
            self._group(own, rule.depth, rule.anchors, rule.preference_id)
        for slicing in spec.slices:
            own = [at for at, demand in enumerate(self._demands) if demand.pod_set == slicing.pod_set]
            for first in range(0, len(own), slicing.size):
                members = own[first : first + slicing.size]
                self._group(members, slicing.depth, frozenset(), slicing.preference_id)
        self._failing = {
            constraint: failures_by_domain(solution, gang, constraint)
            for constraint in spec.inter_gang
            if constraint.kind == "away" or (constraint.kind == "near" and not constraint.by_pod)
        }
        """Of the constraints on which the gang's own pods have no bearing."""

    def _group(self, pods: list[int], depth: int, anchors: frozenset[int], preference_id: int | None) -> None:
        if pods:
            demands = Counter(self._demands[at] for at in pods)
            group = _Colocated(depth, anchors, preference_id is None, pods[0], demands)
            for at in pods:
                self._groups[at].append(group)

    def placements(self) -> Iterator[Pods]:
        for node in islice(self._choices(), 2 if self._solution.throttle_level else _STARTS):
            try:
                found = tuple(self._pods) if self._descend(node) else None
            finally:
                while self._pods:
                    self._take_back()
            if found:
                yield found

    def _descend(self, first: int) -> bool:
        stack, detours = [iter([first])], 2 if self._solution.throttle_level else _DETOURS
        while stack and detours:
            node = next(stack[-1], None)
            if node is None:
                stack.pop()
                detours -= 1
                if self._pods:
                    self._take_back()
            elif pods := self._solution.with_devices(self._next_demand(), [(node, 1)]):
                self._solution.occupy(self._spec, pods)
                self._pods += pods
                self._loads[pods[0][0]][node] += 1
                if len(self._pods) == len(self._demands):
                    return True
                stack.append(self._choices())
        return False

    def _take_back(self) -> None:
        pod_set, node, _ = pod = self._pods.pop()
        self._loads[pod_set][node] -= 1
        self._solution.release(self._spec, (pod,))

    def _next_demand(self) -> PodDemand:
        """Once a role has a pod, its rails are chosen."""
        demand, pod_sets = self._demands[len(self._pods)], self._spec.pod_sets
        for pod_set, node, devices in self._pods if pod_sets[demand.pod_set].one_rail else ():
            if pod_sets[pod_set].role == pod_sets[demand.pod_set].role:
                layouts, chosen = self._solution.problem.layouts, self._solution.wiring[node].rails(devices)
                return demand._replace(pod_type=on_rails(tuple(layouts), demand.pod_type, chosen))
        return demand

    def _conditions(self, demand: PodDemand) -> Iterator[tuple[Flags | Ints, bool]]:
        """For the next pod: what it would break on each node, and whether that is a hard rule."""
        solution, tree, spec, at = self._solution, self._tree, self._spec, len(self._pods)
        for group in self._groups[at]:
            if group.anchors:
                yield ~tree.inside(group.depth, group.anchors), group.hard
            elif group.first < at:
                first = tree.path[group.depth][self._pods[group.first][1]]
                yield tree.domain[group.depth] != first, group.hard
            else:
                for other, pods in group.demands.items():
                    slots = solution.slots(other.pod_type) * self._allowed
                    room = room_in_slices(tree, spec, other.pod_set, slots, group.depth, pods)
                    yield (room < pods)[tree.domain[group.depth]], group.hard
        for anti_affinity in spec.anti_affinities:
            if any(demand.pod_set in pod_sets for pod_sets in anti_affinity.groups):
                yield anti_affinity.weight * self._taken(anti_affinity, demand.pod_set), anti_affinity.hard
        for constraint in spec.inter_gang:
            if demand.pod_set in constraint.pod_sets:
                yield self._against(constraint, demand.pod_set), constraint.hard
        for preference in spec.node_preferences:
            if demand.pod_set in preference.pod_sets:
                yield ~preference.welcome if preference.costs is None else preference.costs, False

    def _taken(self, rule: AntiAffinity, pod_set: int) -> Flags:
        tree, groups = self._tree, rule.groups
        rivals = [n for n, pod_sets in enumerate(groups) if len(groups) == 1 or pod_set not in pod_sets]
        pods = np.zeros(tree.size, np.int64)
        for rival in frozenset().union(*(groups[n] for n in rivals)) & self._loads.keys():
            pods += self._loads[rival]
        full = (tree.total(pods, rule.depth) >= rule.most)[tree.domain[rule.depth]]
        return full | tree.inside(rule.depth, frozenset().union(*(rule.held[n] for n in rivals)))

    def _against(self, constraint: InterGangConstraint, pod_set: int) -> Ints:
        domain = self._tree.domain[constraint.depth]
        if constraint.kind == "spread":
            counted = constraint.tally in self._spec.pod_sets[pod_set].tallies
            itself = counted if constraint.nodes is None else counted * constraint.nodes
            return np.maximum(0, spread.excess(self._solution, constraint)[domain] + itself)
        if (failing := self._failing.get(constraint)) is None:
            failing = failures_by_domain(self._solution, self._gang, constraint)
        return constraint.weight * failing[domain]

    def _choices(self) -> Iterator[int]:
        """Nodes for the next pod, the best first. Where it opens a group, one node for each domain."""
        solution, tree, demand = self._solution, self._tree, self._next_demand()
        slots, broken = solution.slots(demand.pod_type) * self._allowed, np.zeros(tree.size, np.int64)
        if demand.pod_type.loads:
            slots = np.minimum(slots, solution.headroom.limits(demand.pod_type.loads, slots)[tree.node])
        for cost, hard in self._conditions(demand):
            if hard:
                slots *= cost == 0
            else:
                broken += cost
        nodes = np.flatnonzero(slots)
        solution.steps += 20
        if not len(nodes):
            return iter(())
        nodes = nodes[np.lexsort([*self._merits(demand, slots, nodes), broken[nodes]])]
        at = len(self._pods)
        opened = [group.depth for group in self._groups[at] if group.first == at and not group.anchors]
        is_sparse = len(nodes) > _STARTS and (opened or not self._pods)
        domain = tree.domain[(max(opened, default=tree.leaf) or tree.node) if is_sparse else tree.node]
        if solution.problem.gang_rules:
            return islice(self._allowed_by_the_user(nodes, domain), _STARTS)
        if is_sparse:
            nodes = nodes[np.sort(np.unique(domain[nodes], return_index=True)[1])]
        return map(int, nodes[:_STARTS])

    def _allowed_by_the_user(self, nodes: Ints, domain: Ints) -> Iterator[int]:
        """The first in each domain. A user's function is slow, so it is asked no further than needed."""
        solution, tried = self._solution, set()
        so_far = user.staying(solution, self._gang) + [node for _, node, _ in self._pods]
        for node in nodes.tolist():
            solution.steps += 1
            rules = solution.problem.gang_rules
            if domain[node] not in tried and all(rule.allows(self._gang, [*so_far, node]) for rule in rules):
                tried.add(domain[node])
                yield node

    def _merits(self, demand: PodDemand, slots: Ints, nodes: Ints) -> list[Ints]:
        """Sort keys, the weakest first: the fewest hops now, then room nearby for the pods that follow."""
        solution, tree = self._solution, self._tree
        left = demand.pods - int(self._loads[demand.pod_set].sum())
        used = np.sum(list(self._loads.values()), axis=0)
        used[list(self._spec.anchors)] = 1
        hops, short, room = np.zeros(len(nodes), np.int64), np.zeros(len(nodes), np.int64), []
        for depth in range(1, tree.node + 1):
            hops += tree.hop_cost[depth] * (tree.total(used, depth) == 0)[tree.domain[depth][nodes]]
            room.append(tree.total(slots, depth)[tree.domain[depth][nodes]])
            short += room[-1] < left
        memory = solution.problem.memory[nodes] * bool(demand.pod_type.memory)
        tight = [solution.free_count[nodes], room[max(0, tree.leaf - 1)], memory]
        nearby = [-np.minimum(one, left) for one in room[::-1]]
        return [*tight, -solution.points(demand.pod_type, 1, nodes), *nearby, short, hops]
