"""The variables of a CP-SAT model: how many pods go to each site, and who is stopped for whom."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator

from ortools.sat.python.cp_model import IntVar, LinearExpr

from closeknit.models.steps import Measure, Stage, Step
from closeknit.solver.cpsat.builder import Amount, CpModelBuilder
from closeknit.solver.cpsat.seats import add_seats, share_out
from closeknit.solver.cpsat.sites import sites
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
        self, solution: Solution, asks: dict[int, GangSpec], victims: Collection[int], nodes: Iterable[int]
    ) -> None:
        super().__init__()
        self.solution, self.problem = solution, solution.problem
        wholes = {gang: whole for gang in victims if (whole := self.problem.gangs[gang].whole)}
        self.sites = sites(solution, [*asks.values(), *wholes.values()], victims, nodes)
        self._site_of = {node: site for site in self.sites for node in site.nodes}
        self._known: dict[Hashable, LinearExpr] = {}
        self.charges: dict[Step, list[Amount]] = defaultdict(list)
        self.gangs = [self._candidate(gang, spec, False) for gang, spec in asks.items()]
        causes = [gang for gang in self.gangs if gang.data.state != "running" and not gang.data.backs_off]
        self.gangs += [self._candidate(gang, spec, True) for gang, spec in wholes.items()]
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
                if site := self._site_of.get(held_pod.node):
                    site.stays.append((held_pod, 1 - stopped))
                    site.victims += [] if victim in site.victims else [victim]
        for site in self.sites:
            self._devices(site)

    def _candidate(self, number: int, spec: GangSpec, whole: bool) -> GangVariables:
        counts = []
        for pod_set in spec.pod_sets:
            fitting = [site for site in self.sites if site.slots[pod_set.pod_type]]
            counts.append(
                {site: self.count(min(pod_set.most, site.slots[pod_set.pod_type])) for site in fitting}
            )
            for site, count in counts[-1].items():
                site.pods[pod_set.pod_type].append(count)
        sizes = [self.sum(own.values()) for own in counts]
        milli = self.sum(
            pod_set.pod_type.milli * size for pod_set, size in zip(spec.pod_sets, sizes, strict=True)
        )
        return GangVariables(
            number, self.problem.gangs[number], spec, whole, self.flag(), counts, sizes, milli
        )

    def _devices(self, site: NodeGroup) -> None:
        layout, free = site.free_devices.layout, site.free_devices.free & site.free_devices.layout.full
        asking: dict[tuple[DeviceDemand, Hashable], tuple[GangVariables, list[IntVar]]] = {}
        for gang in self.gangs:
            for number, pod_set in enumerate(gang.spec.pod_sets):
                request = pod_set.pod_type.requests[self.solution.layout[site.nodes[0]]]
                if site in gang.counts[number] and site.seated:
                    add_seats(self, site, gang, number, request)
                elif site in gang.counts[number] and request.gpus:
                    asking.setdefault((request, gang.account), (gang, []))[1].append(
                        gang.counts[number][site]
                    )
        if site.seated:
            share_out(self, site)
        for owner, (first, counts) in asking.items():
            request = owner[0]
            scopes: dict[int, int] = {}
            for points, scope in layout.scopes(request):
                if (scope & free).bit_count() >= request.gpus:
                    scopes.setdefault(scope & free, points)
            if site.exclusive or len(scopes) == 1:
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
            site.draws += draws
            first.draws += draws

    def add_cost(self, step: Step, cost: Amount) -> None:
        self.charges[step].append(cost)

    def served(self, gang: GangVariables) -> dict[int, IntVar]:
        """The gang that a candidate is placed for: itself, unless it moves."""
        if gang.whole and gang.data.state == "running":
            return self._victims[gang.number].moved_for
        return {gang.number: gang.started}

    def stages(self, gang: GangVariables) -> dict[Stage, IntVar]:
        """Where the costs of a candidate fall, if it is placed."""
        if gang.whole and gang.data.state == "running":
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
            for site, count in gang.counts[number].items():
                counts[path[site.nodes[0]]].append(count)
                room[path[site.nodes[0]]] += site.slots[pod_set.pod_type]
            for domain, slots in room.items():
                most[domain] += min(slots, pod_set.most)
        lone = depth == self.solution.tree.node  # each node of an exclusive site holds one pod at most
        return {
            at: (self.sum(own), 1 if lone and self._site_of[at].exclusive else most[at])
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
            spanned = self.spanned(gang, depth, spec.walked, anchors) + len(anchors) * gang.started
            fewest: Amount = tree.fewest(spec.held_milli + least, depth) * gang.started
            if spec.elastic:
                fewest = self.count(tree.size + 1, 1)
                widest = max(1, 1000 * tree.widest[depth])
                self.cp.add(
                    (fewest - 1) * widest
                    <= gang.milli + spec.held_milli - self.positive(gang.milli + spec.held_milli)
                )
            if spec.elastic or anchors or not spec.walked:
                excess.append(self.count(tree.size))
                self.cp.add(excess[-1] >= spanned - fewest)
            else:
                excess.append(spanned - fewest)
                self.cp.add(spanned >= fewest)  # implied, but the relaxation is far weaker without it
        return excess

    def pods_on(self, gang: GangVariables, nodes: Iterable[int]) -> LinearExpr | None:
        there = dict.fromkeys(self._site_of[node] for node in nodes if node in self._site_of)
        counts = [own[site] for own in gang.counts for site in there if site in own]
        return self.sum(counts) if counts else None

    def gpus(self, gang: GangVariables, pod_set: int) -> Iterator[tuple[int, int, Amount]]:
        """(node, a GPU there, how many such the part gets)"""
        gpus = gang.spec.pod_sets[pod_set].pod_type.gpus
        for site, count in gang.counts[pod_set].items() if gpus else ():
            if not site.free_devices.layout.mixed:
                yield site.nodes[0], 1, gpus * count
        for seat in gang.seats:
            layout = self.solution.wiring[seat.node]
            if seat.pod_set == pod_set and layout.mixed:
                yield from ((seat.node, bit, flag) for bit, flag in seat.devices.items() if bit & layout.full)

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
            marked = [number for number, pod_set in enumerate(gang.spec.pod_sets) if tally in pod_set.marks]
            for domain, (pods, _) in self.held(gang, depth, marked).items() if gang.number != but else ():
                terms[domain].append(pods)
        for victim in self.victims:
            for held_pod, stopped in zip(victim.data.held, victim.stopped, strict=True):
                if tally in held_pod.marks and victim.number != but:
                    terms[path[held_pod.node]].append(-stopped)
        for held_pod in self.problem.gangs[but].held if but >= 0 else ():
            terms[path[held_pod.node]].append(-(tally in held_pod.marks))
        return [self.sum(own) for own in terms]
