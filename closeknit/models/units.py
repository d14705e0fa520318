"""Kubernetes quantities, durations and shares."""

import math
import re
from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache
from typing import Annotated

from pydantic import PlainSerializer, PlainValidator, WithJsonSchema

from closeknit.models.errors import quoted
from closeknit.models.limits import MAX_QUANTITY, MAX_SECONDS

LEAST_SIZE = 2**20
_MOST_SHARE = 10

_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)"
_QUANTITY = re.compile(rf"([+-]?{_NUMBER}(?:[eE][+-]?[0-9]{{1,2}})?) ?([A-Za-z]*)")
_SCALES: dict[str, int | Fraction] = {
    "": 1,
    **{suffix: Fraction(1, 1000**power) for power, suffix in enumerate("mun", 1)},
    **{suffix: 1000**power for power, suffix in enumerate("kMGTPE", 1)},
    **{f"{suffix}i": 1024**power for power, suffix in enumerate("KMGTPE", 1)},
}
# "80GB" and "80GiB" are not Kubernetes' spellings, but people type them and they have one meaning.
_SCALES |= {f"{suffix}B": scale for suffix, scale in _SCALES.items() if scale > 1} | {"K": 1000, "KB": 1000}

_SPAN = re.compile(rf"({_NUMBER}) ?(ms|s|m|h|d) ?")
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86_400}


def _is_number(value: object) -> bool:
    is_whole = isinstance(value, int) and not isinstance(value, bool)
    return is_whole or (isinstance(value, float) and math.isfinite(value))


def parse_quantity(value: object) -> float:
    """`80Gi`, `500m` or a number, in base units, rounded up to a thousandth as Kubernetes does."""
    if not isinstance(value, str) and not _is_number(value):
        raise ValueError(f"{quoted(value)} is not a quantity. Write a number, or such as 80Gi or 500m.")
    return _quantity(str(value))


@lru_cache(maxsize=4096)
def _quantity(text: str) -> float:
    match = _QUANTITY.fullmatch(text.strip()) if len(text) < 64 else None
    if not match or match[2] not in _SCALES:
        raise ValueError(f"{quoted(text)} is not a quantity. Write a number, or such as 80Gi or 500m.")
    amount = Fraction(match[1]) * _SCALES[match[2]]
    if not 0 <= amount <= MAX_QUANTITY:
        raise ValueError(f"must be between 0 and 4Pi, not {text}")
    whole, rest = divmod(math.ceil(amount * 1000), 1000)
    return whole + rest / 1000 if rest else whole


def require_size(size: float) -> float:
    """For memory, where a small bare number is more likely gigabytes than bytes."""
    if 0 < size < LEAST_SIZE:
        advice = "Give it a unit, as in 80Gi."
        raise ValueError(f"{size:g} may be bytes, or a size with its unit left out. {advice}")
    return size


def thousandths(amount: float) -> int:
    """A quantity as a whole number, for sums that must be exact."""
    return round(amount * 1000)


def from_thousandths(amount: int) -> float:
    """Whole where it can be."""
    return amount / 1000 if amount % 1000 else amount // 1000


def format_quantity(amount: float) -> int | str:
    """The shortest usual spelling that reads back as the same amount."""
    if amount != int(amount):
        return f"{thousandths(amount)}m"
    for suffix in ("Gi", "Mi", "G"):
        if amount and amount % _SCALES[suffix] == 0:
            return f"{int(amount) // _SCALES[suffix]}{suffix}"
    return int(amount)


def parse_duration(value: object) -> float:
    """Seconds, from a number or such as `90s`, `15m`, `1h30m`."""
    text = str(value).strip() if isinstance(value, str) or _is_number(value) else ""
    if len(text) < 64 and re.fullmatch(rf"-?{_NUMBER}(?:e[+-]?[0-9]+)?", text):
        seconds = float(text)
    elif 0 < len(text) < 64 and not _SPAN.sub("", text):
        seconds = sum(float(number) * _SECONDS[unit] for number, unit in _SPAN.findall(text))
    else:
        raise ValueError(f"{quoted(value)} is not a duration. Write seconds, or such as 90s, 15m or 2h.")
    if not 0 <= seconds <= MAX_SECONDS:
        raise ValueError(f"must be between 0 and ten years, not {text}")
    return seconds


def parse_share(value: object, least: float = 0, example: float = 0.05) -> float:
    """From `5%` or `0.05`. The error shows `example` in both spellings."""
    text = str(value).strip()
    try:
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        share = -1
    if not least <= share < _MOST_SHARE:
        allowed = f"a share such as {example} or {example:.0%}, from {least} to below {_MOST_SHARE}"
        raise ValueError(f"must be {allowed}, not {quoted(value)}")
    return share


def parse_bandwidth(value: object) -> float:
    """Bytes a second, from such as `300GB/s`."""
    return parse_quantity(value.strip().removesuffix("/s") if isinstance(value, str) else value)


def _number_or(kind: str, how: str, parse: Callable[[object], float]) -> PlainValidator:
    text = WithJsonSchema({"type": "string", "title": kind, "description": how})
    return PlainValidator(parse, json_schema_input_type=float | Annotated[str, text])


_SPELT = PlainSerializer(format_quantity, return_type=int | str)
_AS_IN_KUBERNETES = (
    "As in Kubernetes: `4`, `500m`, `80Gi`. `80GB` and `80GiB` work too. Rounded up to a thousandth."
)
Bandwidth = Annotated[
    float, _number_or("bandwidth", "Bytes a second, such as `300GB/s`.", parse_bandwidth), _SPELT
]
Quantity = Annotated[float, _number_or("quantity", _AS_IN_KUBERNETES, parse_quantity), _SPELT]
Duration = Annotated[
    float, _number_or("duration", "Seconds, or such as `500ms`, `90s`, `1h30m`, `2d`.", parse_duration)
]
