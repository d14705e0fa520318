"""Slurm's accounting records, as `sacct` prints them."""

from collections import Counter
from collections.abc import Iterator

from closeknit.adapters.slurm.tres import Tres, parse_tres
from closeknit.adapters.traces import cells, times
from closeknit.adapters.traces.column import Column
from closeknit.adapters.traces.gangs import GangBuilder, JobRequest
from closeknit.adapters.traces.table import Table, TableRow
from closeknit.models.errors import quoted
from closeknit.models.trace import Job, RecordedRun

COLUMNS = ("JobID",)
RAW_COLUMNS = ("JobIDRaw",)
_FIELDS = "JobID,Submit,Eligible,Start,Elapsed,Timelimit,NNodes,NodeList,AllocTRES,Account"
COMMAND = f"sacct -a -X -P -S 2026-01-01 -o {_FIELDS}"

_RESOURCES = ("AllocTRES", "ReqTRES", "AllocGRES", "ReqGRES")
_NO_TIME = {"", "none", "unknown", "unlimited", "partition_limit", "invalid"}


def jobs(table: Table, builder: GangBuilder) -> Iterator[Job]:
    there = {
        "Submit": table.has("Submit"),
        "Elapsed": table.has("Elapsed") or table.has("ElapsedRaw") or table.has("Start", "End"),
        "AllocTRES": any(map(table.has, _RESOURCES)),
    }
    if lacking := [name for name in there if not there[name]]:
        raise table.header.error(f"this output of sacct lacks {', '.join(lacking)}. Run: {COMMAND}")
    left_out: Counter[str] = Counter()
    for row in table.rows():
        name = row.required("JobID" if table.has("JobID") else "JobIDRaw", cells.word)
        if "." in name:  # a step of a job
            continue
        arrival, work, held = row.required("Submit", times.date), _elapsed(row), _held(row)
        if work is None or not held.gpus:
            left_out["never ran" if work is None else "had no GPU"] += 1
            continue
        arrival = max(arrival, _date(row, "Eligible") or 0)  # until then it was held, or depended on another
        gang, limit = builder.gang(row, _request(row, held, builder)), _time(row, "Timelimit", 60)
        start, account = _date(row, "Start"), row.text("Account") or None
        recorded = (
            None if start is None else RecordedRun(max(0, start - arrival), builder.nodes(row, "NodeList"))
        )
        yield Job(name, arrival, work, gang, limit, row.line, account, recorded=recorded)
    if left_out:
        counts = " and ".join(f"{count:,} that {why}" for why, count in sorted(left_out.items()))
        table.header.warn(f"of its jobs, the replay leaves out {counts}")


def _date(row: TableRow, column: str) -> float | None:
    return None if row.text(column).lower() in _NO_TIME else row.required(column, times.date)


def _time(row: TableRow, column: str, raw_unit: int) -> float | None:
    """`ElapsedRaw` is in seconds, and `TimelimitRaw` in minutes."""
    if row.text(f"{column}Raw").lower() not in _NO_TIME:
        return raw_unit * row.required(f"{column}Raw", cells.count)
    if row.text(column).lower() in _NO_TIME:
        return None
    return row.required(column, _clock)


def _clock(_: Column, text: str) -> float:
    """Slurm's two numbers are minutes and seconds. It writes no bare number, so that has no known unit."""
    if ":" not in text:
        raise ValueError(f"{quoted(text)} is not a time as sacct writes it, such as 1-02:00:00")
    return times.clock(f"00:{text:0>5}" if text.count(":") == 1 and "-" not in text else text)


def _elapsed(row: TableRow) -> float | None:
    """None for a job that never ran. One that still runs counts for its time so far."""
    if row.table.has("Elapsed") or row.table.has("ElapsedRaw"):
        row.required("Elapsed" if row.table.has("Elapsed") else "ElapsedRaw", cells.word)
        return _time(row, "Elapsed", 1) or None
    if {row.required(column, cells.word).lower() for column in ("Start", "End")} & _NO_TIME:
        return None
    if (work := row.required("End", times.date) - row.required("Start", times.date)) < 0:
        raise row.location("End").error("is before Start")
    return work or None


def _held(row: TableRow) -> Tres:
    column = next((name for name in _RESOURCES if row.text(name)), None)
    return Tres() if column is None else row.required(column, lambda _, text: parse_tres(text))


def _request(row: TableRow, held: Tres, builder: GangBuilder) -> JobRequest:
    """A pod for each of its nodes, where their GPUs divide evenly, with a node's part of all else."""
    nodes = held.nodes or _first_count(row, "NNodes", "AllocNodes")
    is_even = nodes and held.gpus % nodes == 0
    replicas, gpus = (nodes, held.gpus // nodes) if is_even else builder.split(held.gpus)
    cpus, parts = held.cpus or _first_count(row, "AllocCPUS", "NCPUS"), max(nodes, replicas)
    return JobRequest(
        replicas,
        gpus,
        gpu_models=builder.models(row, held.gpu_types),
        mix_models=len(held.gpu_types) > 1,
        cpu=1000 * cpus // parts / 1000,
        memory=held.memory // parts,
        queue=builder.queue(*map(row.text, ("Account", "Partition", "QOS"))),
    )


def _first_count(row: TableRow, *columns: str) -> int:
    return next(filter(None, (row.optional(column, _count) for column in columns)), 0)


def _count(column: Column, text: str) -> int:
    """sacct shortens 2048 to 2K."""
    return round(cells.number(column, text[:-1]) * 1024) if text.endswith("K") else cells.count(column, text)
