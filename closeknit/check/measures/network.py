"""`excessHops` and `imbalance`: how a gang lies in the tree.

With `balance`, `imbalance` is the pods in the fullest of the narrowest domains above `node`, if the gang
spans several.
"""

from collections import Counter
from operator import mul

from closeknit.check.context import PlanContext
from closeknit.check.measures.accumulator import CostAccumulator
from closeknit.models.steps import Measure
from closeknit.state.gangs.hops import hops, ring
from closeknit.state.gangs.pods import GangPods


def count(context: PlanContext, totals: CostAccumulator) -> None:
    cluster = context.cluster
    weights = [context.round.level_costs.get(level, 1) for level in cluster.levels]

    def add(pods: GangPods, sign: int) -> int:
        crossed, excess = hops(cluster, pods)
        if crossed:
            totals.hops += sign * crossed
            totals.excess_hops += sign * sum(excess)
            totals.add(placed.charged_to, Measure.EXCESS_HOPS, sign * sum(map(mul, excess, weights)))
            if pods.gang.topology.balance and context.round.levels:
                totals.add(placed.charged_to, Measure.IMBALANCE, sign * _imbalance(pods))
        return crossed

    for placed in context.gangs:
        totals.hops_by_gang[placed.gang.name] = add(placed.after, 1) if len(placed.after.sites) > 1 else 0
        if placed.before:
            add(placed.before, -1)


def _imbalance(pods: GangPods) -> int:
    loads = Counter(site.domains[-2] for placed in ring(pods) for _, site in placed.pods.values())
    return max(loads.values()) if len(loads) > 1 else 0
