"""Slurm's topology/tree: leaves are added one by one, each as near to the others as it can be."""

import numpy as np

from closeknit.numerics.arrays import Ints
from closeknit.planning.replay.baselines.request import PlacementRequest


def pick(request: PlacementRequest, slots: Ints, pods: int, _: list[int]) -> list[int]:
    tree, leaf = request.tree, request.tree.node - 1
    above = [np.arange(len(tree.parent[leaf]))]  # each leaf's domain, from the leaves upward
    for depth in range(leaf, 1, -1):
        above.append(tree.parent[depth][above[-1]])
    left = np.bincount(tree.domain[leaf], slots).astype(np.int64)
    distance, nodes = np.zeros(len(left), np.int64), list[int]()
    while rest := pods - len(nodes):
        rooms = [np.bincount(domains, left)[domains] for domains in above]
        # The tightest leaf that holds the rest; else by its switches in the same way; else the roomiest.
        fits = [np.where(room >= rest, room, np.inf) for room in rooms]
        best = np.lexsort([-left, *fits[::-1], distance, left == 0])[0]
        # The leaves under one switch are nearest to each other, so one that it needs whole is taken at once.
        up = max((up for up, room in enumerate(rooms) if room[best] <= rest), default=0)
        taken = (above[up] == above[up][best]) & (left > 0)
        inside = np.flatnonzero(slots * taken[tree.domain[leaf]])
        nodes += np.repeat(inside, np.minimum(slots[inside], rest))[:rest].tolist()
        left[taken] = 0
        distance += np.count_nonzero(taken) * sum(domains != domains[best] for domains in above)
    return nodes
