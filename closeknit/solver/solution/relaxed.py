"""The most room that evictions could make."""

from collections.abc import Hashable

from closeknit.models.steps import Stage
from closeknit.solver.problem.data import GangData
from closeknit.solver.rules.preemption import claimants, may_preempt
from closeknit.solver.solution.solution import Solution


def without_evictable(empty: Solution, up_to: Stage | None = None, moves: bool = True) -> Solution:
    """The cluster without every pod that might be stopped for the stages up to one, or for any."""
    problem = empty.problem
    causes = (
        claimants(one for one in problem.gangs if up_to is None or one.stage <= up_to)
        if problem.evictable
        else []
    )
    verdicts: dict[Hashable, bool] = {}

    def is_outranked(data: GangData) -> bool:
        if (rank := data.rank) not in verdicts:
            verdicts[rank] = any(may_preempt(problem, cause, data) for cause in causes)
        return verdicts[rank]

    victims = [
        gang
        for gang, data in enumerate(problem.gangs)
        if (data.full_spec and (moves or data.state == "overdue"))
        or (data.preemptible and is_outranked(data))
    ]
    solution = Solution(problem) if victims else empty
    for gang in victims:
        solution.stop(gang, problem.gangs[gang].every_position, gang)
    return solution
