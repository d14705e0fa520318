"""The most room that evictions could make."""

from closeknit.models.steps import Stage
from closeknit.solver.rules.preemption import claimants, may_preempt
from closeknit.solver.solution.solution import Solution


def without_evictable(empty: Solution, up_to: Stage | None = None, moves: bool = True) -> Solution:
    """The cluster without every pod that might be stopped for the stages up to one, or for any."""
    problem = empty.problem
    causes = claimants(one for one in problem.gangs if up_to is None or one.stage <= up_to)
    victims = [
        gang
        for gang, data in enumerate(problem.gangs)
        if (data.full_spec and (moves or data.state == "overdue"))
        or (data.preemptible and any(may_preempt(problem, cause, data) for cause in causes))
    ]
    solution = Solution(problem) if victims else empty
    for gang in victims:
        solution.stop(gang, problem.gangs[gang].every_position, gang)
    return solution
