"""Durations and moments in a table, in seconds. Each function raises `ValueError` with the cause."""

import re
from datetime import timedelta
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from closeknit.adapters.traces import cells
from closeknit.adapters.traces.column import Ambiguity, Column
from closeknit.models.errors import quoted
from closeknit.models.limits import MAX_SECONDS
from closeknit.models.units import parse_duration

_DAY = 86_400
_UNITS = {
    word: seconds
    for words, seconds in {
        "ns nanosecond nanoseconds": 1e-9,
        "us µs microsecond microseconds": 1e-6,
        "ms msec millisecond milliseconds": 0.001,
        "s sec secs second seconds": 1,
        "m min mins minute minutes": 60,
        "h hr hrs hour hours": 3600,
        "d day days": _DAY,
        "w week weeks": 7 * _DAY,
    }.items()
    for word in words.split()
}
_SHORT_CLOCKS: dict[str, float] = {"h:mm": 60, "hh:mm": 60, "mm:ss": 1}
_SHORT_CLOCKS |= {word: seconds // 60 for word, seconds in _UNITS.items() if seconds in (60, 3600)}
_DATE_UNITS = ("date", "utc")
UNITS = {*_UNITS, *_SHORT_CLOCKS, *_DATE_UNITS, "h:mm:ss", "hh:mm:ss"}
"""What a column's name may have in brackets."""

_TIMEDELTA = TypeAdapter(timedelta)
_SPAN = re.compile(r"([0-9]+\.?[0-9]*|\.[0-9]+) ?([a-z]+)(?:,? )?")
_SHORT_CLOCK = re.compile(r"([0-9]{1,6}):([0-5][0-9])([.,][0-9]{1,9})?")
_DAYS_OF_A_CLOCK = re.compile(r"^([0-9]+)(?:-|\.(?=[0-9]{2}:[0-9]{2}:))")
_ROUNDED = re.compile(r"[0-9](?:[.,][0-9]{1,5})?E\+[0-9]{2}")
"""How a spreadsheet shows, and then saves, a number that is too long for its cell."""
_DATE = re.compile(
    r"[0-9]([./-])[0-9]{1,2}\1[0-9]|^[0-9]{8}T|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", re.IGNORECASE
)
_DIGITS_OF_A_DATE = re.compile(r"(?:19|20)[0-9]{2}(?:0[1-9]|1[0-2])[0-3][0-9](?:[0-9]{4}|[0-9]{6})?")
_LATEST = 2**33
_SERIAL_OF_1970, _SERIAL_OF_2000, _SERIAL_OF_2040 = 25_569, 36_526, 51_136
"""A spreadsheet stores a date as the days since 1900."""


class _NoDurationError(ValueError):
    def __init__(self, text: str) -> None:
        super().__init__(f"{quoted(text)} is not a duration. Write seconds, or such as 90m or 1-02:00:00.")


def duration(column: Column, text: str) -> float:
    """A number, `90 min`, `1:30`, and the forms of Slurm, Python, pandas and ISO 8601."""
    number, unit = cells.amount(column, text)
    if number is not None and unit.lower() in _UNITS:
        return parse_duration(number * _UNITS[unit.lower()])
    if number is not None and not unit:
        if number and not column.unit and column.fact(_may_be_days):
            raise ValueError(
                f"{quoted(text)} may be seconds, or a spreadsheet's days:"
                f" {timedelta(seconds=round(number * _DAY))}. Add (s) or (d) to the column's name."
            )
        return parse_duration(number * cells.scale(column, _UNITS))
    if short := _SHORT_CLOCK.fullmatch(text):
        return parse_duration(_short_clock(column, short))
    if ":" in text or re.match(r"P(?![^T]*[YM])", text):  # months and years have no one length
        return clock(text)
    spans = _SPAN.findall(text.lower()) if len(text) <= cells.MAX_CELL else []
    if not spans or _SPAN.sub("", text.lower()) or any(unit not in _UNITS for _, unit in spans):
        raise _NoDurationError(text)
    return parse_duration(sum(float(amount) * _UNITS[unit] for amount, unit in spans))


def clock(text: str) -> float:
    """`1-02:00:00`, `1.02:00:00`, `1 day, 2:00:00`, `0 days 01:30:00` or `PT90M`."""
    try:
        span = _TIMEDELTA.validate_python(_DAYS_OF_A_CLOCK.sub(r"\1d ", text))
    except ValidationError:
        raise _NoDurationError(text) from None
    return parse_duration(span.total_seconds())


def _may_be_days(column: Column) -> bool:
    """A spreadsheet stores 1:30:00 as 0.0625, and saves that once the cell has lost its format."""
    days = []
    for number in cells.numbers(column):
        if number is None or not 0 <= number <= 60 or not _is_whole_seconds(number, 6):
            return False
        days.append(number)
    return max(map(_decimals, days), default=0) > (2 if max(days, default=0) < 1 else 5)


def _decimals(number: float) -> int:
    return len(f"{number:.8f}".rstrip("0").partition(".")[2])


def _is_whole_seconds(days: float, least_decimals: int = 0) -> bool:
    """As nearly as its decimals can say."""
    return abs(days - round(days * _DAY) / _DAY) <= 0.1 ** max(_decimals(days), least_decimals)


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
        if cell.count(":") == 2:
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
        return _since_start(column, text)
    if column.unit in _DATE_UNITS:
        return date(column, text)
    seconds = number * cells.scale(column, _UNITS)
    if column.unit:
        is_unix_time = MAX_SECONDS < seconds < _LATEST
        return _unrounded(column, text, seconds) if is_unix_time else parse_duration(seconds)
    return _unix_time(column, text, number) or parse_duration(number)


def _since_start(column: Column, text: str) -> float:
    try:
        return duration(column, text)
    except _NoDurationError:
        raise ValueError(
            f"{quoted(text)} is neither a date nor a duration. Write such as 2026-03-14 09:30:00, or seconds."
        ) from None


def date(column: Column, text: str) -> float:
    """For a column of dates, where a spreadsheet may have left its own count of days."""
    if column.unit in _UNITS:
        return moment(column, text)
    is_written = _DATE.search(text) or _DIGITS_OF_A_DATE.fullmatch(text)
    if is_written or (number := cells.number_or_none(column, text)) is None:
        return _written_date(column, text)
    seconds = _unix_time(column, text, number) or round((number - _SERIAL_OF_1970) * _DAY, 0)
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
    for number in cells.numbers(column):
        if number is None or not _SERIAL_OF_2000 <= number <= _SERIAL_OF_2040:
            return "seconds"
        days.append(number)
    if not days or not 0 < max(days) - min(days) <= MAX_SECONDS / _DAY:
        return "seconds"
    # A time of day is a whole second, and takes more decimals than a clock of milliseconds writes.
    return "dates" if max(map(_decimals, days)) > 3 and all(map(_is_whole_seconds, days)) else None


def _unix_time(column: Column, text: str, number: float) -> float | None:
    seconds = column.read(_UNIX_TIME, repr(number))
    return seconds and _unrounded(column, text, seconds)


def _unrounded(column: Column, text: str, seconds: float) -> float:
    if column.fact(_is_rounded):
        raise ValueError(
            f"{quoted(text)} is a Unix time that a spreadsheet has rounded, by up to hours."
            " Format the column as whole numbers, and save the original again."
        )
    return seconds


def _is_rounded(column: Column) -> bool:
    return all(_ROUNDED.fullmatch(cell) for cell in column.cells() if cell)


def _unix_times(text: str) -> dict[str, float]:
    """The ranges of the units do not overlap."""
    scaled = {unit: float(text) / 1000**power for power, unit in enumerate(("s", "ms", "us", "ns"))}
    return {unit: seconds for unit, seconds in scaled.items() if MAX_SECONDS < seconds < _LATEST}


_UNIX_TIME = Ambiguity(_unix_times, str, "count the time since 1970 in different units")


def _written_date(column: Column, text: str) -> float:
    from closeknit.adapters.traces import dates  # a list of nodes does not pay for this import

    return dates.read(column, text)
