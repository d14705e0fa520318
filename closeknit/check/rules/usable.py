"""A pod starts only on a node that has a machine and is schedulable."""

from closeknit.check.context import Faults, PlanContext
from closeknit.state.cluster.selection import closed


def check(context: PlanContext) -> Faults:
    for placed in context.roles:
        for site in placed.sites:
            if why := closed(site):
                yield placed.gang, f"{placed.role.name} is on {site.node.name}, which {why}"
