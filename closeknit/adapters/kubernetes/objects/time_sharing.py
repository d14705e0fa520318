"""What a gang's annotations say of being time-shared."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from closeknit.models.errors import quoted
from closeknit.models.units import parse_duration

KEYS = ("time-share", "weight", "steps", "deadline")
"""Each follows `closeknit.io/`."""


@dataclass(frozen=True)
class TimeShareTerms:
    weight: float = 1
    steps: float | None = None
    deadline: float | None = None
    """Seconds from its arrival."""


def terms_of(stated: Mapping[str, str]) -> TimeShareTerms | None:
    """None unless it opts in."""
    answer = stated.get("time-share", "false").strip().lower()
    if answer not in ("true", "false"):
        raise ValueError(f"closeknit.io/time-share must be true or false, not {quoted(answer)}")
    if answer == "false":
        return None
    try:
        deadline = parse_duration(stated["deadline"]) if "deadline" in stated else None
    except ValueError as error:
        raise ValueError(f"closeknit.io/deadline: {error}") from None
    weight, steps = _number(stated, "weight", 0.001, 1000), _number(stated, "steps", 1, 1e15)
    return TimeShareTerms(weight or 1, steps, deadline)


def _number(stated: Mapping[str, str], key: str, least: float, most: float) -> float | None:
    if key not in stated:
        return None
    try:
        number = float(stated[key])
    except ValueError:
        number = math.nan
    if not least <= number <= most:
        cause = f"must be a number from {least:g} to {most:g}, not {quoted(stated[key])}"
        raise ValueError(f"closeknit.io/{key} {cause}")
    return number
