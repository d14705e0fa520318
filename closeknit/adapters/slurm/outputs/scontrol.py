"""`scontrol show` for jobs, nodes, partitions, reservations and the configuration, in one file or several."""

import re
from collections.abc import Iterator

from closeknit.adapters.core.source import Part, Text
from closeknit.adapters.core.syntax import looks_structured
from closeknit.adapters.slurm import blocks, switches
from closeknit.adapters.slurm.records import Authority, Kind, NodeShare, SlurmRecord, on_line, part_of_records

_SIGN = re.compile(
    r"^[ \t]*(?:JobId=[0-9]|ReservationName=\S+\s+StartTime=|Configuration data as of"
    r"|No (?:jobs|nodes|partitions|reservations) in the system)|\s(?:CPUAlloc|CPUTot|TotalCPUs|TotalNodes)=",
    re.MULTILINE,
)
"""The last four tell a node or a partition from its line in `slurm.conf`."""
_STARTS: dict[Kind, str] = {
    "job": r"JobId=[0-9]+\b(?=.*Name=)",
    "node": r"NodeName=(?!\S+\s+CoreIDs=)",
    "partition": r"PartitionName=(?!\S+\s+Flags=)",
    "reservation": r"ReservationName=\S+\s+StartTime=",
    "settings": r"Configuration data as of",
}
_START = re.compile("|".join(rf"[ \t]*(?P<{kind}>{start})" for kind, start in _STARTS.items()))
_TOPOLOGY = re.compile(r"[ \t]*(?:SwitchName|BlockName|AggregatedBlock|RingName)=")
_REQUIRED: dict[Kind, tuple[str, ...]] = {
    "job": ("JobState", "NumNodes"),
    "node": ("State",),
    "partition": ("Nodes",),
    "reservation": ("StartTime", "EndTime", "Nodes"),
    "settings": (),
}
_PAIR = re.compile(r"(?<!\S)([A-Za-z][\w:/]*)=(\S*)")
_SETTING = re.compile(r"^[ \t]*(\w+)[ \t]+= (.*)", re.MULTILINE)
_JOB_NAME = re.compile(
    r"\b(?:Job)?Name=(?:(.*?)(?:\s+(?:SLUID|HetJobIdSet)=\S+)*(?=\s+UserId=\S+\s+GroupId=)|(.*))"
)
_PROSE = re.compile(r"^[ \t]*(?:Command|SubmitLine|WorkDir|\w*Comment|Extra|Std\w+|OS)=.*", re.MULTILINE)
"""Lines of users' own text, in which `Key=value` means nothing."""
_SHARE = re.compile(r"\sNodes=(\S+)\s+CPU_IDs=(\S*)\s+Mem=(\S*)\s+GRES(?:_IDX)?=(\S*)")


def recognises(text: Text) -> bool:
    return not looks_structured(text) and _SIGN.search(text.content) is not None


def read(texts: list[Text]) -> list[Part]:
    parts: list[Part] = []
    for text in texts:
        records = list(_records(text))
        is_live = "No jobs in the system" in text.content or any(
            one.kind in ("job", "node") for one in records
        )
        parts.append(part_of_records(text.at(), records, is_live))
        lines = (line if _TOPOLOGY.match(line) else "" for line in text.content.split("\n"))
        if (network := Text(text.file, "\n".join(lines))).content.strip():
            parts += (blocks if blocks.recognises(network) else switches).read([network])
    return parts


def _records(text: Text) -> Iterator[SlurmRecord]:
    lines = text.content.split("\n")
    starts = [(at, start) for at, line in enumerate(lines) if (start := _START.match(line))]
    if not starts and "in the system" not in text.content:
        raise text.at().error("is from `scontrol show`, but no record begins in it. Is its top cut off?")
    for (at, start), end in zip(starts, [*(at for at, _ in starts[1:]), len(lines)], strict=False):
        kind = next(kind for kind in _STARTS if start[kind])
        body = "\n".join(line for line in lines[at:end] if not _TOPOLOGY.match(line))
        values = _settings(body) if kind == "settings" else _values(kind, body)
        location = text.at(at + 1)
        for key in _REQUIRED[kind]:
            if key not in values:
                raise location.error(f"this {kind} has no {key}. Is the file cut off?")
        shares = tuple(
            NodeShare(nodes, gres, cpus, memory) for nodes, cpus, memory, gres in _SHARE.findall(body)
        )
        name = values.get("JobId" if kind == "job" else f"{kind.title()}Name", "")
        yield SlurmRecord(kind, name, values, on_line(location), Authority.SCONTROL, shares)


def _values(kind: Kind, body: str) -> dict[str, str]:
    """The first of a key counts. With `--oneliner`, users' text comes after the keys that every job has."""
    values: dict[str, str] = {}
    if kind == "job" and (named := _JOB_NAME.search(body)):
        values["JobName"] = (named[1] or named[2] or "").strip()
        body = body[: named.start()] + body[named.end() :]
    for key, value in _PAIR.findall(_PROSE.sub("", body)):
        values.setdefault(key, value)
    return values


def _settings(body: str) -> dict[str, str]:
    taken = body.partition("\n")[0].partition(" as of ")[2].strip()
    return {key: value.strip() for key, value in _SETTING.findall(body)} | {"AsOf": taken}
