"""Other schedulers, to compare the solver with: each is a placer, under an order of the queue."""

from collections.abc import Callable
from dataclasses import dataclass

from closeknit.placers import PendingJob, Room, best_fit, ip_sort, node_score, slurm_tree

Choose = Callable[[PendingJob, Room], list[int] | None]
"""A placer whose answer needs no check."""


@dataclass(frozen=True)
class Baseline:
    choose: Choose
    reserves: bool = False
    """It reserves nodes for the gangs that do not fit. Otherwise every gang that fits may pass them."""


BASELINES = {
    "best-fit": Baseline(best_fit),
    "slurm": Baseline(slurm_tree, reserves=True),
    "ip-sort": Baseline(ip_sort),
    "node-score": Baseline(node_score),
}
