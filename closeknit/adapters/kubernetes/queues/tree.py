"""The queues of a round."""

from collections.abc import Mapping, Sequence

from closeknit.adapters.kubernetes.cluster import ClusterIndex
from closeknit.adapters.kubernetes.objects import kinds
from closeknit.adapters.kubernetes.objects.faults import FAULTS, cause_of
from closeknit.adapters.kubernetes.objects.fields import Raw
from closeknit.adapters.kubernetes.objects.store import Store
from closeknit.adapters.kubernetes.queues import cohorts, kueue
from closeknit.adapters.kubernetes.queues.paths import name_in_round, parent_kind
from closeknit.adapters.kubernetes.queues.specs import READERS, QueueSpec, counted_as, stated_by
from closeknit.models import Gang, Queue
from closeknit.models.flavor import GPUS
from closeknit.models.limits import MAX_QUANTITY, MAX_QUEUE_DEPTH

TENANT = "tenant-"
"""Begins the queue of a tenant tier, for gangs that have no other."""
_TIERS = {TENANT + tier: tier for tier in ("gold", "silver", "bronze")}


def queues_of(
    store: Store, cluster: ClusterIndex, gangs: Sequence[Gang], warnings: list[str]
) -> tuple[Queue, ...]:
    """One that is only named, or cannot be read, has the defaults. Its gangs are held by `path_of`."""
    members: dict[str, list[Gang]] = {}
    for gang in gangs:
        if gang.queue:
            members.setdefault(gang.queue, []).append(gang)
    stated: dict[str, QueueSpec] = {}
    of_kueue, used = set[str](), dict[str, dict[cohorts.Pair, float]]()
    for kind in READERS:
        for (_, given), raw in sorted(store.all(kind).items()):
            name = name_in_round(store, kind, given)
            try:
                own = stated_by(kind, raw)
                own = own._replace(parent=own.parent and name_in_round(store, parent_kind(kind), own.parent))
                if kind is kinds.CLUSTER_QUEUE:
                    own = own._replace(fields=own.fields | {"quota": cohorts.gpu_quota(own, store, cluster)})
                    used[name] = cohorts.unlisted(raw, cluster, members.get(name, ()))
                    own = _unless_inactive(own, raw, store, members.get(name, ()))
            except FAULTS as fault:
                warnings.append(f"{kind.name} {given} cannot be read: {cause_of(fault)}")
                # A ClusterQueue's fault may lie in a flavor or in its status.
                own = QueueSpec(None, {"limit": 0} if kind is kinds.CLUSTER_QUEUE else {})
            stated[name] = own
            if parent_kind(kind) is kinds.COHORT:
                of_kueue |= {name, own.parent or name}
    for name in (*[own.parent for own in stated.values() if own.parent], *sorted(members)):
        stated.setdefault(name, QueueSpec(None, {"tier": _TIERS.get(name)}))
    _break_cycles(stated, warnings)
    stated |= cohorts.limited({name: stated[name] for name in of_kueue})
    return tuple(_queue(name, own, cluster, used.get(name, {})) for name, own in stated.items())


def _unless_inactive(own: QueueSpec, raw: Raw, store: Store, gangs: Sequence[Gang]) -> QueueSpec:
    """An inactive ClusterQueue is no part of its cohort. What it has admitted on loan still starts."""
    has_flavors = all(store.get(kinds.FLAVOR, "", flavor) for flavor in kueue.flavors_of(raw))
    if not own.parent or (has_flavors and not kueue.why_inactive(raw)):
        return own
    has_admitted = any(not gang.hold and not gang.placement for gang in gangs)
    return own._replace(parent=None, amounts=() if has_admitted else own.amounts)


def _break_cycles(stated: dict[str, QueueSpec], warnings: list[str]) -> None:
    for name, own in stated.items():
        above, depth = own.parent, 1
        while above and depth < MAX_QUEUE_DEPTH:
            above, depth = stated[above].parent, depth + 1
        if above:
            warnings.append(f"queue {name} loses its parent: the queues form a cycle, or nest too deeply")
            stated[name] = own._replace(parent=None)


def _queue(name: str, stated: QueueSpec, cluster: ClusterIndex, used: Mapping[cohorts.Pair, float]) -> Queue:
    limits: dict[cohorts.Pair, Raw] = {}
    for one in stated.amounts:
        own = limits.setdefault((one.flavor, counted_as(cluster, one.resource)), {})
        amounts = {"quota": one.quota, "limit": one.limit, "guarantee": one.guarantee or None}
        for key, amount in amounts.items():
            if amount is not None:  # several names are one, where nothing tells their GPUs apart
                own[key] = min(round(own.get(key, 0) + amount, 3), MAX_QUANTITY)
    total = limits.get((None, GPUS), {}).pop("limit", None)
    by_flavor = [own.get("limit") for (flavor, counted), own in limits.items() if flavor and counted == GPUS]
    if by_flavor and None not in by_flavor:  # it also binds the gangs of a round, which have no flavors
        total = sum(filter(None, by_flavor))
    for pair in used.keys() & limits.keys():
        limits[pair]["used"] = min(used[pair], MAX_QUANTITY)
    fields = {"name": name, "parent": stated.parent, "limit": total}
    resources = [{"flavor": pair[0], "resource": pair[1]} | own for pair, own in limits.items() if own]
    return Queue.parse(fields | stated.fields | {"resources": resources or None})
