"""The bounds of a plan, as totals that a person can read."""

import math

from closeknit.models import Bounds, Term
from closeknit.models.steps import Measure
from closeknit.models.units import from_thousandths
from closeknit.solver.problem.data import ProblemData
from closeknit.solver.solution.objective import Bound, Costs, LexicographicObjective


def summary(
    problem: ProblemData, goal: LexicographicObjective, costs: Costs, bounds: list[Bound], most_gpus: int
) -> Bounds:
    """A total adds up one bound for each stage, of those that are sure to hold for the optimal plan."""
    lower_bounds = goal.lower_bounds(goal.known_of_the_optimum(costs, bounds), bounds)
    gap = goal.first_gap(costs, bounds)

    def total(measure: Measure) -> int:
        return sum(lower_bounds[at] for at, step in enumerate(goal.steps) if step.measure == measure)

    work, hops = -total(Measure.WORK), total(Measure.EXCESS_HOPS)
    weights = set(problem.tree.hop_cost[1:])
    evicts = any(gang.held for gang in problem.gangs)
    # With unlike level costs it is the weighted hops that are bounded, and those say little of the plain.
    excess = 2 * math.ceil(hops / max(weights)) if len(weights) == 1 or not evicts else None
    gpus = min(most_gpus, work - total(Measure.EXTRAS))
    shares = any(one.pod_type.share for gang in problem.gangs if gang.spec for one in gang.spec.pod_sets)
    return Bounds(
        gpus=from_thousandths(gpus if shares else gpus - gpus % 1000),
        work=from_thousandths(work),
        broken_preferences=total(Measure.BROKEN_PREFERENCES),
        excess_hops=excess,
        locality_loss=total(Measure.LOCALITY_LOSS),
        open=Term.of(goal.steps[gap], lower_bounds[gap]) if gap < goal.provable else None,
    )
