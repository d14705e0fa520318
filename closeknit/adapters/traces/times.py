"""Durations and moments in a table, in seconds. Each function raises `ValueError` with the cause."""

import re
from datetime import timedelta
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from closeknit.adapters.traces import cells
from closeknit.adapters.traces.column import Column, Question
from closeknit.models.errors import quoted
from closeknit.models.limits import MAX_SECONDS
from closeknit.models.units import parse_duration

_DAY = 86_400
_UNITS = {
    word: seconds
    for words, seconds in {
        "ms msec millisecond milliseconds": 0.001,
        "s sec secs second seconds": 1,
        "m min mins minute minutes": 60,
        "h hr hrs hour hours": 3600,
        "d day days": _DAY,
    }.items()
    for word in words.split()
}
_SHORT_CLOCKS = {"h:mm": 60, "hh:mm": 60, "mm:ss": 1}
UNITS = {*_UNITS, *_SHORT_CLOCKS, "date"}
"""What a column's name may have in brackets."""

_TIMEDELTA = TypeAdapter(timedelta)
_SPAN = re.compile(r"([0-9]+\.?[0-9]*|\.[0-9]+) ?([a-z]+)(?:,? )?")
_SHORT_CLOCK = re.compile(r"([0-9]{1,6}):([0-5][0-9])([.,][0-9]{1,9})?")
_SLURM_CLOCK = re.compile(r"(?:[0-9]+-)?[0-9]+:[0-9]{2}:[0-9]{2}")
_DATE = re.compile(
    r"[0-9]([./-])[0-9]{1,2}\1[0-9]|^[0-9]{8}T|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", re.IGNORECASE
)
_DIGITS_OF_A_DATE = re.compile(r"(?:19|20)[0-9]{2}(?:0[1-9]|1[0-2])[0-3][0-9](?:[0-9]{4}|[0-9]{6})?")
_LATEST = 2**33
_SERIAL_OF_1970, _SERIAL_OF_2000, _SERIAL_OF_2040 = 25_569, 36_526, 51_136
"""A spreadsheet stores a date as the days since 1900."""


def duration(column: Column, text: str) -> float:
    """A number, `90 min`, `1:30`, and the forms of Slurm, Python, pandas and ISO 8601."""
    if (number := cells.number_or_none(column, text)) is not None:
        return parse_duration(number * cells.scale(column, _UNITS))
    if short := _SHORT_CLOCK.fullmatch(text):
        return parse_duration(_short_clock(column, short))
    if ":" in text or text.startswith("P"):
        return clock(text)
    spans = _SPAN.findall(text.lower()) if len(text) <= cells.MAX_CELL else []
    if not spans or _SPAN.sub("", text.lower()) or any(unit not in _UNITS for _, unit in spans):
        raise _no_duration(text)
    return parse_duration(sum(float(amount) * _UNITS[unit] for amount, unit in spans))


def clock(text: str) -> float:
    """`1-02:00:00`, `1 day, 2:00:00`, `0 days 01:30:00` or `PT90M`."""
    try:
        span = _TIMEDELTA.validate_python(re.sub(r"^([0-9]+)-", r"\1d ", text))
    except ValidationError:
        raise _no_duration(text) from None
    return parse_duration(span.total_seconds())


def _no_duration(text: str) -> ValueError:
    return ValueError(f"{quoted(text)} is not a duration. Write seconds, or such as 90m or 1-02:00:00.")


def _short_clock(column: Column, parts: re.Match[str]) -> float:
    step = _SHORT_CLOCKS.get(column.unit) or column.fact(_step_of_short_clocks)
    if step is None:
        raise ValueError(
            f"{quoted(parts[0])} may be hours and minutes, or minutes and seconds."
            " Add (h:mm) or (mm:ss) to the column's name."
        )
    return (int(parts[1]) * 60 + float(parts[2] + (parts[3] or "").replace(",", "."))) * step


def _step_of_short_clocks(column: Column) -> int | None:
    """A spreadsheet writes h:mm or mm:ss.0 in every cell. Slurm writes mm:ss beside h:mm:ss."""
    for cell in column.cells():
        if _SLURM_CLOCK.fullmatch(cell):
            return None
        if (short := _SHORT_CLOCK.fullmatch(cell)) and short[3]:
            return 1
    return 60


def moment(column: Column, text: str) -> float:
    """Since the start of the trace, or since 1970 for a date or a Unix time."""
    if _DATE.search(text) or (len(text) > 8 and _DIGITS_OF_A_DATE.fullmatch(text)):
        return _written_date(column, text)
    number = cells.number_or_none(column, text)
    if number is None:
        return duration(column, text)
    if column.unit == "date":
        return date(column, text)
    seconds = number * cells.scale(column, _UNITS)
    if column.unit:
        return seconds if MAX_SECONDS < seconds < _LATEST else parse_duration(seconds)
    return column.read(_UNIX_TIME, repr(number)) or parse_duration(number)


def date(column: Column, text: str) -> float:
    """For a column of dates, where a spreadsheet may have left its own count of days."""
    if column.unit in _UNITS:
        return moment(column, text)
    is_written = _DATE.search(text) or _DIGITS_OF_A_DATE.fullmatch(text)
    if is_written or (number := cells.number_or_none(column, text)) is None:
        return _written_date(column, text)
    seconds = column.read(_UNIX_TIME, repr(number)) or round((number - _SERIAL_OF_1970) * _DAY)
    if not 0 < seconds < _LATEST:
        raise ValueError(f"{quoted(text)} is not a date. Write such as 2026-03-14 09:30:00.")
    return seconds


def arrival(column: Column, text: str) -> float:
    """For a column that may hold moments or dates, where bare numbers can be either."""
    kind = "seconds" if column.unit else column.fact(_kind_of_numbers)
    if kind == "seconds":
        return moment(column, text)
    seconds = date(column, text)
    if kind is None:
        from closeknit.adapters.traces.dates import day_of

        raise ValueError(
            f"{quoted(text)} may be seconds, or the date {day_of(seconds)}."
            " Add (s) or (date) to the column's name."
        )
    return seconds


def _kind_of_numbers(column: Column) -> Literal["seconds", "dates"] | None:
    """None if all of them are also dates, and nothing tells which is meant."""
    if all(len(cell) == 8 and _DIGITS_OF_A_DATE.fullmatch(cell) for cell in column.cells()):
        return None
    days = []
    for cell in column.cells():
        try:
            days.append(cells.number(column, cell))
        except ValueError:  # its own row will say what is wrong with it
            return "seconds"
        if not _SERIAL_OF_2000 <= days[-1] <= _SERIAL_OF_2040:
            return "seconds"
    if not 0 < max(days) - min(days) <= MAX_SECONDS / _DAY:
        return "seconds"
    # A time of day is a whole second, and takes more decimals than a clock of milliseconds writes.
    decimals = [min(len(repr(day).partition(".")[2]), 8) for day in days]
    misses = (abs(day - round(day * _DAY) / _DAY) * 10**n for day, n in zip(days, decimals, strict=True))
    return "dates" if max(decimals) > 3 and max(misses) <= 1 else None


def _unix_times(text: str) -> dict[str, float]:
    """The ranges of the units do not overlap."""
    scaled = {unit: float(text) / 1000**power for power, unit in enumerate(("s", "ms", "us", "ns"))}
    return {unit: seconds for unit, seconds in scaled.items() if MAX_SECONDS < seconds < _LATEST}


_UNIX_TIME = Question(_unix_times, str, "count the time since 1970 in different units")


def _written_date(column: Column, text: str) -> float:
    from closeknit.adapters.traces import dates  # a list of nodes does not pay for this import

    return dates.read(column, text)
