"""Pod by pod, the node with the best score, as in KubeNexus: near the gang's other pods, and full."""

import numpy as np

from closeknit.numerics.arrays import Ints
from closeknit.placers.builtin.confined import confined
from closeknit.placers.job import PendingJob
from closeknit.placers.room import Room

_NEARNESS = (40, 30, 20, 10)
"""From the narrowest level up: minus this with none of the gang in the node's domain, plus with all."""


def node_score(job: PendingJob, room: Room) -> list[int] | None:
    """KubeNexus's rule: pod by pod, the fullest node near the job's other pods."""
    return confined(_pick, job, room)


def _pick(room: Room, slots: Ints, pods: int, earlier: list[int]) -> list[int]:
    levels = list(zip(_NEARNESS, map(room.domain_of, room.levels[-2::-1]), strict=False))
    free_gpus, gpus, at_first = room.free_gpus, np.maximum(1, room.gpus), np.maximum(1, room.slots)
    slots, nodes = slots.copy(), list(earlier)
    for _ in range(pods):
        taken = np.bincount(nodes, minlength=len(slots)) if nodes else 0
        free = free_gpus * (1 - taken / at_first)
        score = 100 * (1 - free / gpus)
        for points, domains in levels if nodes else ():
            share = np.bincount(domains[nodes], minlength=len(domains))[domains] / len(nodes)
            score += points * (2 * share - 1)
        nodes.append(int(np.where(slots > 0, score, -np.inf).argmax()))
        slots[nodes[-1]] -= 1
    return nodes[len(earlier) :]
