"""Cliques of a given size in a graph, found without trying every subset."""

from collections.abc import Iterator, Sequence
from functools import cache

_SEARCHED = 16
"""The most vertices of a partly joined component whose cliques are packed exactly."""


def has_clique(neighbours: Sequence[int], size: int) -> bool:
    """`neighbours[v]` has bit `w` set if vertices `v` and `w` are joined."""

    def grow(candidates: int, missing: int) -> bool:
        if missing <= 0:
            return True
        # A clique has one vertex of each colour at most, so it needs one of colour `missing` or above.
        for colour, vertex in reversed(_coloured(neighbours, candidates)):
            if colour < missing:
                break
            if grow(candidates & neighbours[vertex], missing - 1):
                return True
            candidates &= ~(1 << vertex)
        return False

    return grow((1 << len(neighbours)) - 1, size)


def disjoint_cliques(neighbours: Sequence[int], size: int) -> int:
    """How many fit side by side. It may overstate this for a large, partly joined component."""

    @cache
    def pack(free: int, candidates: int, missing: int) -> int:
        """The most, once the clique under way has `missing` more of the candidates."""
        if not missing:
            return 1 + pack(free, free, size)
        if candidates.bit_count() < missing:
            return 0
        vertex = candidates.bit_length() - 1
        bit = 1 << vertex
        taken = pack(free ^ bit, candidates & neighbours[vertex], missing - 1)
        if taken == (free.bit_count() + size - missing) // size:
            return taken
        return max(taken, pack(free ^ bit if missing == size else free, candidates ^ bit, missing))

    total = 0
    for part in _components(neighbours):
        if part.bit_count() <= _SEARCHED:
            total += pack(part, part, size)
        elif has_clique([joined & part for joined in neighbours], size):
            total += part.bit_count() // size
    return total


def _components(neighbours: Sequence[int]) -> Iterator[int]:
    left = (1 << len(neighbours)) - 1
    while left:
        part, edge = 0, left & -left
        while edge:
            vertex = edge.bit_length() - 1
            part |= 1 << vertex
            edge = (edge | neighbours[vertex]) & ~part
        left &= ~part
        yield part


def _coloured(neighbours: Sequence[int], vertices: int) -> list[tuple[int, int]]:
    """(colour, vertex) by rising colour, from 1, where no two neighbours share a colour."""
    coloured = []
    colour = 0
    while vertices:
        colour += 1
        allowed = vertices
        while allowed:
            vertex = allowed.bit_length() - 1
            coloured.append((colour, vertex))
            vertices ^= 1 << vertex
            allowed &= vertices & ~neighbours[vertex]
    return coloured
