"""Pod by pod, the node with the best score, as in KubeNexus: near the gang's other pods, and full."""

import numpy as np

from closeknit.numerics.arrays import Ints
from closeknit.planning.replay.baselines.request import PlacementRequest

_NEARNESS = (40, 30, 20, 10)
"""From the narrowest level up: minus this with none of the gang in the node's domain, plus with all."""


def pick(request: PlacementRequest, slots: Ints, pods: int, earlier: list[int]) -> list[int]:
    tree, room = request.tree, request.room
    levels = list(zip(_NEARNESS, tree.domain[-2:0:-1], strict=False))
    slots, nodes = slots.copy(), list(earlier)
    for _ in range(pods):
        taken = np.bincount(nodes, minlength=len(slots)) if nodes else 0
        free = room.free_gpus() / 1000 * (1 - taken / np.maximum(1, request.slots))
        score = 100 * (1 - free / np.maximum(1, room.gpus))
        for points, domains in levels if nodes else ():
            share = np.bincount(domains[nodes], minlength=len(domains))[domains] / len(nodes)
            score += points * (2 * share - 1)
        nodes.append(int(np.where(slots > 0, score, -np.inf).argmax()))
        slots[nodes[-1]] -= 1
    return nodes[len(earlier) :]
