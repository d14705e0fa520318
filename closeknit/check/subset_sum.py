"""The most of some room that whole amounts fill."""

from collections.abc import Sequence
from math import gcd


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
