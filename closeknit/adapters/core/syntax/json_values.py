"""JSON documents. jiter reads them; the text is walked only to say where a fault is."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial

import jiter

from closeknit.adapters.core.source import Decoded, SourceLocation, Text
from closeknit.models.errors import InputError, Place

_BETWEEN = re.compile(r"(?:\s|^---$)*+", re.MULTILINE)
_SEPARATOR = re.compile(r"[\s,:]*")
_FAULT = re.compile(r"(.*) at line ([0-9]+) column ([0-9]+)", re.DOTALL)
_NOT_FINITE = re.compile(r"NaN|Infinity")
_skip = json.JSONDecoder(parse_int=str).raw_decode
_Members = dict[str | int, tuple[int, int]]


def documents(text: Text) -> list[Decoded]:
    """One value, or several in a row as `jq` and `cat` leave them."""
    found: list[Decoded] = []
    start, members_at = 0, cache(partial(_by_step, text.content))
    while (start := _past(_BETWEEN, text.content, start)) < len(text.content):
        end = _end_of_value(text.content, start) if found else len(text.content)
        value, end = _value(text, start, end)
        found.append(Decoded(value, partial(_locate, text, members_at, start)))
        start = end
    return found


def _value(text: Text, start: int, end: int) -> tuple[object, int]:
    """The first value between these offsets, and where it ends."""
    data = text.content[start:end].encode()
    try:
        return jiter.from_json(data, catch_duplicate_keys=True, allow_inf_nan=False), end
    except ValueError as error:
        problem, line, column = _FAULT.findall(str(error))[0]
    rest = data.split(b"\n", int(line) - 1)[-1]
    before = len(data) - len(rest) + max(int(column) - 1, 0)
    offset = start + len(data[:before].decode(errors="ignore"))
    if problem == "trailing characters":
        return _value(text, start, offset)
    raise _fault(text, start, offset, problem)


def _end_of_value(content: str, start: int) -> int:
    try:
        return _skip(content, start)[1]
    except (ValueError, RecursionError):
        return len(content)  # jiter will name the fault


def _fault(text: Text, start: int, offset: int, problem: str) -> InputError:
    content = text.content
    location = text.location(min(offset, len(content.rstrip())))
    if problem.startswith("recursion limit"):
        return location.error("is nested too deeply", "malformed")
    if problem.startswith("EOF"):
        return location.error("the JSON ends before its brackets close. Is the file cut off?", "malformed")
    if content.startswith(("//", "/*"), offset):
        return location.error("JSON has no comments. Remove this one, or write YAML.", "malformed")
    if problem == "trailing comma":
        comma = text.location(content.rfind(",", 0, offset))
        return comma.error("JSON allows no comma after the last entry. Remove it.", "malformed")
    if word := _NOT_FINITE.match(content, offset):
        return location.error(f"JSON has no {word[0]}. Write a number, or leave the field out.", "malformed")
    if problem.startswith("Detected duplicate key"):
        with suppress(json.JSONDecodeError, RecursionError):  # a second fault hides the place
            _refuse_repeated_keys(text, start, ())
    column = offset - content.rfind("\n", 0, offset)
    return location.error(f"is not valid JSON: {problem}, at column {column}", "malformed")


def _refuse_repeated_keys(text: Text, start: int, place: Place) -> None:
    seen: dict[str | int, int] = {}
    for step, at, value_at in _members(text.content, start):
        if seen.setdefault(step, at) != at:
            location = SourceLocation(text.file, text.location(at).line, (*place, step))
            raise location.error(
                f"is given twice, first on line {text.location(seen[step]).line}", "duplicate"
            )
        _refuse_repeated_keys(text, value_at, (*place, step))


def _by_step(content: str, start: int) -> _Members:
    return {step: (at, value_at) for step, at, value_at in _members(content, start)}


def _locate(text: Text, members_at: Callable[[int], _Members], start: int, place: Place) -> SourceLocation:
    """The line of a place, or of as much of it as the file has."""
    found = start
    for wanted in place:
        if (member := members_at(start).get(wanted)) is None:
            break
        found, start = member
    return SourceLocation(text.file, text.location(found).line, place)


def _members(content: str, start: int) -> Iterator[tuple[str | int, int, int]]:
    """Each key or index of the valid value at `start`, where it stands, and where its value does."""
    if content[start] not in "[{":
        return
    at, index = start + 1, 0
    while content[at := _past(_SEPARATOR, content, at)] not in "]}":
        step, value_at = index, at
        if content[start] == "{":
            step, after = _skip(content, at)
            value_at = _past(_SEPARATOR, content, after)
        yield step, at, value_at
        at, index = _skip(content, value_at)[1], index + 1


def _past(pattern: re.Pattern[str], content: str, at: int) -> int:
    match = pattern.match(content, at)
    return match.end() if match else at
