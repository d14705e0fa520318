"""YAML documents, through PyYAML's C loader.

Its own schema would turn `010` into 8, `no` into false and `1:30` into 90, and let a repeated key win in
silence. Here a plain scalar stays as typed unless it reads back the same as a number or a boolean, and the
models decide what it means.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any

import yaml

from closeknit.adapters.core.source import Decoded, SourceLocation, Text
from closeknit.models.codes import InputCode
from closeknit.models.errors import InputError, Place, quoted

MAX_DEPTH = 64
MAX_ALIASED_VALUES = 5_000_000

_WORDS = {"": None, "~": None, "null": None, "Null": None, "NULL": None, "true": True, "false": False}
_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,17}")
_TEXT_TAGS = {"!", "tag:yaml.org,2002:str"}
_TAGS = _TEXT_TAGS | {f"tag:yaml.org,2002:{kind}" for kind in ("int", "float", "bool", "null", "map", "seq")}
_BEFORE_VALUE = re.compile(r"^[ \xa0-]*+(?:[\w./-]+:\xa0)?", re.MULTILINE)
_TAB_INDENT = re.compile(r"[ -]*\t")


def documents(text: Text) -> list[Decoded]:
    if "\xa0" in text.content:  # what a web page indents with; YAML would take it for part of a key
        text = Text(text.file, _BEFORE_VALUE.sub(lambda found: found[0].replace("\xa0", " "), text.content))
    try:
        values = list(_Loader(text).documents())
    except yaml.YAMLError as error:
        raise _syntax_error(text, error) from None
    trees = _Trees(text)
    return [
        Decoded(value, partial(trees.locate, number, line))
        for number, (line, value) in enumerate(values)
        if value is not None
    ]


def _syntax_error(text: Text, error: yaml.YAMLError) -> InputError:
    if not isinstance(error, yaml.MarkedYAMLError) or error.problem_mark is None:
        odd = chr(getattr(error, "character", 0))
        return text.location(max(text.content.find(odd), 0)).error(
            f"YAML allows no character {quoted(odd)}", "malformed"
        )
    line, problem = error.problem_mark.line + 1, error.problem or ""
    last = text.content.rstrip().count("\n") + 1
    opened = error.context_mark.line + 1 if error.context_mark else line
    if line > last or "end of stream" in problem:
        cause = f"the YAML ends early, {error.context or problem}. Is the file cut off?"
        return text.at(min(opened, last)).error(cause, "malformed")
    if _TAB_INDENT.match(text.content.split("\n", line)[line - 1]):
        return text.at(line).error(
            "is indented with a tab, which YAML gives no width. Use spaces.", "malformed"
        )
    if "nesting depth" in problem:
        return text.at(line).error("is nested too deeply", "malformed")
    if "expected ':'" in problem:
        return text.at(opened).error(
            "is not valid YAML: a key needs a colon and a space after it", "malformed"
        )
    if "mapping values" in problem:
        problem += ". Check the indentation and the line above, and quote text that holds a colon."
    elif opened != line:
        problem += f", {error.context} that begins on line {opened}"
    return text.at(line).error(f"is not valid YAML: {problem}", "malformed")


class _Loader(yaml.CBaseLoader):
    """Builds values as it parses: a tree of nodes in between takes six times the memory.

    An alias shares its anchor's value, but whoever walks the result pays in full, so it counts in full.
    """

    def __init__(self, text: Text) -> None:
        super().__init__(text.content)
        self.file = text.file
        self.next_event: Callable[[], Any] = self.get_event
        self.place: list[str | int] = []
        self.anchors: dict[str, tuple[Any, int, int]] = {}
        """Each anchor's value, size and depth."""
        self.values = self.aliased = self.deepest = 0

    def documents(self) -> Iterator[tuple[int, Any]]:
        """Each with its first line."""
        while not isinstance(event := self.next_event(), yaml.StreamEndEvent):
            if isinstance(event, yaml.DocumentStartEvent):
                self.anchors.clear()
                first = self.next_event()
                yield first.start_mark.line + 1, self._value(first)

    def _value(self, event: Any) -> Any:
        if type(event) is yaml.AliasEvent:
            return self._alias(event)
        if event.anchor is None:
            return self._written(event)
        before, deepest, self.deepest = self.values, self.deepest, 0
        value = self._written(event)
        self.anchors[event.anchor] = value, self.values - before, max(self.deepest - len(self.place), 0)
        self.deepest = max(self.deepest, deepest)
        return value

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self.anchors:
            raise self._error(event, f"no anchor {quoted(event.anchor)} is complete above this alias")
        value, size, depth = self.anchors[event.anchor]
        self.values += size
        self.aliased += size
        if self.aliased > MAX_ALIASED_VALUES:
            cause = f"aliases expand to more than the limit of {MAX_ALIASED_VALUES:,} values"
            raise self._error(event, cause, "pastLimit")
        self._descend(event, depth)
        return value

    def _written(self, event: Any) -> Any:
        self.values += 1
        if event.tag is not None and event.tag not in _TAGS:
            raise self._error(event, f"the tag {quoted(event.tag)} is not supported")
        if type(event) is yaml.ScalarEvent:
            typed = event.value
            if event.style or event.tag in _TEXT_TAGS:
                return typed
            return int(typed) if _WHOLE.fullmatch(typed) else _WORDS.get(typed, typed)
        self._descend(event, 1)
        return self._mapping() if type(event) is yaml.MappingStartEvent else self._sequence()

    def _descend(self, event: Any, depth: int) -> None:
        self.deepest = max(self.deepest, len(self.place) + depth)
        if self.deepest > MAX_DEPTH:
            raise SourceLocation(self.file, event.start_mark.line + 1).error(
                "is nested too deeply", "malformed"
            )

    def _sequence(self) -> list[Any]:
        items: list[Any] = []
        while type(event := self.next_event()) is not yaml.SequenceEndEvent:
            self.place.append(len(items))
            items.append(self._value(event))
            self.place.pop()
        return items

    def _mapping(self) -> dict[str, Any]:
        own: dict[str, Any] = {}
        inherited: dict[str, Any] = {}
        while type(event := self.next_event()) is not yaml.MappingEndEvent:
            key = self._key(event)
            self.place.append(key)
            if key in own:
                cause = "is given twice. To join two files, put a line of --- between them."
                raise self._error(event, cause, "duplicate")
            value = self._value(self.next_event())
            if key == "<<" and not getattr(event, "style", None):
                for base in value if isinstance(value, list) else [value]:
                    if not isinstance(base, dict):
                        raise self._error(event, "must be a mapping, or a list of mappings")
                    for name in base:
                        inherited.setdefault(name, base[name])
            else:
                own[key] = value
            self.place.pop()
        return inherited | own if inherited else own

    def _key(self, event: Any) -> str:
        # A key adds nothing to the depth, so one that nests must be refused before it is built.
        value = None if isinstance(event, yaml.CollectionStartEvent) else self._value(event)
        if type(event) is yaml.ScalarEvent:
            return str(event.value)
        if not isinstance(value, str | int):
            raise self._error(event, "a key must be plain text. Is this a template that was not filled in?")
        return str(value)

    def _error(self, event: Any, cause: str, code: InputCode = "malformed") -> InputError:
        return SourceLocation(self.file, event.start_mark.line + 1, tuple(self.place)).error(cause, code)


class _Trees:
    """A file's documents with their lines. Each is parsed again only when needed, and then once."""

    def __init__(self, text: Text) -> None:
        self._file, self._rest = text.file, yaml.compose_all(text.content, yaml.CBaseLoader)
        self._parsed: list[yaml.Node] = []

    def locate(self, number: int, line: int, place: Place) -> SourceLocation:
        """The line of a place, or of as much of it as the file has."""
        with suppress(yaml.YAMLError):  # the composer refuses an anchor that is set twice, which YAML allows
            self._parsed += islice(self._rest, max(0, number + 1 - len(self._parsed)) if place else 0)
        if number < len(self._parsed):
            node = self._parsed[number]
            for step in place:
                if (member := _member(node, step)) is None:
                    break
                line, node = member[0].start_mark.line + 1, member[1]
        return SourceLocation(self._file, line, place)


def _member(node: yaml.Node, step: str | int) -> tuple[yaml.Node, yaml.Node] | None:
    """Where a key or an item stands, and its value."""
    if isinstance(node, yaml.SequenceNode) and isinstance(step, int) and step < len(node.value):
        return node.value[step], node.value[step]
    if not isinstance(node, yaml.MappingNode):
        return None
    bases: list[yaml.Node] = []
    for key, value in node.value:
        if key.value == step:
            return key, value
        if key.value == "<<":
            bases += value.value if isinstance(value, yaml.SequenceNode) else [value]
    return next(filter(None, (_member(base, step) for base in bases)), None)
