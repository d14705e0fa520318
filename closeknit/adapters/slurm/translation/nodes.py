"""Slurm's nodes: their hardware, their features and partitions as labels, and whether they take jobs."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from closeknit.adapters.core.source import Decoded
from closeknit.adapters.slurm.records import SlurmRecord
from closeknit.adapters.slurm.translation.listing import SlurmListing
from closeknit.adapters.slurm.translation.surroundings import Surroundings
from closeknit.adapters.slurm.values import Gres, gres, host_names, least, size, total, words
from closeknit.models import Machine
from closeknit.models.limits import MAX_GPUS_PER_NODE

FEATURE, PARTITION = "slurm/feature/", "slurm/partition/"
"""A node has such a label, with the value `YES`, for each of its features and partitions."""
YES = "true"
SHARING = ("shard", "mps")
"""The generic resources that are parts of GPUs."""

_CLOSED = re.compile(r"DRAIN|DRNG|FAIL|FUTU?R|ERR|INVAL|NOT?_RESPOND|REBOOT_ISSUED|UNK(?:NOWN)?\*|\*$|\^$")
_RESERVED = re.compile(r"MAINT|RESV|RESERVED|\$$")


@dataclass
class SlurmNode:
    name: str
    record: SlurmRecord | None
    machine: Machine | None
    is_ours: bool = False
    """Slurm gives its GPUs, and no other file does."""
    resources: dict[str, float] = field(default_factory=dict)
    """Those that Slurm gives."""
    labels: dict[str, str] = field(default_factory=dict)

    @cached_property
    def states(self) -> list[str]:
        return re.split("[+,]", self.record.text("State").upper()) if self.record else []

    @property
    def is_down(self) -> bool:
        return any(state.startswith("DOWN") for state in self.states)

    @property
    def is_closed(self) -> bool:
        return any(_CLOSED.search(state) and "UNDRAIN" not in state for state in self.states)

    @property
    def is_reserved(self) -> bool:
        return any(map(_RESERVED.search, self.states))

    @property
    def is_busy(self) -> bool:
        return any(state.startswith(("ALLOC", "MIX", "DRNG", "DRAINING")) for state in self.states)

    @property
    def gpus(self) -> int:
        return len(self.machine.gpus) if self.machine else 0

    def capacity(self, resource: str) -> float:
        return self.resources.get(resource) or (
            self.machine.resources.get(resource, 0) if self.machine else 0
        )


class SlurmNodes:
    def __init__(self, listing: SlurmListing, around: Surroundings) -> None:
        self._listing, self._around = listing, around
        self.machines: dict[str, Machine] = {}
        self._named: dict[object, str] = {}
        self._machine_names: dict[str, str] = {}
        self._configured: dict[str, list[Gres]] = defaultdict(list)
        for line in listing.gres:
            for name in line.read("NodeName", host_names) or [""]:
                self._configured[name].append(_configured(line))
        members = {name: one.read("Nodes", host_names) for name, one in listing.partitions.items()}
        listed = [name for nodes in members.values() for name in nodes or () if name.upper() != "ALL"]
        names = dict.fromkeys([*listing.nodes, *filter(None, self._configured), *listed, *around.machines])
        self.by_name = {name: self._node(name) for name in names}
        self._label_partitions(members)

    def __getitem__(self, name: str) -> SlurmNode:
        """Also one that only a job or a reservation names."""
        if name not in self.by_name:
            self.by_name[name] = self._node(name)
        return self.by_name[name]

    def _node(self, name: str) -> SlurmNode:
        record, theirs = self._listing.nodes.get(name), self._around.machines.get(name)
        node = SlurmNode(name, record, theirs or self._around.default_machine)
        listed = self._gres(name, record)
        if record:
            node.labels = {f"{FEATURE}{one}": YES for one in words(record.text("AvailableFeatures"))}
            node.resources = _resources(record)
        node.resources |= {
            f"gres/{one.name}": total(listed, one.name) for one in listed or () if one.name != "gpu"
        }
        is_known = listed is not None or (record is not None and record.has("NodeName"))
        if (node.machine is None and (is_known or node.resources)) or (
            is_known and node.gpus != total(listed)
        ):
            node.machine, node.is_ours = self._machine(node, listed or ()), True
        return node

    def _gres(self, name: str, record: SlurmRecord | None) -> tuple[Gres, ...] | None:
        """`gres.conf` may give the types that a node's own line leaves out."""
        own = (record.read("Gres", gres) or ()) if record and record.has("Gres") else None
        lines = tuple(self._configured.get(name) or self._configured.get("") or ())
        if own is None:
            return (
                lines
                if name in self._configured or (lines and not (record and record.has("NodeName")))
                else None
            )
        if total(own) == total(lines) and not any(one.type for one in own if one.name == "gpu"):
            return (*(one for one in lines if one.name == "gpu"), *(one for one in own if one.name != "gpu"))
        return own

    def _machine(self, node: SlurmNode, listed: tuple[Gres, ...]) -> Machine:
        gpus = tuple((one.type, one.amount) for one in listed if one.name == "gpu" and one.amount)
        key = gpus, tuple(node.resources.items())
        if key not in self._named:
            source = node.record or self._listing.gres[0]
            if total(listed) > MAX_GPUS_PER_NODE:
                raise source.error("Gres", f"is more than the limit of {MAX_GPUS_PER_NODE} GPUs on a node")
            models = [model for model, count in gpus for _ in range(count)]
            fitted = [{"name": f"gpu-{at}", "model": model or None} for at, model in enumerate(models)]
            kind = "+".join(f"{count}x{model or 'gpu'}" for model, count in gpus)[:200] or "cpu"
            name = self._named[key] = f"slurm-{kind}" + f"-{len(self._named)}" * (
                f"slurm-{kind}" in self.machines
            )
            stated = {"gpus": fitted, "resources": node.resources}
            self.machines[name] = Decoded(stated, lambda _: source.locate("")).parse(Machine)
        self._machine_names[node.name] = self._named[key]
        return self.machines[self._named[key]]

    def _label_partitions(self, members: dict[str, list[str] | None]) -> None:
        """A node of which no file says where it belongs may be in any partition."""
        self.partitions: dict[str, set[str]] = {}
        for name, nodes in members.items():
            if self._listing.partitions[name].has("Nodes"):
                is_all = any(node.upper() == "ALL" for node in nodes or ())
                self.partitions[name] = set(self.by_name if is_all else nodes or ())
        told = {name: one for name, one in self._listing.nodes.items() if one.has("Partitions")}
        unplaced, complete = self.by_name.keys() - told.keys(), set(self.partitions)
        for name, record in told.items():
            for partition in set(words(record.text("Partitions"))) - complete:
                if partition not in self.partitions:
                    self.partitions[partition] = set(unplaced)
                self.partitions[partition].add(name)
        for partition in sorted(self.partitions):
            for name in self.partitions[partition]:
                self.by_name[name].labels[f"{PARTITION}{partition}"] = YES

    @cached_property
    def fitted(self) -> list[SlurmNode]:
        return [node for node in self.by_name.values() if node.machine]

    @cached_property
    def models(self) -> set[str]:
        machines = {id(node.machine): node.machine for node in self.fitted if node.machine}
        return {gpu.model for machine in machines.values() for gpu in machine.gpus if gpu.model}

    @cached_property
    def counts_memory(self) -> bool | None:
        """Whether Slurm hands memory out. Where it does not, a job's request of it keeps no other out."""
        if stated := self._listing.setting("SelectTypeParameters"):
            return "MEMORY" in stated.upper()
        busy = [node.record for node in self.fitted if node.is_busy and node.record]
        used = [record.read("AllocMem", least) for record in busy if record.has("AllocMem")]
        return any(used) if used else None

    @cached_property
    def counted(self) -> set[str]:
        """The resources that jobs compete for. `cpu` and `memory` count only where every node states them."""
        everywhere = {name for name in ("cpu", "memory") if all(node.capacity(name) for node in self.fitted)}
        generic = {name for node in self.fitted for name in node.resources if name.startswith("gres/")}
        return (everywhere - {"memory"} if self.counts_memory is False else everywhere) | generic

    def entry(self, node: SlurmNode, is_in_a_window: bool) -> dict[str, Any]:
        """In a round. A reserved node is closed, unless the reservation was read and says until when."""
        entry: dict[str, Any] = {"name": node.name}
        entry |= {"machine": self._machine_names[node.name]} if node.is_ours else {}
        entry |= {"resources": node.resources} if node.resources and not node.is_ours else {}
        entry |= {"labels": node.labels} if node.labels else {}
        if node.is_down:
            return entry | {"down": True}
        return entry | (
            {"unschedulable": True} if node.is_closed or (node.is_reserved and not is_in_a_window) else {}
        )


def _resources(record: SlurmRecord) -> dict[str, float]:
    """Less what is set aside for the system."""
    cpus = record.read("CPUEfctv", least) or record.read("CPUTot", least)
    memory = (record.read("RealMemory", size) or 0) - (record.read("MemSpecLimit", size) or 0)
    is_stated = memory > size("1")  # which is what Slurm takes for a node that states none
    return ({"cpu": cpus} if cpus else {}) | ({"memory": memory} if is_stated else {})


def _configured(line: SlurmRecord) -> Gres:
    """A line of `gres.conf`."""
    count = line.read("Count", least) or len(line.read("File", host_names) or ()) or 1
    return Gres(line.text("Name").lower(), line.text("Type"), count)


def gpus_a_share(node: SlurmNode, resource: str, amount: int) -> float:
    """The part of one GPU that so many shards are, to a thousandth."""
    each = node.capacity(f"gres/{resource}") / max(1, node.gpus)
    return min(1, max(1, math.floor(1000 * amount / each)) / 1000) if each else 1
