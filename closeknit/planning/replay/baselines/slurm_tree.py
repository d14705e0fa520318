"""Slurm's topology/tree: leaves are added one by one, each as near to the others as it can be."""

import numpy as np

from closeknit.numerics.arrays import Ints
from closeknit.planning.replay.baselines.request import PlacementRequest


def pick(request: PlacementRequest, slots: Ints, pods: int, _: list[int]) -> list[int]:
    tree, leaf = request.tree, request.tree.node - 1
    above = [np.arange(len(tree.parent[leaf]))]  # each leaf's domain, from the leaves upward
    for depth in range(leaf, 0, -1):
        above.append(tree.parent[depth][above[-1]])
    slots, distance, nodes = slots.copy(), np.zeros(len(above[0]), np.int64), list[int]()
    while rest := pods - len(nodes):
        totals = tree.totals(slots)
        rooms = [totals[leaf - up][domains] for up, domains in enumerate(above)]
        # The tightest leaf that holds the rest; else by its switches in the same way; else the roomiest.
        fits = [np.where(room >= rest, room, np.iinfo(np.int64).max) for room in rooms]
        best = np.lexsort([-rooms[0], *fits[::-1], distance, rooms[0] == 0])[0]
        inside = np.flatnonzero(slots * (tree.domain[leaf] == best))
        nodes += np.repeat(inside, np.minimum(slots[inside], rest))[:rest].tolist()
        slots[inside] = 0
        distance += sum(domains != domains[best] for domains in above)
    return nodes
