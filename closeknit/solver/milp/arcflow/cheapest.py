"""The cheapest way to share a gang's pods among domains, by dynamic programming up the tree."""

import numpy as np

from closeknit.numerics.arrays import Floats, Ints
from closeknit.solver.milp.arcflow.costs import span_cost
from closeknit.solver.problem.specs import Mode
from closeknit.solver.problem.tree import Tree

MAX_CELLS = 30_000_000


def _merge(left: Floats, right: Floats, most: int) -> Floats:
    """Row by row, the least cost of each total from two tables."""
    merged = np.full((len(left), min(most + 1, left.shape[1] + right.shape[1] - 1)), np.inf)
    for taken in np.flatnonzero(np.isfinite(right).any(axis=0)).tolist():
        target = merged[:, taken : taken + left.shape[1]]
        np.minimum(target, left[:, : target.shape[1]] + right[:, taken, None], out=target)
    return merged


def cheapest(
    tree: Tree, mode: Mode, depth: int, domains: Ints, table: Floats, unit: int, jitter: list[Floats]
) -> list[tuple[int, int]] | None:
    """(domain, pods) for the first demand of a mode.

    `table[i, n]` is the cost of `n * unit` pods in `domains[i]`, at `depth`. Each domain used on the levels
    above adds its hops, and its entry in `jitter`.
    """
    demand = mode.demands[0]
    most = demand.pods // unit
    if len(domains) * most * min(most, table.shape[1] * 8) > MAX_CELLS:
        return None
    bottom = domains
    steps: list[tuple[Floats, Ints, Ints]] = []
    for above in range(depth - 1, mode.within - 1, -1):
        parents = tree.domain[above][tree.starts[above + 1][domains]]
        while True:
            first = np.flatnonzero(np.diff(parents, prepend=-1))
            if len(first) == len(parents):
                break
            # Pair off siblings. One with no partner is paired with an extra row, which holds no pods.
            rank = np.arange(len(parents)) - np.repeat(first, np.diff(first, append=len(parents)))
            left = np.flatnonzero(rank % 2 == 0)
            right = np.where(np.append(parents, -1)[left + 1] == parents[left], left + 1, len(parents))
            table = np.vstack([table, np.where(np.arange(table.shape[1]), np.inf, 0)])
            steps.append((table, left, right))
            table, parents = _merge(table[left], table[right], most), parents[left]
        domains = parents
        cuts_a_slice = np.arange(1, table.shape[1]) * unit % demand.steps[above]
        cost = np.where(cuts_a_slice, np.inf, span_cost(tree, above))
        table = np.hstack([table[:, :1], table[:, 1:] + cost + jitter[above][domains, None]])
    if table.shape[1] <= most or not np.isfinite(table[:, most]).any():
        return None
    loads = [(int(table[:, most].argmin()), most)]
    for table, left, right in reversed(steps):
        halves = []
        for row, total in loads:
            taken = np.arange(max(0, total - table.shape[1] + 1), min(total, table.shape[1] - 1) + 1)
            best = int(taken[(table[left[row], taken] + table[right[row], total - taken]).argmin()])
            halves += [(int(left[row]), best), (int(right[row]), total - best)]
        loads = [load for load in halves if load[1]]
    return [(int(bottom[row]), total * unit) for row, total in loads]
