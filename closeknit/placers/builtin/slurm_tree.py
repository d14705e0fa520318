"""Slurm's topology/tree: leaves are added one by one, each as near to the others as it can be."""

import numpy as np

from closeknit.numerics.arrays import Ints
from closeknit.placers.builtin.confined import confined
from closeknit.placers.job import PendingJob
from closeknit.placers.room import Room


def slurm_tree(job: PendingJob, room: Room) -> list[int] | None:
    """Slurm's topology/tree, without the backfill that the placer `slurm` adds to it."""
    return confined(_pick, job, room)


def _pick(room: Room, slots: Ints, pods: int, _: list[int]) -> list[int]:
    leaf_of = room.domain_of((None, *room.levels)[-2])
    left = np.bincount(leaf_of, slots).astype(np.int64)
    above = [np.arange(len(left))]  # each leaf's domain, from the leaves upward
    for level in room.levels[-2:0:-1]:
        above.append(room.parent_of(level)[above[-1]])
    distance, nodes = np.zeros(len(left), np.int64), list[int]()
    while rest := pods - len(nodes):
        rooms = [np.bincount(domains, left)[domains] for domains in above]
        # The tightest leaf that holds the rest; else by its switches in the same way; else the roomiest.
        fits = [np.where(one >= rest, one, np.inf) for one in rooms]
        best = np.lexsort([-left, *fits[::-1], distance, left == 0])[0]
        # The leaves under one switch are nearest to each other, so one that it needs whole is taken at once.
        up = max((up for up, one in enumerate(rooms) if one[best] <= rest), default=0)
        taken = (above[up] == above[up][best]) & (left > 0)
        inside = np.flatnonzero(slots * taken[leaf_of])
        nodes += np.repeat(inside, np.minimum(slots[inside], rest))[:rest].tolist()
        left[taken] = 0
        distance += np.count_nonzero(taken) * sum(domains != domains[best] for domains in above)
    return nodes
