"""Gavel's traces: one job a line, in ten or in seven columns with tabs between."""

import csv
import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from unicodedata import normalize

from closeknit.adapters.core.source import SourceLocation, Text
from closeknit.adapters.traces.cells import number_or_none
from closeknit.adapters.traces.column import Column
from closeknit.models.errors import InputError, quoted
from closeknit.models.limits import MAX_REPLICAS, MAX_SECONDS
from closeknit.models.throughputs import JobKind
from closeknit.models.trace import MAX_JOBS, TrainingJob

_LAYOUTS = {
    10: ("type", "command", "directory", "flag", "data", "steps", "scale factor", "weight", "SLO", "arrival"),
    7: ("type", "command", "flag", "data", "steps", "arrival", "scale factor"),
}
_RANGES = {
    "steps": (1, 1e15),
    "scale factor": (1, MAX_REPLICAS),
    "weight": (1e-3, 1e3),
    "SLO": (-1e9, 1e9),
    "arrival": (0, MAX_SECONDS),
}
_STEP_FLAG = re.compile(r'([\t,;])[ "]*--?[A-Za-z][\w-]*[ "]*\1[ "]*[01](?:\.0*)?[ "]*\1')
_FIRST_LINES = 10


def recognises(text: Text) -> bool:
    """It has no header. An early line has the flag that sets a job's steps, or the first ends in numbers."""
    line = next((line for _, line in _lines(text)), "")
    return bool(_delimiter(text) or re.search(r'(\t[ "]*[-0-9.]+[ "]*){3}\s*$', line[-200:]))


def _delimiter(text: Text) -> str | None:
    """A spreadsheet may have saved it with commas or semicolons."""
    flags = (_STEP_FLAG.search(line) for _, line in islice(_lines(text), _FIRST_LINES))
    return next((flag[1] for flag in flags if flag), None)


def read(text: Text) -> list[TrainingJob]:
    """In the order of the file. A job's name is its position there, from 0."""
    jobs, delimiter = list[TrainingJob](), _delimiter(text) or "\t"
    cells_of = partial(_column, text, delimiter)
    columns = {name: Column(partial(cells_of, name), expects_point=delimiter == ",") for name in _RANGES}
    for number, line in _lines(text):
        location = text.at(number)
        if len(jobs) == MAX_JOBS:
            raise location.error(f"the trace has more than the limit of {MAX_JOBS:,} jobs", "pastLimit")
        jobs.append(_job(str(len(jobs)), _cells(line, delimiter, location), columns, location))
    return jobs


def _lines(text: Text) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(text.content.split("\n"), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            yield number, line.rstrip()


def _column(text: Text, delimiter: str, name: str) -> Iterator[str]:
    for number, line in _lines(text):
        yield _cells(line, delimiter, text.at(number)).get(name, "")


def _cells(line: str, delimiter: str, location: SourceLocation) -> dict[str, str]:
    line = line.rstrip(delimiter)
    cells = line.split(delimiter)
    if '"' in line:  # as a spreadsheet saves it, unless the quotes belong to the command
        try:
            unquoted = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        except csv.Error as error:
            raise location.error(str(error)) from None
        cells = unquoted if len(unquoted) in _LAYOUTS else cells
    if len(cells) not in _LAYOUTS:
        cause = f"a job has 10 or 7 columns with tabs between them, and this line has {len(cells)}"
        raise location.error(cause)
    return {name: cell.strip() for name, cell in zip(_LAYOUTS[len(cells)], cells, strict=True)}


def _job(
    name: str, cells: dict[str, str], columns: dict[str, Column], location: SourceLocation
) -> TrainingJob:
    def number(column: str, default: str = "", whole: bool = False) -> float:
        cell, (least, most) = cells.get(column, default), _RANGES[column]
        try:
            value = number_or_none(columns[column], cell)
        except InputError:  # of a later line, which the column's other cells led to
            raise
        except ValueError as error:
            raise location.error(f"in the {column} column, {error}") from None
        if value is None or not least <= value <= most or (whole and value % 1):
            what = f"{'a whole' if whole else 'a'} number from {least:g} to {most:g}"
            raise location.error(f"the {column} column must be {what}, not {quoted(cell)}")
        return value

    if not cells["type"]:
        raise location.error("the job type is empty")
    if cells["data"].removesuffix(".0") not in ("0", "1"):  # or a line of ten, cut to seven, would pass
        cause = f"the needs-data column must be 0 or 1, not {quoted(cells['data'])}. Is a column missing?"
        raise location.error(cause)
    steps, gpus, slo = number("steps", whole=True), number("scale factor", whole=True), number("SLO", "-1")
    kind = JobKind(normalize("NFKC", cells["type"]), int(gpus))
    arrival, weight = number("arrival"), number("weight", "1")
    return TrainingJob(name, kind, steps, arrival, weight, slo if slo > 0 else None, location.line)
