"""The tree of queues, and the GPUs that each holds and wants. All amounts are in thousandths."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from closeknit.models import Gang, Pod, Queue
from closeknit.models.queue import TIER_WEIGHTS, GpuAmount, Tier
from closeknit.models.units import thousandths
from closeknit.state.cluster.tree import Site

ByModel = Counter[str | None]
DEFAULT_TIER: Tier = "silver"


@dataclass(slots=True)
class QueueStanding:
    """For a queue and all below it, except where a name says `own`."""

    queue: Queue
    line: tuple[str, ...]
    """Itself, then its ancestors."""
    tier_weight: int
    held: int = 0
    demand: int = 0
    share: int = 0
    own_held: int = 0
    own_demand: int = 0
    own_share: int = 0
    held_by_model: ByModel = field(default_factory=Counter)
    """Counted only if some queue of the round has a quota or a limit by model."""


def queue_tree(listed: Iterable[Queue], used: Iterable[str]) -> dict[str, QueueStanding]:
    queues = {queue.name: queue for queue in listed}
    # Validation would refuse the empty name, under which the gangs that name no queue stand.
    queues |= {name: Queue.model_construct(name=name) for name in used if name not in queues}
    tree = {}
    for name, queue in queues.items():
        line = [queue]
        while line[-1].parent is not None:
            line.append(queues[line[-1].parent])
        tier = next((above.tier for above in line if above.tier), DEFAULT_TIER)
        tree[name] = QueueStanding(queue, tuple(above.name for above in line), TIER_WEIGHTS[tier])
    return tree


def in_all(amount: GpuAmount) -> int:
    return sum(map(thousandths, amount.values())) if isinstance(amount, dict) else thousandths(amount)


def by_model(gang: Gang, pods: Iterable[Pod], sites: Mapping[str, Site]) -> ByModel:
    """An unnamed GPU is of the model of its node's first GPU."""
    roles = {role.name: role for role in gang.roles}
    gpus: ByModel = Counter()
    for pod in pods:
        role, layout = roles[pod.role], sites[pod.node].layout
        if not role.gpus:
            continue
        if pod.gpus and len(layout.models) > 1:
            for gpu in layout.named(pod):
                gpus[gpu.model] += role.milli_gpus // role.gpus
        else:
            gpus[layout.models[0] if layout.models else None] += role.milli_gpus
    return gpus


class BorrowedQuota(NamedTuple):
    """What a queue holds above its quota: in all, or of one model."""

    queue: str
    model: str | None
    borrowed: int


def borrowed_quota(standing: QueueStanding, models: Collection[str | None]) -> BorrowedQuota | None:
    """The one that counts for a gang with GPUs of these models: the largest. None without a quota."""
    name, quota, held = standing.queue.name, standing.queue.quota, standing.held_by_model
    if quota is None:
        return None
    if not isinstance(quota, dict):
        return BorrowedQuota(name, None, max(0, standing.held - thousandths(quota)))
    above = {model or "": held[model] - thousandths(quota.get(model or "", 0)) for model in models or held}
    most = max(sorted(above), key=above.__getitem__, default="")
    return BorrowedQuota(name, most or None, max(0, above.get(most, 0)))
