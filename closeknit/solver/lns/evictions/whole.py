"""Solve all stages of a round in one eviction model. Only values are held, so its bounds are the round's."""

from closeknit.models.steps import EVICTED, Measure, Step
from closeknit.solver.construct.insertion import GreedyInsertion
from closeknit.solver.cpsat.linear import Limit
from closeknit.solver.lns.evictions.solving import ModelSolver
from closeknit.solver.milp.eviction.bins import Bins
from closeknit.solver.milp.eviction.formulation import formulate
from closeknit.solver.milp.eviction.model import EvictionModel, Scope
from closeknit.solver.milp.eviction.reading import carry_out
from closeknit.solver.solution.incumbent import Incumbent
from closeknit.solver.solution.solution import Solution
from closeknit.solver.state.losses import stage_of

_COLUMNS = 1000
_COLUMNS_PER_SECOND = 250


def can_prove(best: Incumbent, bins: Bins, seconds: float) -> bool:
    """The model knows no release of an overdue gang."""
    problem, goal = best.problem, best.goal
    pod_sets = sum(len(problem.spec_of(gang).pod_sets) for gang in goal.gangs)
    columns = 2 * pod_sets * len(bins.samples) + len(bins.evictable) * len(goal.stages)
    is_small = columns <= _COLUMNS + _COLUMNS_PER_SECOND * min(seconds, 60)
    return is_small and all(gang.state != "overdue" for gang in problem.gangs)


def solve_all_stages(best: Incumbent, bins: Bins, seconds: float, seed: int) -> bool:
    """From the first open step on. Says whether it came to the end.

    The second model is larger. It is for the movers' locality, or for a step whose answer did not hold.
    """
    goal, limit = best.goal, Limit(until=best.budget.now() + seconds)
    moved = goal.position.get(Step(EVICTED, Measure.MOVED))
    ends = {False: goal.provable} if moved is None else {False: moved + 1, True: goal.provable}
    for packs, end in ends.items():
        if best.gap() < end:
            model = formulate(Solution(best.problem), goal, bins, Scope(list(goal.gangs), None, True, packs))
            if not _descend(best, model, ModelSolver(model, best.decisions, best.budget, limit, seed), end):
                return False
    return True


def _descend(best: Incumbent, model: EvictionModel, solver: ModelSolver, end: int) -> bool:
    for bound, values, is_new in solver.descend(best.costs[: best.gap()], end):
        best.prove([bound])
        if values and is_new:
            _offer(best, model, values, bound.position)
        if best.gap() >= end or bound.position == end - 1:
            return True
    return False


def _offer(best: Incumbent, model: EvictionModel, values: list[int], position: int) -> None:
    """As it is, and with greedy's places for the stages that the descent has not reached."""
    solution, stage = model.solution, best.goal.steps[position].stage
    checkpoint, steps, solution.wasted = solution.checkpoint(), solution.steps, 0
    if carry_out(model, values):
        best.offer(solution)
        changes = solution.decisions.items()
        solution.remove(gang for gang, change in changes if stage_of(best.problem, gang, change) > stage)
        GreedyInsertion(solution).fill(best.goal.gangs)
        if not solution.audit(solution.decisions):
            best.offer(solution)
    solution.rollback(checkpoint)
    best.budget.spend(1 + (solution.steps - steps) / 120)
