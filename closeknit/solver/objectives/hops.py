"""Span the fewest domains. Each one beyond the fewest costs two hops, weighed by its level."""

import operator

from closeknit.models.steps import Measure
from closeknit.solver.objectives.objective import Objective, placed_as, specs_of
from closeknit.solver.problem import spans
from closeknit.solver.problem.data import GangData, ProblemData
from closeknit.solver.problem.specs import Change
from closeknit.solver.problem.tree import Tree


def excess(tree: Tree, footprint: spans.Footprint) -> int:
    return sum(map(operator.mul, tree.hop_cost, spans.beyond_fewest(tree, *footprint)))


def held_excess(problem: ProblemData, gang: GangData) -> int:
    return excess(problem.tree, spans.held_footprint(gang)) if gang.held else 0


def added_hops(problem: ProblemData, gang: GangData, change: Change) -> int:
    if not (spec := placed_as(gang, change)):
        return 0
    return excess(problem.tree, spans.footprint(spec, change.pods)) - held_excess(problem, gang)


def may_span_nodes(problem: ProblemData, gang: GangData) -> bool:
    return any(len(s.anchors) + sum(s.pod_sets[at].most for at in s.networked) > 1 for s in specs_of(gang))


OBJECTIVES = [Objective(Measure.EXCESS_HOPS, may_span_nodes, cost=added_hops, held=held_excess)]
