"""A column of a table. Where a spelling has several meanings, the column's own cells decide, once."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from closeknit.models.errors import quoted

Value = TypeVar("Value")


@dataclass(frozen=True, eq=False)
class Ambiguity:
    """Which of some conventions does a column follow?"""

    readings: Callable[[str], Mapping[str, float]]
    """What a cell means under each convention that allows it."""
    doubt: Callable[[Mapping[str, float]], str]
    """What to say of a cell that is left with these."""
    conflict: str
    """What to say of two cells that no one convention allows."""


@dataclass
class _Conventions:
    conventions: set[str]
    """Those that are still possible."""
    witness: str
    """The last cell that ruled one out."""
    is_final: bool = False

    def narrow(self, text: str, readings: Mapping[str, float]) -> bool:
        """False if the cell allows none of them."""
        left = self.conventions.intersection(readings)
        if left and left != self.conventions:
            self.conventions, self.witness = left, text
        return bool(left)


@dataclass(frozen=True)
class Column:
    cells: Callable[[], Iterator[str]]
    """Reads the file again, so it is called only for a cell that leaves a doubt."""
    unit: str = ""
    """What its name has in brackets, in lower case."""
    expects_point: bool = True
    """Its file is of a kind that has decimal points, unless a cell shows otherwise."""
    _answers: dict[Ambiguity, _Conventions] = field(default_factory=dict)
    _facts: dict[object, Any] = field(default_factory=dict)

    def read(self, ambiguity: Ambiguity, text: str, usual: str | None = None) -> float | None:
        """None if the cell has no reading. Raises `ValueError` if it keeps two, and neither is `usual`."""
        if not (readings := ambiguity.readings(text)):
            return None
        if (answer := self._answers.get(ambiguity)) is None:
            answer = self._answers[ambiguity] = _Conventions(set(readings), text)
        if not answer.narrow(text, readings):
            raise ValueError(f"{quoted(text)} and {quoted(answer.witness)} {ambiguity.conflict}")
        if len({readings[name] for name in answer.conventions}) > 1:
            self._settle(ambiguity, answer, usual)
        left = {name: value for name, value in readings.items() if name in answer.conventions}
        if len(values := set(left.values())) > 1:
            raise ValueError(f"{quoted(text)} {ambiguity.doubt(left)}")
        return values.pop()

    def fact(self, find: Callable[["Column"], Value]) -> Value:
        """Something about the whole column, found once."""
        if find not in self._facts:
            self._facts[find] = find(self)
        found: Value = self._facts[find]
        return found

    def _settle(self, ambiguity: Ambiguity, answer: _Conventions, usual: str | None) -> None:
        for cell in () if answer.is_final else self.cells():
            answer.narrow(cell, ambiguity.readings(cell))
            if len(answer.conventions) == 1:
                break
        answer.is_final = True
        if usual is not None and usual in answer.conventions:
            answer.conventions = {usual}
