"""`mended`, `starving`, `work` and `extras`: what a plan gets running."""

from closeknit.check.context import PlanContext
from closeknit.check.measures.accumulator import CostAccumulator
from closeknit.models.steps import Measure


def count(context: PlanContext, totals: CostAccumulator) -> None:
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
                totals.add(stage, Measure.STARVING, -work, -placed.gang.waited)
        for new in placed.new.roles:
            role = new.role
            if role.min_replicas is None:
                continue
            extras = max(0, len(new.pods) - max(0, role.minimum - len(new.held)))
            totals.add(stage, Measure.EXTRAS, -extras * (role.milli_gpus or 1))
            if placed.kind == "afresh":
                totals.gpus += extras * role.milli_gpus
