"""Span the fewest domains. Each one beyond the fewest costs two hops, weighed by its level."""

import operator

from closeknit.models.steps import Measure
from closeknit.solver.objectives.objective import Objective, any_spec
from closeknit.solver.problem import spans
from closeknit.solver.problem.data import GangData, ProblemData
from closeknit.solver.problem.specs import Change, GangSpec
from closeknit.solver.problem.tree import Tree


def excess(tree: Tree, footprint: spans.Footprint) -> int:
    return sum(map(operator.mul, tree.hop_cost, spans.beyond_fewest(tree, *footprint)))


def _held(problem: ProblemData, gang: GangData) -> int:
    return excess(problem.tree, spans.held_footprint(gang)) if gang.held else 0


def _cost(problem: ProblemData, gang: GangData, spec: GangSpec, change: Change) -> int:
    return excess(problem.tree, spans.footprint(spec, change.pods))


def _may_span_nodes(spec: GangSpec) -> bool:
    return len(spec.anchors) + sum(spec.pod_sets[at].most for at in spec.networked) > 1


OBJECTIVES = [Objective(Measure.EXCESS_HOPS, any_spec(_may_span_nodes), _cost, held=_held, counts_held=True)]
