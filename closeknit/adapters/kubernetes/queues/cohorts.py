"""Kueue's nominal quotas, borrowing and lending as the limits and guarantees of a round's queues."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from closeknit.adapters.kubernetes.cluster import ClusterIndex
from closeknit.adapters.kubernetes.objects import gpus, kinds
from closeknit.adapters.kubernetes.objects.fields import Raw, entries, mapping, quantities, texts
from closeknit.adapters.kubernetes.objects.store import Store
from closeknit.adapters.kubernetes.queues.specs import Amounts, QueueSpec, counted_as
from closeknit.models import Gang
from closeknit.state.queues.limits import asks

Pair = tuple[str | None, str]
"""A flavor and a resource."""


def limited(queues: Mapping[str, QueueSpec]) -> dict[str, QueueSpec]:
    """Each owns its nominal quota and all below it. It keeps what it may not lend."""
    owned: dict[str, dict[Pair, float]] = {name: defaultdict(float) for name in queues}
    for name, queue in queues.items():
        above: str | None = name
        while above:
            for one in queue.amounts:
                owned[above][one.flavor, one.resource] += one.quota or 0
            above = queues[above].parent
    return {name: queue._replace(amounts=(*_limits(queue, owned[name]),)) for name, queue in queues.items()}


def _limits(queue: QueueSpec, owned: Mapping[Pair, float]) -> Iterator[Amounts]:
    stated = {(one.flavor, one.resource): one for one in queue.amounts}
    for (flavor, resource), amount in owned.items():
        own = stated.get((flavor, resource)) or Amounts(resource)
        borrows, lends = (own.borrowing_limit, own.lending_limit) if queue.parent else (0, None)
        limit = None if borrows is None else amount + borrows
        yield Amounts(resource, flavor, None, limit, 0 if lends is None else max(0, amount - lends))


def gpu_quota(queue: QueueSpec, store: Store, cluster: ClusterIndex) -> float | dict[str, float] | None:
    """What a ClusterQueue may reclaim: by model, if it has several flavors and each is of one."""
    nominal = [(str(one.flavor), one.quota or 0) for one in queue.amounts if gpus.is_gpu(one.resource)]
    models = [_model_of(flavor, store, cluster) for flavor, _ in nominal] if len(nominal) > 1 else [None]
    if None in models or len(set(models)) == 1:
        return sum(count for _, count in nominal) if nominal else None
    by_model: dict[str, float] = defaultdict(float)
    for model, (_, count) in zip(models, nominal, strict=True):
        by_model[str(model)] += count
    return dict(by_model)


def _model_of(flavor: str, store: Store, cluster: ClusterIndex) -> str | None:
    """The one GPU model of a flavor's nodes."""
    labels = texts(mapping(store.get(kinds.FLAVOR, "", flavor) or {}, "spec"), "nodeLabels")
    hosts = (host for host in cluster.hosts.values() if labels.items() <= host.labels.items())
    models = set(map(cluster.model_of, hosts)) - {""}
    return models.pop() if len(models) == 1 else None


def unlisted(queue: Raw, cluster: ClusterIndex, gangs: Iterable[Gang]) -> dict[Pair, float]:
    """What a ClusterQueue says it has reserved, less what the running pods of its gangs account for."""
    used: dict[Pair, float] = defaultdict(float)
    for flavor in entries(mapping(queue, "status"), "flavorsReservation"):
        totals = {str(one["name"]): one.get("total") or 0 for one in entries(flavor, "resources")}
        for resource, total in quantities({"total": totals}, "total").items():
            used[str(flavor["name"]), counted_as(cluster, resource)] += total
    for gang in gangs if used else ():
        roles = {role.name: role for role in gang.roles}
        for choice in gang.flavors:
            for role in (roles[pod.role] for pod in gang.placement if choice.covers(pod.role)):
                for resource in choice.resources:
                    used[choice.one_of[0].name, resource] -= asks(role, resource) / 1000
    return {pair: round(amount, 3) for pair, amount in used.items() if amount >= 0.001}
