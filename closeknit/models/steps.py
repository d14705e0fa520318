"""The order in which a round is settled. A plan has a cost at each step, and the first difference decides."""

from enum import IntEnum
from typing import NamedTuple


class Measure(IntEnum):
    """In the order in which they are settled. What is to be large costs its negative."""

    MENDED = 0
    STARVING = 1
    FAIRNESS = 2
    WORK = 3
    PREEMPTED = 4
    EXTRAS = 5
    SLOWDOWN = 6
    BROKEN_PREFERENCES = 7
    EXCESS_HOPS = 8
    IMBALANCE = 9
    MOVED = 10
    LOCALITY_LOSS = 11
    UNPAIRED_NICS = 12
    LATER_ALTERNATIVES = 13
    STRANDED = 14
    OPENED = 15
    WAITED = 16


GAINS = frozenset(
    {Measure.MENDED, Measure.STARVING, Measure.FAIRNESS, Measure.WORK, Measure.EXTRAS, Measure.WAITED}
)
IN_GPUS = (GAINS | {Measure.PREEMPTED, Measure.SLOWDOWN, Measure.MOVED}) - {Measure.WAITED}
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
