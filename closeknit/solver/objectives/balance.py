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


def _fullest(tree: Tree, walk: spans.Walk) -> int:
    leaves = by_leaf(tree, walk[0])
    return max(leaves.values()) if len(leaves) > 1 else 0


def held_imbalance(problem: ProblemData, data: GangData) -> int:
    return _fullest(problem.tree, spans.held_walk(data))


def _cost(problem: ProblemData, data: GangData, change: Change) -> int:
    spec = placed_as(data, change)
    return (
        _fullest(problem.tree, spans.walk(spec, change.pods)) - held_imbalance(problem, data) if spec else 0
    )


def _concerns(problem: ProblemData, data: GangData) -> bool:
    return any(spec.balance for spec in specs_of(data))


OBJECTIVES = (
    Objective(
        Measure.IMBALANCE, _concerns, cost=_cost, least=lambda problem, data: -held_imbalance(problem, data)
    ),
)
