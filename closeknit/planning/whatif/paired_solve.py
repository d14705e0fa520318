"""Solve today and the scenarios so that their differences come from the scenarios.

Two searches of nearly the same round can end far apart, in who waits and where the others go. So each
scenario is searched, and what it found that also holds today goes to today. Each scenario then gets today's
plan, patched, unless its own search did clearly better.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

from closeknit.models import Plan, Round
from closeknit.models.steps import LAST, Measure, Step, better
from closeknit.planning.session import Session
from closeknit.state.transition import settled

_SEARCH, _PATCH = 0.3, 0.05
"""A scenario's shares of the effort. It needs less than today does, as it starts from today's plan."""
_PROOF = 0.5
"""Its share where today is proven. It may well be proven too, and a search ends when it is."""
_BEHIND = 0.01
"""A scenario gets the whole effort too if its gap on work is this much wider than twice today's."""
_MARGIN = 0.2
"""A gain of this share on a lesser measure is more than two searches of one round tend to differ by."""
_LESSER = (
    Measure.PREEMPTED_OWNERS,
    Measure.PREEMPTED,
    Measure.EXTRAS,
    Measure.BROKEN_PREFERENCES,
    Measure.EXCESS_HOPS,
)


class PairedSolve:
    def __init__(self, today: Round, effort: int | None) -> None:
        self._today, self._session = today, Session(today, effort)
        self.plans: list[Plan] = []
        """Today's first. Each is valid for its round at any time, so Ctrl-C loses none."""

    def run(self, rounds: Sequence[Round]) -> Iterator[int]:
        """Today is the first. It goes through them twice, and yields the position of each before its turn."""
        plans = self.plans
        for position, round in enumerate(rounds):
            yield position
            plans.append(plans[0] if plans and round == self._today else self._searched(round))
        yield 0
        plans[0] = self._best()
        for position, round in enumerate(rounds[1:], 1):
            yield position
            plans[position] = plans[0] if round == self._today else self._steadied(round, plans[position])

    def _searched(self, round: Round) -> Plan:
        session = self._session
        if not self.plans:
            return session.solve(round, fit=True)
        todays = self.plans[0]
        share = _PROOF if todays.status == "optimal" else _SEARCH
        plan = session.solve(round, todays, int(share * session.effort))
        return session.solve(round, plan) if _gap(plan) > 2 * _gap(todays) + _BEHIND else plan

    def _best(self) -> Plan:
        own = self.plans[0]
        if own.status == "optimal" or len(self.plans) == 1:
            return own
        best = min(self.plans, key=self._session.warm_start(self._today).costs)
        return own if best is own else self._session.solve(self._today, best)

    def _steadied(self, round: Round, own: Plan) -> Plan:
        todays = self.plans[0]
        is_todays = own.placements == todays.placements and own.evictions == todays.evictions
        if is_todays or (patched := self._patched(round)) is None:
            return own
        if _costs(patched) == _costs(own):  # what is proven of one is so of the other
            return patched.replace(status=own.status, bounds=own.bounds, greedy=own.greedy)
        return own if _clearly_better(own, patched) else patched.replace(greedy=own.greedy)

    def _patched(self, round: Round) -> Plan | None:
        """Keeps what holds of today's plan, and solves only for the room that is left."""
        warm, known = self._session.warm_start(round), set(map(id, self._today.gangs))
        kept = warm.kept(self.plans[0], {gang.name for gang in round.gangs if id(gang) not in known})
        if not kept.placements:
            return None
        left = settled(round, kept, ran_for=None, min_runtime=1)  # so that none of those is evicted
        rest = self._session.solve(left, effort=int(_PATCH * self._session.effort))
        both = Plan(placements=rest.placements + kept.placements, evictions=rest.evictions + kept.evictions)
        return warm.finished(both)


def _gap(plan: Plan) -> float:
    return 1 - plan.score.work / plan.bounds.work if plan.bounds.work else 0


def _costs(plan: Plan, up_to: Measure = Measure.WAITED) -> dict[Step, int]:
    """By the verifier, fit aside."""
    listed = (term.step_and_cost() for term in plan.score.objectives)
    return {step: cost for step, cost in listed if step.stage != LAST and step.measure <= up_to}


def _totals(plan: Plan) -> Counter[Measure]:
    totals: Counter[Measure] = Counter()
    for step, cost in _costs(plan).items():
        totals[step.measure] += cost
    return totals


def _clearly_better(own: Plan, patched: Plan) -> bool:
    """It is better, and is proven best, or starts more, or is ahead by more than luck."""
    if not better(_costs(own), _costs(patched)):
        return False
    if own.status == "optimal" or better(_costs(own, Measure.WORK), _costs(patched, Measure.WORK)):
        return True
    ours, theirs = _totals(own), _totals(patched)
    return any(theirs[measure] - ours[measure] > _MARGIN * abs(theirs[measure]) for measure in _LESSER)
