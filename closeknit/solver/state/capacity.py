"""What is free on each node, and how many pods of a type that is room for."""

from collections.abc import Callable, Hashable, Iterable
from typing import Protocol, Self, TypeVar

import numpy as np

from closeknit.numerics.arrays import Flags, Ints
from closeknit.solver.problem.data import HeldPod, ProblemData
from closeknit.solver.problem.devices import free_devices
from closeknit.solver.problem.devices.free_devices import FreeDevices, Shares
from closeknit.solver.problem.devices.layout import DeviceDemand
from closeknit.solver.problem.specs import GangSpec, Loads, PodDemand, Pods, PodType
from closeknit.solver.state.headroom import Headroom

_Key = TypeVar("_Key", bound=Hashable)

_KEPT_COLUMNS = 128
_WASTE_PER_LEVEL = 12_000
"""Steps that searches may waste before they are throttled, and as many again for the next level."""


class NodeHint(Protocol):
    """A search's memory of the best node for the last pods."""

    node: int

    def serves(self, room: "ResidualCapacity", pod_type: PodType, pods: int) -> bool: ...


class ResidualCapacity:
    """With `blank`, as if no pod were running."""

    def __init__(self, problem: ProblemData, blank: bool = False) -> None:
        self.problem, self.tree = problem, problem.tree
        start = problem.blank if blank else problem.start
        self.layout, self.wiring, self.free = start.layout, start.wiring, list(start.free)
        self.shares: dict[int, Shares] = {} if blank else dict(problem.shares)
        self.spare = [spare.copy() for spare in (problem.capacity if blank else problem.spare)]
        self.tallies = [tally * (not blank) for tally in problem.tallies]
        self.headroom = Headroom(problem, blank)
        self._states, self._state = dict(start.states), start.state.copy()
        self.free_count: Ints = start.free_count.copy()
        self._tables: dict[Hashable, Ints] = {}
        self._changed: list[int] = []
        self.steps = 0
        """Work done, in units of some microseconds. Unlike time, it is the same in every run."""
        self.wasted = 0
        """The steps of searches that found nothing."""
        self._columns: dict[Hashable, tuple[Ints, int]] = {}
        self.by_likeness: dict[Hashable, int] = {}
        """What searches have worked out for one node, and holds for all of its `likeness`."""
        self.shortlist: NodeHint | None = None
        for node, shares in self.shares.items():
            self._update(node, self.free[node], shares)

    @property
    def throttle_level(self) -> int:
        """From 0 to 2: how far searches cut their tries short, so that greedy ends soon on any round."""
        return min(2, self.wasted // (_WASTE_PER_LEVEL + 4 * self.tree.size))

    @property
    def clock(self) -> int:
        return len(self._changed)

    def changed_since(self, clock: int) -> list[int]:
        """A node for each pod that has come or gone."""
        return self._changed[clock:]

    def occupy(self, spec: GangSpec, pods: Pods, sign: int = -1) -> None:
        """Take room unchecked, to try the rest of a gang against it. `release` must follow."""
        for number, node, devices in pods:
            pod_set = spec.pod_sets[number]
            self._shift(node, devices, pod_set.pod_type, pod_set.tallies, sign)

    def release(self, spec: GangSpec, pods: Pods) -> None:
        self.occupy(spec, pods, 1)

    def vacate(self, held_pods: Iterable[HeldPod], sign: int = 1) -> None:
        for held in held_pods:
            self._shift(held.node, held.devices, held, held.tallies, sign)

    def _shift(self, node: int, mask: int, pod: PodType | HeldPod, tallies: Iterable[int], sign: int) -> None:
        """Free bits are flipped, so that the steps of one change may come in any order."""
        if len(self._changed) > 200_000:
            self._changed.clear()
            self._columns.clear()
            self.by_likeness.clear()
            self.shortlist = None
        for resource, amount in pod.needs:
            self.spare[resource][node] += sign * amount
        for tally in tallies:
            self.tallies[tally][self.tree.path[self.problem.tally_depth[tally]][node]] -= sign
        if pod.loads:
            self.headroom.shift(node, pod.loads, sign, isinstance(pod, PodType))
        if pod.share:
            _, free, self.shares[node] = self.free_devices(node).shifted(mask, pod.share, pod.draws, -sign)
        else:
            free = self.free[node] ^ mask
        self._update(node, free, self.shares.get(node, ()))

    def _update(self, node: int, free: int, shares: Shares) -> None:
        self.free[node] = free
        self.free_count[node] = (free & self.wiring[node].full).bit_count()
        self._state[node] = self._states.setdefault((self.layout[node], free, shares), len(self._states))
        self._changed.append(node)
        self.steps += 1

    def free_devices(self, node: int) -> FreeDevices:
        return FreeDevices(self.wiring[node], self.free[node], self.shares.get(node, ()))

    def likeness(self, node: int) -> Hashable:
        """Equal for nodes that have the same to offer to any pod that may use them both."""
        spare = [left.item(node) for left in self.spare]
        return self._state.item(node), self.problem.memory.item(node), self.problem.model.item(node), *spare

    def free_gpus(self, node: int) -> int:
        gpus: int = self.free[node] & self.wiring[node].full
        return gpus

    def free_milli(self, nodes: slice | Ints = slice(None)) -> Ints:
        milli = 1000 * self.free_count[nodes]
        if self.shares:
            left = self._table("left of shares", lambda _, have: free_devices.left_of_shares(have))
            milli += left[self._state[nodes]]
        return milli

    def idle(self) -> Flags:
        """The nodes that have GPUs, and none in use."""
        idle: Flags = (self.free_count == self.tree.gpus[self.tree.node]) & (self.free_count > 0)
        return idle

    def slots(self, pod_type: PodType) -> Ints:
        """How many pods of a type fit on each node. The array is reused: read it before any change."""
        return self.column(pod_type, ResidualCapacity._count, ResidualCapacity.slots_at)

    def column(
        self,
        key: _Key,
        of_nodes: Callable[[Self, _Key, slice | Ints], Ints],
        of_node: Callable[[Self, _Key, int], int],
    ) -> Ints:
        """A number for each node. It is kept, and worked out again only for the nodes that have changed."""
        column, seen = self._columns.pop(key, (None, 0))
        if column is None or len(self._changed) - seen > 16 + self.tree.size // 4:
            column = of_nodes(self, key, slice(None))
        elif len(changed := set(self._changed[seen:])) > 8:
            nodes = np.fromiter(changed, np.int64, len(changed))
            column[nodes] = of_nodes(self, key, nodes)
        else:
            for node in changed:
                column[node] = of_node(self, key, node)
        self._columns[key] = column, len(self._changed)
        if len(self._columns) > _KEPT_COLUMNS:
            del self._columns[next(iter(self._columns))]
        return column

    def slots_at(self, pod_type: PodType, node: int) -> int:
        if not pod_type.eligible[node]:
            return 0
        most = free_devices.slots(self.free_devices(node), pod_type.requests[self.layout[node]])
        for resource, amount in pod_type.needs:
            most = min(most, self.spare[resource].item(node) // amount)
        return max(0, int(most))

    def _count(self, pod_type: PodType, nodes: slice | Ints) -> Ints:
        slots = self.device_slots(pod_type, nodes) * pod_type.eligible[nodes]
        for resource, amount in pod_type.needs:
            np.minimum(slots, self.spare[resource][nodes] // amount, out=slots)
        return np.maximum(slots, 0, out=slots)

    def device_slots(self, pod_type: PodType, nodes: slice | Ints) -> Ints:
        """The slots if only the devices counted."""
        return self._answers(0, pod_type, free_devices.slots)[self._state[nodes]]

    def gap(self, pod_type: PodType, nodes: slice | Ints) -> Ints:
        """On each node, what is left of the fullest GPU that has room for a pod's share."""
        return self._answers(-1, pod_type, free_devices.gap)[self._state[nodes]]

    def points(self, pod_type: PodType, pods: int, nodes: slice | Ints) -> Ints:
        """How good the devices are that so many pods would get together, on each node where they fit."""
        if pod_type.gpus < 2 and not (pod_type.requests and pod_type.requests[0].details):
            return 0 * self._state[nodes]
        table = self._answers(pods, pod_type, lambda have, asked: free_devices.points(have, asked, pods))
        return table[self._state[nodes]]

    def _answers(
        self, key: int, pod_type: PodType, answer: Callable[[FreeDevices, DeviceDemand], int]
    ) -> Ints:
        requests = pod_type.requests
        return self._table((pod_type.devices, key), lambda layout, have: answer(have, requests[layout]))

    def _table(self, key: Hashable, answer: Callable[[int, FreeDevices], int]) -> Ints:
        """An answer for each state, from its layout's number and its free devices."""
        table = self._tables.get(key)
        known = 0 if table is None else len(table)
        if table is None or known < len(self._states):
            layouts, states = self.problem.layouts, list(self._states)[known:]
            answers = [answer(at, FreeDevices(layouts[at], free, shares)) for at, free, shares in states]
            new = np.array(answers, np.int64)
            table = self._tables[key] = new if table is None else np.concatenate([table, new])
        return table

    def room(self, demand: PodDemand, slots: Ints | None = None, loads: Loads = ()) -> list[Ints]:
        """At each depth, how many of a demand's pods each domain can take, in whole slices.

        With `loads`, under those caps too.
        """
        held = self.slots(demand.pod_type) if slots is None else slots
        limits = self.headroom.limits(loads, held) if loads else None
        rooms = []
        self.steps += 4
        for depth in range(self.tree.node, -1, -1):
            if depth < self.tree.node:
                held = np.add.reduceat(held, self.tree.first_child[depth])
            if limits:
                held = np.minimum(held, limits[depth])
            if demand.steps[depth] > 1:
                held = held - held % demand.steps[depth]
            rooms.append(held)
        return rooms[::-1]

    def with_devices(self, demand: PodDemand, counts: Iterable[tuple[int, int]]) -> Pods | None:
        """The pods of one demand, from (node, how many), each with its best devices."""
        pods: list[tuple[int, int, int]] = []
        for node, count in counts:
            request = demand.pod_type.requests[self.layout[node]]
            if (taken := free_devices.take(self.free_devices(node), request, count)) is None:
                return None
            pods += [(demand.pod_set, node, devices) for devices in taken.gpus]
        return tuple(pods)
