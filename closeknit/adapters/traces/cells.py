"""Numbers, sizes and flags in a table. Each function raises `ValueError` with the cause."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from unicodedata import normalize

from closeknit.adapters.traces.column import Ambiguity, Column
from closeknit.models.errors import quoted
from closeknit.models.units import parse_quantity, require_size

MAX_CELL = 64
NOTHING = {"", "-", "n/a", "#n/a", "na", "<na>", "nan", "nat", "null", "none"}
SIZE_UNITS = {
    f"{prefix}{rest}".lower(): parse_quantity(f"1{prefix}{rest}")
    for prefix in "KMGT"
    for rest in ("", "B", "i", "iB")
} | {"bytes": 1}

_NUMBER = re.compile(
    r"""[+-]?(?: [1-9][0-9]{0,2}(?:[,'\u2019 ][0-9]{3})+(?:\.[0-9]*)?
               | (?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,2})?)""",
    re.VERBOSE,
)
_BEFORE_UNIT = re.compile(r"(.*[\d.,])\s?([A-Za-zµ]+|%)")
_SURELY_BYTES = 2**30
"""No pod asks for so many KiB."""
_SWAPPED = str.maketrans(".,", ",.")
_UNGROUPED = str.maketrans("", "", ",'\u2019 ")
_FLAGS = dict.fromkeys(("true", "yes", "y", "1", "x", "wahr", "vrai"), True)
_FLAGS |= dict.fromkeys(("false", "no", "n", "0", "falsch", "faux"), False)


def _digits_and_unit(text: str) -> tuple[str, str]:
    parts = _BEFORE_UNIT.fullmatch(text) if len(text) <= MAX_CELL and not text[-1:].isdigit() else None
    return (parts[1], parts[2]) if parts else (text, "")


@lru_cache(maxsize=2**14)
def _readings(text: str) -> dict[str, float]:
    if len(text := _digits_and_unit(text)[0]) > MAX_CELL:
        return {}
    text = text if text.isascii() else normalize("NFKC", text).replace("−", "-")
    spellings = (("point", text), ("comma", text.translate(_SWAPPED)))
    return {mark: float(one.translate(_UNGROUPED)) for mark, one in spellings if _NUMBER.fullmatch(one)}


def _doubt(readings: Mapping[str, float]) -> str:
    values = " and ".join(f"{value:g}" for value in sorted(readings.values()))
    return f"has two readings, {values}. Drop the separators of thousands, or add a fourth decimal."


_DECIMAL_MARK = Ambiguity(_readings, _doubt, "have different decimal marks. Use one for the whole column.")


def amount(column: Column, text: str) -> tuple[float | None, str]:
    """The number of such as `1,5 h`, and the unit that follows it."""
    if text.isdecimal() and len(text) <= MAX_CELL:
        return float(text), ""
    value = column.read(_DECIMAL_MARK, text, "point" if column.expects_point else None)
    return value, _digits_and_unit(text)[1]


def number_or_none(column: Column, text: str) -> float | None:
    value, unit = amount(column, text)
    return None if unit else value


def numbers(column: Column) -> Iterator[float | None]:
    """Of each cell that is filled in. None for one that is no bare number: its own row will say why."""
    for cell in column.cells():
        if cell.lower() not in NOTHING:
            try:
                yield number_or_none(column, cell)
            except ValueError:
                yield None


def word(_: Column, text: str) -> str:
    return text


def number(column: Column, text: str) -> float:
    if (value := number_or_none(column, text)) is None:
        raise ValueError(f"{quoted(text)} is not a number")
    return value


def integer(column: Column, text: str) -> int:
    if not (value := number(column, text)).is_integer():
        raise ValueError(f"must be a whole number, not {text}")
    return int(value)


def count(column: Column, text: str) -> int:
    if (value := integer(column, text)) < 0:
        raise ValueError(f"must not be negative, and is {text}")
    return value


def share(column: Column, text: str) -> float:
    """`0.25` or `25%`."""
    value, unit = amount(column, text)
    if value is not None and unit == "%":
        return value / 100
    return number(column, text) * scale(column, {"%": 0.01})


def quantity(column: Column, text: str) -> float:
    """Also such as `500m`."""
    value, unit = amount(column, text)
    return parse_quantity(text if value is None else f"{value:.15g}{unit}")


def size(column: Column, text: str) -> float:
    """Bytes, from such as `80Gi`, or from a number in the column's unit."""
    value, unit = amount(column, text)
    if value is None or unit:
        return require_size(quantity(column, text))
    found = require_size(parse_quantity(value * scale(column, SIZE_UNITS)))
    if found and not column.unit and not column.fact(_holds_bytes):
        raise ValueError(
            f"{quoted(text)} may be bytes, or KiB or MiB. Add (bytes), (KiB) or (MiB) to the column's name."
        )
    return found


def _holds_bytes(column: Column) -> bool:
    return any(value and value >= _SURELY_BYTES for value in numbers(column))


def flag(_: Column, text: str) -> bool:
    if text.lower() not in _FLAGS:
        raise ValueError(f"must be true or false, not {quoted(text)}")
    return _FLAGS[text.lower()]


def scale(column: Column, units: Mapping[str, float]) -> float:
    """What a bare number of the column counts."""
    if column.unit and column.unit not in units:
        raise ValueError(f"{quoted(column.unit)}, in the column's name, is not a unit of such a number")
    return units.get(column.unit, 1)
