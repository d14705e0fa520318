"""`stranded`, `opened`, `waited` and `postponed`: what a plan leaves for later rounds.

They count new and moved pods, once for all stages.

- `stranded`: GPU memory beyond `gpuMemory`, in whole Gi for each GPU of a role that states it and no share,
  times 1 for a gold queue, 2 for silver and 3 for bronze.
- `opened`: the GPUs in idle nodes, plus those in idle narrowest domains, that get a GPU pod. Idle means that
  no GPU is in use before any eviction.
- `waited`: whole seconds, summed over the gangs that are started or mended.
- `postponed`: GPU-seconds. Ends beyond a week, and unknown ones, count as a week. Greedy heeds it for the
  first 1,000 gangs of a round.
"""

from collections import Counter

from closeknit.check.context import PlanContext
from closeknit.check.measures.accumulator import CostAccumulator
from closeknit.models.queue import TIER_WEIGHTS
from closeknit.models.steps import LAST, Measure
from closeknit.state.forecast import HORIZON
from closeknit.state.queues.tree import DEFAULT_TIER

_GI = 2**30


def count(context: PlanContext, totals: CostAccumulator) -> None:
    waits = [int(placed.gang.waited) for placed in context.gangs if placed.kind not in ("moved", "grown")]
    totals.add(LAST, Measure.STRANDED, _stranded(context))
    totals.add(LAST, Measure.OPENED, _opened(context))
    totals.add(LAST, Measure.WAITED, -sum(waits))
    if context.standing.forecast:
        totals.add(LAST, Measure.POSTPONED, _postponed(context))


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


def _postponed(context: PlanContext) -> int:
    """The GPU-seconds by which those same domains, idle or not, are expected to come idle later."""
    standing, later = context.standing, Counter[int]()
    for placed in context.gangs:
        end = int(min(HORIZON, standing.remaining(placed.gang)))
        sites = (site for role in placed.new.roles if role.role.gpus for site in role.sites)
        for domain in {domain for site in sites for domain in site.domains[-2:]}:
            later[domain] = max(later[domain], end)
    idle_in, gpus = context.running.idle_in if later else {}, context.cluster.domain_gpus
    return sum(max(0, end - idle_in.get(domain, 0)) * gpus[domain] for domain, end in later.items())
