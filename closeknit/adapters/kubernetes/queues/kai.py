from closeknit.adapters.kubernetes.cluster import Cluster
from closeknit.adapters.kubernetes.fields import Raw, mapping
from closeknit.adapters.kubernetes.store import Store


def queue_of(spec: Raw, store: Store, cluster: Cluster, notes: list[str]) -> Raw:
    """-1 is unlimited."""
    gpu = mapping(spec, "resources", "gpu")
    amounts = {key: float(gpu[key]) for key in ("quota", "limit") if gpu.get(key) is not None}
    for other in ("cpu", "memory"):
        if float(mapping(spec, "resources", other).get("limit", -1)) > 0:
            notes.append(f"only GPUs are limited, not {other}")
    stated = {key: amount for key, amount in amounts.items() if amount >= 0}
    return {"parent": spec.get("parentQueue") or None, "weight": gpu.get("overQuotaWeight")} | stated
