"""Solve the rest of a round around the gangs that go first, and make one plan of the two."""

from collections.abc import Callable, Iterator

from closeknit.check import Verifier
from closeknit.models import Plan, Round
from closeknit.solver.recovery.comeback import after, joined

_AFTERWARDS = "it is looked at again once the gangs that restart are back"


def with_the_rest(verifier: Verifier, first: Plan, solve: Callable[[Round], Plan]) -> Plan:
    """Nothing is proven of it, since `first` is given."""
    for round in _ever_safer(after(verifier.standing.round, first), bool(first.evictions)):
        rest = solve(round)
        unscored = Plan(placements=rest.placements, evictions=rest.evictions, reservations=rest.reservations)
        both = joined(first, unscored).replace(unplaced=rest.unplaced)
        if (verdict := verifier.verify(both)).ok:
            break
    else:
        both, verdict = first, verifier.verify(first)
    return both.replace(
        status="fallback" if rest.status == "fallback" else "feasible",
        queues=verdict.queues,
        score=verdict.score,
        warnings=tuple(dict.fromkeys((*verdict.warnings, *rest.warnings))),
    )


def _ever_safer(round: Round, has_evicted: bool) -> Iterator[Round]:
    """A queue borrows more once its gang is back, so what holds for the rest may not hold for the whole."""
    if not has_evicted:
        yield round
    gangs = (one.replace(preemptible=False, movable=False) if one.placement else one for one in round.gangs)
    yield (round := round.replace(gangs=tuple(gangs)))
    yield round.replace(gangs=tuple(one.replace(hold=one.hold or _AFTERWARDS) for one in round.gangs))
