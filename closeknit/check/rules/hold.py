"""A gang on hold gets no new pod."""

from closeknit.check.context import Faults, PlanContext


def check(context: PlanContext) -> Faults:
    for placed in context.gangs:
        if placed.gang.hold:
            yield placed.gang.name, f"it is on hold: {placed.gang.hold}"
