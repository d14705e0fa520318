"""The best single node for some pods, and the runners-up that serve the next pods like them."""

import numpy as np

from closeknit.numerics.arrays import Floats, Ints
from closeknit.solver.problem.specs import PodType
from closeknit.solver.state.capacity import ResidualCapacity

_HOST = ("cpu", "memory")
_ENOUGH = 0.5
"""A free GPU is of use while its node has this share of the cluster's mean CPU and memory for a GPU."""


class Shortlist:
    """By the best devices, the smallest GPUs, the least waste, the fullest node, and then the fullest leaf.

    A backlog has long runs of alike gangs. While only the chosen node changes, no other is ranked again.
    """

    def __init__(self, room: ResidualCapacity, pod_type: PodType, pods: int, nodes: Ints) -> None:
        """`nodes` are all that have room, and there must be one."""
        self._pod_type, self._pods, self._best = pod_type, pods, []
        for at in range(4) if len(nodes) > 1 else ():
            key = self._key(room, nodes, at)
            self._best.append(0 if key is None else key.min().item())
            nodes = nodes if key is None else nodes[key == self._best[-1]]
        self._ties, self._clock = nodes, room.clock
        self._choose(room)

    def serves(self, room: ResidualCapacity, pod_type: PodType, pods: int) -> bool:
        """Whether `node` is now the best for these pods, after the last ones have taken it."""
        if pod_type is not self._pod_type or pods != self._pods or not self._best:
            return False
        if room.changed_since(self._clock) != [self.node] * pods or not pod_type.gpus:
            return False
        if room.slots_at(pod_type, self.node) >= pods and self._no_worse(room):
            self._clock = room.clock
            return True
        self._ties = self._ties[self._ties != self.node]
        if len(self._ties):
            self._choose(room)
        else:
            self._best = []
        return bool(self._best)

    def _choose(self, room: ResidualCapacity) -> None:
        tree, nodes = room.tree, self._ties
        self.node, self._clock = int(nodes[0]), room.clock
        if len(nodes) > 1 and room.free_gpus(self.node) == room.wiring[self.node].full:
            free = tree.total(room.free_count, tree.leaf)
            self.node = int(nodes[free[tree.domain[tree.leaf][nodes]].argmin()])

    def _no_worse(self, room: ResidualCapacity) -> bool:
        node = np.array([self.node])
        keys = (self._key(room, node, at) for at in range(4))
        return [0 if key is None else key.item() for key in keys] <= self._best

    def _key(self, room: ResidualCapacity, nodes: Ints, at: int) -> Ints | None:
        """The less, the better. None if it tells no nodes apart."""
        pod_type = self._pod_type
        if at == 0:
            return -room.points(pod_type, self._pods, nodes)
        if at == 3:
            return room.free_count[nodes]
        if (at == 1) != bool(pod_type.share):  # a share minds waste more than the size of its GPU
            return (room.problem.memory[nodes] / 2**30).astype(np.int64) if pod_type.memory else None
        starved = self._starved(room, nodes)
        return room.gap(pod_type, nodes) + (0 if starved is None else starved) if pod_type.share else starved

    def _starved(self, room: ResidualCapacity, nodes: Ints) -> Ints | None:
        """How many more thousandths of GPUs the pods would leave without CPU or memory to go with them."""
        problem, pod_type, pods, gpus = room.problem, self._pod_type, self._pods, 1000 * room.tree.widest[0]
        needs = [need for need in pod_type.needs if problem.resources[need[0]] in _HOST]
        if not needs or not gpus:
            return None
        free = room.free_milli(nodes)
        before: Floats | int = 0
        after = before
        for resource, amount in needs:
            left = free - room.spare[resource][nodes] / (each := _ENOUGH * problem.total[resource] / gpus)
            before = np.maximum(before, left)
            after = np.maximum(after, left + pods * (amount / each - pod_type.milli))
        return np.subtract(after, before).astype(np.int64)
