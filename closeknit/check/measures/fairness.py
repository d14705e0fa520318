"""`fairness`: the GPUs of placed gangs that wholly fit their queue's fair share."""

from collections import defaultdict
from collections.abc import Sequence
from math import gcd

from closeknit.check.measures.tally import Tally
from closeknit.check.trial import Trial
from closeknit.models.steps import Measure


def count(trial: Trial, tally: Tally) -> None:
    if not trial.standing.fairness:
        return
    needs = defaultdict(list)
    for placed in trial.gangs:
        if placed.kind != "moved" and placed.standing.need:
            needs[placed.stage, placed.standing.queue].append(placed.standing.need)
    room = {name: queue.own_share - queue.own_held for name, queue in trial.standing.queues.items()}
    for (stage, queue), amounts in sorted(needs.items()):
        tally.add(stage, Measure.FAIRNESS, -largest_sum(amounts, room[queue]))
        room[queue] -= sum(amounts)


def largest_sum(amounts: Sequence[int], room: int) -> int:
    """Of some of these positive amounts, that is at most `room`."""
    if room <= 0:
        return 0
    if sum(amounts) <= room:
        return sum(amounts)
    unit = gcd(*amounts)
    top = room // unit
    reachable, mask = 1, (2 << top) - 1  # bit n is set if some of them sum to n units
    for amount in amounts:
        if amount <= room:
            reachable |= (reachable << amount // unit) & mask
        if reachable.bit_length() > top:
            break
    return (reachable.bit_length() - 1) * unit
