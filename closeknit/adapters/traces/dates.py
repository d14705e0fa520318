"""Written dates, as seconds since 1970. One without a zone is UTC."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from unicodedata import normalize

from dateutil.parser import parse

from closeknit.adapters.traces.cells import MAX_CELL
from closeknit.adapters.traces.column import Ambiguity, Column
from closeknit.models.errors import quoted

_ORDERS = {"day": ("day", "month"), "month": ("month", "day"), "year": ("year", "month")}
"""By what comes first, what the first two numbers are."""
_NUMBERS = re.compile(r"(?<![0-9])([0-9]{1,4})([./-])([0-9]{1,2})\2([0-9]{1,4})")
_PAST_THE_HOUR = re.compile(r"(?<![0-9+-])([0-9]{1,2}):([0-5][0-9])(?::([0-5][0-9](?:[.,][0-9]+)?))?")
_BESIDE_OFFSET = re.compile(r"(?:GMT|UTC)(?=[+-])|(?<= [+-][0-9]{4}) [A-Z]+$")
"""A zone's name. dateutil would turn the sign of `GMT+2` around, as POSIX does."""
_DEFAULTS = (datetime(2000, 1, 1), datetime(2004, 3, 3))
"""What dateutil fills in. A whole date takes nothing from them."""


def read(column: Column, text: str) -> float:
    with suppress(ValueError):
        if not text.isdecimal():
            return _seconds(datetime.fromisoformat(text))
    if (seconds := column.read(_ORDER, text)) is None:
        cause = f"{quoted(text)} is not a date. Write such as 2026-03-14 09:30:00, and a zone such as +01:00."
        raise ValueError(cause)
    other = _in_order(text, "year", _NUMBERS.search(text)) if column.fact(_may_begin_with_years) else None
    if other and day_of(other) != day_of(seconds):
        days = f"{day_of(seconds)} or {day_of(other)}"
        raise ValueError(f"{quoted(text)} may give the year last or first: {days}. Write it in that form.")
    return seconds


def _may_begin_with_years(column: Column) -> bool:
    """As in `26/03/14` and `26/03/15`: a trace has more days, or months, than years."""
    firsts, lasts = set(), set()
    for numbers in filter(None, map(_NUMBERS.search, column.cells())):
        if len(numbers[1]) > 2 or len(numbers[4]) > 2:
            return False
        firsts.add(numbers[1])
        lasts.add(numbers[4])
    return len(lasts) > len(firsts)


def day_of(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).date().isoformat()


def _seconds(when: datetime) -> float:
    return when.replace(tzinfo=when.tzinfo or UTC).timestamp()


def _readings(text: str) -> dict[str, float]:
    """dateutil is slow, so it sees each hour of a trace only once."""
    if len(text) > MAX_CELL:
        return {}
    clock = _PAST_THE_HOUR.search(text)
    past = int(clock[2]) * 60 + float((clock[3] or "0").replace(",", ".")) if clock else 0
    hour = _PAST_THE_HOUR.sub(r"\1:00", text, count=1)
    return {first: seconds + past for first, seconds in _parsed(hour).items()}


@lru_cache(maxsize=2**16)
def _parsed(text: str) -> dict[str, float]:
    text = _BESIDE_OFFSET.sub("", normalize("NFKC", text))
    numbers = _NUMBERS.search(text)
    if numbers is None or len(numbers[1]) == 4:
        seconds = _in_order(text, "year" if numbers else "month", numbers)
        return {} if seconds is None else dict.fromkeys(_ORDERS, seconds)
    orders = {".": ["day"], "/": ["day", "month"], "-": ["day", "month", "year"]}[numbers[2]]
    readings = {first: _in_order(text, first, numbers) for first in orders}
    return {first: seconds for first, seconds in readings.items() if seconds is not None}


def _in_order(text: str, first: str, numbers: re.Match[str] | None) -> float | None:
    """None unless it is a whole date in this order. dateutil takes an order only as a hint."""
    with suppress(ValueError, OverflowError):
        when, again = (
            parse(text, default=default, dayfirst=first == "day", yearfirst=first == "year", tzinfos=_zone)
            for default in _DEFAULTS
        )
        found = [getattr(when, part) % 100 for part in _ORDERS[first]]
        if when == again and (numbers is None or found == [int(numbers[1]) % 100, int(numbers[3])]):
            return _seconds(when)
    return None


def _zone(name: str | None, offset: int | None) -> int | None:
    if name and offset is None:
        raise ValueError("an abbreviation such as CST stands for several zones")
    return offset


def _doubt(readings: Mapping[str, float]) -> str:
    orders, days = " or the ".join(readings), " or ".join(map(day_of, readings.values()))
    return f"may give the {orders} first: {days}. Write it in that form."


_ORDER = Ambiguity(_readings, _doubt, "give the day and the month in different orders")
