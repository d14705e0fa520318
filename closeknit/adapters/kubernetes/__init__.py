"""Kubernetes objects to a round, and the way back. Nothing here reads a file, a clock or a cluster.

snapshot = Snapshot()
changed = snapshot.put(raw)          # raw JSON with its apiVersion and kind; also drop(raw), get(kind, ...)
found = snapshot.translate(now, Settings(schedulers=frozenset({"closeknit"})))
found.round, found.pod(gang, role, index), found.allocations(gang, pod_of_the_plan), found.warnings
"""

from closeknit.adapters.kubernetes.objects.kinds import KINDS, Kind
from closeknit.adapters.kubernetes.objects.origins import GangOrigin, PodOrigin
from closeknit.adapters.kubernetes.objects.settings import Settings
from closeknit.adapters.kubernetes.objects.store import Key
from closeknit.adapters.kubernetes.translation.result import AllocationResult, Translation
from closeknit.adapters.kubernetes.translation.snapshot import Snapshot

__all__ = [
    "KINDS",
    "AllocationResult",
    "GangOrigin",
    "Key",
    "Kind",
    "PodOrigin",
    "Settings",
    "Snapshot",
    "Translation",
]
