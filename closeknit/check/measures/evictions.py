"""`preemptedOwners`, `preempted` and `moved`: what a plan stops. A release costs nothing."""

from closeknit.check.context import PlanContext
from closeknit.check.measures.accumulator import CostAccumulator
from closeknit.models.steps import WITHIN_QUOTA, Measure


def count(context: PlanContext, totals: CostAccumulator) -> None:
    for evicted in context.evicted.values():
        gpus = evicted.gone.gpus
        if evicted.entry.action == "move":
            totals.moved_gpus += gpus
            totals.add(evicted.stage, Measure.MOVED, gpus or 1000)
        elif not evicted.own:
            totals.preempted_gpus += gpus
            totals.add(evicted.stage, Measure.PREEMPTED, gpus or 1000, -evicted.gang.priority)
            if evicted.stage.group == WITHIN_QUOTA and context.standing.is_owner(evicted.gang.name):
                totals.add(evicted.stage, Measure.PREEMPTED_OWNERS, gpus or 1000)
