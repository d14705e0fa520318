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
    LOST_WORK = 6
    EXTRAS = 7
    SLOWDOWN = 8
    BROKEN_PREFERENCES = 9
    EXCESS_HOPS = 10
    IMBALANCE = 11
    MOVED = 12
    LOCALITY_LOSS = 13
    UNPAIRED_NICS = 14
    LATER_ALTERNATIVES = 15
    STRANDED = 16
    OPENED = 17
    WAITED = 18
    POSTPONED = 19


GAINS = frozenset(
    {Measure.MENDED, Measure.STARVING, Measure.FAIRNESS, Measure.WORK, Measure.EXTRAS, Measure.WAITED}
)
_LOSSES = {Measure.PREEMPTED_OWNERS, Measure.PREEMPTED, Measure.LOST_WORK, Measure.SLOWDOWN, Measure.MOVED}
IN_GPUS = (GAINS | _LOSSES) - {Measure.WAITED}
"""These cost thousandths of a GPU, or for LOST_WORK of a GPU-minute."""

WITHIN_QUOTA, REST, EVICTIONS, FIT = range(4)


class Stage(NamedTuple):
    """The gangs that are settled together. Earlier stages sort first."""

    group: int
    urgency: int
    """Minus the priority."""


EVICTED = Stage(EVICTIONS, 0)
"""Where the lost work, the GPUs moved and what changes for movers stand, once for all stages."""
LAST = Stage(FIT, 0)
"""Where the measures of fit stand, once for all gangs."""


def common_stage(measure: Measure) -> Stage:
    """Where a measure stands if it is no one stage's."""
    return LAST if measure >= Measure.STRANDED else EVICTED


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
