"""How Slurm spells times, counts, sizes and generic resources. Each parser raises `ValueError`."""

import math
import re
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from closeknit.models import hostlist
from closeknit.models.errors import quoted
from closeknit.models.limits import MAX_GANGS, MAX_QUANTITY, MAX_SECONDS

_SPAN = re.compile(r"(?:([0-9]{1,9})-)?([0-9]{1,12}(?::[0-9]{1,9}){0,2})")
_SIZE = re.compile(r"([0-9]{1,15}(?:\.[0-9]{1,6})?)(?:([KMGTP])B?)?\+?", re.IGNORECASE)
_GRES = re.compile(r"((?:[^,(]|\([^)]*\)?)+)")
_INDEXES = re.compile(r"\(IDX:([0-9,-]+)\)")
_RUN = re.compile(r"([0-9]{1,9})(?:-([0-9]{1,9})(?::([1-9][0-9]{0,8}))?)?")
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[T ].*)?")
_LAST_MOMENT = 2**37


def span(text: str) -> float:
    """Seconds. One number is minutes, and two are minutes and seconds, unless they follow days."""
    if text.upper() in ("UNLIMITED", "INFINITE", "-1"):
        return math.inf
    if not (match := _SPAN.fullmatch(text)):
        raise ValueError(f"{quoted(text)} is not a length of time, such as 90, 1:30:00 or 2-12:00:00")
    numbers = [int(number) for number in match[2].split(":")]
    units = (3600, 60, 1) if match[1] or len(numbers) == 3 else (60, 1)
    seconds = 86_400 * int(match[1] or 0) + sum(map(int.__mul__, numbers, units))
    return seconds if seconds <= MAX_SECONDS else math.inf


def moment(text: str) -> float:
    """Seconds since 1970. Slurm prints local times, so a date without a zone is in this machine's."""
    with suppress(ValueError, OverflowError):
        is_date = _DATE.fullmatch(text)
        if 0 < (seconds := datetime.fromisoformat(text).timestamp() if is_date else int(text)) < _LAST_MOMENT:
            return seconds
    raise ValueError(f"{quoted(text)} is not a time such as 2026-03-01T12:00:00. Unset SLURM_TIME_FORMAT.")


def least(text: str) -> int:
    """Of a count, of a range such as `2-4`, or of a list of sizes."""
    return round(_scaled(re.split("[-,]", text)[0], "", text))


def size(text: str) -> int:
    """Bytes. A bare number is mebibytes."""
    return int(_scaled(text, "M", text))


def _scaled(text: str, usual_unit: str, whole: str) -> float:
    if match := _SIZE.fullmatch(text):
        amount: float = float(match[1]) * 1024 ** " KMGTP".index((match[2] or usual_unit or " ").upper())
        if amount <= MAX_QUANTITY:
            return amount
    raise ValueError(f"{quoted(whole)} is not an amount")


def numbers(text: str) -> list[int]:
    """Such as `0-3,8` or `0-15:4`."""
    found: list[int] = []
    for run in text.split(","):
        if not (match := _RUN.fullmatch(run)) or int(match[2] or match[1]) < int(match[1]):
            raise ValueError(f"{quoted(text)} is not a list of numbers such as 0-3,8. Is it cut short?")
        more = range(int(match[1]), int(match[2] or match[1]) + 1, int(match[3] or 1))
        if len(found) + len(more) > MAX_GANGS:
            raise ValueError(f"{quoted(text)} lists more than the limit of {MAX_GANGS:,} numbers")
        found += more
    return list(dict.fromkeys(found))


def host_names(text: str) -> list[str]:
    return list(dict.fromkeys(hostlist.expand(text)))


def words(text: str) -> list[str]:
    return [word for word in map(str.strip, text.split(",")) if word]


class Gres(NamedTuple):
    name: str
    type: str
    amount: int
    indexes: tuple[int, ...] = ()


@lru_cache(maxsize=4096)
def gres(text: str) -> tuple[Gres, ...]:
    """As nodes have them, `gpu:h100:8(S:0-1)`, and as jobs ask: `gres:gpu:8`, `gres/gpu:h100=8` or `gpu`."""
    found = []
    for entry in map(str.strip, _GRES.findall(text)):
        plain = re.sub(r"^gres[:/]", "", entry).replace(":(null)", "").partition("(")[0]
        name, *rest = re.split("[:=]", plain)
        amount = round(_scaled(rest.pop(), "", entry)) if rest and _SIZE.fullmatch(rest[-1]) else 1
        if "no_consume" in rest or name in ("", "cpu", "none"):
            continue
        if len(rest) > 1 or not all(re.fullmatch(r"\w[\w.+/-]{0,99}", word) for word in (name, *rest)):
            raise ValueError(f"{quoted(entry)} is not a generic resource such as gpu:8 or gpu:h100:8")
        indexes = _INDEXES.search(entry)
        found.append(Gres(name.lower(), "".join(rest), amount, tuple(numbers(indexes[1])) if indexes else ()))
    return tuple(found)


def total(listed: tuple[Gres, ...] | None, name: str = "gpu") -> int:
    return sum(one.amount for one in listed or () if one.name == name)
