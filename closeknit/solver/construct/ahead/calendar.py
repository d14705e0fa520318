"""Room over time, in whole nodes: when each comes free, after the gangs on it and the bookings before."""

import math
from bisect import bisect_left
from functools import cached_property
from typing import NamedTuple

import numpy as np

from closeknit.numerics.arrays import Flags, Floats, Ints
from closeknit.solver.construct.descent import ranked, spread
from closeknit.solver.construct.place import place
from closeknit.solver.problem.modes import loosest
from closeknit.solver.problem.specs import GangSpec, Mode, PodDemand, PodType
from closeknit.solver.solution.solution import Solution
from closeknit.solver.state.fits import may_fit

_TIMES = 48
"""The most moments that a calendar tells apart. The near ones lie closest."""
_STEPS = np.arange(_TIMES)


class Booking(NamedTuple):
    gang: int
    nodes: list[int]
    start: float
    end: float


class FutureRoom:
    """What each node offers once its GPUs are free. Pods without GPUs are taken to stay on an idle node."""

    def __init__(self, solution: Solution) -> None:
        self.solution, self.tree = solution, solution.tree
        self._slots: dict[PodType, Ints] = {}
        self._modes: dict[GangSpec, Mode] = {}

    @cached_property
    def blank(self) -> Solution:
        return Solution(self.solution.problem, blank=True)

    def mode(self, gang: int) -> Mode:
        if (spec := self.solution.problem.spec_of(gang)) not in self._modes:
            self._modes[spec] = loosest(self.tree, spec)
        return self._modes[spec]

    def is_simple(self, gang: int) -> bool:
        """Any nodes with room for its pods with GPUs would do."""
        problem, mode = self.solution.problem, self.mode(gang)
        spec = problem.spec_of(gang)
        return (
            spec.plain
            and not problem.has_user_rules
            and mode.networked == 1
            and not spec.choices
            and all(len(pod_set.by_model) < 2 for pod_set in spec.pod_sets)
            and all(problem.caps[cap].model is None for cap in spec.caps)
            and (len(mode.demands) == 1 or may_fit(self.blank, mode))
        )

    def slots(self, pod_type: PodType) -> Ints:
        if pod_type not in self._slots:
            now = self.solution.slots(pod_type)
            self._slots[pod_type] = np.where(self.solution.idle(), now, self.blank.slots(pod_type))
        return self._slots[pod_type]


class Calendar:
    """It is immutable: `after` gives another. What has been asked of it is remembered."""

    def __init__(self, room: FutureRoom, free_in: Floats) -> None:
        self._room, self._tree, self.free_in = room, room.tree, free_in
        self._earliest: dict[Mode, list[float]] = {}
        self._later: dict[tuple[float, ...], Calendar] = {}
        self._tables: dict[tuple[PodType, tuple[int, ...]], list[Ints]] = {}
        self._places: dict[tuple[GangSpec, float], list[int] | None] = {}

    def after(self, booking: Booking) -> "Calendar":
        if (key := (booking.end, *booking.nodes)) not in self._later:
            free_in = self.free_in.copy()
            free_in[booking.nodes] = np.maximum(free_in[booking.nodes], booking.end)
            self._later[key] = Calendar(self._room, free_in)
        return self._later[key]

    def without(self, nodes: Flags) -> "Calendar":
        return Calendar(self._room, np.where(nodes, math.inf, self.free_in))

    @cached_property
    def _times(self) -> Floats:
        ends = np.sort(self.free_in)
        times: Floats = ends[ends < np.append(ends[1:], math.inf)]  # each once, and not infinity
        if len(times) <= _TIMES:
            return times
        return times.take(_STEPS + (len(times) - _TIMES) * _STEPS**2 // (_TIMES - 1) ** 2)

    @cached_property
    def _cells(self) -> Ints:
        """Each node's cell in a table of times by leaves. The last row is never."""
        tree = self._tree
        return self._times.searchsorted(self.free_in) * tree.count[tree.leaf] + tree.domain[tree.leaf]

    def earliest(self, gang: int) -> list[float]:
        """For each depth to the leaves, the soonest that it could span the fewest domains down to there."""
        if (mode := self._room.mode(gang)) not in self._earliest:
            self._earliest[mode] = self._first_tight(mode)
        return self._earliest[mode]

    def _first_tight(self, mode: Mode) -> list[float]:
        tree, main = self._tree, mode.demands[0]
        pods = -(-mode.milli // main.pod_type.milli)  # of all its roles, as if they were of the largest
        if (key := (main.pod_type, main.steps)) not in self._tables:
            self._tables[key] = self._rooms(main)
        rooms, found = self._tables[key], []
        fits = rooms[min(mode.within, tree.leaf)].max(axis=1, initial=0) >= pods
        for depth, room in enumerate(rooms):
            if (fewest := tree.fewest(mode.milli, depth)) == 1:
                fits &= room.max(axis=1, initial=0) >= pods
            else:
                in_one = tree.fewest(mode.milli, depth - 1) == 1 and depth and tree.children[depth - 1].size
                if in_one:
                    room = np.column_stack([room, np.zeros(len(room), np.int64)])[:, tree.children[depth - 1]]
                best = np.sort(room)[..., -fewest:].sum(axis=-1)
                fits &= (best.max(axis=1, initial=0) if in_one else best) >= pods
            first = len(fits) - int(np.count_nonzero(fits))  # room only grows
            found.append(self._times.item(first) if first < len(fits) else math.inf)
        return found

    def _rooms(self, demand: PodDemand) -> list[Ints]:
        """At each depth to the leaves, a table of times by domains: the pods that fit, in whole slices."""
        tree, slots, rooms = self._tree, self._room.slots(demand.pod_type), []
        if (step := demand.steps[tree.node]) > 1:
            slots = slots - slots % step
        shape = len(self._times) + 1, tree.count[tree.leaf]
        freed = np.bincount(self._cells, slots, math.prod(shape)).astype(np.int64)
        room = freed.reshape(shape)[:-1].cumsum(0)
        for depth in range(tree.leaf, -1, -1):
            if depth < tree.leaf:
                room = np.add.reduceat(room, tree.first_child[depth], axis=1)
            if demand.steps[depth] > 1:
                room = room - room % demand.steps[depth]
            rooms.append(room)
        return rooms[::-1]

    def place(self, gang: int, time: float) -> list[int] | None:
        """The nodes of its best fit at that time. Where its other rules leave none, at a later one."""
        spec = self._room.solution.problem.spec_of(gang)
        if (spec, time) not in self._places:
            find = self._best_fit if self._room.is_simple(gang) else self._by_its_rules
            self._places[spec, time] = find(gang, time)
        return self._places[spec, time]

    def _best_fit(self, gang: int, time: float) -> list[int]:
        blank, main = self._room.blank, self._room.mode(gang).demands[0]
        room = blank.room(main, self._room.slots(main.pod_type) * (self.free_in <= time))
        depth = next(at for at in range(self._tree.node, -1, -1) if room[at].max() >= main.pods)
        domain = int(ranked(blank, main.pod_type, main.pods, room, depth, room[depth] >= main.pods)[0])
        return [node for node, _ in spread(blank, main.pod_type, main.pods, room, depth, domain)]

    def _by_its_rules(self, gang: int, time: float) -> list[int] | None:
        blank, later = self._room.blank, self._times[self._times >= time]
        blank.cap_used, found = list(self._room.solution.cap_used), None

        def fits(at: float) -> bool:
            nonlocal found
            if not place(blank, gang, inside=self.free_in <= at):
                return False
            pods, networked = blank.decisions[gang].pods, blank.problem.spec_of(gang).networked
            found = list({node: None for pod_set, node, _ in pods if pod_set in networked})
            blank.remove([gang])
            return True

        if not fits(later[0]) and len(later) > 1 and fits(later[-1]):
            bisect_left(later, True, 1, len(later) - 1, key=fits)  # the last that fits is the soonest
        return found
