"""One gang in one plan: what every kind of explanation starts from."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

from closeknit.models import InputError, Plan, Pod, Round
from closeknit.models.errors import spell
from closeknit.models.units import from_thousandths
from closeknit.planning.explain.document import Part, Party
from closeknit.planning.explain.isolation import IsolatedRound, isolate
from closeknit.planning.session import Verifier, solve
from closeknit.state.outcome import Outcome, new_places, nodes_of

_FRUITLESS_SEARCHES = 3
"""Such a search spends all its effort. After so many, only greedy is asked."""


def new_pods(plan: Plan, gang: str) -> tuple[Pod, ...]:
    """Those that start, mend or grow it, or that place it afresh."""
    placed = (one.pods for one in plan.placements if one.gang == gang)
    afresh = (one.pods for one in plan.evictions if one.gang == one.for_ == gang and one.action == "move")
    return next(placed, None) or next(afresh, ())


class Trial(NamedTuple):
    """A solve of an edited round. Each is repeatable, and all together are bounded."""

    plan: Plan
    fits: bool

    @property
    def proven(self) -> bool:
        return self.fits or self.plan.status == "optimal"


class GangCase:
    def __init__(self, round: Round, name: str, plan: Plan, effort: int) -> None:
        self.round, self.name, self.plan, self.verifier = round, name, plan, Verifier(round)
        self.verdict = self.verifier.verify(plan)
        if not self.verdict.ok:
            raise InputError(
                f"the plan is not valid for this round: {self.verdict.violations[0]}", code="invalidPlan"
            )
        self.outcome, self.standings = Outcome(round, plan), self.verifier.standing.gangs
        self.gang, self.standing = self.outcome.gangs[name], self.standings[name]
        self._position = round.gangs.index(self.gang)
        self._effort, self._searches_left = effort, _FRUITLESS_SEARCHES

    @cached_property
    def isolated(self) -> IsolatedRound:
        return isolate(self.round, self.gang, self.plan, self.verifier)

    def best(self, round: Round) -> Trial:
        plan = solve(round.with_options(effort=self._effort))
        return Trial(plan, bool(new_pods(plan, self.name)))

    def fit(self, isolated: IsolatedRound) -> Trial:
        """Whether the gang has any place there."""
        plan = solve(round := isolated.round, time_limit=0)
        trial = Trial(plan, bool(new_pods(plan, self.name)))
        if not trial.proven and self._searches_left:
            trial = self.best(round)
            self._searches_left -= trial.plan.status != "optimal"
        return trial

    def path(self, *place: str | int) -> str:
        """Of a field of the gang."""
        return spell(("gangs", self._position, *place))

    def round_with(self, **fields: Any) -> Round:
        """In which the gang has these fields."""
        gangs = (one.replace(**fields) if one is self.gang else one for one in self.round.gangs)
        return self.round.replace(gangs=tuple(gangs))

    def party(self, name: str, part: Part, pods: Sequence[Pod]) -> Party:
        gang, gpus = self.outcome.gangs[name], from_thousandths(self.outcome.milli_gpus(name, tuple(pods)))
        return Party(
            gang=name, part=part, gpus=gpus, priority=gang.priority, queue=gang.queue, nodes=nodes_of(pods)
        )

    def arrivals(self, nodes: set[str]) -> list[Party]:
        """The other gangs that the plan puts on these nodes, with the pods that it puts there."""
        found = [
            self.party(name, "takesRoom", there)
            for name, pods in new_places(self.plan).items()
            if name != self.name and (there := [pod for pod in pods if pod.node in nodes])
        ]
        return sorted(found, key=lambda party: -party.gpus)
