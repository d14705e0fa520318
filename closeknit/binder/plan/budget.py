"""The hourly budget of evictions, and how much of it one round may use."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from closeknit.models import EvictionAllowance, Round
from closeknit.solver.api import Solver
from closeknit.state.gangs.minimum import is_pending
from closeknit.state.outcome import Outcome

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

    @property
    def left(self) -> int:
        return max(0, self.per_hour - sum(pods for _, pods in self.spent))

    def expiry(self, when: float, pods: int) -> float:
        return when + _HOUR * (max(1, pods / self.per_hour) if self.per_hour else 1)

    def allowance(self, round: Round, prober: Solver, now: float) -> EvictionAllowance:
        """If what is left is too little for the first gang that would evict, it is saved up for that gang.

        Once the budget is whole, the gang gets all that it needs.
        """
        left, need = self.left, 1
        evictable = sum(len(one.placement) for one in round.gangs if one.preemptible or one.movable)
        # With nothing left, the need only decides which of several expiries is waited for.
        if (left or len(self.spent) > 1) and left < evictable and (needs := _needs(round, prober)):
            first = min((g for g in round.gangs if g.name in needs), key=lambda g: (-g.priority, -g.waited))
            need, limited = needs[first.name], round.replace(eviction_allowance=self._with(left))
            if need > left and not self.spent:
                left = need
            elif need > left > 0 and first.name not in _needs(limited, prober):
                left = 0
        if left or not self.per_hour:
            return self._with(left)
        return self._with(0).replace(renews_in=self._free_at(need) - now)

    def _with(self, left: int) -> EvictionAllowance:
        return EvictionAllowance(per_hour=self.per_hour, left=left)

    def _free_at(self, pods: int) -> float:
        owed, until = sum(count for _, count in self.spent), 0.0
        for expiry, count in sorted((self.expiry(*one), one[1]) for one in self.spent):
            if self.per_hour - owed < min(pods, self.per_hour):
                owed, until = owed - count, expiry
        return until


def _needs(round: Round, prober: Solver) -> Counter[str]:
    """By gang, the pods that a greedy plan evicts for it."""
    if not any(map(is_pending, round.gangs)):
        return Counter()
    prober.follow(round)
    return Outcome(round, prober.solve(0)).pods_evicted_for()
