"""A patient gang takes only a place at its preferred level, or as good as the empty cluster offers."""

from closeknit.check.context import Faults, PlanContext
from closeknit.check.rules.together import apart
from closeknit.state.gangs.hops import hops


def check(context: PlanContext) -> Faults:
    for placed in context.gangs:
        if not placed.standing.patient:
            continue
        gang = placed.gang
        if gang.topology.preferred:
            if how := apart(context.cluster, placed.new.sites, (), gang.topology.preferred):
                yield gang.name, f"it {how}, and is still waiting for one"
        elif excess := sum(hops(context.cluster, placed.new)[1]):
            best = context.standing.patient_excess(gang)
            if excess > best:
                yield gang.name, f"it has {excess} excess hops, and is still waiting for a place with {best}"
