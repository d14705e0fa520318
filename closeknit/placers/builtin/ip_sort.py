"""TopologyIPSort: one pod a node, in the largest racks, by IP address. Its known defects are left out."""

import numpy as np

from closeknit.numerics.arrays import Ints
from closeknit.placers.builtin.confined import confined
from closeknit.placers.job import PendingJob
from closeknit.placers.room import Room


def ip_sort(job: PendingJob, room: Room) -> list[int] | None:
    """TopologyIPSort's rule: one pod a node, in the largest racks, by IP address."""
    return confined(_pick, job, room)


def _pick(room: Room, slots: Ints, pods: int, _: list[int]) -> list[int]:
    """A unit is one node here, since `confined` keeps slices whole. That leaves two of its three steps."""
    rack_of, ordered = room.domain_of((None, *room.levels)[-2]), room.by_address
    feasible = ordered[slots[ordered] > 0]
    if len(feasible) < pods:
        return []
    sizes = np.bincount(rack_of[feasible])
    racks = np.argsort(-sizes, kind="stable")
    even = np.flatnonzero(sizes[racks] * np.arange(1, len(racks) + 1) == pods)
    each = sizes[racks[even[0]]] if len(even) else pods
    chosen: list[int] = []
    for rack in racks:
        chosen += feasible[rack_of[feasible] == rack][: min(each, pods - len(chosen))].tolist()
        if len(chosen) == pods:
            break
    ranked: list[int] = feasible[np.isin(feasible, chosen)].tolist()
    return ranked
