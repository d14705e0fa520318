"""How much slower a spread gang runs."""

from collections.abc import Mapping

from closeknit.models import Pod
from closeknit.models.trace import Job
from closeknit.planning.timeline.state import JobPlacement
from closeknit.state.cluster.tree import Cluster
from closeknit.state.gangs.hops import ring_hops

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
        hops, excess = ring_hops(self._cluster, paths, round(1000 * job.gpus))
        lost = sum(cost for cost, more in zip(self._costs, excess, strict=True) if more and job.gpus)
        return JobPlacement(job.gpus, 1 / (1 + lost), pods, hops, sum(excess))
