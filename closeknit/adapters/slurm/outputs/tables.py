"""What `squeue` and `sinfo` print, with any choice of columns: padded, or with a sign between them."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import islice, pairwise
from typing import NamedTuple

from closeknit.adapters.core.source import Part, SourceLocation, Text
from closeknit.adapters.slurm.lines import hosts
from closeknit.adapters.slurm.records import Authority, Kind, SlurmRecord, on_line, part_of_records
from closeknit.models.errors import quoted

_JOB_KEYS = {
    "JOBID": "JobId",
    "NAME": "JobName",
    "ST": "JobState",
    "STATE": "JobState",
    "REASON": "Reason",
    "USER": "UserId",
    "ACCOUNT": "Account",
    "QOS": "QOS",
    "PARTITION": "Partition",
    "PRIORITY": "Priority",
    "RESERVATION": "Reservation",
    "DEPENDENCY": "Dependency",
    "ARRAY_JOB_ID": "ArrayJobId",
    "ARRAY_TASK_ID": "ArrayTaskId",
    "HET_JOB_ID": "HetJobId",
    "HET_JOB_OFFSET": "HetJobOffset",
    "SUBMIT_TIME": "SubmitTime",
    "ELIGIBLE_TIME": "EligibleTime",
    "START_TIME": "StartTime",
    "END_TIME": "EndTime",
    "TIME": "RunTime",
    "TIME_LEFT": "TimeLeft",
    "TIME_LIMIT": "TimeLimit",
    "TIME_LIMI": "TimeLimit",  # as `squeue -l` cuts it
    "TIMELIMIT": "TimeLimit",
    "NODELIST": "NodeList",
    "NODELIST(REASON)": "Where",
    "NODES": "NumNodes",
    "CPUS": "NumCPUs",
    "TASKS": "NumTasks",
    "MIN_CPUS": "MinCPUsNode",
    "MIN_MEMORY": "MinMemoryNode",
    "TRES_ALLOC": "TRES",
    "GRES": "TresPerNode",
    "TRES_PER_NODE": "TresPerNode",
    "TRES_PER_JOB": "TresPerJob",
    "TRES_PER_TASK": "TresPerTask",
    "TRES_PER_SOCKET": "TresPerSocket",
    "CPUS_PER_TRES": "CpusPerTres",
    "MEM_PER_TRES": "MemPerTres",
    "FEATURES": "Features",
    "REQ_NODES": "ReqNodeList",
    "EXC_NODES": "ExcNodeList",
    "OVER_SUBSCRIBE": "OverSubscribe",
    "EXCLUSIVE": "Exclusive",
    "CONTIGUOUS": "Contiguous",
    "SEGMENT_SIZE": "SegmentSize",
    "REQ_SWITCH": "ReqSwitch",
    "WAIT4SWITCH": "Wait4Switch",
}
_NODE_KEYS = {
    "STATE": "State",
    "STATECOMPLETE": "State",
    "CPUS": "CPUTot",
    "MEMORY": "RealMemory",
    "GRES": "Gres",
    "GRES_USED": "GresUsed",
    "AVAIL_FEATURES": "AvailableFeatures",
    "FEATURES": "AvailableFeatures",
}
_PARTITION_KEYS = {
    "AVAIL": "State",
    "TIMELIMIT": "MaxTime",
    "DEFAULTTIME": "DefaultTime",
    "PRIO_TIER": "PriorityTier",
    "PREEMPT_MODE": "PreemptMode",
    "OVERSUBSCRIBE": "OverSubscribe",
}
_OF_SACCT = frozenset({"JOBIDRAW", "JOBNAME", "ELAPSED", "ELAPSEDRAW", "EXITCODE", "ALLOCTRES", "SUBMIT"})
_FREE_TEXT = ("NAME", "REASON", "COMMENT", "COMMAND")
_LISTS = frozenset({"TRES_ALLOC", "TRES_PER_NODE", "TRES_PER_JOB", "DEPENDENCY", "REQ_NODES", "EXC_NODES"})
_NODE_LISTS = ("NODELIST", "HOSTNAMES")
_HEADING = re.compile(r"[A-Za-z][\w():/]*")
_LINE = re.compile(r"^.*\S.*", re.MULTILINE)
_CELL = re.compile(r"(?<!\S)\((?!null\)).*\)\s*$|\S+")
"""A pending job's reason may be a sentence."""
_JOB_ID = re.compile(r"([0-9]{1,10})(?:_\[?([0-9][^\]]*)\]?|\+([0-9]{1,9}))?")
_WHOLE_GRES = re.compile(r"\(null\)|.*:[0-9]+[KMG]?(?:\(.*)?|")
_ADVICE = "Print it with | between the columns, or use `closeknit snapshot --slurm`."


class _Heading(NamedTuple):
    line: re.Match[str]
    columns: list[str]
    sign: str


def _heading(text: Text) -> _Heading | None:
    """A date, or a cluster's name, may stand above it."""
    for line in islice(_LINE.finditer(text.content, 0, 20_000), 6):
        sign = next((sign for sign in "|;,\t" if sign in line[0].strip()), "")
        columns = [cell.strip().upper() for cell in (_split(line[0], sign) if sign else line[0].split())]
        if all(not name or _HEADING.fullmatch(name) for name in columns):
            of_jobs = not {"JOBID", "JOBIDRAW"}.isdisjoint(columns)
            of_nodes = not set(_NODE_LISTS).isdisjoint(columns) and len(columns) > 1
            if (of_jobs or of_nodes) and len(columns) > 1:
                return _Heading(line, columns, sign)
    return None


def recognises(text: Text) -> bool:
    return _heading(text) is not None


def read(texts: list[Text]) -> list[Part]:
    return [_part(text, heading) for text in texts if (heading := _heading(text))]


def _part(text: Text, heading: _Heading) -> Part:
    columns, top = set(heading.columns), text.location(heading.line.start())
    if columns & _OF_SACCT:
        return history(text.at())
    rows, clock = _rows(text, heading), list(_clock(text, heading))
    if "JOBID" not in columns:
        return part_of_records(text.at(), [*clock, *_nodes(rows)], bool(columns & {"STATE", "GRES_USED"}))
    if not columns & {"ST", "STATE"} or not columns & {"NODELIST", "NODELIST(REASON)"}:
        raise top.error("this output of squeue needs each job's state and nodes: add %T and %N to its format")
    is_forecast = "SCHEDNODES" in columns and "NODELIST" not in columns  # `--start` leaves out what runs
    return part_of_records(text.at(), [*clock, *(_job(*row) for row in rows)], not is_forecast)


def history(whole: SourceLocation) -> Part:
    whole.warn("is left out: sacct's records are a trace, for `closeknit simulate`")
    return Part({}, lambda _: whole)


def _clock(text: Text, heading: _Heading) -> Iterator[SlurmRecord]:
    """The date that `--long` prints."""
    for line in text.content[: heading.line.start()].split("\n"):
        with suppress(ValueError):
            taken = {"AsOf": datetime.strptime(line.strip(), "%a %b %d %H:%M:%S %Y").isoformat()}
            yield SlurmRecord("settings", "", taken, on_line(text.at()), Authority.TABLE)


_Row = tuple[SourceLocation, dict[str, str]]


def _rows(text: Text, heading: _Heading) -> Iterator[_Row]:
    first = text.content.count("\n", 0, heading.line.start()) + 1
    lines = text.content[heading.line.start() :].split("\n")
    for number, line in enumerate(lines[1:], first + 1):
        if line.strip(" \t|;,-") and line.split() != lines[0].split():
            cells = _cells(line, heading)
            if len(cells) != len(heading.columns):
                counts = f"has {len(cells)} columns where the heading has {len(heading.columns)}"
                raise text.at(number).error(f"{counts}. Is it cut off? {_ADVICE}")
            if cut := _cut_short(line, heading):
                raise text.at(number).error(f"its {cut} fills the column, and may be cut short. {_ADVICE}")
            pairs = list(zip(heading.columns, map(str.strip, cells), strict=True))
            yield text.at(number), dict(reversed(pairs))  # of the two JOBID of `%all`, the first says more


def _cut_short(line: str, heading: _Heading) -> str | None:
    """`--Format` cuts a value at 20 letters, and what is left of a list reads as a shorter list."""
    titles = heading.line[0]
    if heading.sign or _LISTS.isdisjoint(heading.columns):
        return None
    starts = [title.start() for title in re.finditer(r"\S+", titles)]
    for name, (start, end) in zip(heading.columns, pairwise([*starts, len(titles)]), strict=True):
        is_full = len(line) >= end and " " not in line[start:end]
        if name in _LISTS and titles[start:end].endswith("  ") and is_full:
            return name
    return None


def _split(line: str, sign: str) -> list[str]:
    """Slurm quotes nothing, but a spreadsheet does."""
    with suppress(csv.Error):
        if sign != "|" or line.startswith('"'):
            return next(csv.reader([line], delimiter=sign, skipinitialspace=True))
    return line.split(sign)


def _cells(line: str, heading: _Heading) -> list[str]:
    columns, sign, titles = heading.columns, heading.sign, heading.line[0]
    cells = _split(line, sign) if sign else _CELL.findall(line)
    if not sign and "  " in titles.strip():  # padded, so a cell may be empty, or run into the next
        starts = [title.start() for title in re.finditer(r"\S+", titles)]
        cut = [line[start:end] for start, end in pairwise([*starts, len(line)])]
        is_flush = not line[: starts[0]].strip() and not any(cell[:1] == " " and cell.strip() for cell in cut)
        if is_flush and cut[-2].strip() + cut[-1].strip():
            return cut
    surplus = len(cells) - len(columns)
    spilt = "FEATURES" if sign == "|" and "FEATURES" in columns else None
    if surplus > 0 and (name := spilt or next((name for name in _FREE_TEXT if name in columns), None)):
        at = columns.index(name)
        cells[at : at + surplus + 1] = [(sign or " ").join(cells[at : at + surplus + 1])]
    return cells


def _job(location: SourceLocation, row: dict[str, str]) -> SlurmRecord:
    values = {_JOB_KEYS[column]: cell for column, cell in row.items() if column in _JOB_KEYS}
    if not (named := _JOB_ID.fullmatch(values["JobId"])):
        raise location.error(f"{quoted(values['JobId'])} is not a job's id")
    if named[2]:
        is_cut = "[" in named[0] and not named[0].endswith("]")
        values |= {"JobId": "", "ArrayJobId": named[1], "ArrayTaskId": named[2] + "..." * is_cut}
    elif named[3]:
        values |= {"JobId": "", "HetJobId": named[1], "HetJobOffset": named[3]}
    if (where := values.pop("Where", None)) is not None:
        values = ({"Reason": where[1:-1]} if where.startswith("(") else {"NodeList": where}) | values
    if values.get("ReqSwitch", "0") != "0":
        values["Switches"] = f"{values['ReqSwitch']}@0:{values.get('Wait4Switch', '0')}"
    if "." in values.get("Priority", ""):  # %p is a share of the greatest there can be
        with suppress(ValueError, OverflowError):
            values["Priority"] = str(round(float(values["Priority"]) * (2**32 - 1)))
    values["Row"] = str(location.line)
    if not values["JobId"]:
        del values["JobId"]
    return SlurmRecord("job", named[1], values, on_line(location), Authority.TABLE)


def _nodes(rows: Iterator[_Row]) -> Iterator[SlurmRecord]:
    """A row is some alike nodes of one partition."""

    def record(kind: Kind, name: str, values: dict[str, str]) -> SlurmRecord:
        return SlurmRecord(kind, name, values, on_line(location), Authority.TABLE)

    members: dict[str, list[str]] = defaultdict(list)
    partitions: dict[str, SlurmRecord] = {}
    for location, row in rows:
        listed = next(row[column] for column in _NODE_LISTS if column in row)
        values = {key: row[column] for column, key in _NODE_KEYS.items() if column in row}
        for key in values.keys() & {"Gres", "GresUsed"}:
            if not _WHOLE_GRES.fullmatch(values[key]):
                raise location.error(
                    f"{quoted(values[key])} is cut short. Widen its column, as in -O Gres:80."
                )
        if "CPUS(A/I/O/T)" in row:
            values.setdefault("CPUTot", row["CPUS(A/I/O/T)"].rpartition("/")[2])
        yield from (record("node", name, values) for name in hosts(location, listed.removeprefix("n/a")))
        if name := row.get("PARTITION", "").removesuffix("*"):
            members[name].append(listed.removeprefix("n/a"))
            own = {key: row[column] for column, key in _PARTITION_KEYS.items() if column in row}
            own |= {"Default": "YES"} if row["PARTITION"].endswith("*") else {}
            partitions.setdefault(name, record("partition", name, own))
    for name, partition in partitions.items():
        partition.values["Nodes"] = ",".join(filter(None, members[name]))
        yield partition
