"""The bounds of a plan, as totals that a person can read."""

import math

from closeknit.models import Bounds, Term
from closeknit.models.steps import Measure
from closeknit.models.units import from_thousandths
from closeknit.solver.goal import Bound, Costs, Goal
from closeknit.solver.index import Index


def summary(index: Index, goal: Goal, costs: Costs, bounds: list[Bound], most_gpus: int) -> Bounds:
    """A total adds up one bound for each stage, of those that are sure to hold for the optimal plan."""
    floors = goal.floors(goal.known_of_the_optimum(costs, bounds), bounds)
    gap = goal.first_gap(costs, bounds)

    def total(measure: Measure) -> int:
        return sum(floor for step, floor in zip(goal.steps, floors, strict=True) if step.measure == measure)

    work, hops = -total(Measure.WORK), total(Measure.EXCESS_HOPS)
    weights = set(index.tree.hop_cost[1:])
    evicts = any(member.held for member in index.gangs)
    # With unlike level costs it is the weighted hops that are bounded, and those say little of the plain.
    excess = 2 * math.ceil(hops / max(weights)) if len(weights) == 1 or not evicts else None
    gpus = min(most_gpus, work - total(Measure.EXTRAS))
    shares = any(part.kind.share for member in index.gangs if member.shape for part in member.shape.parts)
    return Bounds(
        gpus=from_thousandths(gpus if shares else gpus - gpus % 1000),
        work=from_thousandths(work),
        broken_preferences=total(Measure.BROKEN_PREFERENCES),
        excess_hops=excess,
        locality_loss=total(Measure.LOCALITY_LOSS),
        open=Term.of(goal.steps[gap], floors[gap]) if gap < goal.provable else None,
    )
