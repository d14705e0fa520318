"""How other schedulers place one gang at a time, to compare the solver with."""

from dataclasses import dataclass
from functools import partial

from closeknit.planning.replay.baselines import best_fit, ip_sort, node_score, slurm_tree
from closeknit.planning.replay.baselines.confined import confined
from closeknit.planning.replay.baselines.request import Choose


@dataclass(frozen=True)
class Baseline:
    choose: Choose
    reserves: bool = False
    """It reserves nodes for the gangs that do not fit. Otherwise every gang that fits may pass them."""


BASELINES = {
    "best-fit": Baseline(best_fit.choose),
    "slurm": Baseline(partial(confined, slurm_tree.pick), reserves=True),
    "ip-sort": Baseline(partial(confined, ip_sort.pick)),
    "node-score": Baseline(partial(confined, node_score.pick)),
}
