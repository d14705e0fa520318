"""Slurm's accounting records, as `sacct` prints them."""

import re
from collections import Counter
from collections.abc import Iterator

from closeknit.adapters.traces.cells import Notation
from closeknit.adapters.traces.shapes import Asks, Shapes
from closeknit.adapters.traces.table import Row, Table
from closeknit.models.errors import quoted
from closeknit.models.trace import Job

COLUMNS = ("JobID",)
RAW_COLUMNS = ("JobIDRaw",)
COMMAND = "sacct -a -X -P -S 2026-01-01 -o JobID,Submit,Start,Elapsed,Timelimit,NNodes,AllocTRES,Account"

_RESOURCES = ("AllocTRES", "ReqTRES", "AllocGRES", "ReqGRES")
_GPUS = re.compile(r"(?:gres[/:])?gpu(:[^=]*?)?[=:]([0-9]{1,9})(?:\(.*)?")
_NO_TIME = {"", "none", "unknown", "unlimited", "partition_limit", "invalid"}


def jobs(table: Table, shapes: Shapes) -> Iterator[Job]:
    lacking = [
        name
        for name, there in [
            ("Submit", table.has("Submit")),
            ("Elapsed", table.has("Elapsed") or table.has("ElapsedRaw") or table.has("Start", "End")),
            ("AllocTRES", any(map(table.has, _RESOURCES))),
        ]
        if not there
    ]
    if lacking:
        raise table.header.error(f"this output of sacct lacks {', '.join(lacking)}. Run: {COMMAND}")
    left_out: Counter[str] = Counter()
    for row in table.rows():
        name = row.required("JobID" if table.has("JobID") else "JobIDRaw", Notation.word)
        if "." in name:  # a step of a job
            continue
        arrival, work, resources = row.required("Submit", Notation.date), _elapsed(row), _resources(row)
        if work is None or not (gpus := _gpus(resources)):
            left_out["never ran" if work is None else "had no GPU"] += 1
            continue
        asks = Asks(*_pods(row, resources, gpus, shapes))
        asks = asks._replace(queue=shapes.queue(*map(row.text, ("Account", "Partition", "QOS"))))
        yield Job(name, arrival, work, shapes.gang(row, asks), _time(row, "Timelimit", 60), row.line)
    if left_out:
        counts = " and ".join(f"{count:,} that {why}" for why, count in sorted(left_out.items()))
        table.header.warn(f"of its jobs, the replay leaves out {counts}")


def _time(row: Row, column: str, raw_unit: int) -> float | None:
    """`ElapsedRaw` is in seconds, and `TimelimitRaw` in minutes."""
    if row.text(f"{column}Raw").lower() not in _NO_TIME:
        return raw_unit * row.required(f"{column}Raw", Notation.count)
    if row.text(column).lower() in _NO_TIME:
        return None
    return row.required(column, lambda notation, text: notation.seconds("0:" * (text.count(":") == 1) + text))


def _elapsed(row: Row) -> float | None:
    """None for a job that never ran. One that still runs counts for its time so far."""
    if row.table.has("Elapsed") or row.table.has("ElapsedRaw"):
        row.required("Elapsed" if row.table.has("Elapsed") else "ElapsedRaw", Notation.word)
        return _time(row, "Elapsed", 1) or None
    if {row.required(column, Notation.word).lower() for column in ("Start", "End")} & _NO_TIME:
        return None
    if (work := row.required("End", Notation.date) - row.required("Start", Notation.date)) < 0:
        raise row.spot("End").error("is before Start")
    return work or None


def _resources(row: Row) -> list[str]:
    column = next((name for name in _RESOURCES if row.text(name)), None)
    if column is None:
        return []
    text = row.text(column)
    if text.endswith("+"):
        raise row.spot(column).error(f"{quoted(text)} is cut short. Run sacct with -P.")
    entries = text.split(",")
    for entry in entries:
        if re.match(r"gres/gpu[=:]", entry) and not _GPUS.fullmatch(entry):
            raise row.spot(column).error(f"{quoted(entry)} is not a count of GPUs")
    return entries


def _gpus(resources: list[str]) -> int:
    """Slurm lists them in all, by type, or both."""
    counts = [(match[1], int(match[2])) for entry in resources if (match := _GPUS.fullmatch(entry))]
    return next((count for kind, count in counts if not kind), sum(count for _, count in counts))


def _pods(row: Row, resources: list[str], gpus: int, shapes: Shapes) -> tuple[int, int]:
    """A pod for each of its nodes, where their GPUs divide evenly."""
    listed = (re.fullmatch(r"node=([0-9]{1,9})", entry) for entry in resources)
    nodes = next((int(match[1]) for match in listed if match), None)
    nodes = nodes or row.optional("NNodes", Notation.count) or row.optional("AllocNodes", Notation.count)
    return (nodes, gpus // nodes) if nodes and gpus % nodes == 0 else shapes.split(gpus)
