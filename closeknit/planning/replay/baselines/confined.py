"""Required levels and slices, for the baselines that have no rule of their own for them."""

from collections.abc import Callable

import numpy as np

from closeknit.numerics.arrays import Ints
from closeknit.planning.replay.baselines.request import PlacementRequest, tightest

Pick = Callable[[PlacementRequest, Ints, int, list[int]], list[int]]
"""Nodes for so many pods, from these slots, given the nodes of the gang's earlier pods. It may refuse."""


def confined(pick: Pick, request: PlacementRequest) -> list[int]:
    """The gang gets the tightest domain of its required level, and each slice the nearest with room."""
    tree = request.tree
    home = tightest(request.totals[request.within], request.pods)
    slots = request.slots * (tree.domain[request.within] == home)
    depth, size = next(iter(request.steps.items()), (request.within, request.pods))
    nodes: list[int] = []
    while len(nodes) < request.pods:
        totals = tree.totals(slots)[depth]
        for above in range(depth, -1, -1) if nodes else ():
            near = np.zeros(len(totals), bool)
            near[tree.domain[depth][tree.domain[above] == tree.domain[above][nodes[-1]]]] = True
            if (totals * near).max() >= size:
                totals = totals * near
                break
        more = pick(request, slots * (tree.domain[depth] == tightest(totals, size)), size, nodes)
        if not more:
            return []
        nodes += more
        np.subtract.at(slots, more, 1)
    return nodes
