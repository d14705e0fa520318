"""Numbers and names in sentences."""

from collections.abc import Sequence
from datetime import datetime, timedelta

_UNITS = (("d", 86_400), ("h", 3600), ("m", 60))
_PRECISION = ((60, 1), (3600, 60), (86_400, 300), (float("inf"), 3600))


def number(value: float) -> str:
    return f"{value:,.3f}".rstrip("0").rstrip(".")


def percent(share: float) -> str:
    return f"{number(100 * share)}%"


def counted(count: float, noun: str) -> str:
    return f"{number(count)} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    """As a round would state it, such as `1h30m`."""
    text = ""
    for unit, length in _UNITS:
        whole, seconds = divmod(seconds, length)
        text += f"{int(whole)}{unit}" if whole else ""
    return text + f"{number(seconds)}s" if seconds or not text else text


def some(names: Sequence[str], most: int = 4) -> str:
    """Such as `a, b and c`, or `a, b, c and 5 more`."""
    shown = list(names) if len(names) <= most else [*names[: most - 1], f"{len(names) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def roughly(seconds: float) -> str:
    """A duration, to the precision that a forecast deserves."""
    step = next(step for below, step in _PRECISION if seconds < below)
    return duration(round(seconds / step) * step)


def moment(now: datetime | None, seconds: float) -> str:
    """So long after `now`: such as `Tue 5 Jan 08:00`, or without a date `in 6h`."""
    if now is None:
        return f"in {roughly(seconds)}" if seconds else "now"
    then = now + timedelta(seconds=seconds)
    return f"{then:%a} {then.day} {then:%b %H:%M}"
