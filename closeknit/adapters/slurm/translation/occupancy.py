"""Which GPUs the running jobs hold, and which are in use by jobs that no file lists."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import NamedTuple

from closeknit.adapters.core.gpu_models import models_of_type
from closeknit.adapters.slurm.records import SlurmRecord
from closeknit.adapters.slurm.translation.demand import JobDemand, NodeDemand
from closeknit.adapters.slurm.translation.nodes import SlurmNode, SlurmNodes
from closeknit.adapters.slurm.tres import parse_tres
from closeknit.adapters.slurm.values import gres, host_names, least, numbers, size, total
from closeknit.models.errors import quoted


class NodeHolding(NamedTuple):
    node: SlurmNode
    demand: NodeDemand
    gpus: tuple[str, ...]


def nodes_of(job: SlurmRecord) -> list[str]:
    """Of a running job."""
    names, count = job.read("NodeList", host_names) or [], job.read("NumNodes", least)
    if len(names) < (count or 1):
        listed = quoted(job.text("NodeList"))
        raise job.error(
            "NodeList", f"the job runs on {count or 'some'} nodes, and lists {listed}. Is it cut short?"
        )
    return names


def certainty(job: SlurmRecord, demand: JobDemand) -> int:
    """The jobs whose GPUs are best known take theirs first. The others share out what is left in use."""
    return (
        0
        if job.shares
        else 1
        if demand.gpus_per_node or demand.is_exclusive
        else 2
        if demand.tells_gpus
        else 3
    )


class GpuOccupancy:
    def __init__(self, nodes: SlurmNodes) -> None:
        self._nodes = nodes
        self._taken: dict[str, dict[int, float]] = defaultdict(dict)
        """The part of each GPU of each node that jobs have."""
        self._listed: set[str] = set()

    def seat(self, job: SlurmRecord, demand: JobDemand) -> list[NodeHolding]:
        nodes = [self._nodes[name] for name in nodes_of(job)]
        self._listed.update(node.name for node in nodes)
        try:
            shares = {name: share for share in job.shares for name in host_names(share.nodes)}
            told = {name: gres(share.gres) for name, share in shares.items()}
            cpus = {name: len(numbers(share.cpu_ids)) for name, share in shares.items() if share.cpu_ids}
            memory = {name: size(share.memory) for name, share in shares.items() if share.memory}
        except ValueError as error:
            raise job.error("", str(error)) from None
        counts = self._counts(demand, nodes) if not any(map(total, told.values())) else {}
        holdings = []
        for node in nodes:
            listed = told.get(node.name, ())
            gpus = counts.get(node.name, total(listed))
            held = demand.held(node, gpus, len(nodes), cpus.get(node.name, 0), memory.get(node.name, 0))
            indexes = [index for one in listed if one.name == "gpu" for index in one.indexes]
            holdings.append(NodeHolding(node, held, self._take(node, held, indexes, demand.types)))
        return holdings

    def _counts(self, demand: JobDemand, nodes: Sequence[SlurmNode]) -> dict[str, int]:
        """Slurm gives an exclusive job every GPU of its nodes. A sum is dealt out where GPUs are in use."""
        if demand.is_exclusive and all(node.machine for node in nodes):
            return {node.name: node.gpus for node in nodes}
        room = {node.name: len(self._unexplained(node, or_else=node.gpus)) for node in nodes}
        if not demand.tells_gpus:
            return room
        left = demand.gpus_held(len(nodes))
        if demand.gpus_per_node or left > sum(room.values()):
            return {name: left // len(room) + (at < left % len(room)) for at, name in enumerate(room)}
        counts = dict.fromkeys(room, 0)
        for name in cycle(room):
            if not left:
                break
            if counts[name] < room[name]:
                counts[name] += 1
                left -= 1
        return counts

    def _unexplained(self, node: SlurmNode, or_else: int) -> list[int]:
        """Its GPUs that are in use, and not by a job that has been seated. `or_else` many, if none says."""
        record, taken = node.record, self._taken[node.name]
        used, indexes = or_else, list[int]()
        if record and record.text("GresUsed"):
            listed = record.read("GresUsed", gres) or ()
            used, indexes = total(listed), [at for one in listed if one.name == "gpu" for at in one.indexes]
        elif record and record.has("AllocTRES") and "gres/gpu" in record.text("CfgTRES"):
            used = allocated.gpus if (allocated := record.read("AllocTRES", parse_tres)) else 0
        free = sorted((at for at in range(node.gpus) if at not in taken), key=lambda at: at not in indexes)
        return free[: max(0, used - len(taken))]

    def _take(
        self, node: SlurmNode, held: NodeDemand, indexes: list[int], types: list[str]
    ) -> tuple[str, ...]:
        """Their names, or none where they cannot be told."""
        if node.machine is None:
            return ()
        fitted, taken, part = node.machine.gpus, self._taken[node.name], held.share or 1
        models = {model for kind in types for model in models_of_type(kind, self._nodes.models)}
        likely = indexes or self._unexplained(node, or_else=0)
        able = [at for at in range(len(fitted)) if taken.get(at, 0) + part < 1.0005]
        able.sort(
            key=lambda at: (
                at not in taken,
                at not in indexes,
                fitted[at].model not in models,
                at not in likely,
            )
        )
        chosen = able[: held.gpus]
        taken |= {at: taken.get(at, 0) + part for at in chosen}
        return tuple(fitted[at].name for at in sorted(chosen)) if len(chosen) == held.gpus else ()

    def unlisted(self) -> Iterator[NodeHolding]:
        """A node on which no listed job runs is full if it has no CPU left, or is busy and tells no more."""
        for node in self._nodes.fitted:
            is_hidden = node.is_busy and node.name not in self._listed
            indexes = self._unexplained(node, or_else=node.gpus * is_hidden)
            if is_hidden and node.states[0].startswith("ALLOC"):
                indexes = list(range(node.gpus))
            if indexes and not node.is_down:
                held = NodeDemand(len(indexes))
                yield NodeHolding(node, held, self._take(node, held, indexes, []))
