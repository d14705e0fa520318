"""JSON documents. orjson reads them; the text is walked only to say where a fault is."""

import json
import re
from collections.abc import Iterator
from functools import partial

import orjson

from closeknit.adapters.source import Decoded, Spot, Text
from closeknit.models.errors import InputError, Place

_SPACE = re.compile(r"\s*")
_SEPARATOR = re.compile(r"[\s,:]*")
_TOO_DEEP = "is nested too deeply"
_skip = json.JSONDecoder(parse_int=str).raw_decode


class NotJsonError(Exception):
    """Bad as JSON, yet perhaps good as YAML."""

    def __init__(self, error: InputError) -> None:
        self.error = error


def documents(text: Text) -> list[Decoded]:
    """One value, or several in a row as `jq` and `cat` leave them."""
    content, start = text.content, 0
    found: list[Decoded] = []
    while (start := _past(_SPACE, content, start)) < len(content):
        end = len(content)
        try:
            if found:
                end = _end_of_value(content, start)
            try:
                value = orjson.loads(content[start:end])
            except orjson.JSONDecodeError as error:
                if "after document" not in error.msg:
                    raise
                end = start + error.pos
                value = orjson.loads(content[start:end])
        except orjson.JSONDecodeError as error:
            raise _fault(text, start + error.pos, error.msg) from None
        if not _keeps_every_key(text, value, start, end):
            _refuse_repeated_keys(text, start, ())
        found.append(Decoded(value, partial(_locate, text, start)))
        start = end
    return found


def _end_of_value(content: str, start: int) -> int:
    try:
        return _skip(content, start)[1]
    except (ValueError, RecursionError):
        return len(content)  # orjson will name the fault


def _fault(text: Text, offset: int, message: str) -> Exception:
    content = text.content
    end = len(content.rstrip())
    spot = text.spot(min(offset, end))
    if "depth" in message or "recursion" in message:
        return spot.error(_TOO_DEEP)
    if offset >= end or "end of data" in message:
        return spot.error("the JSON ends before its brackets close. Is the file cut off?")
    if content.startswith(("//", "/*"), offset):
        return spot.error("JSON has no comments. Remove this one, or write YAML.")
    column = offset - content.rfind("\n", 0, offset)
    return NotJsonError(spot.error(f"is not valid JSON: {message}, at column {column}"))


def _keeps_every_key(text: Text, value: object, start: int, end: int) -> bool:
    """A repeated key is dropped in silence, and a colon with it. Counting them beats a second parse."""
    try:
        kept = orjson.dumps(value).count(b":")
    except orjson.JSONEncodeError:
        raise text.spot(start).error(_TOO_DEEP) from None
    spellings = (":", r"\u003a", r"\u003A") if text.content.find("\\", start, end) >= 0 else (":",)
    return kept == sum(text.content.count(colon, start, end) for colon in spellings)


def _refuse_repeated_keys(text: Text, start: int, place: Place) -> None:
    seen: dict[str | int, int] = {}
    for step, at, value_at in _members(text.content, start):
        if seen.setdefault(step, at) != at:
            spot = Spot(text.file, text.spot(at).line, (*place, step))
            raise spot.error(f"is given twice, first on line {text.spot(seen[step]).line}")
        _refuse_repeated_keys(text, value_at, (*place, step))


def _locate(text: Text, start: int, place: Place) -> Spot:
    """The line of a place, or of as much of it as the file has."""
    found = start
    for wanted in place:
        member = next((member for member in _members(text.content, start) if member[0] == wanted), None)
        if member is None:
            break
        _, found, start = member
    return Spot(text.file, text.spot(found).line, place)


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
