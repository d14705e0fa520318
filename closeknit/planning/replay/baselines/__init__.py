"""How other schedulers place one gang at a time, to compare the solver with."""

from dataclasses import dataclass

from closeknit.planning.replay.baselines import best_fit, ip_sort, node_score, slurm_tree
from closeknit.planning.replay.baselines.request import Choose


@dataclass(frozen=True)
class Baseline:
    choose: Choose
    reserves: bool = False
    """It holds nodes for the first gang that does not fit. Otherwise every gang that fits may pass it."""


BASELINES = {
    "best-fit": Baseline(best_fit.choose),
    "slurm": Baseline(slurm_tree.choose, reserves=True),
    "ip-sort": Baseline(ip_sort.choose),
    "node-score": Baseline(node_score.choose),
}
