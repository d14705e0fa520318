"""What a job asks for, from the many ways that Slurm has to say it."""

import math
from dataclasses import dataclass
from functools import cached_property

from closeknit.adapters.slurm.records import Authority, SlurmRecord
from closeknit.adapters.slurm.translation.nodes import SHARING, SlurmNode, SlurmNodes, gpus_a_share
from closeknit.adapters.slurm.translation.partitions import JobPartitions
from closeknit.adapters.slurm.tres import Tres, parse_tres
from closeknit.adapters.slurm.values import Gres, gres, host_names, least, size, total
from closeknit.models.limits import MAX_NODES

_GPU_KEYS = ("TresPerNode", "TresPerJob", "TresPerTask", "TresPerSocket")
_SUMS = ("AllocTRES", "ReqTRES", "TRES")


@dataclass(frozen=True)
class NodeDemand:
    """What a job has, or wants, on one node. It becomes a pod."""

    gpus: int
    share: float | None = None
    resources: tuple[tuple[str, float], ...] = ()


class JobDemand:
    def __init__(self, job: SlurmRecord, partitions: JobPartitions, nodes: SlurmNodes) -> None:
        self._job, self._partitions, self._nodes = job, partitions, nodes
        self._gres = {key: job.read(key, gres) or () for key in _GPU_KEYS}
        self._sum = next(filter(None, (job.read(key, parse_tres) for key in _SUMS)), Tres())

    def _count(self, key: str) -> int:
        """`*` stands for any."""
        return self._job.read(key, lambda text: 0 if text[0] == "*" else least(text.partition(":")[0])) or 0

    @property
    def tells_gpus(self) -> bool:
        """A table that has only `TRES_PER_NODE` does not show those asked for with `--gpus`."""
        is_table = self._job.authority is Authority.TABLE
        return not is_table or self._job.has("TresPerJob", *_SUMS) or bool(self._gres["TresPerNode"])

    @property
    def types(self) -> list[str]:
        """Of the GPUs that it asks for."""
        gpus = [one for listed in self._gres.values() for one in listed if one.name == "gpu"]
        return sorted({one.type for one in gpus} - {""})

    @property
    def is_exclusive(self) -> bool:
        """From 26.05 Slurm says so in a field of its own."""
        job = self._job
        own = job.text("Exclusive") == "NODE" if job.has("Exclusive") else job.text("OverSubscribe") == "NO"
        return own or self._partitions.is_exclusive

    @cached_property
    def tasks_per_node(self) -> int:
        return self._count("NtasksPerNode") or self._count("NtasksPerN:B:S:C")

    def tasks(self, nodes: int) -> int:
        return self._count("NumTasks") or nodes * (self.tasks_per_node or 1)

    def gpus(self, nodes: int) -> int:
        """In all, on so many nodes."""
        each, whole, per_task, per_socket = (total(self._gres[key]) for key in _GPU_KEYS)
        stated = whole or each * nodes or per_task * self.tasks(nodes)
        return stated or self._sum.gpus or per_socket * nodes * (self._count("Socks/Node") or 1)

    def gpus_held(self, nodes: int) -> int:
        return self._sum.gpus or self.gpus(nodes)

    @property
    def gpus_per_node(self) -> int:
        """0 where it asks for them otherwise, and its nodes may give different numbers."""
        return total(self._gres["TresPerNode"])

    def cpus(self, nodes: int) -> int:
        by_tasks = self.tasks(nodes) * (self._count("CPUs/Task") or 1)
        return self._count("NumCPUs") or self._sum.cpus or by_tasks

    def fewest_nodes(self, largest: NodeDemand) -> int:
        """Of a range of sizes the least, and enough to hold its GPUs and CPUs."""
        job = self._job
        nodes = self._count("NumNodes") or len(job.read("ReqNodeList", host_names) or ()) or 1
        if self.tasks_per_node:
            nodes = max(nodes, math.ceil(self._count("NumTasks") / self.tasks_per_node))
        if each := self.gpus_per_node:
            nodes = max(nodes, math.ceil(total(self._gres["TresPerJob"]) / each))
        is_fixed = job.has("Script") and job.text("NumNodes").isdecimal()
        if largest.gpus and not each and not is_fixed:
            nodes = max(nodes, math.ceil(self.gpus(nodes) / largest.gpus))
        if (cpus := dict(largest.resources).get("cpu")) and not self.tasks_per_node and not is_fixed:
            nodes = max(nodes, math.ceil(self.cpus(nodes) / cpus) if job.has("NumTasks", "NumCPUs") else 0)
        if nodes > MAX_NODES:
            raise job.error("NumNodes", f"the job needs more than the limit of {MAX_NODES:,} nodes")
        return nodes

    def wanted(self, gpus: int, nodes: int, smallest: SlurmNode | None) -> NodeDemand:
        """On one of so many nodes. `smallest` is of those that it may use."""
        job, default = self._job, self._partitions.stated
        for_gpus = gpus * (total(job.read("CpusPerTres", gres)) or self._default_for_gpus("DefCpuPerGPU"))
        cpus: float = max(math.ceil(self.cpus(nodes) / nodes), self._count("MinCPUsNode"), for_gpus)
        if self.is_exclusive and smallest:
            gpus, cpus = max(gpus, smallest.gpus), max(cpus, smallest.capacity("cpu"))
        per_gpu = job.read("MemPerTres", lambda text: size(text.rpartition(":")[2].rpartition("=")[2]))
        memory = gpus * (per_gpu or 0) or cpus * (job.read("MinMemoryCPU", size) or 0)
        memory = memory or job.read("MinMemoryNode", size) or 0
        if not memory and job.text("MinMemoryNode"):  # `--mem=0`, or a cluster with no default
            memory = smallest.capacity("memory") if smallest and self._nodes.counts_memory else 0
        elif not memory and job.has("Script"):
            memory = gpus * size(str(self._default_for_gpus("DefMemPerGPU")))
            memory = (
                memory or cpus * (default("DefMemPerCPU", size) or 0) or default("DefMemPerNode", size) or 0
            )
        return self._on(smallest, gpus, cpus, memory or self._sum.memory // nodes)

    def _default_for_gpus(self, key: str) -> int:
        """`scontrol` shows these among a partition's `JobDefaults`."""
        if not self._job.has("Script") or (key == "DefCpuPerGPU" and self._job.has("CPUs/Task")):
            return 0
        listed = self._partitions.stated("JobDefaults", lambda text: gres(text.replace(key, "gpu")))
        return self._partitions.stated(key, least) or total(listed)

    def held(self, node: SlurmNode, gpus: int, nodes: int, cpus: int = 0, memory: int = 0) -> NodeDemand:
        """By a running job. Where its CPUs and memory on this node are not told, they are an even part."""
        mean = node.capacity("cpu") if self.is_exclusive else max(1, self.cpus(nodes) // nodes)
        stated = self._job.read("MinMemoryNode", size) or (cpus or mean) * (
            self._job.read("MinMemoryCPU", size) or 0
        )
        return self._on(node, gpus, cpus or mean, memory or self._sum.memory // nodes or stated)

    def _on(self, node: SlurmNode | None, gpus: int, cpus: float, memory: float) -> NodeDemand:
        others: tuple[Gres, ...] = self._gres["TresPerNode"] or self._gres["TresPerJob"]
        amounts = {"cpu": cpus, "memory": memory}
        amounts |= {f"gres/{one.name}": total(others, one.name) for one in others if one.name != "gpu"}
        counted = self._nodes.counted
        # A resource that no node lists is asked for all the same, and the job then waits for it.
        asked = tuple((name, n) for name, n in amounts.items() if n and (name in counted or "/" in name))
        for name in SHARING:
            if node and not gpus and (parts := total(others, name)):
                return NodeDemand(1, gpus_a_share(node, name, parts), asked)
        return NodeDemand(gpus, None, asked)
