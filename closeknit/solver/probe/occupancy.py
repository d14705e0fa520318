"""What jobs of one role hold, kept from round to round in the solver's state. Its answers cost no solve."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from closeknit.models import Gang, Pod, Round
from closeknit.models.steps import Measure
from closeknit.numerics.arrays import Flags, Ints
from closeknit.solver.build.builder import ProblemBuilder
from closeknit.solver.construct.place import narrowed
from closeknit.solver.objectives import OBJECTIVES
from closeknit.solver.output.ranks import PlanPods
from closeknit.solver.problem.cluster import ClusterData
from closeknit.solver.problem.data import GangData
from closeknit.solver.problem.modes import loosest
from closeknit.solver.problem.specs import Change, Pods
from closeknit.solver.solution.solution import Solution
from closeknit.solver.state.capacity import ResidualCapacity
from closeknit.solver.state.ends import Ends
from closeknit.solver.state.fits import fewest, may_fit
from closeknit.state.standing import Standing


def need(asks: Gang) -> int:
    return asks.roles[0].replicas * asks.roles[0].milli_gpus


class WaitingJob(NamedTuple):
    job: int
    asks: Gang
    waited: float
    duration: float | None
    remaining: float
    seniority: float


class _OnNodesUp(Solution):
    up: Flags | None = None

    def open_to(self, gang: int, moved_for: int = -1) -> Flags | None:
        nodes = super().open_to(gang, moved_for)
        return nodes if self.up is None else narrowed(nodes, self.up)


class _Occupant(NamedTuple):
    asks: Gang
    pods: Pods
    weight: float
    """What moving it takes of the budget. It is infinite if it may not move."""

    @property
    def nodes(self) -> list[int]:
        return [node for _, node, _ in self.pods]


class Occupancy:
    """Each of `asked` is indexed twice, as it arrives and as it starves, and stands for all its jobs.

    GPUs are in thousandths.
    """

    def __init__(self, empty: Round, asked: Iterable[Gang]) -> None:
        distinct, waited = {id(asks): asks for asks in asked}, empty.options.starvation_after
        gangs = tuple(asks.replace(name=str(key), waited=waited) for key, asks in distinct.items())
        gangs += tuple(asks.replace(name=str(-key), waited=0) for key, asks in distinct.items())
        self.round = round = empty.replace(gangs=gangs, maintenance=())
        self.cluster, standing = ClusterData(round), Standing(round)
        self._builder = builder = ProblemBuilder(standing, self.cluster)
        self._problem, self._tree = builder.problem, self.cluster.tree
        self._number = {int(gang.name): number for number, gang in enumerate(builder.gangs)}
        self._least_excess = cache(lambda gang: standing.patient_excess(builder.gangs[gang]))
        self._solution, self._blank = _OnNodesUp(self._problem), ResidualCapacity(self._problem, blank=True)
        self._slowdown = cache(lambda gang: builder.priced_slowdown(builder.gangs[gang]))
        self._expected, self._stated = (Ends(np.full(self._tree.size, -math.inf)) for _ in range(2))
        self.now, self.looks_ahead = 0.0, False
        self.nodes: Callable[[tuple[str, ...]], Flags] = lru_cache(256)(self.cluster.named)
        self._budget = 1000 * empty.options.move_budget
        self._occupants: dict[int, _Occupant] = {}
        self._preemptible: dict[tuple[int, str | None], tuple[int, int]] = {}
        """Jobs and their GPUs, by priority and queue."""
        self._movable: dict[int, Ints] = defaultdict(lambda: np.zeros_like(self.free))
        """By gang, the GPUs on each node that a round may move."""
        self._evictable = 0
        self._with_a_place: list[tuple[int, Ints]] | None = None
        self.up = self._usable = self.cluster.named(node.name for node in empty.nodes if not node.is_closed)
        self.free: Ints = self._solution.free_milli()
        self.all_free = int(self.free @ self.up)

    def close(self, down: Iterable[str]) -> None:
        """These nodes hold no job."""
        self.up = self._usable & ~self.cluster.named(down)
        self._solution.up = None if (self.up == self._usable).all() else self.up
        self.all_free = int(self.free @ self.up)

    def take(self, job: int, asks: Gang, pods: Sequence[Pod]) -> None:
        places = []
        for pod in pods:
            node = self.cluster.number[pod.node]
            bits = self.cluster.bits[self._solution.layout[node]]
            places.append((0, node, sum(map(bits.__getitem__, pod.gpus))))
        weight = need(asks) or 1000
        movable = asks.movable and weight <= self._budget
        self._occupants[job] = _Occupant(asks, tuple(places), weight if movable else math.inf)
        self._book(self._occupants[job], -1)

    def release(self, job: int) -> None:
        occupant = self._occupants.pop(job)
        self._expected.remove(job, occupant.nodes)
        self._stated.remove(job, occupant.nodes)
        self._book(occupant, 1)

    def expect(self, job: int, end: float, stated_end: float | None = None) -> None:
        """Both are moments, as `now` is. The second does not change while the job stays where it is."""
        occupant = self._occupants[job]
        self._expected.remove(job, nodes := occupant.nodes)
        self._expected.add(job, nodes if occupant.asks.roles[0].gpus else (), end)
        if stated_end is not None:
            self._stated.add(job, nodes, stated_end)

    def with_waiting(self, jobs: Sequence[WaitingJob]) -> Solution:
        """For a round in which these wait, and no running job may be evicted. Roll it back after use."""
        busy, stated = (np.ceil((ends.nodes - self.now).round(3)) for ends in (self._expected, self._stated))
        busy = np.maximum(busy, 0) if self.looks_ahead else np.where(busy > 0, math.inf, 0)
        self._solution.problem = self._problem.replace(
            gangs=list(map(self._gang_data, jobs)),
            fairness=False,
            busy_until=(busy := np.where(self.up, busy, math.inf)),
            known_until=np.where(stated > 0, stated, -1),
            looks_ahead=self.looks_ahead,
        )
        self._solution.ends = Ends(busy) if self.looks_ahead else None
        return self._solution

    def _gang_data(self, job: WaitingJob) -> GangData:
        starving = job.waited >= self.round.options.starvation_after
        number = self._number[id(job.asks) if starving else -id(job.asks)]
        new, old = self._problem.gangs[number], self._problem.gangs[self._number[id(job.asks)]]
        patience = max(0, new.patience - job.waited)
        turn = (*new.turn[:2], -job.seniority) if starving else new.turn
        data = GangData(str(job.job), (new if patience else old).spec, new.stage, turn, new.queue)
        data.starving, data.waited, data.patience, data.slowdown = (
            starving,
            job.waited,
            patience,
            self._slowdown(number),
        )
        data.duration, data.remaining = job.duration, job.remaining
        data.says_preemptible, data.preempts, data.quota = new.says_preemptible, new.preempts, new.quota
        return data

    @property
    def may_evict(self) -> bool:
        return bool(self._evictable)

    def preemptible_for(self, asks: Gang) -> list[int]:
        """The GPUs of each priority and queue whose jobs such a gang might preempt, though they be 0."""
        return [
            gpus
            for (priority, queue), (jobs, gpus) in self._preemptible.items()
            if jobs and (priority < asks.priority or queue != asks.queue)
        ]

    def most_starts(self, asks: Gang) -> float:
        """No more such gangs than this can start. A move frees no GPU, and a preemption only its own."""
        gpus = self.all_free + (sum(self.preemptible_for(asks)) if self._preemptible else 0)
        return gpus // need(asks) if asks.roles[0].gpus else math.inf

    def is_flawless(self, asks: Gang, change: Change, minds_hops: bool) -> bool:
        """Whether no place is better on objectives 1 to 6."""
        gang, most = self._number[id(asks)], {Measure.BROKEN_PREFERENCES: 0}
        if len(change.pods) > 1:  # a lone pod gets the best devices that are free
            most[Measure.LOCALITY_LOSS] = 0
            if minds_hops:
                most[Measure.EXCESS_HOPS] = self._least_excess(gang)
        problem, data = self._problem, self._problem.gangs[gang]
        return all(OBJECTIVES[one].cost(problem, data, change) <= allowed for one, allowed in most.items())

    def pods(self, asks: Gang, change: Change) -> tuple[Pod, ...]:
        return PlanPods(self._builder).of(self._number[id(asks)], change)

    def might_fit(self, asks: Gang, nodes: Flags, max_excess: int | None, moves: bool) -> bool:
        """False if it has no place on these nodes: with `moves`, even once other gangs have made way."""
        gang = self._number[id(asks)]
        mode = loosest(self._tree, self._problem.spec_of(gang))
        demand, allowance = mode.demands[0], min(self._budget, mode.milli or 1000)
        each = demand.pod_type.milli
        slots = self._solution.slots(demand.pod_type)
        if movable := self._could_move(allowance) if moves else []:
            cleared = (self.free + sum(movable)) // each if each else demand.pods
            slots = np.maximum(slots, np.minimum(self._blank.slots(demand.pod_type), cleared))
        slots = slots * nodes
        rooms = self._solution.room(demand, slots)
        if rooms[mode.within].max() < demand.pods:
            return False
        if demand.pods == 1 or not each:
            return True
        lacking = mode.milli - (allowance if movable else 0)
        free = [self._tree.total(self.free * (slots > 0), depth) for depth in range(len(rooms))]
        if free[mode.within].max() < lacking:
            return False
        if max_excess is None:
            return True
        tree, spare = self._tree, max_excess // 2
        least = [tree.fewest(mode.milli, depth) for depth in range(len(rooms))]
        home = mode.within if spare else max(mode.within, least.count(1) - 1)
        for domain in np.flatnonzero((rooms[home] >= demand.pods) & (free[home] >= lacking)).tolist():
            beyond = 0
            for depth in range(home + 1, len(rooms)):
                under = tree.under(home, domain, depth)
                pod_set = slice(under.start, under.stop)
                used = max(fewest(rooms[depth][pod_set], demand.pods), fewest(free[depth][pod_set], lacking))
                beyond += max(0, used - least[depth])
            if beyond <= spare:
                return True
        return False

    def _could_move(self, allowance: int) -> list[Ints]:
        """Like greedy, it leaves where they are the gangs of several pods that fit nowhere else."""
        if self._with_a_place is None:
            modes = {gang: loosest(self._tree, self._problem.spec_of(gang)) for gang in self._movable}
            self._with_a_place = [
                (mode.milli, self._movable[gang])
                for gang, mode in modes.items()
                if mode.demands[0].pods == 1 or may_fit(self._solution, mode)
            ]
        return [held for milli, held in self._with_a_place if milli <= max(1000, allowance)]

    def _book(self, occupant: _Occupant, sign: int) -> None:
        asks, gang = occupant.asks, self._number[id(occupant.asks)]
        self._solution.occupy(self._problem.spec_of(gang), occupant.pods, sign)
        self._with_a_place, milli = None, sign * asks.roles[0].milli_gpus
        self.all_free += sign * need(asks)
        self._evictable -= sign * (asks.preemptible or occupant.weight < math.inf)
        for _, node, _ in occupant.pods:
            self.free[node] += milli
            if occupant.weight < math.inf:
                self._movable[gang][node] -= milli
        if asks.preemptible:
            jobs, gpus = self._preemptible.get((asks.priority, asks.queue), (0, 0))
            self._preemptible[asks.priority, asks.queue] = jobs - sign, gpus - sign * need(asks)
