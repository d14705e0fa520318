"""Slurm's plan in time: for each span, the nodes that no waiting job has reserved.

A set of nodes is a number with a bit for each, as in Slurm, since a turn intersects thousands of them.
"""

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator

import numpy as np

from closeknit.numerics.arrays import Flags


def as_bits(flags: Flags) -> int:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


def as_flags(bits: int, count: int) -> Flags:
    packed = np.frombuffer(bits.to_bytes((count + 7) // 8, "little"), np.uint8)
    return np.unpackbits(packed, count=count, bitorder="little").view(bool)


class NodeSpace:
    def __init__(self, nodes: int, openings: Iterable[float]) -> None:
        """At `openings`, nodes come back for another reason than the end of a reservation."""
        self._starts = [-math.inf, *sorted(set(openings)), math.inf]
        self._free = [nodes] * len(self._starts)

    def spans(self, since: float) -> Iterator[tuple[float, float, int]]:
        """The start and end of each, and its nodes."""
        starts = self._starts
        for at in range(bisect_right(starts, since) - 1, len(starts) - 1):
            yield max(since, starts[at]), starts[at + 1], self._free[at]

    def free(self, nodes: int, start: float, end: float, least: int) -> int:
        """Those of these nodes that are free throughout, or none if they are fewer than `least`.

        As in Slurm, a job may not end at the very moment at which a reservation starts.
        """
        starts, free = self._starts, self._free
        at = bisect_right(starts, start) - 1
        while starts[at] <= end:
            nodes &= free[at]
            if nodes.bit_count() < least:
                return 0
            at += 1
        return nodes

    def reserve(self, nodes: int, start: float, end: float) -> None:
        first, others = self._split(start), ~nodes
        last = self._split(end)
        self._free[first:last] = [free & others for free in self._free[first:last]]

    def _split(self, when: float) -> int:
        """The span that starts then."""
        at = bisect_right(self._starts, when)
        if self._starts[at - 1] == when:
            return at - 1
        self._starts.insert(at, when)
        self._free.insert(at, self._free[at - 1])
        return at
