"""A queue stays within its limits, and its gangs that are not preemptible within its quotas.

What a queue is guaranteed counts toward the limits above it, used or not.
"""

from closeknit.check.context import Faults, PlanContext
from closeknit.state.gangs.flavors import given


def limits(context: PlanContext) -> Faults:
    if not context.round.queues or not context.standing.caps.all:
        return
    caps, sites, before = context.standing.caps, context.cluster.sites, context.standing.used
    after, last = before.copy(), dict[int, str]()
    for evicted in context.evicted.values():
        gang = evicted.gang
        after.subtract(caps.used_by(gang, evicted.gone.pods, given(gang, evicted.standing.held, sites)))
    for placed in context.gangs:
        gang, pods = placed.gang, placed.new.pods
        used = caps.used_by(gang, pods, given(gang, pods, sites, placed.kept))
        after.update(used)
        last |= dict.fromkeys(used, gang.name)
    for cap, name in last.items():
        if fault := caps.fault(cap, before, after):
            yield name, fault
