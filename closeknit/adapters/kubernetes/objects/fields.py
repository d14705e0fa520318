"""Read the fields of a raw object. One of the wrong type raises a `ValueError` that names it."""

from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

import orjson
from pydantic import TypeAdapter

from closeknit.adapters.kubernetes.objects.faults import FieldError
from closeknit.models.document import as_text
from closeknit.models.errors import quoted
from closeknit.models.units import parse_duration, parse_quantity

Raw = dict[str, Any]

NOTHING: Raw = {}
"""Shared, and never written to."""
_FLAG = TypeAdapter(bool)


def mapping(raw: Raw, *path: str) -> Raw:
    for step in path:
        holder, raw = raw, raw.get(step) or NOTHING
        if type(raw) is not dict:
            raise FieldError(holder, step, f"{step} must be a mapping, not {quoted(raw)}")
    return raw


def listed(raw: Raw, key: str) -> list[Any]:
    found = raw.get(key) or []
    if type(found) is not list:
        raise FieldError(raw, key, f"{key} must be a list, not {quoted(found)}")
    return found


def entries(raw: Raw, key: str) -> list[Raw]:
    if not (found := raw.get(key)):
        return []
    for entry in found if type(found) is list else listed(raw, key):
        if type(entry) is not dict:
            raise FieldError(raw, key, f"each of {key} must be a mapping, not {quoted(entry)}")
    return found  # type: ignore[no-any-return]


def texts(raw: Raw, key: str) -> dict[str, str]:
    """Labels or annotations. People leave the quotes off numbers."""
    if not (found := raw.get(key)):
        return NOTHING
    try:
        "".join(found.values())
    except (TypeError, AttributeError):
        return {name: _text(value) for name, value in mapping(raw, key).items()}
    return found  # type: ignore[no-any-return]


def marks_of(raw: Raw) -> dict[str, str]:
    """An object's labels and annotations."""
    return texts(raw["metadata"], "labels") | texts(raw["metadata"], "annotations")


def from_json(text: str | None, key: str) -> Any:
    """The value of an annotation."""
    try:
        return orjson.loads(text or "null")
    except orjson.JSONDecodeError:
        raise ValueError(f"{key} is not JSON") from None


def _text(value: object) -> str:
    if isinstance(value, dict | list):
        return orjson.dumps(value).decode()
    return "" if value is None else str(as_text(value))


def whole(raw: Raw, key: str, default: int = 0, least: int = 0) -> int:
    value = raw.get(key)
    if value is None:
        return default
    try:
        number = value if type(value) is int else int(str(value).removesuffix(".0"))
    except ValueError:
        raise FieldError(raw, key, f"{key} must be a whole number, not {quoted(value)}") from None
    if number < least:
        raise FieldError(raw, key, f"{key} must be at least {least}, not {number}")
    return number


def flag(raw: Raw, key: str, default: bool = False) -> bool:
    """kubectl also takes `True` and `yes`, which our YAML leaves as text."""
    if (value := raw.get(key)) is None:
        return default
    try:
        return _FLAG.validate_python(value)
    except ValueError:
        raise FieldError(raw, key, f"{key} must be true or false, not {quoted(value)}") from None


def duration(raw: Raw, key: str) -> float | None:
    try:
        return None if raw.get(key) is None else parse_duration(raw[key])
    except ValueError as error:
        raise FieldError(raw, key, f"{key}: {error}") from None


def quantities(raw: Raw, key: str) -> dict[str, float]:
    found = {}
    for name, amount in mapping(raw, key).items():
        try:
            found[name] = parse_quantity(amount)
        except ValueError as error:
            raise FieldError(raw[key], name, f"{key}.{name}: {error}") from None
    return found


def condition(raw: Raw, type: str) -> Raw:
    for found in entries(mapping(raw, "status"), "conditions"):
        if found.get("type") == type:
            return found
    return NOTHING


@lru_cache(maxsize=1024)
def moment(stamp: str | None) -> float | None:
    """Seconds since 1970."""
    try:
        time = datetime.fromisoformat(stamp or "")
    except (ValueError, TypeError):
        return None
    return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()
