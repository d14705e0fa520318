"""The variables of a CP-SAT model: how many pods go to each site, and who is stopped for whom."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator

from ortools.sat.python.cp_model import IntVar, LinearExpr

from closeknit.models.steps import Measure, Stage, Step
from closeknit.solver.cpsat.seats import add_seats, share_out
from closeknit.solver.cpsat.sites import sites
from closeknit.solver.cpsat.terms import Amount, Terms
from closeknit.solver.cpsat.variables import Candidate, Draw, Site
from closeknit.solver.cpsat.victims import add_victim
from closeknit.solver.devices.choice import best_points
from closeknit.solver.devices.layout import Request
from closeknit.solver.ledger import Ledger
from closeknit.solver.objectives import OBJECTIVES
from closeknit.solver.shapes import Shape

_ANY_COST = 1 << 36


class RoundModel(Terms):
    """Neither the gangs that ask nor the victims may be in the ledger's draft."""

    def __init__(
        self, ledger: Ledger, asks: dict[int, Shape], victims: Collection[int], nodes: Iterable[int]
    ) -> None:
        super().__init__()
        self.ledger, self.index = ledger, ledger.index
        wholes = {gang: whole for gang in victims if (whole := self.index.gangs[gang].whole)}
        self.sites = sites(ledger, [*asks.values(), *wholes.values()], victims, nodes)
        self._site_of = {node: site for site in self.sites for node in site.nodes}
        self._known: dict[Hashable, LinearExpr] = {}
        self.charges: dict[Step, list[Amount]] = defaultdict(list)
        self.gangs = [self._candidate(gang, shape, False) for gang, shape in asks.items()]
        causes = [gang for gang in self.gangs if gang.member.state != "running" and not gang.member.backs_off]
        self.gangs += [self._candidate(gang, shape, True) for gang, shape in wholes.items()]
        self.forms: dict[int, list[Candidate]] = defaultdict(list)
        """The candidates of each gang. The one that keeps its held pods comes first."""
        for gang in self.gangs:
            self.forms[gang.number].append(gang)
        self._victims = {
            gang: add_victim(self, self.index, gang, self.forms[gang], causes) for gang in victims
        }
        self.victims = list(self._victims.values())
        for victim in self.victims:
            for holding, stopped in zip(victim.member.held, victim.stopped, strict=True):
                if site := self._site_of.get(holding.node):
                    site.stays.append((holding, 1 - stopped))
                    site.victims += [] if victim in site.victims else [victim]
        for site in self.sites:
            self._devices(site)

    def _candidate(self, number: int, shape: Shape, whole: bool) -> Candidate:
        counts = []
        for part in shape.parts:
            fitting = [site for site in self.sites if site.slots[part.kind]]
            counts.append({site: self.count(min(part.most, site.slots[part.kind])) for site in fitting})
            for site, count in counts[-1].items():
                site.pods[part.kind].append(count)
        sizes = [self.sum(own.values()) for own in counts]
        milli = self.sum(part.kind.milli * size for part, size in zip(shape.parts, sizes, strict=True))
        return Candidate(number, self.index.gangs[number], shape, whole, self.flag(), counts, sizes, milli)

    def _devices(self, site: Site) -> None:
        layout, free = site.stock.layout, site.stock.free & site.stock.layout.full
        asking: dict[tuple[Request, Hashable], tuple[Candidate, list[IntVar]]] = {}
        for gang in self.gangs:
            for number, part in enumerate(gang.shape.parts):
                request = part.kind.requests[self.ledger.layout[site.nodes[0]]]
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

    def served(self, gang: Candidate) -> dict[int, IntVar]:
        """The gang that a candidate is placed for: itself, unless it moves."""
        if gang.whole and gang.member.state == "running":
            return self._victims[gang.number].moved_for
        return {gang.number: gang.started}

    def stages(self, gang: Candidate) -> dict[Stage, IntVar]:
        """Where the costs of a candidate fall, if it is placed."""
        if gang.whole and gang.member.state == "running":
            return self._victims[gang.number].stages
        return {gang.member.stage: gang.started}

    def charge(self, gang: Candidate, measure: Measure, cost: Amount) -> None:
        """The cost must be able to be 0 if the gang is not placed."""
        stages = self.stages(gang)
        for stage, flag in stages.items():
            own = cost if len(stages) == 1 else self.when(flag, cost, _ANY_COST, -_ANY_COST)
            self.add_cost(OBJECTIVES[measure].step(stage, gang.member), own)

    def held(self, gang: Candidate, depth: int, parts: Iterable[int]) -> dict[int, tuple[LinearExpr, int]]:
        """For each domain, the new pods of some parts in it, and the most that there could be."""
        path, counts, most = self.ledger.tree.path[depth], defaultdict(list), defaultdict[int, int](int)
        for number in sorted(parts):
            part, room = gang.shape.parts[number], defaultdict[int, int](int)
            for site, count in gang.counts[number].items():
                counts[path[site.nodes[0]]].append(count)
                room[path[site.nodes[0]]] += site.slots[part.kind]
            for domain, slots in room.items():
                most[domain] += min(slots, part.most)
        lone = depth == self.ledger.tree.node  # each node of an exclusive site holds one pod at most
        return {
            at: (self.sum(own), 1 if lone and self._site_of[at].exclusive else most[at])
            for at, own in counts.items()
        }

    def spanned(
        self, gang: Candidate, depth: int, parts: frozenset[int], but: frozenset[int] = frozenset()
    ) -> LinearExpr:
        """At least the number of domains, other than some, that hold a new pod of these parts."""
        key = gang, depth, parts, but
        if key not in self._known:
            held = self.held(gang, depth, parts)
            self._known[key] = self.sum(self.any(*own) for domain, own in held.items() if domain not in but)
        return self._known[key]

    def beyond_fewest(self, gang: Candidate) -> list[Amount]:
        """At each depth, at least the domains that the gang spans beyond those that its GPUs need."""
        tree, shape, excess = self.ledger.tree, gang.shape, list[Amount]([0])
        least = sum(part.count * part.kind.milli for part in shape.parts)
        for depth in range(1, tree.node + 1):
            anchors = frozenset(tree.path[depth][node] for node in shape.anchors)
            spanned = self.spanned(gang, depth, shape.walked, anchors) + len(anchors) * gang.started
            fewest: Amount = tree.fewest(shape.held_milli + least, depth) * gang.started
            if shape.elastic:
                fewest = self.count(tree.size + 1, 1)
                widest = max(1, 1000 * tree.widest[depth])
                self.cp.add(
                    (fewest - 1) * widest
                    <= gang.milli + shape.held_milli - self.positive(gang.milli + shape.held_milli)
                )
            if shape.elastic or anchors or not shape.walked:
                excess.append(self.count(tree.size))
                self.cp.add(excess[-1] >= spanned - fewest)
            else:
                excess.append(spanned - fewest)
                self.cp.add(spanned >= fewest)  # implied, but the relaxation is far weaker without it
        return excess

    def pods_on(self, gang: Candidate, nodes: Iterable[int]) -> LinearExpr | None:
        there = dict.fromkeys(self._site_of[node] for node in nodes if node in self._site_of)
        counts = [own[site] for own in gang.counts for site in there if site in own]
        return self.sum(counts) if counts else None

    def gpus(self, gang: Candidate, part: int) -> Iterator[tuple[int, int, Amount]]:
        """(node, a GPU there, how many such the part gets)"""
        gpus = gang.shape.parts[part].kind.gpus
        for site, count in gang.counts[part].items() if gpus else ():
            if not site.stock.layout.mixed:
                yield site.nodes[0], 1, gpus * count
        for seat in gang.seats:
            layout = self.ledger.wiring[seat.node]
            if seat.part == part and layout.mixed:
                yield from ((seat.node, bit, flag) for bit, flag in seat.devices.items() if bit & layout.full)

    def gpus_by_model(self, gang: Candidate, part: int) -> dict[int, LinearExpr]:
        found = defaultdict(list)
        for node, gpu, count in self.gpus(gang, part):
            found[self.index.model_of(node, gpu)].append(count)
        return {model: self.sum(counts) for model, counts in found.items()}

    def tally(self, tally: int, but: int = -1) -> list[LinearExpr]:
        """For each domain, what a tally counts after the changes, leaving out one gang."""
        depth = self.index.tally_depth[tally]
        path, terms = self.ledger.tree.path[depth], [[count] for count in self.ledger.tallies[tally].tolist()]
        for gang in self.gangs:
            marked = [number for number, part in enumerate(gang.shape.parts) if tally in part.marks]
            for domain, (pods, _) in self.held(gang, depth, marked).items() if gang.number != but else ():
                terms[domain].append(pods)
        for victim in self.victims:
            for holding, stopped in zip(victim.member.held, victim.stopped, strict=True):
                if tally in holding.marks and victim.number != but:
                    terms[path[holding.node]].append(-stopped)
        for holding in self.index.gangs[but].held if but >= 0 else ():
            terms[path[holding.node]].append(-(tally in holding.marks))
        return [self.sum(own) for own in terms]
