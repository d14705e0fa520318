"""Solves of an edited round, each repeatable, and all together bounded."""

from dataclasses import dataclass

from closeknit.models import Plan, Pod, Round
from closeknit.solver.api import solve

_FRUITLESS_SEARCHES = 3
"""Such a search spends all its effort. After so many, only greedy is asked."""


def new_pods(plan: Plan, gang: str) -> tuple[Pod, ...]:
    """Those that start, mend or grow it, or that place it afresh."""
    placed = (one.pods for one in plan.placements if one.gang == gang)
    afresh = (one.pods for one in plan.evictions if one.gang == one.for_ == gang and one.action == "move")
    return next(placed, None) or next(afresh, ())


@dataclass(frozen=True)
class Trial:
    plan: Plan
    fits: bool

    @property
    def proven(self) -> bool:
        return self.fits or self.plan.status == "optimal"


class Trials:
    def __init__(self, gang: str, effort: int) -> None:
        self._gang, self._effort = gang, effort
        self._searches_left = _FRUITLESS_SEARCHES

    def best(self, round: Round) -> Trial:
        options = round.options.replace(effort=self._effort)
        return self._answer(solve(round.replace(options=options)))

    def fit(self, round: Round) -> Trial:
        """Whether the gang has any place, in a round where no other gang asks for one."""
        answer = self._answer(solve(round, time_limit=0))
        if not answer.proven and self._searches_left:
            answer = self.best(round)
            self._searches_left -= answer.plan.status != "optimal"
        return answer

    def _answer(self, plan: Plan) -> Trial:
        return Trial(plan, bool(new_pods(plan, self._gang)))
