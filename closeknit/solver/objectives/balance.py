"""With `balance`, a gang that spans several leaves has the fewest pods in the fullest."""

from collections import Counter
from collections.abc import Iterable

from closeknit.models.steps import Measure
from closeknit.solver.objectives.objective import Objective, placed_as, specs_of
from closeknit.solver.problem import spans
from closeknit.solver.problem.data import GangData, ProblemData
from closeknit.solver.problem.specs import Change
from closeknit.solver.problem.tree import Tree


def by_leaf(tree: Tree, nodes: Iterable[int]) -> Counter[int]:
    return Counter(tree.path[tree.leaf][node] for node in nodes)


def _fullest(tree: Tree, footprint: spans.Footprint) -> int:
    leaves = by_leaf(tree, footprint[0])
    return max(leaves.values()) if len(leaves) > 1 else 0


def held_imbalance(problem: ProblemData, gang: GangData) -> int:
    return _fullest(problem.tree, spans.held_footprint(gang))


def _cost(problem: ProblemData, gang: GangData, change: Change) -> int:
    if not (spec := placed_as(gang, change)):
        return 0
    return _fullest(problem.tree, spans.footprint(spec, change.pods)) - held_imbalance(problem, gang)


def _concerns(problem: ProblemData, gang: GangData) -> bool:
    return any(spec.balance for spec in specs_of(gang))


OBJECTIVES = [Objective(Measure.IMBALANCE, _concerns, cost=_cost, held=held_imbalance)]
