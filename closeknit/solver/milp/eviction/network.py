"""The domains that a gang spans: what it requires of them, and what they cost."""

from collections import defaultdict
from collections.abc import Callable

from closeknit.models.steps import EVICTED, Measure
from closeknit.numerics.integer_program import Terms, minus, times, total
from closeknit.solver.milp.eviction.capacity import idle_at
from closeknit.solver.milp.eviction.model import EvictionModel
from closeknit.solver.milp.eviction.variables import GangColumns


def lay_out_gangs(model: EvictionModel) -> None:
    """A gang that holds pods already may lie anywhere, and counts at its best."""
    for gang in model.gangs.values():
        if gang.data.state == "waiting":
            spans = _Spans(model, gang)
            spans.keep_together()
            spans.keep_slices_together()
            spans.charge_excess_hops()


class _Spans:
    def __init__(self, model: EvictionModel, gang: GangColumns) -> None:
        self._model, self._program, self._gang, self._spec = model, model.program, gang, gang.spec
        self._rules = [rule for rule in gang.spec.same_domains if rule.depth <= model.tree.leaf]
        self._flags: dict[tuple[int, frozenset[int]], dict[int, int]] = {}

    def _used(self, depth: int, pod_sets: frozenset[int]) -> dict[int, int]:
        """By domain, a flag that is set if it has a pod of these sets."""
        model, gang, program = self._model, self._gang, self._program
        pod_sets = frozenset(at for at in pod_sets if gang.pods[at])
        if (depth, pod_sets) not in self._flags:
            flags = self._flags[depth, pod_sets] = {}
            for domain in model.held(gang, depth, pod_sets):
                flags[domain] = program.column(("uses", gang.number, depth, domain, pod_sets))
            for at in pod_sets:
                for domain, held in model.held(gang, depth, [at]).items():
                    self._only_if(flags[domain], at, held)
        return self._flags[depth, pod_sets]

    def _only_if(self, flag: int, at: int, held: list[tuple[int, int]]) -> None:
        model, pod_set, stage = self._model, self._spec.pod_sets[at], self._gang.data.stage
        pods = total(column for _, column in held)
        most = min(pod_set.most, self._program.most(pods))
        self._program.at_most([*pods, (flag, -most)], 0)
        # Implied, but without it the relaxation takes a fraction of a domain's flag for all its idle nodes.
        idle = sum(idle_at(model, bin, stage) for bin, _ in held)
        if idle < most and model.bins.is_whole(pod_set.pod_type):
            freed = [term for bin, _ in held for term in model.freed[bin, stage]]
            self._program.at_most([*pods, (flag, -idle), *minus(freed)], 0)

    def keep_together(self) -> None:
        program, gang, broken = self._program, self._gang, dict[int, int]()
        for rule in self._rules:
            if not rule.depth:
                continue
            beyond = [*total(self._used(rule.depth, rule.pod_sets).values()), (gang.started, -1)]
            if rule.preference_id is None:
                program.at_most(beyond, 0)
                continue
            if rule.preference_id not in broken:
                broken[rule.preference_id] = program.column(("breaks", gang.number, rule.preference_id))
            most = min(program.most(beyond), sum(one.most for one in self._spec.pod_sets))
            program.at_most([*beyond, (broken[rule.preference_id], 1 - most)], 0)
        self._model.charge(gang.data.stage, Measure.BROKEN_PREFERENCES, total(broken.values()))

    def keep_slices_together(self) -> None:
        model, gang = self._model, self._gang
        for at, slicing in enumerate(self._spec.slices):
            if slicing.preference_id is None and slicing.depth <= model.tree.leaf:
                for domain, held in model.held(gang, slicing.depth, [slicing.pod_set]).items():
                    pods = total(column for _, column in held)
                    name = "slices", gang.number, at, domain
                    slices = self._program.column(name, self._program.most(pods) // slicing.size)
                    self._program.equal([*pods, (slices, -slicing.size)])

    def charge_excess_hops(self) -> None:
        """Those of pods that take part of a node count as 0."""
        model, spec, tree, excess = self._model, self._spec, self._model.tree, Terms()
        pod_types = [spec.pod_sets[at].pod_type for at in spec.networked]
        if not all(map(model.bins.is_whole, pod_types)) or spec.most_milli <= pod_types[0].milli:
            return
        hard = (rule for rule in self._rules if rule.preference_id is None)
        required = {rule.depth: rule.pod_sets for rule in hard if rule.pod_sets >= spec.networked}
        within, spans = max(required, default=0), {}
        for depth in range(within + 1, tree.leaf + 1):
            spans[depth] = total(self._used(depth, spec.networked).values())
            if depth > 1:
                self._nest(depth, required.get(depth - 1, spec.networked))
        if any(pod_type.gpus < tree.widest[tree.node] for pod_type in pod_types):
            spans[tree.node] = [term for at in spec.networked for term in self._gang.sizes[at]]
        for depth, spanned in spans.items():
            beyond, stage = [*spanned, *minus(self._fewest(depth))], self._gang.data.stage
            self._program.at_most(minus(beyond), 0)
            model.charge(stage, Measure.EXCESS_HOPS, times(tree.hop_cost[depth], beyond))
            excess += beyond
        if spec.max_excess is not None:
            self._program.at_most(excess, spec.max_excess // 2)

    def _nest(self, depth: int, pod_sets: frozenset[int]) -> None:
        """Implied: a domain is used only if these pod sets use the one around it."""
        tree, around = self._model.tree, self._used(depth - 1, pod_sets)
        for domain, flag in self._used(depth, self._spec.networked).items():
            parent = tree.path[depth - 1][tree.edges[depth][domain]]
            self._program.at_most([(flag, 1), (around[parent], -1)], 0)

    def _fewest(self, depth: int) -> Terms:
        """At most the domains that its GPUs need in any case."""
        tree, gang, spec = self._model.tree, self._gang, self._spec
        least, most = sum(one.count * one.pod_type.milli for one in spec.pod_sets), spec.most_milli
        if least and tree.fewest(least, depth) == tree.fewest(most, depth):
            return [(gang.started, tree.fewest(least, depth))]
        widest = 1000 * tree.widest[depth]
        fewest = self._program.column(("fewest", gang.number, depth), tree.fewest(most, depth))
        self._program.at_most([(fewest, widest), *minus(gang.milli), (gang.started, 1000 - widest)], 0)
        return [(fewest, 1)]


def land_movers(model: EvictionModel) -> None:
    """Each domain has the nodes for the movers that lie in it. One that is split counts as cut in two."""
    program, tree, bins = model.program, model.tree, model.bins
    for landing in model.landings:
        shape, moved = landing.shape, total(move.column for move, _ in landing.movers)
        program.equal([*total(landing.pods.values()), *times(-shape.pods, moved)])
        if shape.pods == 1:
            continue
        program.equal([*total(landing.gangs.values()), *minus(moved)])
        short: dict[tuple[int, int], Terms] = defaultdict(list)
        for (depth, domain), column in landing.gangs.items():
            for above in range(1, depth + 1):
                short[above, tree.path[above][tree.edges[depth][domain]]].append((column, shape.pods))
            if shape.broken is not None:
                milli, below = shape.pods * shape.pod_type.milli, range(depth + 1, model.tree.leaf + 1)
                hops = sum(tree.hop_cost[at] for at in below if tree.fewest(milli, at) == 1)
                model.charge(EVICTED, Measure.EXCESS_HOPS, [(column, hops)])
                model.charge(EVICTED, Measure.BROKEN_PREFERENCES, [(column, shape.broken[depth])])
        for bin, column in landing.pods.items():
            for depth in range(1, model.tree.leaf + 1):
                short[depth, bins.domain(bin, depth)].append((column, -1))
        for terms in short.values():
            program.at_most(terms, 0)


ROWS: list[Callable[[EvictionModel], None]] = [lay_out_gangs, land_movers]
