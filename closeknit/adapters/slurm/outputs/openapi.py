"""The JSON of `squeue`, `sinfo`, `scontrol` and slurmrestd, from 21.08 on. Each release has another schema.

They differ in how a value is wrapped, more than in its name. So a key lists the paths that it has had.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from closeknit.adapters.core.source import Decoded, Part
from closeknit.adapters.slurm.outputs.tables import history
from closeknit.adapters.slurm.records import Authority, Kind, NodeShare, SlurmRecord, part_of_records
from closeknit.adapters.slurm.values import host_names
from closeknit.models.errors import quoted

Paths = dict[str, str]
"""For each key of `scontrol`, its paths with spaces between them. The first that is there counts."""

_JOB: Paths = {
    "JobId": "job_id",
    "JobName": "name",
    "JobState": "job_state",
    "Reason": "state_reason",
    "UserId": "user_name",
    "Account": "account",
    "QOS": "qos",
    "Partition": "partition",
    "Priority": "priority",
    "Reservation": "resv_name",
    "Dependency": "dependency",
    "ArrayJobId": "array_job_id",
    "ArrayTaskId": "array_task_id",
    "ArrayTasks": "array_task_string",
    "ArrayTaskThrottle": "array_max_tasks",
    "HetJobId": "het_job_id",
    "HetJobOffset": "het_job_offset",
    "SubmitTime": "submit_time",
    "EligibleTime": "eligible_time",
    "StartTime": "start_time",
    "EndTime": "end_time",
    "LastSchedEval": "last_sched_evaluation",
    "TimeLimit": "time_limit",
    "NodeList": "nodes",
    "NumNodes": "node_count",
    "NumCPUs": "cpus",
    "NumTasks": "tasks",
    "CPUs/Task": "cpus_per_task",
    "NtasksPerNode": "tasks_per_node",
    "MinCPUsNode": "minimum_cpus_per_node",
    "MinMemoryCPU": "memory_per_cpu",
    "MinMemoryNode": "memory_per_node",
    "ReqTRES": "tres_req_str",
    "AllocTRES": "tres_alloc_str",
    "TresPerNode": "tres_per_node",
    "TresPerJob": "tres_per_job",
    "TresPerTask": "tres_per_task",
    "TresPerSocket": "tres_per_socket",
    "Socks/Node": "sockets_per_node",
    "CpusPerTres": "cpus_per_tres",
    "MemPerTres": "memory_per_tres",
    "Features": "features",
    "ReqNodeList": "required_nodes",
    "ExcNodeList": "excluded_nodes",
    "Shared": "shared",
    "Contiguous": "contiguous",
    "SegmentSize": "segment_size",
    "ReqSwitch": "required_switches minimum_switches",
    "Wait4Switch": "maximum_switch_wait_time",
    "Flags": "flags",
}
_NODE: Paths = {
    "NodeName": "name",
    "State": "state",
    "StateFlags": "state_flags",
    "CPUTot": "cpus",
    "CPUEfctv": "effective_cpus",
    "RealMemory": "real_memory",
    "MemSpecLimit": "specialized_memory",
    "AllocMem": "alloc_memory",
    "Gres": "gres",
    "GresUsed": "gres_used",
    "AvailableFeatures": "features",
    "Partitions": "partitions",
}
_ALIKE_NODES: Paths = {
    "NodeName": "nodes/nodes",
    "State": "node/state",
    "CPUTot": "cpus/minimum",
    "RealMemory": "memory/minimum",
    "Gres": "gres/total",
    "GresUsed": "gres/used",
    "AvailableFeatures": "features/total",
}
_PARTITION: Paths = {
    "PartitionName": "name",
    "Nodes": "nodes/configured nodes",
    "State": "partition/state state",
    "MaxTime": "maximums/time max_time_limit",
    "DefaultTime": "defaults/time default_time_limit",
    "DefMemPerCPU": "defaults/partition_memory_per_cpu",
    "DefMemPerNode": "defaults/partition_memory_per_node",
    "PriorityTier": "priority/tier priority_tier",
    "PreemptMode": "preempt_mode",
    "Exclusive": "partition/exclusive",
    "Flags": "flags",
}
_RESERVATION: Paths = {
    "ReservationName": "name",
    "Nodes": "node_list",
    "StartTime": "start_time",
    "EndTime": "end_time",
    "Flags": "flags",
    "CoreIDs": "core_specializations",
}
_LISTS: dict[str, tuple[Kind, Paths]] = {
    "jobs": ("job", _JOB),
    "nodes": ("node", _NODE),
    "sinfo": ("node", _ALIKE_NODES),
    "partitions": ("partition", _PARTITION),
    "reservations": ("reservation", _RESERVATION),
}
_SIGNS = frozenset({"job_state", "real_memory", "node_list", "maximums", "gres"})
_ZERO_IS_UNSET = (
    *("SubmitTime", "EligibleTime", "StartTime", "EndTime", "LastSchedEval", "AsOf"),
    *("ArrayJobId", "HetJobId", "CPUEfctv"),
)
_NO_LIMIT = ("Infinity", "4294967295", "-1")
_UNSET = ("4294967294", "65534")
_ABSENT = object()


def recognises(document: Decoded) -> bool:
    top = document.value
    if not isinstance(top, dict) or not (lists := [top[key] for key in _LISTS if key in top]):
        return False
    if isinstance(meta := top.get("meta"), dict):
        return not meta.keys().isdisjoint(("plugin", "slurm", "Slurm"))
    firsts = [listed[0] for listed in lists if isinstance(listed, list) and listed]
    return any(isinstance(first, dict) and not _SIGNS.isdisjoint(first) for first in firsts)


def read(documents: list[Decoded]) -> list[Part]:
    return [_part(document) for document in documents]


def _part(document: Decoded) -> Part:
    top, whole = document.value, document.locate(())
    if errors := top.get("errors"):
        first = errors[0] if isinstance(errors, list) else errors
        cause = first.get("description") or first.get("error") if isinstance(first, dict) else first
        raise document.locate(("errors",)).error(f"Slurm could not answer: {quoted(cause)}")
    records = [_record("settings", {"AsOf": "last_update last_backfill"}, document)]
    for key in (key for key in _LISTS if key in top):
        if not isinstance(top[key], list):
            raise document.locate((key,)).error("must be a list")
        entries = [document.at(key, position) for position in range(len(top[key]))]
        if key == "jobs" and any(isinstance(one.value, dict) and "steps" in one.value for one in entries[:1]):
            return history(whole)
        listed = [_record(*_LISTS[key], entry) for entry in entries]
        records += _written_out(listed, entries) if key == "sinfo" else listed
    return part_of_records(whole, records, not top.keys().isdisjoint(("jobs", "nodes", "sinfo")))


def _record(kind: Kind, paths: Paths, entry: Decoded) -> SlurmRecord:
    if not isinstance(entry.value, dict):
        raise entry.locate(()).error("must be a mapping of fields")
    values, places = {}, {}
    for key, spellings in paths.items():
        for path in spellings.split():
            if (found := _at(entry.value, path)) is not _ABSENT:
                values[key], places[key] = _spelt(found), tuple(path.split("/"))
                break
    values |= {key: "" for key in _ZERO_IS_UNSET if values.get(key) == "0"}
    own = {"job": ("JobId", "JobState"), "settings": ()}.get(kind, (f"{kind.title()}Name",))
    for key in own:
        if not values.get(key) and not (paths is _ALIKE_NODES and key in values):  # a partition may be empty
            raise entry.locate(()).error(f"this {kind} has no {paths[key].split()[0]}")
    if flags := values.pop("StateFlags", ""):
        values["State"] = f"{values.get('State', '')},{flags}"
    if kind == "partition" and "default" in values.get("Flags", "").lower().split(","):
        values["Default"] = "YES"
    shares = tuple(_as_a_job(values, entry)) if kind == "job" else ()
    name = values[own[0]] if own else ""
    return SlurmRecord(
        kind, name, values, lambda key: entry.locate(places.get(key, ())), Authority.JSON, shares
    )


def _at(value: Any, path: str) -> Any:
    for step in path.split("/"):
        if not isinstance(value, dict) or step not in value:
            return _ABSENT
        value = value[step]
    return value


def _spelt(value: Any) -> str:
    """A number is bare, or from 23.02 `{set, infinite, number}`. A state is a word, or a list of them."""
    if isinstance(value, dict) and "number" in value:
        return "UNLIMITED" if value.get("infinite") else _spelt(value["number"] if value.get("set") else None)
    if isinstance(value, list):
        return ",".join(map(str, value))
    if isinstance(value, bool) or (isinstance(value, float) and value.is_integer()):
        value = int(value)
    return "" if value is None else str(value)


def _as_a_job(values: dict[str, str], entry: Decoded) -> list[NodeShare]:
    """Brings the rest to `scontrol`'s spelling."""
    values["ArrayTaskId"] = values.pop("ArrayTasks", "") or values.get("ArrayTaskId", "")
    if values.get("TimeLimit") in _NO_LIMIT:
        values["TimeLimit"] = "UNLIMITED"
    for key in ("TimeLimit", "NumTasks", "NtasksPerNode", "CPUs/Task", "Socks/Node", "SegmentSize"):
        if values.get(key) in _UNSET:
            values[key] = ""
    values["OverSubscribe"] = "NO" if values.pop("Shared", "") == "none" else "OK"
    if values.get("ReqSwitch", "") not in ("", "0"):
        values["Switches"] = f"{values['ReqSwitch']}@0:{values.get('Wait4Switch') or 0}"
    flags = values.pop("Flags", "").split(",")
    for key, flag in (("SpreadSegments", "SPREAD_SEGMENTS"), ("ConsolidateSegments", "CONSOLIDATE_SEGMENTS")):
        values |= {key: "Yes"} if flag in flags else {}
    details = entry.value.get("gres_detail")
    if not isinstance(details, list) or not details:
        return []
    try:
        nodes = host_names(values.get("NodeList", ""))
    except ValueError:  # reading the node list says where
        return []
    return list(map(NodeShare, nodes, map(str, details))) if len(nodes) == len(details) else []


def _written_out(groups: list[SlurmRecord], entries: list[Decoded]) -> Iterator[SlurmRecord]:
    """From 23.02, `sinfo` has an entry for each set of alike nodes in each partition."""
    partitions: dict[str, SlurmRecord] = {}
    members: dict[str, list[str]] = defaultdict(list)
    for group, entry in zip(groups, entries, strict=True):
        for name in group.read("NodeName", host_names) or ():
            yield SlurmRecord("node", name, group.values, group.locate, Authority.JSON)
        if entry.value.get("partition"):
            partition = _record("partition", _PARTITION, entry.at("partition"))
            partitions.setdefault(partition.name, partition)
            members[partition.name].append(group.name)
    for name, partition in partitions.items():
        partition.values["Nodes"] = partition.text("Nodes") or ",".join(filter(None, members[name]))
        yield partition
