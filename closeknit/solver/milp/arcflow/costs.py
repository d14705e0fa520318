"""The measures that the arc-flow model carries, and one weighted sum of them to steer by."""

import numpy as np

from closeknit.models.steps import Measure
from closeknit.numerics.arrays import Floats
from closeknit.solver.problem.tree import Tree

MEASURES = (
    *(Measure.FAIRNESS, Measure.WORK, Measure.EXTRAS, Measure.SLOWDOWN),
    *(Measure.BROKEN_PREFERENCES, Measure.EXCESS_HOPS, Measure.LOCALITY_LOSS),
)
FAIR, WORK, EXTRAS, SLOWDOWN, BROKEN, HOPS, LOSS, NUDGE = range(8)
"""A nudge steers the search, and is no part of any bound."""

UNITS = np.array([1000, 1000, 1000, 1000, 1, 2, 5])
PER_GPU = 50.0
POINT = 0.002


def weights(tree: Tree) -> Floats:
    """One more domain at the dearest level weighs 1."""
    per_unit = [2 * PER_GPU, PER_GPU, 30, 25, 20, 2 / max(tree.hop_cost), 5 * POINT]
    return np.append(np.array(per_unit) / UNITS, 1)


def span_cost(tree: Tree, depth: int) -> float:
    return tree.hop_cost[depth] / max(tree.hop_cost)


def costs(
    fair: float = 0,
    work: float = 0,
    extras: float = 0,
    slowdown: float = 0,
    broken: float = 0,
    hops: float = 0,
    loss: float = 0,
    nudge: float = 0,
) -> tuple[float, ...]:
    return -fair, -work, -extras, slowdown, broken, hops, loss, nudge
