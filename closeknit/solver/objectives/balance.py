"""With `balance`, a gang that spans several leaves has the fewest pods in the fullest."""

from collections import Counter
from collections.abc import Iterable

from closeknit.models.steps import Measure
from closeknit.solver.objectives.objective import Objective, any_spec
from closeknit.solver.problem import spans
from closeknit.solver.problem.data import GangData, ProblemData
from closeknit.solver.problem.specs import Change, GangSpec
from closeknit.solver.problem.tree import Tree


def by_leaf(tree: Tree, nodes: Iterable[int]) -> Counter[int]:
    return Counter(tree.path[tree.leaf][node] for node in nodes)


def _fullest(tree: Tree, footprint: spans.Footprint) -> int:
    leaves = by_leaf(tree, footprint[0])
    return max(leaves.values()) if len(leaves) > 1 else 0


def _held(problem: ProblemData, gang: GangData) -> int:
    return _fullest(problem.tree, spans.held_footprint(gang))


def _cost(problem: ProblemData, gang: GangData, spec: GangSpec, change: Change) -> int:
    return _fullest(problem.tree, spans.footprint(spec, change.pods))


_concerns = any_spec(lambda spec: spec.balance)
OBJECTIVES = [Objective(Measure.IMBALANCE, _concerns, _cost, held=_held, counts_held=True)]
