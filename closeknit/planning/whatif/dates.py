"""When something is planned for, as people write it."""

import re
from contextlib import suppress
from datetime import datetime, time, timedelta

from closeknit.models import InputError, Round
from closeknit.models.errors import quoted
from closeknit.models.limits import MAX_SECONDS
from closeknit.models.units import parse_duration
from closeknit.models.words import moment

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY_AND_TIME = re.compile(r"([a-z]{3,9})?[ ,]*(?:([01]?[0-9]|2[0-3]):([0-5][0-9]))?")
_HOW = "Write such as 2027-01-05T08:00, Tuesday 08:00, or 36h from now."


def seconds_until(round: Round, when: str) -> float:
    """From the round's `now`, whose zone a time without one is in. If it states none, from this moment."""
    text = when.strip().lower()
    if text == "now":
        return 0
    with suppress(ValueError):
        return parse_duration(text)
    now = round.now or datetime.now().astimezone().replace(microsecond=0)
    if (then := _date(text.upper(), now) or _next(text, now)) is None:
        raise InputError(f"{quoted(when)} is not a time. {_HOW}")
    seconds = (then - now).total_seconds()
    if not 0 <= seconds <= MAX_SECONDS:
        side = "before" if seconds < 0 else "more than ten years after"
        raise InputError(f"{quoted(when)} is {side} the snapshot, of {moment(now, 0)} {now.year}")
    return seconds


def _date(text: str, now: datetime) -> datetime | None:
    with suppress(ValueError):
        then = datetime.fromisoformat(text)
        return then if then.tzinfo else then.replace(tzinfo=now.tzinfo)
    return None


def _next(text: str, now: datetime) -> datetime | None:
    """The next such day of the week, or time of day."""
    if not text or not (match := _DAY_AND_TIME.fullmatch(text)):
        return None
    clock = time(int(match[2] or 0), int(match[3] or 0))
    week = (datetime.combine(now.date() + timedelta(days), clock, now.tzinfo) for days in range(8))
    return next(
        (then for then in week if then >= now and _DAYS[then.weekday()].startswith(match[1] or "")), None
    )
