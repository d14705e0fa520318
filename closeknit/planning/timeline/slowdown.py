"""How much slower a spread gang runs."""

from closeknit.models import NODE, Pod, Round
from closeknit.models.slowdown import Slowdown
from closeknit.models.trace import Job
from closeknit.planning.timeline.state import JobPlacement
from closeknit.state.cluster.tree import Cluster
from closeknit.state.gangs.hops import ring_hops, slowed_by


class SlowdownModel:
    def __init__(self, round: Round, actual: Slowdown | None = None) -> None:
        """`actual` stands in place of the slowdown that the round's options state."""
        self._cluster = Cluster(round)
        self._round = round if actual is None else round.with_options(slowdown=actual)

    def seat(self, job: Job, pods: tuple[Pod, ...]) -> JobPlacement:
        """The job takes 1 + Σ slowdown times as long, over the levels where it spans more than it must."""
        if len(pods) == 1:
            return JobPlacement(job.gpus, pods=pods)
        paths = [self._cluster.sites[pod.node].domains for pod in pods]
        hops, excess = ring_hops(self._cluster, paths, round(1000 * job.gpus))
        lost = slowed_by(self._round.slowdown_of(job.asks), excess) if job.gpus else 0
        return JobPlacement(job.gpus, 1 / (1 + lost), pods, hops, sum(excess))


def slower(cluster: Round) -> str:
    """What a spread gang takes, in words."""
    shares = dict(zip((*cluster.levels, NODE), cluster.slowdown_of(), strict=True))
    if len(set(shares.values())) == 1:
        return (
            f"{100 * shares[NODE]:g}% longer for each level with excess hops" if shares[NODE] else "no longer"
        )
    return ", ".join(
        f"{100 * lost:g}% longer with excess hops at {at}" for at, lost in shares.items() if lost
    )
