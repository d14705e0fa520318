"""A table with a header, however a tool or a spreadsheet saved it."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from itertools import islice
from typing import TypeVar

from closeknit.adapters.core.source import SourceLocation, Text
from closeknit.adapters.traces import times
from closeknit.adapters.traces.cells import NOTHING, SIZE_UNITS
from closeknit.adapters.traces.column import Column
from closeknit.models.errors import InputError, quoted

Value = TypeVar("Value")

_DELIMITERS = ",;\t|"
_TITLE_LINES = 20
_MAX_HEADER = 10_000
_UNITS = {*times.UNITS, *SIZE_UNITS, "%"}
_BRACKETED = re.compile(r"(.*)[(\[\uff08] ?(\S+) ?[)\]\uff09]")
_TOTALS = {"total", "totals", "grand total"}
_RULE = re.compile(r"[ ]*-{2,}(?:[ ]+-{2,})+[ ]*")


@lru_cache(maxsize=1024)
def key(column: str) -> str:
    """`GPU share`, `gpu_share` and `gpuShare` are one column. So are `duration` and `Duration (s)`."""
    return re.sub(r"[\W_]", "", _name_and_unit(column)[0])


def _name_and_unit(column: str) -> tuple[str, str]:
    parts = _BRACKETED.fullmatch(column.lower())
    return (parts[1], parts[2]) if parts and parts[2] in _UNITS else (column.lower(), "")


@dataclass(frozen=True)
class Table:
    text: Text
    header_line: int
    delimiter: str
    """A space for columns of fixed width, which the dashes under the header mark out."""
    names: tuple[str, ...]
    quotes: bool = True

    @cached_property
    def columns(self) -> dict[str, int]:
        return {key(name): position for position, name in enumerate(self.names) if key(name)}

    @cached_property
    def _spellings(self) -> list[Column]:
        """Spreadsheets that write decimal commas put semicolons or tabs between cells."""
        return [
            Column(partial(self._cells_at, position), _name_and_unit(name)[1], self.delimiter not in ";\t")
            for position, name in enumerate(self.names)
        ]

    @cached_property
    def _last_line(self) -> int:
        return self.text.content.rstrip(f" \n{self.delimiter}").count("\n") + 1

    @property
    def header(self) -> SourceLocation:
        return self.text.at(self.header_line)

    def has(self, *columns: str) -> bool:
        return all(key(column) in self.columns for column in columns)

    def rows(self) -> Iterator["TableRow"]:
        for position, name in enumerate(self.names):
            if key(name) and self.columns[key(name)] != position:
                raise self.header.error(f"has the column {quoted(name)} twice")
        width = max(self.columns.values()) + 1
        for line, cells in self._records():
            if self._is_totals(line, cells):
                self.text.at(line).warn("is taken for a row of totals, and left out")
                continue
            if any(cells[len(self.names) :]):
                cause = f"has {len(cells)} cells, and the header has {len(self.names)}"
                raise self.text.at(line).error(cause)
            yield TableRow(self, line, cells + [""] * (width - len(cells)))

    def column(self, name: str) -> Column:
        return self._spellings[self.columns[key(name)]]

    def _cells_at(self, position: int) -> Iterator[str]:
        for line, cells in self._records():
            if position < len(cells) and not self._is_totals(line, cells):
                yield cells[position]

    def _is_totals(self, line: int, cells: list[str]) -> bool:
        return cells[0].lower().rstrip(":") in _TOTALS and line == self._last_line

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        """Without empty rows, comments, and the header where it comes again."""
        names = list(self.names)
        for line, cells in self._cells():
            if any(cells) and cells != names and not (cells[0].startswith("#") and not any(cells[1:])):
                yield line, cells

    def _cells(self) -> Iterator[tuple[int, list[str]]]:
        lines = islice(io.StringIO(self.text.content), self.header_line, None)
        line = self.header_line + 1
        if self.delimiter == " ":
            spans = _spans(next(lines))
            for number, text in enumerate(lines, line + 1):
                yield number, [text[span].strip() for span in spans]
            return
        reader = csv.reader(_without_comments(lines), _dialect(self.delimiter, self.quotes))
        try:
            for cells in reader:
                if any("\n" in cell for cell in cells) and len(cells) < len(self.names):
                    raise self.text.at(line).error("opens a quote that does not close")
                yield line, [cell.strip() for cell in cells]
                line = self.header_line + reader.line_num + 1
        except csv.Error:
            raise self.text.at(line).error("has a cell too long to read. Is a quote open?") from None


@dataclass(frozen=True, slots=True)
class TableRow:
    table: Table
    line: int
    cells: Sequence[str]

    def location(self, column: str | None = None) -> SourceLocation:
        return SourceLocation(self.table.text.file, self.line, (column,) if column else ())

    def text(self, column: str) -> str:
        """Empty if the table lacks the column."""
        position = self.table.columns.get(key(column))
        return "" if position is None else self.cells[position]

    def optional(self, column: str, parse: Callable[[Column, str], Value]) -> Value | None:
        return None if self.text(column).lower() in NOTHING else self.required(column, parse)

    def required(self, column: str, parse: Callable[[Column, str], Value]) -> Value:
        if not (text := self.text(column)):
            raise self.location(column).error("is missing")
        try:
            return parse(self.table.column(column), text)
        except InputError:  # of a later row, which the column's other cells led to
            raise
        except ValueError as error:
            raise self.location(column).error(str(error)) from None


def candidates(text: Text) -> Iterator[Table]:
    """Each way to take one of the first lines for the header."""
    lines = text.content[: _TITLE_LINES * _MAX_HEADER].split("\n", _TITLE_LINES + 1)
    for number, line in enumerate(lines[:_TITLE_LINES], 1):
        if number < len(lines) and _RULE.fullmatch(lines[number]):
            yield Table(text, number, " ", tuple(line[span].strip() for span in _spans(lines[number])))
        for delimiter in _DELIMITERS:
            if delimiter in line and len(line) < _MAX_HEADER:
                quotes = delimiter != "|" or '"' in line  # sacct quotes nothing
                names = next(csv.reader([line], _dialect(delimiter, quotes)))
                yield Table(text, number, delimiter, tuple(name.strip() for name in names), quotes)


def nearest_header(tables: Sequence[Table], formats: Iterable[Sequence[str]]) -> InputError | None:
    """Names what is missing from a line that has most of a format's columns."""
    near = [
        (missing, table)
        for columns in formats
        for table in tables
        if 2 * len(missing := [column for column in columns if not table.has(column)]) < len(columns)
    ]
    if not near:
        return None
    missing, table = min(near, key=lambda pair: len(pair[0]))
    return table.header.error(f"the header lacks the column {' and the column '.join(missing)}")


def _dialect(separator: str, quotes: bool) -> type[csv.Dialect]:
    class Dialect(csv.excel):
        delimiter = separator
        skipinitialspace = True
        quoting = csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE

    return Dialect


def _without_comments(lines: Iterator[str]) -> Iterator[str]:
    """A name may begin with #, but not with # and a space."""
    return ("\n" if line.startswith("# ") else line for line in lines)


def _spans(rule: str) -> list[slice]:
    return [slice(*dashes.span()) for dashes in re.finditer("-+", rule)]
