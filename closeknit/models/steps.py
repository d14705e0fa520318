"""The order in which a round is settled. A plan has a cost at each step, and the first difference decides."""

from collections.abc import Mapping
from enum import IntEnum
from typing import NamedTuple


class Measure(IntEnum):
    """In the order in which they are settled. What is to be large costs its negative."""

    MENDED = 0
    STARVING = 1
    FAIRNESS = 2
    WORK = 3
    PREEMPTED_OWNERS = 4
    PREEMPTED = 5
    EXTRAS = 6
    SLOWDOWN = 7
    BROKEN_PREFERENCES = 8
    EXCESS_HOPS = 9
    IMBALANCE = 10
    MOVED = 11
    LOCALITY_LOSS = 12
    UNPAIRED_NICS = 13
    LATER_ALTERNATIVES = 14
    STRANDED = 15
    OPENED = 16
    WAITED = 17


GAINS = frozenset(
    {Measure.MENDED, Measure.STARVING, Measure.FAIRNESS, Measure.WORK, Measure.EXTRAS, Measure.WAITED}
)
_LOSSES = {Measure.PREEMPTED_OWNERS, Measure.PREEMPTED, Measure.SLOWDOWN, Measure.MOVED}
IN_GPUS = (GAINS | _LOSSES) - {Measure.WAITED}
"""These cost thousandths of a GPU."""

WITHIN_QUOTA, REST, FIT = range(3)


class Stage(NamedTuple):
    """The gangs that are settled together. Earlier stages sort first."""

    group: int
    urgency: int
    """Minus the priority."""


LAST = Stage(FIT, 0)
"""Where the measures of fit stand, once for all gangs."""


class Step(NamedTuple):
    stage: Stage
    measure: Measure
    detail: float = 0
    """Minus the seconds waited for MENDED and STARVING, and minus the victims' priority for PREEMPTED."""


def better(a: Mapping[Step, int], b: Mapping[Step, int]) -> bool:
    """Do the costs `a` beat the costs `b`? This alone decides which of two plans wins."""
    for step in sorted(a.keys() | b.keys()):
        if a.get(step, 0) != b.get(step, 0):
            return a.get(step, 0) < b.get(step, 0)
    return False
