"""The syntax of Slurm's configuration files: lines of `Key=value` settings."""

import re
from collections.abc import Iterator, Sequence

from closeknit.adapters.core.source import SourceLocation, Text
from closeknit.models import hostlist
from closeknit.models.errors import quoted, unknown

_KEY = re.compile(r"(?<!\S)([A-Za-z]\w*)\s*=")
_QUOTES = "\"'\u201c\u201d\u2018\u2019"


def lines(text: Text) -> Iterator[tuple[SourceLocation, str]]:
    """Each line that says something, without its comment, and joined to those that continue it."""
    pieces: list[str] = []
    first = 0
    for number, line in enumerate(text.content.rstrip().split("\n"), 1):
        first = first if pieces else number
        line = line.partition("#")[0].rstrip()
        pieces.append(line.removesuffix("\\"))
        if not line.endswith("\\"):
            if whole := "".join(pieces).strip():
                yield text.at(first), whole
            pieces = []
    if pieces:
        raise text.at(first).error("the last line ends in a backslash. Is the file cut off?")


def settings(location: SourceLocation, line: str, keys: Sequence[str]) -> dict[str, str]:
    """A line's values, under the spelling that `keys` gives their keys."""
    before, *pairs = _KEY.split(line)
    if before:
        if before.split()[0].lower() == "include":
            cause = "Include is not followed. Remove the line, and name that file beside this one."
            raise location.error(cause)
        raise location.error(f"expected settings such as {keys[0]}=..., not {quoted(before.strip())}")
    spellings = {key.lower(): key for key in keys}
    found = {}
    for typed, value in zip(pairs[::2], pairs[1::2], strict=True):
        key = spellings.get(typed.lower())
        if key is None:
            raise location.error(unknown("key", typed, keys), "unknownField")
        if key in found:
            raise at(location, key).error("is given twice on this line", "duplicate")
        found[key] = _value(at(location, key), value.strip())
    return found


def hosts(location: SourceLocation, listed: str | None) -> tuple[str, ...]:
    try:
        return () if listed in (None, "", "(null)") else tuple(dict.fromkeys(hostlist.expand(str(listed))))
    except ValueError as error:
        raise location.error(str(error)) from None


def at(location: SourceLocation, key: str) -> SourceLocation:
    """The key on a line. An entry of `topology.yaml` has a place of its own."""
    return location if location.place else SourceLocation(location.file, location.line, (key,))


def _value(location: SourceLocation, typed: str) -> str:
    in_quotes = len(typed) > 1 and typed[0] in _QUOTES and typed[-1] in _QUOTES
    items = [item.split() for item in (typed[1:-1] if in_quotes else typed).split(",")]
    if not in_quotes and any(len(words) > 1 for words in items):
        raise location.error(f"{quoted(typed)} holds a space. Put commas between names, and = after a key.")
    value = ",".join(word for words in items for word in words)
    if not value:
        raise location.error("has no value")
    if not value.isprintable() or any(sign in value for sign in _QUOTES + "=;\\"):
        raise location.error(f"{quoted(typed)} holds a character that no name can have")
    return value
