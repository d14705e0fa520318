"""The most of some room that whole amounts fill."""

import math
from collections.abc import Mapping


def largest_sum(counts: Mapping[int, int], room: int) -> int:
    """`counts` says how many there are of each amount."""
    total = sum(amount * count for amount, count in counts.items())
    if total <= room or room <= 0:
        return total if room > 0 else 0
    unit = math.gcd(*counts)
    sums, mask = 1, (2 << room // unit) - 1
    for amount, count in counts.items():
        left, batch = min(count, room // amount), 1
        while left:  # batches of 1, 2, 4 and the rest add up to any number of them
            batch = min(batch, left)
            sums = (sums | sums << batch * amount // unit) & mask
            left, batch = left - batch, 2 * batch
    return (sums.bit_length() - 1) * unit
