"""A queue stays within its limits, and its gangs that are not preemptible within its quotas.

What a queue is guaranteed counts toward the limits above it, used or not.

A `limit` holds in all, or for each model that it lists. Each entry of a queue's `resources` binds as its
`limit` and `quota` do, for one resource, in all or under one flavor. A `guarantee` without a flavor also
counts toward the size of the cluster: what the usable nodes have, and what is held on the others. Where this
sum is too large already, a plan may not raise it.

A limit or quota may stay exceeded, if the plan places nothing that counts toward it, and a move places its
pods. An unnamed GPU is of its node's first GPU's model.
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
