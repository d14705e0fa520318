"""The variables of a CP-SAT model: how many pods go to each site, and who is stopped for whom."""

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

_ANY_COST = 1 << 36


class RoundModel(CpModelBuilder):
    """Neither the gangs that ask nor the victims may be in the ledger's draft."""

    def __init__(
        self, solution: Solution, pending: dict[int, GangSpec], victims: Collection[int], nodes: Iterable[int]
    ) -> None:
        super().__init__()
        self.solution, self.problem = solution, solution.problem
        wholes = {gang: whole for gang in victims if (whole := self.problem.gangs[gang].full_spec)}
        self.groups = node_groups(solution, [*pending.values(), *wholes.values()], victims, nodes)
        self._group_of = {node: group for group in self.groups for node in group.nodes}
        self._known: dict[Hashable, LinearExpr] = {}
        self.charges: dict[Step, list[Amount]] = defaultdict(list)
        self.gangs = [self._gang_variables(gang, spec, False) for gang, spec in pending.items()]
        causes = [gang for gang in self.gangs if gang.data.state != "running" and not gang.data.backs_off]
        self.gangs += [self._gang_variables(gang, spec, True) for gang, spec in wholes.items()]
        self.forms: dict[int, list[GangVariables]] = defaultdict(list)
        """The candidates of each gang. The one that keeps its held pods comes first."""
        for gang in self.gangs:
            self.forms[gang.number].append(gang)
        self._victims = {
            gang: add_victim(self, self.problem, gang, self.forms[gang], causes) for gang in victims
        }
        self.victims = list(self._victims.values())
        for victim in self.victims:
            for held_pod, stopped in zip(victim.data.held, victim.stopped, strict=True):
                if group := self._group_of.get(held_pod.node):
                    group.stays.append((held_pod, 1 - stopped))
                    group.victims += [] if victim in group.victims else [victim]
        for group in self.groups:
            self._devices(group)

    def _gang_variables(self, number: int, spec: GangSpec, whole: bool) -> GangVariables:
        counts = []
        for pod_set in spec.pod_sets:
            fitting = [group for group in self.groups if group.slots[pod_set.pod_type]]
            counts.append(
                {group: self.count(min(pod_set.most, group.slots[pod_set.pod_type])) for group in fitting}
            )
            for group, count in counts[-1].items():
                group.counts[pod_set.pod_type].append(count)
        sizes = [self.sum(own.values()) for own in counts]
        milli = self.sum(
            pod_set.pod_type.milli * size for pod_set, size in zip(spec.pod_sets, sizes, strict=True)
        )
        return GangVariables(
            number, self.problem.gangs[number], spec, whole, self.flag(), counts, sizes, milli
        )

    def _devices(self, group: NodeGroup) -> None:
        layout, free = group.free_devices.layout, group.free_devices.free & group.free_devices.layout.full
        asking: dict[tuple[DeviceDemand, Hashable], tuple[GangVariables, list[IntVar]]] = {}
        for gang in self.gangs:
            for number, pod_set in enumerate(gang.spec.pod_sets):
                request = pod_set.pod_type.requests[self.solution.layout[group.nodes[0]]]
                if group in gang.counts[number] and group.by_pod:
                    add_pod_variables(self, group, gang, number, request)
                elif group in gang.counts[number] and request.gpus:
                    asking.setdefault((request, gang.account), (gang, []))[1].append(
                        gang.counts[number][group]
                    )
        if group.by_pod:
            share_out(self, group)
        for owner, (first, counts) in asking.items():
            request = owner[0]
            scopes: dict[int, int] = {}
            for points, scope in layout.scopes(request):
                if (scope & free).bit_count() >= request.gpus:
                    scopes.setdefault(scope & free, points)
            if group.exclusive or len(scopes) == 1:
                draws = [
                    Draw(
                        next(iter(scopes)),
                        request.gpus,
                        best_points(layout, free, request),
                        self.sum(counts),
                        owner,
                    )
                ]
            else:
                draws = [
                    Draw(s, request.gpus, p, self.count(s.bit_count() // request.gpus), owner)
                    for s, p in scopes.items()
                ]
                self.cp.add(self.sum(draw.pods for draw in draws) == self.sum(counts))
            group.draws += draws
            first.draws += draws

    def add_cost(self, step: Step, cost: Amount) -> None:
        self.charges[step].append(cost)

    def served(self, gang: GangVariables) -> dict[int, IntVar]:
        """The gang that a candidate is placed for: itself, unless it moves."""
        if gang.replaces and gang.data.state == "running":
            return self._victims[gang.number].moved_for
        return {gang.number: gang.started}

    def stages(self, gang: GangVariables) -> dict[Stage, IntVar]:
        """Where the costs of a candidate fall, if it is placed."""
        if gang.replaces and gang.data.state == "running":
            return self._victims[gang.number].stages
        return {gang.data.stage: gang.started}

    def charge(self, gang: GangVariables, measure: Measure, cost: Amount) -> None:
        """The cost must be able to be 0 if the gang is not placed."""
        stages = self.stages(gang)
        for stage, flag in stages.items():
            own = cost if len(stages) == 1 else self.when(flag, cost, _ANY_COST, -_ANY_COST)
            self.add_cost(OBJECTIVES[measure].step(stage, gang.data), own)

    def held(
        self, gang: GangVariables, depth: int, pod_sets: Iterable[int]
    ) -> dict[int, tuple[LinearExpr, int]]:
        """For each domain, the new pods of some parts in it, and the most that there could be."""
        path, counts, most = self.solution.tree.path[depth], defaultdict(list), defaultdict[int, int](int)
        for number in sorted(pod_sets):
            pod_set, room = gang.spec.pod_sets[number], defaultdict[int, int](int)
            for group, count in gang.counts[number].items():
                counts[path[group.nodes[0]]].append(count)
                room[path[group.nodes[0]]] += group.slots[pod_set.pod_type]
            for domain, slots in room.items():
                most[domain] += min(slots, pod_set.most)
        lone = depth == self.solution.tree.node  # each node of an exclusive site holds one pod at most
        return {
            at: (self.sum(own), 1 if lone and self._group_of[at].exclusive else most[at])
            for at, own in counts.items()
        }

    def spanned(
        self, gang: GangVariables, depth: int, pod_sets: frozenset[int], but: frozenset[int] = frozenset()
    ) -> LinearExpr:
        """At least the number of domains, other than some, that hold a new pod of these parts."""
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
                widest = max(1, 1000 * tree.widest[depth])
                self.cp.add(
                    (fewest - 1) * widest
                    <= gang.milli + spec.held_milli - self.positive(gang.milli + spec.held_milli)
                )
            if spec.elastic or anchors or not spec.networked:
                excess.append(self.count(tree.size))
                self.cp.add(excess[-1] >= spanned - fewest)
            else:
                excess.append(spanned - fewest)
                self.cp.add(spanned >= fewest)  # implied, but the relaxation is far weaker without it
        return excess

    def pods_on(self, gang: GangVariables, nodes: Iterable[int]) -> LinearExpr | None:
        there = dict.fromkeys(self._group_of[node] for node in nodes if node in self._group_of)
        counts = [own[group] for own in gang.counts for group in there if group in own]
        return self.sum(counts) if counts else None

    def gpus(self, gang: GangVariables, pod_set: int) -> Iterator[tuple[int, int, Amount]]:
        """(node, a GPU there, how many such the part gets)"""
        gpus = gang.spec.pod_sets[pod_set].pod_type.gpus
        for group, count in gang.counts[pod_set].items() if gpus else ():
            if not group.free_devices.layout.mixed:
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
        path, terms = (
            self.solution.tree.path[depth],
            [[count] for count in self.solution.tallies[tally].tolist()],
        )
        for gang in self.gangs:
            marked = [number for number, pod_set in enumerate(gang.spec.pod_sets) if tally in pod_set.tallies]
            for domain, (pods, _) in self.held(gang, depth, marked).items() if gang.number != but else ():
                terms[domain].append(pods)
        for victim in self.victims:
            for held_pod, stopped in zip(victim.data.held, victim.stopped, strict=True):
                if tally in held_pod.tallies and victim.number != but:
                    terms[path[held_pod.node]].append(-stopped)
        for held_pod in self.problem.gangs[but].held if but >= 0 else ():
            terms[path[held_pod.node]].append(-(tally in held_pod.tallies))
        return [self.sum(own) for own in terms]
