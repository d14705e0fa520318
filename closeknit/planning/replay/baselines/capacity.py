"""What is free on each node, as a scheduler that chooses no devices sees it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from closeknit.models import Pod, Role, Round
from closeknit.models.limits import MAX_REPLICAS
from closeknit.numerics.arrays import Flags, Floats, Ints
from closeknit.state.cluster.slots import Slots, shape_of
from closeknit.state.cluster.tree import Cluster, amounts


@dataclass
class _PodShape:
    """What is known of the roles whose pods have the same slots."""

    number: int
    when_empty: Ints
    suitable: Flags
    """Each GPU of each node."""
    now: Ints
    count: int = 0
    version: int = -1
    """That of the room, when `now` and `count` were found."""


class FreeCapacity:
    """Nodes are numbered in the round's order. GPUs and resources are in thousandths."""

    def __init__(self, round: Round, cluster: Cluster) -> None:
        self.cluster, self.boundary = cluster, round.boundary
        self.sites = list(cluster.sites.values())
        self.number = {name: number for number, name in enumerate(cluster.sites)}
        self.gpus = np.array([site.layout.count for site in self.sites], np.int64)
        self._names = [list(site.layout.gpus) for site in self.sites]
        self._free = 1000 * (np.arange(self.gpus.max(initial=0))[:, None] < self.gpus)
        self._spare: dict[str, Ints] = defaultdict(lambda: np.zeros(len(self.sites), np.int64))
        self._undrawn: dict[str, Ints] = defaultdict(lambda: np.zeros_like(self._free))
        for number, site in enumerate(self.sites):
            for at, gpu in enumerate(site.layout.gpus.values()):
                for resource, amount in amounts(gpu.resources).items() if gpu.resources else ():
                    self._undrawn[resource][at, number] = amount
            for resource, amount in site.capacity.items():
                self._spare[resource][number] = amount
        self._empty = Slots(cluster, round.boundary)
        self._known: dict[int, tuple[Role, _PodShape]] = {}
        self._shapes: dict[object, _PodShape] = {}
        self._version = 0
        """It counts the changes."""

    def shape_number(self, role: Role) -> int:
        return self._shape(role).number

    def slots_when_empty(self, role: Role) -> Ints:
        return self._shape(role).when_empty

    def slots(self, role: Role) -> Ints:
        """The pods of a role that each node has room for. The array is shared."""
        return self._current(role).now

    def count(self, role: Role) -> int:
        """The same, in all."""
        return self._current(role).count

    def _current(self, role: Role) -> _PodShape:
        shape = self._shape(role)
        if shape.version != self._version:
            shape.now, shape.version = self._slots(role, shape.when_empty, shape.suitable), self._version
            shape.count = int(shape.now.sum())
        return shape

    def _slots(self, role: Role, slots: Ints, suitable: Flags) -> Ints:
        if role.gpu_share:
            each = self._shares_left(role) * suitable
            # At least so many: each set of GPUs takes as many pods as its fullest has room for.
            sets = np.sort(each, axis=0)[::-1][role.gpus - 1 :: role.gpus]
            slots = np.minimum(slots, sets.sum(axis=0))
        elif role.gpus:
            slots = np.minimum(slots, ((self._free == 1000) & suitable).sum(axis=0) // role.gpus)
        for resource, amount in amounts(role.resources).items():
            slots = np.minimum(slots, np.maximum(0, self._spare[resource]) // amount)
        return slots

    def _shares_left(self, role: Role) -> Ints:
        """For each GPU of each node, how many shares of a role it has room for."""
        left: Ints = np.maximum(0, self._free) * role.gpus // role.milli_gpus
        for resource, amount in amounts(role.gpu_resources).items():
            left = np.minimum(left, np.maximum(0, self._undrawn[resource]) // amount)
        return left

    def free_gpus(self) -> Floats:
        """In GPUs, and not in thousandths."""
        free: Floats = self._free.sum(axis=0) / 1000
        return free

    def seat(self, role: Role, nodes: Sequence[int]) -> tuple[Pod, ...]:
        """Take room for a pod on each: the lowest-numbered free GPUs, or for a share of one the fullest."""
        pods, suitable = [], self._shape(role).suitable
        for index, node in enumerate(nodes):
            free = self._free[:, node]
            able = (free * role.gpus >= role.milli_gpus) & suitable[:, node]
            for resource, amount in amounts(role.gpu_resources).items():
                able &= self._undrawn[resource][:, node] >= amount
            order = sorted(np.flatnonzero(able).tolist(), key=free.item)
            if role.gpu_share and role.gpus > 1:
                left = self._shares_left(role)[:, node]
                order.sort(key=lambda gpu: -left.item(gpu))
            gpus = tuple(self._names[node][gpu] for gpu in order[: role.gpus])
            pods.append(Pod(role=role.name, index=index, node=self.sites[node].node.name, gpus=gpus))
            self.take(role, pods[-1:])
        return tuple(pods)

    def take(self, role: Role, pods: Iterable[Pod], sign: int = 1) -> None:
        needs, draws = amounts(role.resources), amounts(role.gpu_resources)
        self._version += 1
        for pod in pods:
            node = self.number[pod.node]
            for gpu in pod.gpus:
                at = self._names[node].index(gpu), node
                self._free[at] -= sign * role.milli_gpus // role.gpus
                for resource, amount in draws.items():
                    self._undrawn[resource][at] -= sign * amount
            for resource, amount in needs.items():
                self._spare[resource][node] -= sign * amount

    def release(self, role: Role, pods: Iterable[Pod]) -> None:
        self.take(role, pods, -1)

    def _shape(self, role: Role) -> _PodShape:
        """The role itself is kept, so that no other takes its id."""
        if id(role) not in self._known:
            if (key := shape_of(role)) not in self._shapes:
                self._shapes[key] = self._new_shape(role)
            self._known[id(role)] = role, self._shapes[key]
        return self._known[id(role)][1]

    def _new_shape(self, role: Role) -> _PodShape:
        slots, suitable = np.zeros(len(self.sites), np.int64), np.zeros(self._free.shape, bool)
        for pool, count in self._empty.of(role):
            nodes, layout = [self.number[site.node.name] for site in pool.sites], pool.sites[0].layout
            slots[nodes] = min(count, MAX_REPLICAS)
            for gpu, name in enumerate(layout.gpus):
                suitable[gpu, nodes] = name in layout.suitable(role)
        return _PodShape(len(self._shapes), slots, suitable, slots)
