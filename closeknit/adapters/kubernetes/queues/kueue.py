"""Kueue's ClusterQueues, cohorts and flavors. A scheduler never sees them: there Kueue admits the gangs."""

from collections import Counter

from closeknit.adapters.kubernetes import gpus, kinds
from closeknit.adapters.kubernetes.cluster import Cluster
from closeknit.adapters.kubernetes.draft import Draft
from closeknit.adapters.kubernetes.fields import Raw, entries, mapping, texts
from closeknit.adapters.kubernetes.requests import requests_of
from closeknit.adapters.kubernetes.store import Store
from closeknit.models.units import parse_quantity

OWN_KEYS = ("nominal", "borrowable")
"""What a queue's fields hold beside the round's, until `cap_cohorts`."""
_PREFIX = "kueue.x-k8s.io/"


def _model_of(flavor: str, store: Store, cluster: Cluster) -> str | None:
    """The one GPU model of a flavor's nodes."""
    labels = texts(mapping(store.get(kinds.FLAVOR, "", flavor) or {}, "spec"), "nodeLabels")
    models = {
        cluster.model_of(host) for host in cluster.hosts.values() if labels.items() <= host.labels.items()
    }
    return next(iter(models - {""})) if len(models - {""}) == 1 else None


def _quotas(spec: Raw, notes: list[str]) -> tuple[Counter[str], dict[str, int | None]]:
    """The GPUs that it owns, and those that it may borrow, by flavor."""
    nominal, borrowable = Counter[str](), dict[str, int | None]()
    for flavor in (one for group in entries(spec, "resourceGroups") for one in entries(group, "flavors")):
        for resource in entries(flavor, "resources"):
            if gpus.is_gpu(resource["name"]):
                nominal[flavor["name"]] += int(parse_quantity(resource.get("nominalQuota", 0)))
                limit = resource.get("borrowingLimit")
                borrowable[flavor["name"]] = None if limit is None else int(parse_quantity(limit))
                if resource.get("lendingLimit") is not None:
                    notes.append("lendingLimit is not heeded")
    return nominal, borrowable


def _weight(spec: Raw) -> float | None:
    weight = mapping(spec, "fairSharing").get("weight")
    return None if weight is None else parse_quantity(weight)


def queue_of(spec: Raw, store: Store, cluster: Cluster, notes: list[str]) -> Raw:
    cohort = spec.get("cohortName") or spec.get("cohort")
    fields = {"parent": cohort and f"cohort/{cohort}", "weight": _weight(spec), "borrowing": "any"}
    nominal, borrowable = _quotas(spec, notes)
    if not nominal:
        notes.append("it has no quota of GPUs, and other quotas are not enforced")
        return fields
    most = {name: count + (borrowable[name] or 0) * bool(cohort) for name, count in nominal.items()}
    most = {name: count for name, count in most.items() if not cohort or borrowable[name] is not None}
    models = {name: _model_of(name, store, cluster) for name in nominal} if len(nominal) > 1 else {}
    if models and None not in models.values() and len(set(models.values())) == len(models):
        quota = {models[name]: count for name, count in nominal.items()}
        limit = {models[name]: count for name, count in most.items()}
        return fields | {"quota": quota, "limit": limit or None, "nominal": nominal.total()}
    if models:
        notes.append("its flavors are not one GPU model each, so their quotas are summed")
    total = sum(most.values()) if len(most) == len(nominal) else None
    return fields | {"quota": nominal.total(), "limit": total, "nominal": nominal.total()}


def cohort_of(spec: Raw, store: Store, cluster: Cluster, notes: list[str]) -> Raw:
    nominal, borrowable = _quotas(spec, notes)
    limits = [limit for limit in borrowable.values() if limit is not None]
    return {
        "parent": spec.get("parentName") and f"cohort/{spec['parentName']}",
        "weight": _weight(spec),
        "nominal": nominal.total() if nominal else None,
        "borrowable": sum(limits) if limits and len(limits) == len(borrowable) else None,
    }


def cap_cohorts(queues: dict[str, Raw]) -> None:
    """A cohort holds no more than its members own together, and what it may borrow from its own."""
    owned = Counter[str]()
    for name, fields in queues.items():
        nominal, above = fields.pop("nominal", None), name
        while nominal is not None and above:
            owned[above] += nominal
            above = queues[above].get("parent") or ""
    for name, fields in queues.items():
        borrowable = fields.pop("borrowable", None)
        if (
            name.startswith("cohort/")
            and name in owned
            and (not fields.get("parent") or borrowable is not None)
        ):
            fields["limit"] = owned[name] + ((borrowable or 0) if fields.get("parent") else 0)


def admit(draft: Draft) -> None:
    """Put a gang into its ClusterQueue, and keep it to the nodes of that queue's flavors."""
    inquiry = draft.inquiry
    local = draft.marks.get(_PREFIX + "queue-name") or draft.marks.get(_PREFIX + "local-queue-name")
    if inquiry.live and (local or _PREFIX + "workload" in draft.marks):
        for field in ("preemptible", "movable"):
            if draft.fields.pop(field, None):
                draft.warn(f"Kueue decides when it stops, so it is not {field}")
    if not local or inquiry.live:
        return
    name = mapping(inquiry.get(kinds.LOCAL_QUEUE, local) or {}, "spec").get("clusterQueue")
    draft.fields["queue"] = name = name or draft.marks.get(_PREFIX + "cluster-queue-name") or local
    if (queue := inquiry.get(kinds.CLUSTER_QUEUE, name)) is None:
        return
    if mapping(queue, "spec").get("stopPolicy") in ("Hold", "HoldAndDrain"):
        draft.wait(f"its ClusterQueue {name} is stopped")
    for pod in draft.pods:
        requests = requests_of(pod.raw, pod.spec)
        for group in entries(mapping(queue, "spec"), "resourceGroups"):
            if {*requests.resources, *requests.gpus}.intersection(group.get("coveredResources") or ()):
                flavors = [inquiry.get(kinds.FLAVOR, one["name"]) for one in entries(group, "flavors")]
                specs = [mapping(flavor or {}, "spec") for flavor in flavors]
                terms = [
                    {
                        "matchExpressions": [
                            {"key": key, "operator": "In", "values": [value]} for key, value in labels
                        ]
                    }
                    for labels in (texts(spec, "nodeLabels").items() for spec in specs)
                ]
                if terms and all(term["matchExpressions"] for term in terms):
                    draft.node_terms.setdefault(pod, []).append(terms)
                tolerations = [one for spec in specs for one in entries(spec, "tolerations")]
                draft.tolerations.setdefault(pod, []).extend(tolerations)
