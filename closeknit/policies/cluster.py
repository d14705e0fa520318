"""The cluster as a policy sees it: so many GPUs of each type, and the nodes that hold them, if it has any."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from closeknit.adapters.core.source import SourceLocation
from closeknit.adapters.read import read
from closeknit.adapters.traces.counts import GAVEL_TYPES, are_counts, parse_counts
from closeknit.models import InputError, Node, Round
from closeknit.models.limits import MAX_GPUS_PER_NODE, MAX_NODES
from closeknit.models.selection import Toleration
from closeknit.models.throughputs import UNNAMED, type_of
from closeknit.models.words import counted, some

TOLERATED = tuple(Toleration(key=f"{maker}.com/gpu", operator="Exists") for maker in ("nvidia", "amd"))
"""The taints that only keep pods without GPUs away."""
_UNUSED_LISTS = ("gangs", "held_room", "queues", "maintenance", "reservations", "disruption_budgets")
_UNUSED = {**dict.fromkeys(_UNUSED_LISTS, ()), "eviction_allowance": None}


@dataclass(frozen=True)
class PolicyCluster:
    gpus: Mapping[str, int]
    nodes: Round | None = None
    models: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """What the nodes call each type."""


def cluster_from(stated: Sequence[str], known: Sequence[str]) -> PolicyCluster:
    """Counts such as `4:0:0`, or files. `known` are the types that have throughputs."""
    if all(are_counts(text) and not os.path.exists(text) for text in stated):  # noqa: PTH110  any length
        return of_counts(parse_counts(",".join(stated)), known)
    return of_round(read(*stated), known, stated[0])


def checked_prices(stated: Mapping[str, float], gpus: Mapping[str, int]) -> dict[str, float]:
    prices = {type_of(name, list(gpus)): price for name, price in stated.items()}
    for gpu_type in gpus:
        if not 1e-6 <= prices.get(gpu_type, 0) <= 1e9:
            raise InputError(f"needs a price for {gpu_type}, from 0.000001 to 1e9", ("prices",))
    return {gpu_type: prices[gpu_type] for gpu_type in gpus}


def of_counts(counts: Mapping[str, int], known: Sequence[str]) -> PolicyCluster:
    gpus = Counter[str]()
    for name, count in counts.items():
        gpus[type_of(name, known)] += count
    return PolicyCluster(_in_order(gpus))


def in_servers(cluster: PolicyCluster, per_server: Mapping[str, int], known: Sequence[str]) -> PolicyCluster:
    """GPUs that do not fill a server make a smaller one."""
    nodes: list[dict[str, object]] = []
    sizes = {type_of(name, known): size for name, size in per_server.items()}
    for position, (gpu_type, count) in enumerate(cluster.gpus.items()):
        size = sizes.get(gpu_type, 0)
        if not 1 <= size <= MAX_GPUS_PER_NODE:
            raise InputError(f"a server of {gpu_type} must have from 1 to {MAX_GPUS_PER_NODE} GPUs")
        if len(nodes) + count / size > MAX_NODES:
            raise InputError(f"makes more than the limit of {MAX_NODES:,} servers", code="pastLimit")
        for first in range(0, count, size):
            gpus = {"count": min(size, count - first), "model": gpu_type}
            nodes.append({"name": f"{position}-{first // size}", "gpus": gpus})
    return of_round(Round.parse({"nodes": nodes}), known, "")


def of_round(round: Round, known: Sequence[str], file: str) -> PolicyCluster:
    """The empty cluster, without the nodes on which a job could not start."""
    gpus, nodes, closed = Counter[str](), [], []
    models, source = Counter[str | None](), SourceLocation(file)
    for node in round.nodes:
        machine = round.machine_of(node)
        if machine and machine.gpus and _is_open(node):
            nodes.append(node)
            models.update(gpu.model for gpu in machine.gpus)
        elif machine and machine.gpus:
            closed.append(node.name)
    if not nodes:
        hint = "A fabric needs a second file, with machines and a defaultMachine."
        raise source.error(f"has no GPU that takes pods. {hint}")
    if None in models and len(models) > 1:
        raise source.error("has GPUs that state no model, beside others that do")
    names: dict[str, tuple[str, ...]] = {}
    for model, count in models.items():
        gpu_type = type_of(model or UNNAMED, known)
        gpus[gpu_type] += count
        names[gpu_type] = (*names.get(gpu_type, ()), model) if model else ()
    if closed:
        source.warn(f"left out {counted(len(closed), 'cordoned or tainted node')}: {some(closed)}")
    if stated := [name.replace("_", " ") for name in _UNUSED if getattr(round, name)]:
        source.warn(f"a policy gets the empty cluster, without its {some(stated, len(stated))}")
    empty = round.replace(nodes=tuple(nodes), **_UNUSED)
    return PolicyCluster(_in_order(gpus), empty, names)


def _is_open(node: Node) -> bool:
    tolerated = {toleration.key for toleration in TOLERATED}
    barring = (taint for taint in node.taints if taint.effect != "PreferNoSchedule")
    return not node.is_closed and all(taint.key in tolerated for taint in barring)


def _in_order(gpus: Mapping[str, int]) -> dict[str, int]:
    """A round fills the types as they are written. Gavel's own go in Gavel's order."""
    gavels = gpus.keys() <= set(GAVEL_TYPES)
    return {name: gpus[name] for name in (sorted(gpus, key=GAVEL_TYPES.index) if gavels else gpus)}
