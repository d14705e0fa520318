"""`slurm.conf` and `gres.conf`: what the nodes hold and how they are grouped, but not what runs."""

import math
import re
from collections.abc import Iterator

from closeknit.adapters.core.source import Part, SourceLocation, Text
from closeknit.adapters.core.syntax import looks_structured
from closeknit.adapters.slurm.lines import at, hosts, lines
from closeknit.adapters.slurm.records import Authority, Kind, SlurmRecord, on_line, part_of_records
from closeknit.adapters.slurm.values import least, words
from closeknit.models.errors import quoted
from closeknit.models.limits import MAX_NODES

_SIGN = re.compile(
    r"^[ \t]*(?:NodeName|PartitionName|ClusterName|SlurmctldHost|AutoDetect|Name[ \t]*=[ \t]*gpu\b.*)[ \t]*=",
    re.IGNORECASE | re.MULTILINE,
)
_PAIR = re.compile(r'(?<!\S)(\w+)\s*[-+]?=(?:\s+(?!\w+\s*=))?("[^"]*"|\S*)')
_KEYS = (
    *("NodeName", "Gres", "RealMemory", "MemSpecLimit", "State", "NodeSet", "DownNodes"),
    *("Boards", "Sockets", "SocketsPerBoard", "CoresPerSocket", "ThreadsPerCore"),
    *(
        "ClusterName",
        "PartitionName",
        "Nodes",
        "Default",
        "MaxTime",
        "DefaultTime",
        "MaxNodes",
        "PriorityTier",
    ),
    *("OverSubscribe", "Exclusive", "PreemptMode", "PreemptType", "JobDefaults"),
    *("DefMemPerCPU", "DefMemPerNode", "DefMemPerGPU", "DefCpuPerGPU"),
    *("SelectTypeParameters", "SchedulerParameters", "Name", "Type", "File", "MultipleFiles", "Count"),
)
_SPELLINGS = {key.lower(): key for key in _KEYS} | {
    "cpus": "CPUTot",
    "procs": "CPUTot",
    "feature": "AvailableFeatures",
    "features": "AvailableFeatures",
    "shared": "OverSubscribe",
}


def recognises(text: Text) -> bool:
    return not looks_structured(text) and _SIGN.search(text.content) is not None


def read(texts: list[Text]) -> list[Part]:
    """They are one configuration, as if each included the next."""
    configuration = _Configuration()
    for text in texts:
        for location, line in lines(text):
            if line.split()[0].lower() != "include":
                configuration.add(location, _values(location, line))
            elif not any(one.file.endswith(line.split()[-1].rpartition("/")[2]) for one in texts):
                location.warn("Include is not followed. If that file has nodes or partitions, name it too.")
    return [part_of_records(texts[0].at(), configuration.records(), is_live=False)]


def _values(location: SourceLocation, line: str) -> dict[str, str]:
    values = {_SPELLINGS.get(key.lower(), key): value.strip('"') for key, value in _PAIR.findall(line)}
    names = [values[key] for key in ("NodeName", "PartitionName", "Name") if key in values]
    if not values or (names and (_PAIR.sub("", line).strip() or any(len(one.split()) != 1 for one in names))):
        raise location.error(f"expected settings such as NodeName=gpu[01-16] CPUs=64, not {quoted(line)}")
    return values


class _Configuration:
    def __init__(self) -> None:
        self._defaults: dict[Kind, dict[str, str]] = {"node": {}, "partition": {}}
        self._nodes: dict[str, SlurmRecord] = {}
        self._others: list[SlurmRecord] = []
        self._sets: dict[str, dict[str, str]] = {}

    def add(self, location: SourceLocation, values: dict[str, str]) -> None:
        def record(kind: Kind, name: str = "") -> SlurmRecord:
            stated = self._defaults.get(kind, {}) | values
            return SlurmRecord(kind, name, stated, on_line(location), Authority.WRITTEN)

        if "Name" in values:
            self._others.append(record("gres"))
        elif values.get("NodeName", "").upper() == "DEFAULT":
            self._defaults["node"] |= values
        elif values.get("PartitionName", "").upper() == "DEFAULT":
            self._defaults["partition"] |= values
        elif "NodeName" in values and not any(key.lower() == "autodetect" for key in values):
            self._add_nodes(location, record("node"))
        elif "PartitionName" in values:
            self._others.append(record("partition", values["PartitionName"]))
        elif "NodeSet" in values:
            self._sets[values["NodeSet"]] = values
        elif "DownNodes" in values:
            state = {"State": values.get("State", "DOWN")}
            for name in hosts(at(location, "DownNodes"), values["DownNodes"]):
                self._others.append(SlurmRecord("node", name, state, on_line(location), Authority.WRITTEN))
        else:
            self._others.append(record("settings"))

    def _add_nodes(self, location: SourceLocation, line: SlurmRecord) -> None:
        sockets = ("Boards", "SocketsPerBoard") if line.has("SocketsPerBoard") else ("Sockets",)
        threads = math.prod(
            line.read(key, least) or 1 for key in (*sockets, "CoresPerSocket", "ThreadsPerCore")
        )
        values = {"CPUTot": str(threads), "AvailableFeatures": ""} | line.values
        for name in hosts(at(location, "NodeName"), values["NodeName"]):
            if name in self._nodes:
                raise line.error("NodeName", f"there is already a node {quoted(name)}")
            self._nodes[name] = SlurmRecord("node", name, values, line.locate, Authority.WRITTEN)
        if len(self._nodes) > MAX_NODES:
            raise line.error("NodeName", f"takes the round past its limit of {MAX_NODES:,} nodes")

    def records(self) -> Iterator[SlurmRecord]:
        yield from self._nodes.values()
        for record in self._others:
            if record.kind == "partition":
                record.values["Nodes"] = ",".join(
                    filter(None, map(self._members, words(record.text("Nodes"))))
                )
            yield record

    def _members(self, name: str) -> str:
        """Of a `NodeSet`. Any other name stands for itself."""
        if (stated := self._sets.get(name)) is None:
            return name
        feature = stated.get("AvailableFeatures")
        having = [one.name for one in self._nodes.values() if feature in words(one.text("AvailableFeatures"))]
        return ",".join(filter(None, [stated.get("Nodes"), *having]))
