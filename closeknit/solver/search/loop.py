"""The search after greedy: a list of operators, which take turns until the bounds are met or time is up."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from closeknit.solver.search import operators
from closeknit.solver.search.context import SearchContext
from closeknit.solver.search.request import InitialSolution, SearchRequest
from closeknit.solver.solution.budget import Budget
from closeknit.solver.solution.incumbent import Incumbent, Report

Operator = Callable[[SearchContext], None]
"""It offers plans and bounds to `context.best` for about `context.slot` seconds, if it can help at all."""

OPENING: list[Operator] = [
    operators.recreate_in_a_sequel,
    operators.solve_with_victims,
    operators.settle_spines,
    operators.recreate_around_evictions,
    operators.dive_once,
    operators.tighten_bounds,
    operators.solve_small_round,
    operators.end_if_played_out,
]
EACH_TURN: list[Operator] = [
    operators.branch_and_bound,
    operators.recreate_what_the_milp_cannot_see,
    operators.dive_again,
    operators.recreate_where_the_milp_trails,
    operators.dive_at_another_level,
    operators.solve_neighbourhoods,
    operators.trade_in_spines,
    operators.solve_with_victims,
    operators.settle_spines,
    operators.tighten_bounds,
]
CLOSING: list[Operator] = [operators.polish_fit]


def search(
    request: SearchRequest, budget: Budget, initial: Callable[[], InitialSolution], report: Report
) -> None:
    """Report ever better plans and bounds. `initial` waits for greedy's."""
    with ThreadPoolExecutor(1) as pool:
        context = SearchContext(request, Incumbent(request.problem, request.goal, budget, report), pool)
        operators.dive_while_greedy_runs(context)
        context.start_from(initial())
        for operator in OPENING:
            operator(context)
        while context.next_turn():
            for operator in EACH_TURN:
                operator(context)
        for operator in CLOSING:
            operator(context)
        report(None)
