"""How much slower a spread gang runs."""

from collections.abc import Mapping

from closeknit.models import Pod
from closeknit.models.trace import Job
from closeknit.planning.timeline.state import JobPlacement
from closeknit.state.cluster.least_excess import fewest_domains
from closeknit.state.cluster.tree import Cluster

Slowdown = float | Mapping[str, float]
"""The share of its time that a gang loses at a level where it has excess hops. One for all, or by level."""


class SlowdownModel:
    def __init__(self, cluster: Cluster, slowdown: Slowdown) -> None:
        self._cluster = cluster
        self._costs = [
            slowdown.get(level, 0) if isinstance(slowdown, Mapping) else slowdown for level in cluster.levels
        ]

    def seat(self, job: Job, pods: tuple[Pod, ...]) -> JobPlacement:
        """The job takes 1 + Σ slowdown times as long, over the levels where it spans more than it must."""
        if len(pods) == 1:
            return JobPlacement(job.gpus, pods=pods)
        paths = [self._cluster.sites[pod.node].domains for pod in pods]
        used = [len(set(domains)) for domains in zip(*paths, strict=True)]
        fewest = fewest_domains(self._cluster, round(1000 * job.gpus))
        excess = [max(0, count - least) for count, least in zip(used, fewest, strict=True)]
        lost = sum(cost for cost, more in zip(self._costs, excess, strict=True) if more and job.gpus)
        return JobPlacement(job.gpus, 1 / (1 + lost), pods, 2 * (sum(used) - len(used)), 2 * sum(excess))
