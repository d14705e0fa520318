"""When time alone changes a round. Between those moments and the cluster's news, nothing is solved."""

import math
from collections.abc import Iterator

from closeknit.binder.plan.overlay import asks
from closeknit.models import Round

_SLACK = 1.0
"""Waits are counted in whole seconds."""


def next_deadline(round: Round, now: float) -> float:
    """Patience ends, a gang starves, or a possible victim has run for long enough."""
    return now + _SLACK + min((wait for wait in _waits(round) if wait > 0), default=math.inf)


def _waits(round: Round) -> Iterator[float]:
    options = round.options
    asking = list(filter(asks, round.gangs))
    for gang in asking:
        if not gang.placement:
            own = gang.topology.patience
            yield (options.patience if own is None else own) - gang.waited
            yield options.starvation_after - gang.waited
    for gang in round.gangs if asking else ():
        if gang.ran_for is not None and (gang.preemptible or gang.movable):
            yield options.min_runtime_of(gang) - gang.ran_for
