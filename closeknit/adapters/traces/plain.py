"""Our own trace: a job a row, with its pods and whatever else it asks for."""

import re
from collections.abc import Iterator
from difflib import get_close_matches

from closeknit.adapters.traces.cells import Notation
from closeknit.adapters.traces.shapes import Asks, Shapes
from closeknit.adapters.traces.table import Table, key
from closeknit.models.errors import quoted
from closeknit.models.trace import Job

COLUMNS = ("name", "arrival", "duration", "replicas", "gpus")


def _names(_: Notation, text: str) -> tuple[str, ...]:
    return tuple(filter(None, re.split(r"\s*[|,;]\s*", text)))


def _quantity(notation: Notation, text: str) -> float | str:
    return text if text[-1].isalpha() else notation.number(text)


_OPTIONAL = {
    "gpu_share": Notation.number,
    "gpu_memory": _quantity,
    "gpu_models": _names,
    "cpu": _quantity,
    "memory": _quantity,
    "required": Notation.word,
    "preferred": Notation.word,
    "patience": Notation.seconds,
    "slice": Notation.count,
    "slice_level": Notation.word,
    "queue": Notation.word,
    "priority": Notation.integer,
    "movable": Notation.flag,
    "preemptible": Notation.flag,
}


def jobs(table: Table, shapes: Shapes) -> Iterator[Job]:
    _warn_of_other_columns(table)
    present = {field: parse for field, parse in _OPTIONAL.items() if table.has(field)}
    names = {field: table.names[table.columns[key(field)]] for field in present}
    for row in table.rows():
        name = row.required("name", Notation.word)
        arrival, work = row.required("arrival", Notation.moment), row.required("duration", Notation.seconds)
        asks = Asks(row.required("replicas", Notation.count), row.required("gpus", Notation.count))
        stated = {field: row.optional(names[field], parse) for field, parse in present.items()}
        asks = asks._replace(**{field: value for field, value in stated.items() if value is not None})  # type: ignore[arg-type]
        if asks.slice_level and asks.slice is None:
            raise row.spot("slice").error("is missing, and the row has a sliceLevel")
        yield Job(
            name, arrival, work, shapes.gang(row, asks), row.optional("estimate", Notation.seconds), row.line
        )


def _warn_of_other_columns(table: Table) -> None:
    known = [key(column) for column in (*COLUMNS, "estimate", *_OPTIONAL)]
    for name in table.names:
        if key(name) and key(name) not in known:
            close = get_close_matches(key(name), set(known) - table.columns.keys(), n=1, cutoff=0.75)
            hint = f" Did you mean {quoted(close[0])}?" if close else ""
            table.header.warn(f"a trace has no column {quoted(name)}, so it is not used.{hint}")
