"""The variables of a CP-SAT model: how many pods go to each group of nodes, and who is stopped for whom."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator

from ortools.sat.python.cp_model import IntVar, LinearExpr

from closeknit.models.steps import Measure, Stage, Step
from closeknit.solver.cpsat.builder import Amount, CpModelBuilder
from closeknit.solver.cpsat.node_groups import node_groups
from closeknit.solver.cpsat.pod_devices import add_pod_variables, share_out
from closeknit.solver.cpsat.variables import Draw, GangVariables, NodeGroup
from closeknit.solver.cpsat.victims import add_victim
from closeknit.solver.objectives import OBJECTIVES
from closeknit.solver.problem.devices.choice import best_points
from closeknit.solver.problem.devices.layout import DeviceDemand
from closeknit.solver.problem.specs import GangSpec
from closeknit.solver.solution.solution import Solution

ByDomain = dict[int, tuple[LinearExpr, int]]
"""For each domain, some new pods in it, and the most that there could be."""


class RoundModel(CpModelBuilder):
    """The solution must not have changed the pending gangs, nor the victims."""

    def __init__(
        self, solution: Solution, pending: dict[int, GangSpec], victims: Collection[int], nodes: Iterable[int]
    ) -> None:
        super().__init__()
        self.solution, self.problem = solution, solution.problem
        movers = {gang: spec for gang in victims if (spec := self.problem.gangs[gang].full_spec)}
        self.groups = node_groups(solution, [*pending.values(), *movers.values()], victims, nodes)
        self.group_of = {node: group for group in self.groups for node in group.nodes}
        self._known: dict[Hashable, LinearExpr] = {}
        self.charges: dict[Step, list[Amount]] = defaultdict(list)
        self.gangs = [self._gang_variables(gang, spec, False) for gang, spec in pending.items()]
        causes = [gang for gang in self.gangs if gang.data.state != "running" and not gang.data.backs_off]
        self.gangs += [self._gang_variables(gang, spec, True) for gang, spec in movers.items()]
        self.forms: dict[int, list[GangVariables]] = defaultdict(list)
        """The variables of each gang. Those that keep its held pods come first."""
        for gang in self.gangs:
            self.forms[gang.number].append(gang)
        self.begin("evictions")
        self._victims = {one: add_victim(self, self.problem, one, self.forms[one], causes) for one in victims}
        self.victims = list(self._victims.values())
        for victim in self.victims:
            for held_pod, stopped in victim.pods:
                if group := self.group_of.get(held_pod.node):
                    group.stays.append((held_pod, 1 - stopped))
                    group.victims += [] if victim in group.victims else [victim]
        self.begin("devices")
        for group in self.groups:
            self._devices(group)

    def _gang_variables(self, number: int, spec: GangSpec, replaces: bool) -> GangVariables:
        counts, pod_sets = [], spec.pod_sets
        for pod_set in pod_sets:
            slots = {group: group.slots[pod_set.pod_type] for group in self.groups}
            counts.append({group: self.count(min(pod_set.most, fit)) for group, fit in slots.items() if fit})
            for group, count in counts[-1].items():
                group.counts[pod_set.pod_type].append(count)
        sizes = [self.sum(own.values()) for own in counts]
        milli = self.sum(pod_set.pod_type.milli * size for pod_set, size in zip(pod_sets, sizes, strict=True))
        gang = self.problem.gangs[number]
        return GangVariables(number, gang, spec, replaces, self.flag(), counts, sizes, milli)

    def _devices(self, group: NodeGroup) -> None:
        asking: dict[tuple[DeviceDemand, Hashable], tuple[GangVariables, list[IntVar]]] = {}
        for gang in self.gangs:
            for number, pod_set in enumerate(gang.spec.pod_sets):
                request = pod_set.pod_type.requests[self.solution.layout[group.nodes[0]]]
                count = gang.counts[number].get(group)
                if count is not None and group.by_pod:
                    add_pod_variables(self, group, gang, number, request)
                elif count is not None and request.gpus:
                    asking.setdefault((request, gang.account), (gang, []))[1].append(count)
        if group.by_pod:
            share_out(self, group)
        for owner, (first, counts) in asking.items():
            draws = self._draws(group, owner, self.sum(counts))
            group.draws += draws
            first.draws += draws

    def _draws(self, group: NodeGroup, owner: tuple[DeviceDemand, Hashable], pods: Amount) -> list[Draw]:
        """Share some pods out among the scopes that have enough free GPUs for one."""
        request, gpus, free = owner[0], owner[0].gpus, group.free_devices.gpus
        scopes: dict[int, int] = {}
        for points, scope in group.layout.scopes(request):
            if (scope & free).bit_count() >= gpus:
                scopes.setdefault(scope & free, points)
        if group.exclusive or len(scopes) == 1:
            return [Draw(next(iter(scopes)), gpus, best_points(group.layout, free, request), pods, owner)]
        draws = [Draw(s, gpus, scopes[s], self.count(s.bit_count() // gpus), owner) for s in scopes]
        self.cp.add(self.sum(draw.pods for draw in draws) == pods)
        return draws

    def add_cost(self, step: Step, cost: Amount) -> None:
        self.charges[step].append(cost)

    def served(self, gang: GangVariables) -> dict[int, IntVar]:
        """The gang that the pods are placed for: their own, unless they move."""
        if gang.replaces and gang.data.state == "running":
            return self._victims[gang.number].moved_for
        return {gang.number: gang.started}

    def stages(self, gang: GangVariables) -> dict[Stage, IntVar]:
        """The stage that the pods are placed for."""
        if gang.replaces and gang.data.state == "running":
            return self._victims[gang.number].stages
        return {gang.data.stage: gang.started}

    def concerned(self, measure: Measure) -> list[GangVariables]:
        return [gang for gang in self.gangs if OBJECTIVES[measure].concerns(self.problem, gang.data)]

    def charge(self, gang: GangVariables, measure: Measure, cost: Amount) -> None:
        """The cost must be able to be 0 if the gang is not placed. Its held pods are credited here."""
        objective = OBJECTIVES[measure]
        if won_back := objective.won_back(self.problem, gang.data, gang.replaces):
            cost = cost - won_back * gang.started
        self.add_cost(objective.step(gang.account, gang.data), cost)

    def held(self, gang: GangVariables, depth: int, pod_sets: Iterable[int]) -> ByDomain:
        path, counts, most = self.solution.tree.path[depth], defaultdict(list), defaultdict[int, int](int)
        for number in sorted(pod_sets):
            pod_set, room = gang.spec.pod_sets[number], defaultdict[int, int](int)
            for group, count in gang.counts[number].items():
                counts[path[group.nodes[0]]].append(count)
                room[path[group.nodes[0]]] += group.slots[pod_set.pod_type]
            for domain, slots in room.items():
                most[domain] += min(slots, pod_set.most)
        lone = depth == self.solution.tree.node  # each node of an exclusive group holds one pod at most
        return {
            at: (self.sum(own), 1 if lone and self.group_of[at].exclusive else most[at])
            for at, own in counts.items()
        }

    def counted(self, gang: GangVariables, depth: int, tally: int) -> ByDomain:
        """The new pods that a tally counts."""
        pod_sets = [at for at, pod_set in enumerate(gang.spec.pod_sets) if tally in pod_set.tallies]
        return self.held(gang, depth, pod_sets)

    def spanned(
        self, gang: GangVariables, depth: int, pod_sets: frozenset[int], but: frozenset[int] = frozenset()
    ) -> LinearExpr:
        """At least the number of domains, other than some, that hold a new pod of these pod sets."""
        key = gang, depth, pod_sets, but
        if key not in self._known:
            held = self.held(gang, depth, pod_sets)
            self._known[key] = self.sum(self.any(*own) for domain, own in held.items() if domain not in but)
        return self._known[key]

    def beyond_fewest(self, gang: GangVariables) -> list[Amount]:
        """At each depth, at least the domains that the gang spans beyond those that its GPUs need."""
        tree, spec, excess = self.solution.tree, gang.spec, list[Amount]([0])
        least = sum(pod_set.count * pod_set.pod_type.milli for pod_set in spec.pod_sets)
        for depth in range(1, tree.node + 1):
            anchors = frozenset(tree.path[depth][node] for node in spec.anchors)
            spanned = self.spanned(gang, depth, spec.networked, anchors) + len(anchors) * gang.started
            fewest: Amount = tree.fewest(spec.held_milli + least, depth) * gang.started
            if spec.elastic:
                fewest = self.count(tree.size + 1, 1)
                widest, milli = max(1, 1000 * tree.widest[depth]), gang.milli + spec.held_milli
                self.cp.add((fewest - 1) * widest <= milli - self.positive(milli))
            if spec.elastic or anchors or not spec.networked:
                excess.append(self.count(tree.size))
                self.cp.add(excess[-1] >= spanned - fewest)
            else:
                excess.append(spanned - fewest)
                self.cp.add(spanned >= fewest)  # implied, but the relaxation is far weaker without it
        return excess

    def pods_on(self, gang: GangVariables, nodes: Iterable[int]) -> LinearExpr | None:
        there = dict.fromkeys(self.group_of[node] for node in nodes if node in self.group_of)
        counts = [own[group] for own in gang.counts for group in there if group in own]
        return self.sum(counts) if counts else None

    def gpus(self, gang: GangVariables, pod_set: int) -> Iterator[tuple[int, int, Amount]]:
        """(node, a GPU there, how many such the pod set gets)"""
        gpus = gang.spec.pod_sets[pod_set].pod_type.gpus
        for group, count in gang.counts[pod_set].items() if gpus else ():
            if not group.layout.mixed:
                yield group.nodes[0], 1, gpus * count
        for pod in gang.pods:
            layout = self.solution.wiring[pod.node]
            if pod.pod_set == pod_set and layout.mixed:
                yield from ((pod.node, bit, flag) for bit, flag in pod.devices.items() if bit & layout.full)

    def gpus_by_model(self, gang: GangVariables, pod_set: int) -> dict[int, LinearExpr]:
        found = defaultdict(list)
        for node, gpu, count in self.gpus(gang, pod_set):
            found[self.problem.model_of(node, gpu)].append(count)
        return {model: self.sum(counts) for model, counts in found.items()}

    def tally(self, tally: int, but: int = -1) -> list[LinearExpr]:
        """For each domain, what a tally counts after the changes, leaving out one gang."""
        depth = self.problem.tally_depth[tally]
        path = self.solution.tree.path[depth]
        terms = [[count] for count in self.solution.tallies[tally].tolist()]
        for gang in self.gangs:
            for domain, (pods, _) in self.counted(gang, depth, tally).items() if gang.number != but else ():
                terms[domain].append(pods)
        for victim in self.victims:
            for held_pod, stopped in victim.pods:
                if tally in held_pod.tallies and victim.number != but:
                    terms[path[held_pod.node]].append(-stopped)
        for held_pod in self.problem.gangs[but].held if but >= 0 else ():
            terms[path[held_pod.node]].append(-(tally in held_pod.tallies))
        return [self.sum(own) for own in terms]
