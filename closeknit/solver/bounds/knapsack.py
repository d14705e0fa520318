"""Bounds on each stage, from the room that the stages before it leave.

Room is counted in slots of one `grain`, the GPUs of some pod: a node with f free has f // grain, and a pod of
g takes at least g // grain. Evictions buy more slots, within the move budget and within what the steps so
far have preempted. That is a knapsack with two budgets, and any pair of prices for them bounds it.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from closeknit.models.steps import Measure, Stage
from closeknit.numerics.arrays import Flags, Floats
from closeknit.solver.construct.victims import Victims
from closeknit.solver.objectives.objective import specs_of
from closeknit.solver.problem.data import GangData
from closeknit.solver.rules.preemption import claimants
from closeknit.solver.solution.objective import Bound, Costs, LexicographicObjective
from closeknit.solver.solution.solution import Solution

_COUNTED = {measure for measure in Measure if measure <= Measure.EXTRAS} - {Measure.PREEMPTED_OWNERS}
_GRAINS = 3
_MOST_STEPS = 200
"""That are bounded. Each takes a pass over those before it, and under Slurm every job may be a stage."""
_SLACK = 1e-6


class SlotSupply(NamedTuple):
    """At each price, there are at most `slots` + the price × the GPUs that are preempted for them."""

    prices: Floats
    """The first is 0."""
    slots: Floats

    @property
    def most(self) -> int:
        return math.floor(float(self.slots.min()) + _SLACK)

    def cost(self, slots: int) -> int:
        return math.ceil(float(((slots - self.slots[1:]) / self.prices[1:]).max()) - _SLACK)


class KnapsackBounds:
    def __init__(self, empty: Solution, goal: LexicographicObjective, candidates: Iterable[int]) -> None:
        self._empty, self._problem, self._goal = empty, empty.problem, goal
        self._asking: dict[Stage, list[GangData]] = defaultdict(list)
        for gang in map(self._problem.gangs.__getitem__, candidates):
            if gang.spec:
                self._asking[gang.stage].append(gang)
        self._offers: dict[tuple[int, bytes, bytes], SlotSupply] = {}
        self._slack: dict[tuple[Stage, int], int] = {}

    def bounds(self, costs: Costs, lower_bounds: Costs, end: int | None = None) -> Iterator[Bound]:
        """For the open steps, among plans as good as `costs` on those before."""
        open_steps = [
            position
            for position, step in enumerate(self._goal.steps[: end or self._goal.provable])
            if step.measure in _COUNTED
            and step.stage in self._asking
            and costs[position] > lower_bounds[position]
        ]
        for position in open_steps[:_MOST_STEPS] if open_steps and self._grains else ():
            least = max(self._least(costs, position, grain) for grain in self._grains)
            if least > lower_bounds[position]:
                yield Bound(position, least, costs[:position])

    def most_gpus(self, costs: Costs, known: int) -> int:
        """In all stages, among plans as good as `costs` on those before the last."""
        last = max(self._asking, default=None)
        position = next((at for at, step in enumerate(self._goal.steps) if step.stage == last), None)
        if position is None or not self._problem.evictable:
            return known
        totals = (self._gpus(self._offer_at(costs, position, grain), grain) for grain in self._grains)
        return min([known, *totals])

    def most_gpus_for(self, preempted: int) -> int | None:
        """Among all plans that preempt no more than so many GPUs."""
        if not self._asking or not self._problem.evictable:
            return None
        paid, totals = np.logical_or.reduce([self._outranked(stage) for stage in self._asking]), []
        for grain in self._grains:
            prices, slots = self._offer(grain, paid, np.zeros_like(paid))
            totals.append(self._gpus(SlotSupply(prices, slots + prices * preempted), grain))
        return min(totals, default=None)

    def _gpus(self, supply: SlotSupply, grain: int) -> int:
        return supply.most * grain + sum(self._beside(stage, grain) for stage in self._asking)

    def _least(self, costs: Costs, position: int, grain: int) -> int:
        stage, measure, _ = self._goal.steps[position]
        taken: Counter[Stage] = Counter()
        for step, cost in zip(self._goal.steps[:position], costs, strict=False):
            if step.measure in (Measure.WORK, Measure.EXTRAS):
                taken[step.stage] -= cost
        used = {one: max(0, -((self._beside(one, grain) - milli) // grain)) for one, milli in taken.items()}
        offer = self._offer_at(costs, position, grain)
        if measure == Measure.PREEMPTED:
            return offer.cost(sum(used.values()))
        left = offer.most - sum(count for one, count in used.items() if one != stage)
        return taken[stage] - left * grain - self._beside(stage, grain)

    def _offer_at(self, costs: Costs, position: int, grain: int) -> SlotSupply:
        """Preemptions are paid for up to this step. After it, to the end of its stage, they are free."""
        paid, unpaid = np.zeros((2, len(self._problem.gangs)), bool)
        stage, spent = self._goal.steps[position].stage, 0
        for at, step in enumerate(self._goal.steps):
            if step.measure == Measure.PREEMPTED and step.stage <= stage and (at >= position or costs[at]):
                pool = unpaid if at > position else paid
                pool |= self._outranked(step.stage) & (self._urgency == step.detail)
                spent += costs[at] * (at < position)
        prices, slots = self._offer(grain, paid & ~unpaid, unpaid)
        return SlotSupply(prices, slots + prices * spent)

    def _offer(self, grain: int, paid: Flags, unpaid: Flags) -> SlotSupply:
        key = (grain, paid.tobytes(), unpaid.tobytes())
        if key not in self._offers:
            held, movable = self._victims.held, self._victims.movable & ~unpaid
            # A moved pod takes as many slots as it leaves, so only what it has beyond them counts.
            columns = [self._empty.free_milli() + held(unpaid), held(paid), held(movable, grain)]
            nodes = np.array([*columns, held(paid | movable)]).T[self._usable]
            alike = Counter(map(tuple, nodes.tolist()))
            free, stoppable, shiftable, either = np.array(list(alike)).reshape(-1, 4).T[:, :, None]
            more = np.arange(int(((free + either) // grain - free // grain).max(initial=0)) + 1)
            needed = np.maximum(0, (free // grain + more) * grain - free)
            within = needed <= np.minimum(either, stoppable + shiftable)
            prices = np.array([0, *1 / np.unique(np.linspace(1, grain // 1000, 8).round() * 1000)])
            stop, shift = prices[:, None, None, None], prices[None, :, None, None]
            stop_first = np.minimum(needed, stoppable)
            stopped = np.where(stop <= shift, stop_first, np.maximum(0, needed - shiftable))
            profit = np.where(within, more - stop * stopped - shift * (needed - stopped), 0).max(axis=3)
            slots = (profit + free[:, 0] // grain) @ np.array(list(alike.values()), float)
            self._offers[key] = SlotSupply(prices, (slots + prices * self._problem.move_budget).min(axis=1))
        return self._offers[key]

    def _beside(self, stage: Stage, grain: int) -> int:
        """The most work and extras that a stage can get without taking a slot."""
        if (stage, grain) not in self._slack:
            self._slack[stage, grain] = sum(
                count * (spec.work - spec.need)
                + count * sum(p.most * (p.pod_type.milli % grain) for p in spec.pod_sets)
                + count * sum(p.most - p.count for p in spec.pod_sets if not p.pod_type.milli)
                for spec, count in Counter(gang.spec for gang in self._asking.get(stage, ())).items()
                if spec
            )
        return self._slack[stage, grain]

    def _outranked(self, stage: Stage) -> Flags:
        flags = np.zeros(len(self._problem.gangs), bool)
        for gang in claimants(self._asking.get(stage, ())):
            flags |= self._victims.outranked_by(gang)
        return flags

    @cached_property
    def _grains(self) -> list[int]:
        """The sizes of pod that ask for the most GPUs. None where a gang may be released."""
        if any(gang.state == "overdue" for gang in self._problem.gangs):
            return []
        asked: Counter[int] = Counter()
        for spec, count in Counter(one.spec for some in self._asking.values() for one in some).items():
            for pod_set in spec.pod_sets if spec else ():
                milli = pod_set.pod_type.milli
                asked[max(1, milli // 1000) * 1000] += count * pod_set.most * milli
        return [grain for grain, milli in asked.most_common(_GRAINS) if milli]

    @cached_property
    def _usable(self) -> Flags:
        usable = np.zeros(self._problem.tree.size, bool)
        specs = {spec for gang in self._problem.gangs for spec in specs_of(gang)}
        for pod_type in {pod_set.pod_type for spec in specs for pod_set in spec.pod_sets}:
            if pod_type.milli:
                usable |= pod_type.eligible
        return usable

    @cached_property
    def _victims(self) -> Victims:
        return Victims(self._empty)

    @cached_property
    def _urgency(self) -> Floats:
        return np.array([gang.stage.urgency for gang in self._problem.gangs], float)
