"""Pydantic's errors as faults, in our words."""

import re
from collections.abc import Callable

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from closeknit.models.errors import Faults, InputError, Place, code_of, quoted

_CAUSES = {
    "model_type": "must be a mapping of fields",
    "dict_type": "must be a mapping",
    "tuple_type": "must be a list",
    "too_short": "must not be empty",
    "string_too_short": "must not be empty",
    "string_pattern_mismatch": "must not hold control characters",
}
_NO_FIELD = re.compile(r"\[key\]|int|float|str|constrained-\w+|(function-\w+|literal|tuple)\[.*\]")
"""The last step of an error in a key, or in one member of a union."""


class Stray:
    """Takes the place of the value of an unknown field, which pydantic then reports with all other faults."""

    def __init__(self, cause: Callable[[str], str]) -> None:
        self.cause = cause


def faults_of(error: ValidationError) -> Faults:
    reported: set[Place] = set()
    for one in _strays_first(error.errors(include_url=False)):
        place = one["loc"]
        if place and one["type"] != "extra_forbidden" and _NO_FIELD.fullmatch(str(place[-1])):
            place = place[:-1]
        inner = one.get("ctx", {}).get("error")
        if isinstance(inner, InputError):
            yield inner.under(place)
        elif place not in reported and not _is_only_emptied(one):
            reported.add(place)
            yield InputError(str(inner), place, code=code_of(inner)) if inner else _fault(one, place)


def _strays_first(errors: list[ErrorDetails]) -> list[ErrorDetails]:
    """A misspelt field comes before the other faults of its mapping, which it may have caused."""
    first: dict[Place, int] = {}
    ranks = []
    for position, one in enumerate(errors):
        place = one["loc"]
        for depth in range(len(place)):
            first.setdefault(place[:depth], position)
        is_stray = one["type"] == "extra_forbidden"
        ranks.append((first[place[:-1]], 0, len(place), position) if is_stray else (position, 1, 0, position))
    return [errors[rank[-1]] for rank in sorted(ranks)]


def _is_only_emptied(one: ErrorDetails) -> bool:
    """Pydantic counts a list's entries without the faulty ones."""
    return one["type"] == "too_short" and bool(one["input"])


def _fault(one: ErrorDetails, place: Place) -> InputError:
    match one["type"], one["input"]:
        case "extra_forbidden", Stray(cause=say):
            return InputError(say(str(place[-1])), place, code="unknownField")
        case "extra_forbidden", _:
            return InputError("is given twice, in camelCase and in snake_case", place, code="duplicate")
        case "missing", _:
            return InputError("is required", place, code="missingField")
        case "too_long", _:
            cause = f"has more than the limit of {one['ctx']['max_length']:,} entries"
            return InputError(cause, place, code="pastLimit")
        case kind, _ if kind in _CAUSES:
            return InputError(_CAUSES[kind], place)
    cause = one["msg"].replace("Input should", "must").replace("String should", "must")
    if isinstance(one["input"], str | int | float):
        cause = f"{cause.partition(', unable')[0].partition(', got')[0]}, not {quoted(one['input'])}"
    return InputError(cause, place)
