"""The best single node for some pods, and the runners-up that serve the next pods like them."""

import numpy as np

from closeknit.numerics.arrays import Floats, Ints
from closeknit.solver.problem.specs import PodType
from closeknit.solver.state.capacity import ResidualCapacity
from closeknit.solver.state.ends import Postponement

_HOST = ("cpu", "memory")
_ENOUGH = 0.5
"""A free GPU is of use while its node has this share of the cluster's mean CPU and memory for a GPU."""
_MIDDLE = 2**19
_FULLNESS_BITS = 11


class Shortlist:
    """By the best devices, the smallest GPUs, the least waste, the fullest node, and then the fullest leaf.

    A backlog has long runs of alike gangs. While only the chosen node changes, no other is ranked again.
    """

    def __init__(
        self,
        room: ResidualCapacity,
        pod_type: PodType,
        pods: int,
        nodes: Ints,
        late: Postponement | None = None,
    ) -> None:
        """`nodes` are all that have room, and there must be one."""
        self._asked, self._best = (pod_type, pods), None
        if len(nodes) > 1:
            ranks = room.column(self._asked, _ranks, _rank)[nodes]
            if late and pod_type.gpus:
                nodes, ranks = _by_ends(room, nodes, ranks, late)
            self._best = ranks.min().item()
            nodes = nodes[ranks == self._best]
        if len(nodes) > 1 and room.free_gpus(first := int(nodes[0])) == room.wiring[first].full:
            tree = room.tree
            free = tree.total(room.free_count, tree.leaf)
            # A leaf that gets a pod is only the fuller for it, so this order lasts.
            nodes = nodes[free[tree.domain[tree.leaf][nodes]].argsort(kind="stable")]
        self.node, self._runners_up, self._clock = int(nodes[0]), nodes[1:], room.clock

    def serves(self, room: ResidualCapacity, pod_type: PodType, pods: int) -> bool:
        """Whether `node` is now the best for these pods, after the last ones have taken it."""
        if (pod_type, pods) != self._asked or self._best is None:
            return False
        changed = room.changed_since(self._clock)
        if changed.count(self.node) < len(changed) or not pod_type.gpus:
            return False
        self._clock = room.clock
        stays = not changed or room.slots_at(pod_type, self.node) >= pods
        if stays and _rank(room, self._asked, self.node) <= self._best:
            return True
        if len(self._runners_up):
            self.node, self._runners_up = int(self._runners_up[0]), self._runners_up[1:]
        else:
            self._best = None
        return self._best is not None


def _by_ends(room: ResidualCapacity, nodes: Ints, ranks: Ints, late: Postponement) -> tuple[Ints, Ints]:
    """Of those that suit alike, the busy ones that are put off least, or else idle ones in such leaves."""
    tree, suits = room.tree, ranks >> _FULLNESS_BITS
    best = suits == suits.min()
    if (busy := best & ~room.idle()[nodes]).any():
        seconds = np.where(busy, late.nodes[nodes], np.inf)
    else:
        smallest = ranks == ranks.min()
        seconds = np.where(smallest, late.leaves[tree.domain[tree.leaf][nodes]], np.inf)
    soonest = seconds == seconds.min()
    return nodes[soonest], ranks[soonest]


def _rank(room: ResidualCapacity, asked: tuple[PodType, int], node: int) -> int:
    key = asked, room.likeness(node)
    if key not in room.by_likeness:
        room.by_likeness[key] = _ranks(room, asked, slice(node, node + 1)).item()
    return room.by_likeness[key]


def _ranks(room: ResidualCapacity, asked: tuple[PodType, int], nodes: slice | Ints) -> Ints:
    """The less, the better. Each criterion has bits of its own, so that one number sorts by them all."""
    pod_type, pods = asked
    ranks, waste = -room.points(pod_type, pods, nodes), _starved(room, pod_type, pods, nodes)
    size = (room.problem.memory[nodes] / 2**30).astype(np.int64) if pod_type.memory else None
    if pod_type.share:  # a share minds waste more than the size of its GPU
        criteria = [(room.gap(pod_type, nodes) + (0 if waste is None else waste), 20), (size, 12)]
    else:
        criteria = [(size, 12), (waste, 20)]
    for values, bits in [*criteria, (room.free_count[nodes], _FULLNESS_BITS)]:
        if values is not None:
            ranks = (ranks << bits) + np.minimum(values, 2**bits - 1)
    return ranks


def _starved(room: ResidualCapacity, pod_type: PodType, pods: int, nodes: slice | Ints) -> Ints | None:
    """How many more thousandths of GPUs the pods would leave without CPU or memory to go with them."""
    problem, gpus = room.problem, 1000 * room.tree.widest[0]
    needs = [
        need for need in pod_type.needs if problem.resources[need[0]] in _HOST and problem.total[need[0]]
    ]
    if not needs or not gpus:
        return None
    free = room.free_milli(nodes)
    before: Floats | int = 0
    after = before
    for resource, amount in needs:
        left = free - room.spare[resource][nodes] / (each := _ENOUGH * problem.total[resource] / gpus)
        before = np.maximum(before, left)
        after = np.maximum(after, left + pods * (amount / each - pod_type.milli))
    # Pods that take little beside their GPUs leave less without, so the least is below 0.
    return np.clip(np.subtract(after, before), -_MIDDLE, _MIDDLE).astype(np.int64) + _MIDDLE
