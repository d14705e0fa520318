"""Numbers, times and flags in a table. Where a spelling has two meanings, the rest of the file decides."""

import re
from datetime import UTC, datetime
from functools import cached_property

from closeknit.models.errors import quoted
from closeknit.models.limits import MAX_SECONDS
from closeknit.models.units import parse_duration

_PLAIN = re.compile(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,2})?")
_DIGITS = re.compile(r"[+-]?[0-9][0-9.,'\u2019 \u00a0\u202f]*(?:[eE][+-]?[0-9]{1,2})?")
_GROUPS = re.compile(r"[+-]?[1-9][0-9]{0,2}(?:[.,'\u2019 \u00a0\u202f][0-9]{3})+")
_CLOCK = re.compile(r"(?:([0-9]{1,4})-)?(?:([0-9]{1,6}):)?([0-5]?[0-9]):([0-5][0-9](?:\.[0-9]+)?)")
_DATE = re.compile(
    r"([0-9]{1,4})([./-])([0-9]{1,2})\2([0-9]{1,4})"
    r"(?:[ T,]+([0-9]{1,2}):([0-9]{2})(?::([0-9]{2}))?\s?(?:([ap])m)?)?",
    re.IGNORECASE,
)
_FLAGS = dict.fromkeys(("true", "yes", "y", "1", "x", "wahr", "vrai"), True)
_FLAGS |= dict.fromkeys(("false", "no", "n", "0", "falsch", "faux"), False)
_MAX_CELL = 64
_LATEST = 2**33
_SERIAL_OF_1970 = 25_569


class Notation:
    """How one file spells its cells. Each method raises `ValueError` with the cause."""

    def __init__(self, content: str, delimiter: str) -> None:
        self._content, self._delimiter = content, delimiter

    def word(self, text: str) -> str:
        return text

    def number(self, text: str) -> float:
        plain = self._plain(text)
        if plain is None:
            raise ValueError(f"{quoted(text)} is not a number")
        return float(plain)

    def integer(self, text: str) -> int:
        value = self.number(text)
        if not value.is_integer():
            raise ValueError(f"must be a whole number, not {text}")
        return int(value)

    def count(self, text: str) -> int:
        if (value := self.integer(text)) < 0:
            raise ValueError(f"must not be negative, and is {text}")
        return value

    def flag(self, text: str) -> bool:
        if text.lower() not in _FLAGS:
            raise ValueError(f"must be true or false, not {quoted(text)}")
        return _FLAGS[text.lower()]

    def seconds(self, text: str) -> float:
        """Also such as `90m`, and `[days-]hours:minutes:seconds`."""
        clock = _CLOCK.fullmatch(text)
        if clock and clock[2]:
            days, hours, minutes, seconds = (float(part or 0) for part in clock.groups())
            return parse_duration(((days * 24 + hours) * 60 + minutes) * 60 + seconds)
        plain = self._plain(text)
        return parse_duration(float(plain) if plain and "e" in plain.lower() else plain or text)

    def moment(self, text: str) -> float:
        """Seconds from the start of the trace, or from 1970 for a date. A date without a zone is UTC."""
        if _DATE.match(text):
            return self._date(text)
        plain = self._plain(text)
        return float(plain) if plain and MAX_SECONDS < float(plain) < _LATEST else self.seconds(text)

    def date(self, text: str) -> float:
        """For a column of dates, where a spreadsheet may have left its own count of days."""
        plain = None if _DATE.match(text) else self._plain(text)
        if plain is None or float(plain) > MAX_SECONDS:
            return self.moment(text)
        if not 0 < (seconds := round((float(plain) - _SERIAL_OF_1970) * 86_400)) < _LATEST:
            raise ValueError(f"{quoted(text)} is not a date. Write such as 2026-03-14 09:30:00.")
        return seconds

    def _plain(self, text: str) -> str | None:
        """As Python spells it, if it is a number."""
        if len(text) > _MAX_CELL:
            return None
        grouped = _GROUPS.fullmatch(text)
        if _PLAIN.fullmatch(text) and not (grouped and self._decimal_comma):
            return text
        if not _DIGITS.fullmatch(text):
            return None
        if grouped and text.count(",") == 1 and self._delimiter == ";" and not self._decimal_comma:
            raise ValueError(f"{quoted(text)} has two readings. Write it without a separator of thousands.")
        whole, point, fraction = text.partition("," if self._decimal_comma else ".")
        if _GROUPS.fullmatch(whole):
            whole = re.sub(r"[^0-9+-]", "", whole)
        plain = f"{whole}.{fraction}" if point else whole
        return plain if _PLAIN.fullmatch(plain) else None

    @cached_property
    def _decimal_comma(self) -> bool:
        """Does some cell have a comma that cannot be a separator of thousands?"""
        number = r"(?:[0-9. ]{1,20},(?:[0-9]{1,2}|[0-9]{4,20})|(?:0|[0-9.]{4,20}),[0-9]{3})"
        edge = '"' if self._delimiter == "," else f'[{self._delimiter}\n"]'
        return re.search(f"{edge}{number} ?(?:{edge}|$)", self._content) is not None

    def _date(self, text: str) -> float:
        parts = _DATE.fullmatch(text)
        try:
            when = self._spelled(parts) if parts else datetime.fromisoformat(text.removesuffix(" UTC"))
        except ValueError:
            raise ValueError(f"{quoted(text)} is not a date. Write such as 2026-03-14 09:30:00.") from None
        if when is None:
            raise ValueError(f"{quoted(text)} may give the day or the month first. Write such as 2026-03-14.")
        return when.replace(tzinfo=when.tzinfo or UTC).timestamp()

    def _spelled(self, parts: re.Match[str]) -> datetime | None:
        year, month, day = int(parts[1]), int(parts[3]), int(parts[4])
        if len(parts[1]) < 4:
            day_first = True if parts[2] == "." else self._day_first
            if day_first is None:
                return None
            year, day = day + 2000 * (day < 100), year
            month, day = (month, day) if day_first else (day, month)
        hour, minute, second = (int(part or 0) for part in parts.group(5, 6, 7))
        if parts[8]:
            hour = hour % 12 + 12 * (parts[8].lower() == "p")
        return datetime(year, month, day, hour, minute, second)

    @cached_property
    def _day_first(self) -> bool | None:
        day, either = "(?:1[3-9]|2[0-9]|3[01])", "[0-9]{1,2}"
        for first, second, verdict in (day, either, True), (either, day, False):
            if re.search(f"(?<![0-9/-]){first}[/-]{second}[/-][0-9]{{2}}", self._content):
                return verdict
        return None
