"""`stranded`, `opened` and `waited`: what a plan leaves for later rounds."""

from closeknit.check.context import PlanContext
from closeknit.check.measures.accumulator import CostAccumulator
from closeknit.models.queue import TIER_WEIGHTS
from closeknit.models.steps import LAST, Measure
from closeknit.state.queues.tree import DEFAULT_TIER

_GI = 2**30


def count(context: PlanContext, totals: CostAccumulator) -> None:
    waits = [int(placed.gang.waited) for placed in context.gangs if placed.kind not in ("moved", "grown")]
    totals.add(LAST, Measure.STRANDED, _stranded(context))
    totals.add(LAST, Measure.OPENED, _opened(context))
    totals.add(LAST, Measure.WAITED, -sum(waits))


def _stranded(context: PlanContext) -> int:
    standing, total = context.standing, 0
    for placed in context.roles:
        wanted = placed.role.gpu_memory
        if wanted and not placed.role.gpu_share:
            weight = TIER_WEIGHTS[DEFAULT_TIER]
            if context.round.queues:
                weight = standing.queues[standing.gangs[placed.gang].queue].tier_weight
            sizes = [gpu.memory or 0 for pod, site in placed.pods.values() for gpu in site.layout.named(pod)]
            total += weight * sum([int((size - wanted) // _GI) for size in sizes if size > wanted])
    return total


def _opened(context: PlanContext) -> int:
    """GPUs of the idle nodes, and of the idle domains of the level above them, that get a GPU pod."""
    sites = {site for placed in context.roles if placed.role.gpus for site in placed.sites}
    entered = {domain for site in sites for domain in site.domains[-2:]}
    return sum(map(context.cluster.domain_gpus.__getitem__, entered - context.running.busy_domains))
