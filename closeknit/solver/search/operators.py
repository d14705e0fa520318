"""The operators of the search, each with when it is worth its time."""

from closeknit.solver.construct.insertion import GreedyInsertion
from closeknit.solver.cpsat.whole import solve_whole
from closeknit.solver.milp.arcflow.search import ArcFlowSearch
from closeknit.solver.search.context import SearchContext
from closeknit.solver.search.cores import cores
from closeknit.solver.solution.solution import Solution

_FEW_GANGS = 8
_BRIEF = 0.06
"""Seconds."""
_POLISH = 0.1
"""Seconds for fit, once the other objectives are proven. It gets no more than a third of a lull."""


def dive_while_greedy_runs(context: SearchContext) -> None:
    """Not where stages may evict: a dive trades the later ones away, and `settle_spines` goes first."""
    is_shared = bool(context.best.problem.evictable) and len(context.best.goal.stages) > 1
    at_once = not context.budget.counted and not context.request.follows_greedy and not is_shared
    if at_once and not context.request.is_sequel and len(context.best.goal.gangs) > _FEW_GANGS:
        _add_milp(context)


def recreate_in_a_sequel(context: SearchContext) -> None:
    """Where the lull is too short to build a model in. A gain lengthens it for the other operators."""
    is_brief = context.request.is_sequel and context.budget.lull < _BRIEF
    if is_brief and context.best.problem.evictable and not context.is_small:
        context.ruin_and_recreate.run(context.budget.left)


def solve_with_victims(context: SearchContext) -> None:
    """All stages in one eviction model, if that is small. Where it leads, for most of the time."""
    if _has_victims(context):
        most, turns = 2 * context.budget.left / 3, 4 * context.slot_of(context.turn + 1)
        context.evictions.solve_whole(most if context.evictions.leads else min(most, turns))


def settle_spines(context: SearchContext) -> None:
    """Gains that cost no stage anything. Where the round turns on evictions, all that there are."""
    if not _has_victims(context) or context.is_played_out:
        return
    if context.evictions.leads and (context.turn or not context.is_small):
        context.evictions.settle(others=8 * context.slot_of(context.turn + 1))
    elif context.turn:
        context.evictions.dominate(context.slot)


def trade_in_spines(context: SearchContext) -> None:
    """Gains at one step, whatever they cost the later ones."""
    if _has_victims(context) and context.evictions.leads:
        context.evictions.descend(2 * context.slot)


def recreate_around_evictions(context: SearchContext) -> None:
    """Where a quarter of the new pods owe their room to one. Arc flow sees only the room that is free."""
    decisions = context.best.decisions
    causes = {change.cause for change in decisions.values() if change.stopped}
    pods = {gang: len(change.pods) for gang, change in decisions.items() if not change.stopped}
    owed = sum(pods.get(gang, 0) for gang in causes)
    is_done = context.best.proven or context.is_played_out
    if not context.is_small and not is_done and 4 * owed > sum(pods.values()):
        context.ruin_and_recreate.run(context.slot_of(4))


def dive_once(context: SearchContext) -> None:
    if not context.milps and context.is_open:
        _add_milp(context)


def tighten_bounds(context: SearchContext) -> None:
    for milp in context.milps:
        milp.collect()
        milp.bound()
    best = context.best
    if context.is_open and best.costs != context.bounded:
        context.bounded = best.costs
        best.prove(context.knapsack.bounds(best.costs, best.lower_bounds(), best.gap() + 1))


def solve_small_round(context: SearchContext) -> None:
    best, half = context.best, context.budget.left / 2
    if context.is_small and context.can_improve:
        solve_whole(best, min(half, 3 * _POLISH) if best.proven else half, context.request.seed, cores())
        context.is_solved_whole = best.proven


def end_if_played_out(context: SearchContext) -> None:
    """After the dive, which also knows the pods that take part of a node."""
    if context.is_played_out and not context.best.proven:
        context.budget.give_up_after(0)


def branch_and_bound(context: SearchContext) -> None:
    """In turns 1, 2, 4 and so on, as each starts from the root."""
    if context.milps and context.turn.bit_count() == 1:
        context.milps[0].branch(min(context.budget.left / 2, 2 * context.slot), context.pool)


def recreate_what_the_milp_cannot_see(context: SearchContext) -> None:
    if not context.fits_the_milp:
        context.ruin_and_recreate.run(3 * context.slot)


def dive_again(context: SearchContext) -> None:
    budget, fits = context.budget, context.fits_the_milp
    end = budget.now() + min(context.slot if fits else context.slot / 2, budget.left)
    while context.milps and budget.now() < end and not context.best.proven:
        context.milps[0].redive()
        tighten_bounds(context)
        if not fits and context.milps[0].trails():
            return


def recreate_where_the_milp_trails(context: SearchContext) -> None:
    if context.fits_the_milp and context.milps[0].trails():
        context.ruin_and_recreate.run(context.slot)


def dive_at_another_level(context: SearchContext) -> None:
    if context.levels and context.is_open:
        _add_milp(context)
        tighten_bounds(context)


def solve_neighbourhoods(context: SearchContext) -> None:
    """Greedy then fills the room that a better plan may have left."""
    best = context.best
    if not best.proven and context.neighbourhoods.run(context.slot):
        solution = Solution(best.problem, best.decisions)
        GreedyInsertion(solution).fill(best.goal.gangs)
        context.budget.spend(solution.steps / 120)
        best.offer(solution)


def polish_fit(context: SearchContext) -> None:
    if not context.is_solved_whole and context.can_improve and context.budget.left:
        context.neighbourhoods.run(min(_POLISH, context.first_lull / 3))


def _has_victims(context: SearchContext) -> bool:
    """A solver that the user has named gets the time instead."""
    return not context.request.milp_solver and context.evictions.applies


def _add_milp(context: SearchContext) -> None:
    """For the next level at which one can be built, with its first dive."""
    request, levels = context.request, context.levels
    while levels:
        milp = ArcFlowSearch(context.best, levels.pop(0), request.seed)
        if request.milp_solver:
            milp.branch_with(request.milp_solver, context.budget.left / 2)
        else:
            milp.dive()
        if milp.useful:
            if len(request.goal.stages) > 1 and context.budget.left:
                milp.dive(jointly=True)
            if levels == [None]:  # a model with a level holds the one without
                levels.clear()
            context.milps = sorted([*context.milps, milp], key=lambda one: one.record)
            return
