"""What a plan starts, and what it stops.

- `mended`, `starving`: the work of such gangs, a step for each value of `waited`, from the longest.
- `fairness`: for each queue, the largest sum of needs of the stage's placed gangs that fits its fair share,
  after what it held and the needs placed in earlier stages. It is void if all gangs are in one queue.
- `work`: the GPUs of needs. A gang that is started or mended with none counts as one.
- `preemptedOwners`: in a stage within quota, the GPUs of victims that lie under a quota and in no queue that
  borrows.
- `preempted`: GPUs, a step for each priority of victim. An eviction of no GPUs counts as one.
- `extras`: their GPUs. An extra pod without GPUs counts as a thousandth.
- `lostWork`: the GPUs of `preempted` × `sinceCheckpoint`, or else `ranFor`, or else 0, rounded up to a
  minute.
- `moved`: the GPUs moved, or held by a gang that is placed afresh. None count as one.
"""

from collections import Counter, defaultdict

from closeknit.check.context import PlanContext
from closeknit.check.measures.accumulator import CostAccumulator
from closeknit.models.steps import EVICTED, WITHIN_QUOTA, Measure
from closeknit.state.queues.subset_sum import largest_sum


def count(context: PlanContext, totals: CostAccumulator) -> None:
    _work(context, totals)
    _fairness(context, totals)
    _evictions(context, totals)


def _work(context: PlanContext, totals: CostAccumulator) -> None:
    """`mended`, `starving`, `work` and `extras`: what a plan gets running."""
    for placed in context.gangs:
        if placed.kind == "moved":
            continue
        standing, stage = placed.standing, placed.stage
        totals.gangs += 1
        # A gang placed afresh gains only what it lacked: the rest of its minimum has moved.
        totals.gpus += standing.need if placed.kind == "afresh" else placed.new.gpus
        if placed.kind != "grown":
            work = standing.need or 1000
            totals.add(stage, Measure.WORK, -work)
            if placed.kind != "started":
                totals.add(stage, Measure.MENDED, -work, -placed.gang.waited)
            elif standing.starving:
                totals.add(stage, Measure.STARVING, -work, placed.standing.turn[2])
        for new in placed.new.roles:
            role = new.role
            if role.min_replicas is None:
                continue
            extras = max(0, len(new.pods) - max(0, role.minimum - len(new.held)))
            totals.add(stage, Measure.EXTRAS, -extras * (role.milli_gpus or 1))
            if placed.kind == "afresh":
                totals.gpus += extras * role.milli_gpus


def _fairness(context: PlanContext, totals: CostAccumulator) -> None:
    """`fairness`: the GPUs of placed gangs that wholly fit their queue's fair share."""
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


def _evictions(context: PlanContext, totals: CostAccumulator) -> None:
    """`preemptedOwners`, `preempted`, `lostWork` and `moved`: what a plan stops. A release costs nothing."""
    for evicted in context.evicted.values():
        gpus = evicted.gone.gpus
        if evicted.entry.action == "move":
            totals.moved_gpus += gpus
            totals.add(EVICTED, Measure.MOVED, gpus or 1000)
        elif not evicted.own:
            totals.preempted_gpus += gpus
            totals.add(evicted.stage, Measure.PREEMPTED, gpus or 1000, -evicted.gang.priority)
            totals.add(EVICTED, Measure.LOST_WORK, (gpus or 1000) * evicted.gang.unsaved_minutes)
            if evicted.stage.group == WITHIN_QUOTA and context.standing.is_owner(evicted.gang.name):
                totals.add(evicted.stage, Measure.PREEMPTED_OWNERS, gpus or 1000)
