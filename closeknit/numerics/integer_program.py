"""A program over named whole numbers, written row by row."""

import math
from collections.abc import Hashable, Iterable

import numpy as np

from closeknit.numerics.arrays import Ints

Terms = list[tuple[int, int]]
"""A linear expression: each (column, coefficient)."""
Name = tuple[Hashable, ...]


def times(factor: int, terms: Iterable[tuple[int, int]]) -> Terms:
    return [(column, factor * value) for column, value in terms]


def minus(terms: Iterable[tuple[int, int]]) -> Terms:
    return times(-1, terms)


def total(columns: Iterable[int]) -> Terms:
    return [(column, 1) for column in columns]


def merged(terms: Iterable[tuple[int, int]]) -> dict[int, int]:
    """One coefficient for each column, and no zeros."""
    sums: dict[int, int] = {}
    for column, value in terms:
        sums[column] = sums.get(column, 0) + value
    return sums if all(sums.values()) else {column: value for column, value in sums.items() if value}


class IntegerProgram:
    """Each column runs from 0 to its limit. Rows are kept in their lowest terms, which tightens them."""

    def __init__(self) -> None:
        self.names: list[Name] = []
        self.limits: list[int] = []
        self.lower: list[float] = []
        self.upper: list[float] = []
        self.starts = [0]
        self.columns: list[int] = []
        self.values: list[int] = []

    def column(self, name: Name, at_most: int = 1) -> int:
        self.names.append(name)
        self.limits.append(at_most)
        return len(self.limits) - 1

    def most(self, terms: Iterable[tuple[int, int]]) -> int:
        """By the limits of the columns alone."""
        limits = self.limits
        return sum([value * limits[column] for column, value in terms if value > 0])

    def at_most(self, terms: Terms, limit: int) -> None:
        if self.most(terms) > limit:
            sums = merged(terms)
            unit = math.gcd(*sums.values()) or 1
            self._add(sums, unit, -math.inf, limit // unit)

    def equal(self, terms: Terms, value: int = 0) -> None:
        sums = merged(terms)
        unit = math.gcd(value, *sums.values()) or 1
        self._add(sums, unit, value // unit, value // unit)

    def _add(self, sums: dict[int, int], unit: int, lower: float, upper: float) -> None:
        self.columns += sums
        self.values += sums.values() if unit == 1 else [value // unit for value in sums.values()]
        self.starts.append(len(self.columns))
        self.lower.append(lower)
        self.upper.append(upper)

    def dense(self, terms: Terms) -> Ints:
        vector = np.zeros(len(self.limits), np.int64)
        sums = merged(terms)
        vector[list(sums)] = list(sums.values())
        return vector
