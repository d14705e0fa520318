"""How much longer a gang will run, from its estimate, its age, and what became of gangs like it.

Estimates are wrong and often missing, and a gang that has run long mostly runs on. So the forecast is a
quantile of the finished gangs that lasted at least as long as this one has.

With a `history` of 20 such gangs, a gang runs for its estimate times their ratio of run time to estimate, or
with no estimate for as long as the gangs of its size: 1 GPU, up to 8, or more. The quantile is the 60th
percentile. A gang that has outlived them, or its estimate, gets 15 minutes and 0.4 of its age, or what is
left of its estimate if that is less. With no history, an estimate stands as it is, and a gang with neither
estimate nor age never ends. The binder and the replay keep the last 200 gangs of each size.

With a history, the wait of a starving gang that should take under 32 GPU-hours counts for as many times more
as it is briefer, up to 64. So brief gangs pass in a long queue, in their turns and in the measure
`starving`.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence

from closeknit.models import FinishedGang, Gang, Round
from closeknit.models.limits import MAX_SECONDS

HORIZON = 7 * 86_400
"""Seconds. For packing by ends, all later ends are alike, and so are unknown ones."""
_QUANTILE = 0.6
"""A little past the median, since a domain is free only when its last gang has ended."""
_ENOUGH = 20
"""Finished gangs, to learn from."""
_KEPT = 200
"""The latest of each size."""
_SIZES = 1, 8
"""GPUs. Gangs of one, gangs that fit a usual node, and the rest run for very different times."""
_BRIEF, _MOST_HASTE = 32 * 3600, 64
"""The wait of a starving gang that is expected to take under so many GPU-seconds counts for more."""
_TAIL, _AT_LEAST = 0.4, 900
"""With nothing to go by, a gang runs on for this share of its age, and for so many seconds more."""
_SOON = 60


class Forecast:
    def __init__(self, history: Sequence[FinishedGang]) -> None:
        self._ratios = _sample(one.ran / one.estimate for one in history if one.estimate)
        pooled = _sample(one.ran for one in history)
        self._run_times = [_sample(one.ran for one in alike) or pooled for alike in _by_size(history)]

    def remaining(self, duration: float | None, age: float | None, gpus: float) -> float:
        """In whole seconds. Infinite for a gang with no estimate and no age, until there is a history."""
        ran = age or 0
        if duration and not self._ratios:
            return math.ceil(duration)
        scale, sample = (duration + ran, self._ratios) if duration else (1, self._run_times[_size(gpus)])
        shorter = bisect_right(sample, ran / scale)
        if len(sample) - shorter > 1:
            total = scale * sample[shorter + int(_QUANTILE * (len(sample) - shorter))]
            return max(_SOON, math.ceil(min(MAX_SECONDS, round(total - ran, 3))))
        if age is None and duration is None:
            return math.inf
        return math.ceil(min(duration or math.inf, _TAIL * ran + _AT_LEAST))

    def seniority(self, waited: float, remaining: float, gpus: float) -> float:
        """A starving gang's wait, as it counts for its turn. In a long queue brief gangs pass the others."""
        if not self._run_times[0]:
            return waited
        return (
            round(waited * min(_MOST_HASTE, max(1, _BRIEF / max(1, gpus * remaining))), 3) if gpus else waited
        )

    def of(self, gang: Gang) -> float:
        age = gang.ran_for if gang.placement else None
        return self.remaining(gang.duration, age, gpus_of(gang))


def forecast_of(round: Round) -> Forecast | None:
    """None for a round with no times in it: no `history`, and no running gang with a `duration`."""
    if round.history is None and not any(
        gang.placement and gang.duration is not None for gang in round.gangs
    ):
        return None
    return Forecast(round.history or ())


def gpus_of(gang: Gang) -> float:
    return sum([role.replicas * role.milli_gpus for role in gang.roles]) / 1000


class GrowingHistory:
    """A history that grows. It changes only now and then, so that most rounds have the last one's."""

    def __init__(self, history: tuple[FinishedGang, ...] = ()) -> None:
        self.history, self._new = history, list[FinishedGang]()

    def add(self, gang: FinishedGang) -> bool:
        """Says whether the history has changed."""
        self._new.append(gang)
        if len(self._new) < _ENOUGH <= len(self.history):
            return False
        known, self._new = [*self.history, *self._new], []
        self.history = tuple(one for alike in _by_size(known) for one in alike[-_KEPT:])
        return True


def _size(gpus: float) -> int:
    return bisect_left(_SIZES, gpus)


def _by_size(history: Iterable[FinishedGang]) -> list[list[FinishedGang]]:
    found: list[list[FinishedGang]] = [[] for _ in range(len(_SIZES) + 1)]
    for one in history:
        found[_size(one.gpus)].append(one)
    return found


def _sample(values: Iterable[float]) -> list[float]:
    found = sorted(values)
    return found if len(found) >= _ENOUGH else []
