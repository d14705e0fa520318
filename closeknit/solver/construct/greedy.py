"""Greedy: fill the cluster in a few orders, and keep the best."""

from collections.abc import Iterable, Sequence

from closeknit.solver.construct.ahead.given import given, keep_turns, skips_a_turn
from closeknit.solver.construct.insertion import ORDERS, GreedyInsertion, Order
from closeknit.solver.construct.patience import reserve_for_the_patient
from closeknit.solver.construct.reserve import oust
from closeknit.solver.problem.data import ProblemData
from closeknit.solver.problem.specs import Decisions
from closeknit.solver.solution.objective import Costs, LexicographicObjective
from closeknit.solver.solution.solution import Solution

_PLACEMENTS = 600
"""Further orders are tried while all of them together handle no more gangs than this."""


def _entwined(solution: Solution) -> bool:
    return bool(solution.evicted or solution.problem.tallies or solution.reservations)


def _order_matters(problem: ProblemData, goal: LexicographicObjective) -> bool:
    """An order sorts the different specs of one turn."""
    waiting = {(problem.gangs[gang].turn, problem.spec_of(gang)) for gang in goal.gangs}
    return len(waiting) > len({turn for turn, _ in waiting})


def fill_up(solution: Solution, gangs: Iterable[int]) -> None:
    """Until nothing more fits. One gang's start or eviction may bring what another lacked."""
    gang_data, before, insertion = solution.problem.gangs, -1, GreedyInsertion(solution, evicts=False)
    while before < len(solution.decisions):
        before = len(solution.decisions)
        left = (one for one in gangs if one not in solution.decisions or gang_data[one].state == "overdue")
        insertion.fill(list(left))
        if not _entwined(solution):
            return


def keep_room_of_the_patient(solution: Solution, gangs: Sequence[int], order: Order = ORDERS[0]) -> None:
    """A gang that is ousted may start elsewhere, on the room of a patient gang of a stage between."""
    while oust(solution, reserve_for_the_patient(solution, gangs)):
        GreedyInsertion(solution).fill([gang for gang in gangs if gang not in solution.decisions], order)
        fill_up(solution, gangs)


def _adopts(solution: Solution, problem: ProblemData) -> bool:
    solution.problem, solution.reservations = problem, list(problem.reservations)
    return solution.audit(solution.decisions) is None


def greedy(problem: ProblemData, goal: LexicographicObjective, hint: Decisions) -> tuple[Costs, Solution]:
    """The solution's problem has the reservations that greedy made. A hint is filled up, and wins a tie."""
    orders = ORDERS[: max(1, _PLACEMENTS // max(1, len(problem.gangs)))]
    if not _order_matters(problem, goal):
        orders = orders[:1]
    results: list[tuple[Costs, Solution]] = []
    for start, order in [({}, order) for order in orders] + ([(hint, ORDERS[0])] if hint else []):
        if results and results[-1][1].throttle_level and not start:
            continue
        solution = Solution(problem, start)
        if start and not solution.decisions:  # nothing of the hint holds
            continue
        GreedyInsertion(solution, reserves=not results).fill(goal.gangs, order)
        if not results:
            keep_turns(solution)
            problem = solution.problem = given(solution)
        if _entwined(solution):
            fill_up(solution, goal.gangs)
        keep_room_of_the_patient(solution, goal.gangs, order)
        if results and skips_a_turn(results[0][1], solution.decisions):
            continue
        if len(solution.reservations) > len(problem.reservations):
            problem = solution.problem = problem.replace(reservations=tuple(solution.reservations))
        results.append((goal.costs(solution), solution))
    # A plan made before the last reservation may trespass on it.
    results = [(costs, one) for costs, one in results if one.problem is problem or _adopts(one, problem)]
    best = min(results, key=lambda result: result[0])
    return results[-1] if hint and results[-1][0] == best[0] else best
