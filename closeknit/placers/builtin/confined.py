"""Required levels and slices, for the baselines that have no rule of their own for them."""

from collections.abc import Callable

import numpy as np

from closeknit.numerics.arrays import Ints
from closeknit.placers.job import PendingJob
from closeknit.placers.room import Room

Pick = Callable[[Room, Ints, int, list[int]], list[int]]
"""Nodes for so many pods, from these slots, given the nodes of the gang's earlier pods. It may refuse."""
_NEVER = np.iinfo(np.int64).max


def confined(pick: Pick, job: PendingJob, room: Room) -> list[int] | None:
    """The gang gets the tightest domain of its required level, and each slice the nearest with room."""
    slots = room.slots.copy()
    if job.required:
        slots *= room.domain_of(job.required) == tightest(room.slots_in(job.required), job.pods)
    if not job.slices:
        return pick(room, slots, job.pods, []) or None
    level, size = job.slices[0]
    levels, domains, nodes = (None, *room.levels), room.domain_of(level), list[int]()
    while len(nodes) < job.pods:
        totals = np.bincount(domains, slots).astype(np.int64)
        for above in map(room.domain_of, levels[levels.index(level) :: -1]) if nodes else ():
            near = np.zeros(len(totals), bool)
            near[domains[above == above[nodes[-1]]]] = True
            if (totals * near).max() >= size:
                totals = totals * near
                break
        more = pick(room, slots * (domains == tightest(totals, size)), size, nodes)
        if not more:
            return None
        nodes += more
        np.subtract.at(slots, more, 1)
    return nodes


def tightest(totals: Ints, pods: int) -> int:
    """The first of the domains with the least room that suffices."""
    return int(np.where(totals >= pods, totals, _NEVER).argmin())
