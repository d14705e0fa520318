"""When each node will have room for a pod, if the jobs on it end as expected and no other starts."""

import heapq
import math
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from closeknit.models import Gang, Pod, Role
from closeknit.numerics.arrays import Floats, Ints
from closeknit.planning.replay.baselines.capacity import FreeCapacity
from closeknit.planning.replay.baselines.node_space import as_bits
from closeknit.state.cluster.tree import Amounts, amounts

_GPUS = " gpus"
"""Among the resources, none of which has such a name."""


@dataclass
class _Readiness:
    """For the pods of one shape."""

    needs: Amounts
    once_left: Floats
    """When enough of each node's jobs will have left."""
    seen: int = -1
    """Of the changes."""
    times: Floats = field(default_factory=lambda: np.zeros(0))
    by: dict[float, int] = field(default_factory=dict)


class Releases:
    def __init__(self, room: FreeCapacity) -> None:
        self._room = room
        self._on: dict[int, dict[int, Amounts]] = defaultdict(dict)
        """What each job holds of each node."""
        self._nodes: dict[int, list[int]] = {}
        self._ends: dict[int, float] = {}
        self._soonest: list[tuple[float, int]] = []
        self.emptied: Floats = np.full(len(room.sites), -math.inf)
        """When the last job of each node ends."""
        self._changes: list[int] = []
        self._shapes: dict[int, _Readiness] = {}
        self._current: dict[int, _Readiness] = {}
        """By the `id` of each role that has been asked about since the last change."""

    def add(self, job: int, asks: Gang, pods: tuple[Pod, ...], end: float) -> None:
        needs = {role.name: _needs(role) for role in asks.roles}
        for pod in pods:
            on, own = self._on[self._room.number[pod.node]], needs[pod.role]
            earlier = on.get(job)
            on[job] = (
                own
                if earlier is None
                else {name: own.get(name, 0) + earlier.get(name, 0) for name in own | earlier}
            )
        self._nodes[job] = list({self._room.number[pod.node] for pod in pods})
        self.expect(job, end)

    def expect(self, job: int, end: float) -> None:
        self._ends[job] = end
        heapq.heappush(self._soonest, (end, job))
        self._changed(self._nodes[job])

    def remove(self, job: int) -> None:
        del self._ends[job]
        for node in self._nodes[job]:
            del self._on[node][job]
        self._changed(self._nodes.pop(job))

    def overdue(self, now: float) -> list[int]:
        """The jobs that should have ended. Each is told once."""
        jobs = []
        while self._soonest and self._soonest[0][0] <= now:
            end, job = heapq.heappop(self._soonest)
            jobs += [job] * (self._ends.get(job) == end)
        return jobs

    def times(self, role: Role) -> Floats:
        """For each node: minus infinity if it has room now, and infinity if it never will."""
        return (self._current.get(id(role)) or self._readiness(role)).times

    def ready_by(self, role: Role, when: float) -> int:
        """The nodes that have room by then."""
        own = self._current.get(id(role)) or self._readiness(role)
        if (nodes := own.by.get(when)) is None:
            nodes = own.by[when] = as_bits(own.times <= when)
        return nodes

    def slots(self, role: Role, when: float) -> Ints:
        """At least so many. Until a node is empty, what its jobs free counts for one pod."""
        room = self._room
        return np.where(
            self.emptied <= when,
            room.slots_when_empty(role),
            np.maximum(room.slots(role), self.times(role) <= when),
        )

    def _changed(self, nodes: list[int]) -> None:
        self._changes += nodes
        self._current.clear()
        for node in nodes:
            self.emptied[node] = max(map(self._ends.__getitem__, self._on[node]), default=-math.inf)

    def _readiness(self, role: Role) -> _Readiness:
        room = self._room
        shape = room.shape_number(role)
        if shape not in self._shapes:
            self._shapes[shape] = _Readiness(_needs(role), np.full(len(room.sites), math.inf))
        own = self._current[id(role)] = self._shapes[shape]
        if own.seen < len(self._changes):
            for node in set(self._changes[max(0, own.seen) :]):
                own.once_left[node] = self._once_left(node, own.needs)
            later = np.where(room.slots_when_empty(role) > 0, own.once_left, math.inf)
            own.times, own.by = np.where(room.slots(role) > 0, -math.inf, later), {}
            own.seen = len(self._changes)
        return own

    def _once_left(self, node: int, needs: Amounts) -> float:
        """From the last job to end, as many stay as leave room for the pod."""
        on, site = self._on[node], self._room.sites[node]
        if len(on) < 2:
            return self.emptied.item(node) if on else math.inf
        spare = {name: site.capacity.get(name, 0) - amount for name, amount in needs.items()}
        spare[_GPUS] += 1000 * site.layout.count
        for job in sorted(on, key=self._ends.__getitem__, reverse=True):
            for name in spare:
                spare[name] -= on[job].get(name, 0)
            if min(spare.values()) < 0:
                break
        return self._ends[job]


def _needs(role: Role) -> Amounts:
    return amounts(role.resources) | {_GPUS: role.milli_gpus}
