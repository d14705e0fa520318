"""An exclusive gang shares no domain of that level with another gang."""

from closeknit.check.context import Faults, PlanContext
from closeknit.check.rules.anti_affinity import avoid, repel
from closeknit.models import Affinity, Gang


def check(context: PlanContext) -> Faults:
    for placed in context.gangs:
        if placed.gang.topology.exclusive:
            yield from avoid(context, placed.new, *_as_anti_affinity(placed.gang))
    yield from repel(context, _as_anti_affinity)


def _as_anti_affinity(gang: Gang) -> list[Affinity]:
    level = gang.topology.exclusive
    return [Affinity(level=level, required=True, selector={})] if level else []
