"""Tell the gangs that only wait because the allowance of evictions is spent."""

from collections import Counter
from collections.abc import Callable
from functools import cached_property

from closeknit.models import EvictionAllowance, Plan, Round, Unplaced
from closeknit.models.reasons import Cause, cause, in_seconds
from closeknit.state.outcome import Outcome

OnPlan = Callable[[Plan], None]


class SpentAllowance:
    """A greedy plan without it tells what it holds back."""

    def __init__(self, round: Round, allowance: EvictionAllowance, greedy: Callable[[Round], Plan]) -> None:
        self._round, self._allowance, self._greedy = round, allowance, greedy

    def solve(self, solving: Callable[[OnPlan], Plan], on_greedy: OnPlan | None) -> Plan:
        """The first plan is explained in any case, so that the second greedy runs beside the search."""
        notify = on_greedy or (lambda _: None)
        return self._explained(solving(lambda plan: notify(self._explained(plan))))

    def _explained(self, plan: Plan) -> Plan:
        return plan.replace(unplaced=tuple(map(self._unplaced, plan.unplaced)))

    def _unplaced(self, one: Unplaced) -> Unplaced:
        if one.reason == "hold" or not (pods := self._needs[one.gang]):
            return one
        return Unplaced.because(one.gang, "evictions", [cause("needsEvictions", pods=pods), self._why()])

    @cached_property
    def _needs(self) -> Counter[str]:
        if not any(gang.placement and (gang.preemptible or gang.movable) for gang in self._round.gangs):
            return Counter()
        unlimited = self._round.replace(eviction_allowance=None)
        return Outcome(unlimited, self._greedy(unlimited)).pods_evicted_for()

    def _why(self) -> Cause:
        if not self._allowance.per_hour:
            return cause("evictionsOff")
        return cause("evictionsSpent", **in_seconds(self._allowance.renews_in, self._round.now))
