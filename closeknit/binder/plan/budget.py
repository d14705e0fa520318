"""The hourly budget of evictions, and how much of it one round may use."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from closeknit.kube.client.events import timestamp
from closeknit.models import DisruptionBudget, Round, Unplaced
from closeknit.solver.api import Solver
from closeknit.state.gangs.minimum import is_pending

_HOUR = 3600


@dataclass(frozen=True)
class EvictionBudget:
    """An eviction counts for an hour, and one that exceeds the whole budget for longer in proportion."""

    per_hour: int
    spent: tuple[tuple[float, int], ...] = ()
    """When, and how many pods."""

    @classmethod
    def at(cls, now: float, per_hour: int, spent: Iterable[tuple[float, int]]) -> "EvictionBudget":
        return cls(per_hour, tuple(one for one in spent if cls(per_hour).expiry(*one) > now))

    def expiry(self, when: float, pods: int) -> float:
        return when + _HOUR * (max(1, pods / self.per_hour) if self.per_hour else 1)

    @property
    def left(self) -> int:
        return max(0, self.per_hour - sum(pods for _, pods in self.spent))

    def refusal(self, pods: int) -> str:
        if not self.per_hour:
            return "evictions are off"
        owed, until = sum(count for _, count in self.spent), 0.0
        for expiry, count in sorted((self.expiry(*one), one[1]) for one in self.spent):
            if self.per_hour - owed < min(pods, self.per_hour):
                owed, until = owed - count, expiry
        return f"the hour's evictions are spent until {timestamp(until + 1)}"


class Allowance:
    """A round with the budget as a disruption budget. Greedy plans without it tell what it holds back.

    If what is left is too little for the first gang that would evict, it is saved up for that gang. Once the
    budget is whole, the gang gets all that it needs.
    """

    def __init__(self, unlimited: Round, budget: EvictionBudget, solver: Solver) -> None:
        self._unlimited, self._budget, self._solver = unlimited, budget, solver
        self._evictable = [
            one for one in unlimited.gangs if one.placement and (one.preemptible or one.movable)
        ]
        self.pods = budget.left
        self._saved_for = 0
        """The pods that the first gang needs, if it has to wait for them."""
        if 0 < self.pods < sum(len(one.placement) for one in self._evictable) and self._needs:
            first, need = next(iter(self._needs.items()))
            if need > self.pods and not budget.spent:
                self.pods = need
            elif need > self.pods and first not in self._victims(_limited(unlimited, self.pods)):
                self.pods, self._saved_for = 0, need
        self.round = _limited(unlimited, self.pods)

    def explained(self, waiting: Unplaced) -> Unplaced:
        """With the true cause, if that is the budget."""
        if self.pods or waiting.reason == "hold" or waiting.gang not in self._needs:
            return waiting
        need = self._needs[waiting.gang]
        cause = self._budget.refusal(max(need, self._saved_for))
        message = f"it would start if {need:,} {'pod was' if need == 1 else 'pods were'} evicted, but {cause}"
        return Unplaced(gang=waiting.gang, reason="evictions", message=message)

    @cached_property
    def _needs(self) -> dict[str, int]:
        """By priority and wait, the gangs that would evict, and how many pods."""
        if not self._evictable or not any(map(is_pending, self._unlimited.gangs)):
            return {}
        victims = self._victims(self._unlimited)
        gangs = [gang for gang in self._unlimited.gangs if gang.name in victims]
        gangs.sort(key=lambda gang: (-gang.priority, -gang.waited))
        return {gang.name: victims[gang.name] for gang in gangs}

    def _victims(self, round: Round) -> Counter[str]:
        self._solver.follow(round)
        held, victims = {gang.name: len(gang.placement) for gang in self._evictable}, Counter[str]()
        for one in self._solver.solve(0).evictions:
            if one.for_ != one.gang:
                victims[one.for_] += len(one.pods) if one.action == "preempt" and one.pods else held[one.gang]
        return victims


def _limited(round: Round, pods: int) -> Round:
    budgets = (*round.disruption_budgets, DisruptionBudget(selector={}, pods=pods))
    options = round.options if pods else round.options.replace(move_budget=0)
    return round.replace(disruption_budgets=budgets, options=options)
