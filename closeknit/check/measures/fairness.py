"""`fairness`: the GPUs of placed gangs that wholly fit their queue's fair share."""

from collections import Counter, defaultdict

from closeknit.check.context import PlanContext
from closeknit.check.measures.accumulator import CostAccumulator
from closeknit.models.steps import Measure
from closeknit.state.queues.subset_sum import largest_sum


def count(context: PlanContext, totals: CostAccumulator) -> None:
    if not context.standing.fairness:
        return
    needs = defaultdict(list)
    for placed in context.gangs:
        if placed.kind != "moved" and placed.standing.need:
            needs[placed.stage, placed.standing.queue].append(placed.standing.need)
    room = {name: queue.own_share - queue.own_held for name, queue in context.standing.queues.items()}
    for (stage, queue), amounts in sorted(needs.items()):
        totals.add(stage, Measure.FAIRNESS, -largest_sum(Counter(amounts), room[queue]))
        room[queue] -= sum(amounts)
