"""`stranded`, `opened` and `waited`: what a plan leaves for later rounds."""

from closeknit.check.measures.tally import Tally
from closeknit.check.queues import DEFAULT_TIER
from closeknit.check.trial import Trial
from closeknit.models.queue import TIER_WEIGHTS
from closeknit.models.steps import LAST, Measure

_GI = 2**30


def count(trial: Trial, tally: Tally) -> None:
    waits = [int(placed.gang.waited) for placed in trial.gangs if placed.kind not in ("moved", "grown")]
    tally.add(LAST, Measure.STRANDED, _stranded(trial))
    tally.add(LAST, Measure.OPENED, _opened(trial))
    tally.add(LAST, Measure.WAITED, -sum(waits))


def _stranded(trial: Trial) -> int:
    standing, total = trial.standing, 0
    for placed in trial.roles:
        wanted = placed.role.gpu_memory
        if wanted and not placed.role.gpu_share:
            weight = TIER_WEIGHTS[DEFAULT_TIER]
            if trial.round.queues:
                weight = standing.queues[standing.gangs[placed.gang].queue].tier_weight
            sizes = [gpu.memory or 0 for pod, site in placed.pods.values() for gpu in site.layout.named(pod)]
            total += weight * sum([int((size - wanted) // _GI) for size in sizes if size > wanted])
    return total


def _opened(trial: Trial) -> int:
    """GPUs of the idle nodes, and of the idle domains of the level above them, that get a GPU pod."""
    sites = {site for placed in trial.roles if placed.role.gpus for site in placed.sites}
    entered = {domain for site in sites for domain in site.domains[-2:]}
    return sum(map(trial.cluster.domain_gpus.__getitem__, entered - trial.running.busy_domains))
