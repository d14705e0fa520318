"""Our own trace: a job a row, with its pods and whatever else it asks for."""

import re
from collections.abc import Iterator
from difflib import get_close_matches

from closeknit.adapters.traces import cells, times
from closeknit.adapters.traces.column import Column
from closeknit.adapters.traces.gangs import GangBuilder, JobRequest
from closeknit.adapters.traces.table import Table, TableRow, key
from closeknit.models.errors import quoted
from closeknit.models.trace import Job, RecordedRun

COLUMNS = ("name", "arrival", "duration", "replicas", "gpus")


def _names(_: Column, text: str) -> tuple[str, ...]:
    return tuple(filter(None, re.split(r"\s*[|,;]\s*", text)))


_OPTIONAL = {
    "gpu_share": cells.share,
    "gpu_memory": cells.size,
    "gpu_models": _names,
    "cpu": cells.quantity,
    "memory": cells.size,
    "required": cells.word,
    "preferred": cells.word,
    "patience": times.duration,
    "slice": cells.count,
    "slice_level": cells.word,
    "queue": cells.word,
    "priority": cells.integer,
    "movable": cells.flag,
    "preemptible": cells.flag,
}


def jobs(table: Table, builder: GangBuilder) -> Iterator[Job]:
    _warn_of_other_columns(table)
    present = {field: parse for field, parse in _OPTIONAL.items() if table.has(field)}
    names = {field: table.names[table.columns[key(field)]] for field in present}
    for row in table.rows():
        name = row.required("name", cells.word)
        arrival, work = row.required("arrival", times.arrival), row.required("duration", times.duration)
        request = JobRequest(row.required("replicas", cells.count), row.required("gpus", cells.count))
        stated = {field: row.optional(names[field], parse) for field, parse in present.items()}
        request = request._replace(**{field: value for field, value in stated.items() if value is not None})  # type: ignore[arg-type]
        if request.slice_level and request.slice is None:
            raise row.location("slice").error("is missing, and the row has a sliceLevel")
        gang, estimate = builder.gang(row, request), row.optional("estimate", times.duration)
        yield Job(
            name,
            arrival,
            work,
            gang,
            estimate,
            row.line,
            request.queue,
            recorded=_recorded(row, arrival, builder),
        )


def _recorded(row: TableRow, arrival: float, builder: GangBuilder) -> RecordedRun | None:
    if (start := row.optional("start", times.arrival)) is None:
        return None
    if start < arrival:
        raise row.location("start").error("is before the arrival")
    return RecordedRun(start - arrival, builder.nodes(row, "nodeList"))


def _warn_of_other_columns(table: Table) -> None:
    known = [key(column) for column in (*COLUMNS, "estimate", "start", "nodeList", *_OPTIONAL)]
    for name in table.names:
        if key(name) and key(name) not in known:
            close = get_close_matches(key(name), set(known) - table.columns.keys(), n=1, cutoff=0.75)
            hint = f" Did you mean {quoted(close[0])}?" if close else ""
            table.header.warn(f"a trace has no column {quoted(name)}, so it is not used.{hint}")
