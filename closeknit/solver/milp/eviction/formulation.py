"""A whole eviction model: its columns, then each rule and cost."""

from closeknit.solver.milp.eviction import capacity, costs, evictions, network, packing, queues
from closeknit.solver.milp.eviction.bins import Bins
from closeknit.solver.milp.eviction.model import EvictionModel, Scope
from closeknit.solver.solution.objective import LexicographicObjective
from closeknit.solver.solution.solution import Solution


def formulate(solution: Solution, goal: LexicographicObjective, bins: Bins, scope: Scope) -> EvictionModel:
    model = EvictionModel(solution, goal, bins, scope)
    for module in (capacity, network, evictions, queues, costs, packing):  # the others build on the first
        for add_rows in module.ROWS:
            add_rows(model)
    return model
