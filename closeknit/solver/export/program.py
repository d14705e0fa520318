"""An integer program in which every column and row has a name, and a check of values against it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

Sum = dict[int, int]
"""The coefficient of each column."""


class NamedColumn(NamedTuple):
    name: str
    lower: int
    upper: int


class NamedRow(NamedTuple):
    name: str
    terms: Sum
    limit: int
    is_equation: bool = False
    """Otherwise the terms add up to the limit at most."""

    def holds(self, values: Sequence[int]) -> bool:
        total = sum([factor * values[column] for column, factor in self.terms.items()])
        return total == self.limit if self.is_equation else total <= self.limit


@dataclass
class NamedProgram:
    columns: list[NamedColumn] = field(default_factory=list)
    rows: list[NamedRow] = field(default_factory=list)
    objective: Sum = field(default_factory=dict)
    """To be minimised."""

    def column(self, name: str, lower: int, upper: int) -> int:
        self.columns.append(NamedColumn(name, lower, upper))
        return len(self.columns) - 1

    def reach(self, terms: Mapping[int, int]) -> tuple[int, int]:
        """The least and the most that a sum can be, by the bounds of its columns alone."""
        least = most = 0
        for column, factor in terms.items():
            _, lower, upper = self.columns[column]
            least += factor * (lower if factor > 0 else upper)
            most += factor * (upper if factor > 0 else lower)
        return least, most

    def in_use(self) -> set[int]:
        """The columns that some row has. No other is written."""
        return {column for row in self.rows for column in row.terms}
