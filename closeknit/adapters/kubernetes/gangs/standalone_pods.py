"""Most pods of a cluster stand by themselves, and differ from many others only in name, labels and node."""

from collections.abc import Hashable

import orjson

from closeknit.adapters.kubernetes.devices.sharing import kai
from closeknit.adapters.kubernetes.drafts.entry import GangEntry
from closeknit.adapters.kubernetes.gangs import time_limits
from closeknit.adapters.kubernetes.gangs.translating import NODE_BOUND
from closeknit.adapters.kubernetes.objects import kinds
from closeknit.adapters.kubernetes.objects.edits import altered
from closeknit.adapters.kubernetes.objects.faults import FAULTS
from closeknit.adapters.kubernetes.objects.origins import GangOrigin
from closeknit.adapters.kubernetes.objects.pods import ENDED, OVER_QUOTA, PodInfo
from closeknit.adapters.kubernetes.objects.requests import requests_of
from closeknit.adapters.kubernetes.objects.selectors import shortened
from closeknit.adapters.kubernetes.objects.vocabulary.findings import findings
from closeknit.adapters.kubernetes.pods.needs import origin_of
from closeknit.adapters.kubernetes.volumes import mounts

_READ = (
    *("nodeSelector", "tolerations", "affinity", "schedulerName"),
    *("priority", "priorityClassName", "preemptionPolicy", time_limits.DEADLINE),
)
_ENTANGLING = frozenset(("resourceClaims", "topologySpreadConstraints", "podAffinity", "podAntiAffinity"))


def likeness(pod: PodInfo, is_movable: bool) -> Hashable | None:
    """Equal for pods that translate alike. None for one that must be translated by itself."""
    spec = pod.spec
    if pod.dialects or pod.fault or kai.speaks(pod) or pod.phase in ENDED:
        return None
    try:
        if not _ENTANGLING.isdisjoint(spec) or not _ENTANGLING.isdisjoint(spec.get("affinity") or ()):
            return None
        if is_movable and mounts.has_any(pod):
            return None
        if not pod.node and (pod.terminating or "schedulingGates" in spec or mounts.has_any(pod)):
            return None
        if not pod.node and (OVER_QUOTA in pod.raw or any(findings(kinds.POD, pod.raw))):
            return None
        requests = requests_of(pod.raw, spec)
        if "extendedResourceClaimStatus" in (pod.raw.get("status") or ()):
            return None
        if pod.terminating or pod.owner.get("kind") in NODE_BOUND:
            return (requests, pod.terminating) if pod.node and time_limits.DEADLINE not in spec else None
        return requests, not pod.node, orjson.dumps([*map(spec.get, _READ)])
    except FAULTS:
        return None


def entry_like(model: GangEntry, pod: PodInfo) -> GangEntry:
    own = {"name": shortened(f"{pod.namespace}/{pod.name}"), "labels": pod.labels}
    placement = (altered(model.gang.placement[0], {"node": pod.node}),) if pod.node else ()
    gang = altered(model.gang, own | {"placement": placement})
    origin = origin_of(pod, (), mounts.claims_of(pod) if model.origin.ours and "volumes" in pod.spec else ())
    origins = GangOrigin({("main", 0): origin}, None, model.origin.ours)
    entry = GangEntry(gang, origins, [pod], None if pod.node else pod.created)
    entry.started = time_limits.bound_at([pod]) if model.started else None
    return entry
