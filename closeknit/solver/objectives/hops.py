"""Span the fewest domains. Each one beyond the fewest costs two hops, weighed by its level."""

from closeknit.models.steps import Measure
from closeknit.solver.objectives.objective import Objective, placed_as, specs_of
from closeknit.solver.problem import spans
from closeknit.solver.problem.data import GangData, ProblemData
from closeknit.solver.problem.specs import Change
from closeknit.solver.problem.tree import Tree


def excess(tree: Tree, walk: spans.Walk) -> int:
    return sum(
        [
            cost * domains
            for cost, domains in zip(tree.hop_cost, spans.beyond_fewest(tree, *walk), strict=False)
        ]
    )


def held_excess(problem: ProblemData, data: GangData) -> int:
    return excess(problem.tree, spans.held_walk(data)) if data.held else 0


def _cost(problem: ProblemData, data: GangData, change: Change) -> int:
    spec = placed_as(data, change)
    return excess(problem.tree, spans.walk(spec, change.pods)) - held_excess(problem, data) if spec else 0


def may_span_nodes(problem: ProblemData, data: GangData) -> bool:
    return any(
        len(s.anchors) + sum(s.pod_sets[pod_set].most for pod_set in s.walked) > 1 for s in specs_of(data)
    )


OBJECTIVES = (
    Objective(
        Measure.EXCESS_HOPS,
        may_span_nodes,
        cost=_cost,
        least=lambda problem, data: -held_excess(problem, data),
    ),
)
