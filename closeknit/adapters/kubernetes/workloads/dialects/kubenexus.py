"""KubeNexus' annotations for GPU memory, NVLink and tenant tiers.

`scheduling.kubenexus.io/vram-request`, such as `280Gi`, is the GPU memory that a pod needs in all. Such a
gang with no queue joins `tenant-gold`, `tenant-silver` or `tenant-bronze`, by its Namespace's
`tenant.kubenexus.io/tier` or else its PriorityClass. `gpu.kubenexus.io/prefer-nvlink: required` requires one
NVLink island, and `gpu.kubenexus.io/min-nvlink-bandwidth`, such as `300GB/s`, is the role's
`minNvlinkBandwidth`.
"""

from closeknit.adapters.kubernetes.drafts.draft import Draft
from closeknit.adapters.kubernetes.objects import kinds
from closeknit.adapters.kubernetes.objects.fields import mapping, texts
from closeknit.adapters.kubernetes.workloads.dialects.dialect import Dialect
from closeknit.models.errors import quoted
from closeknit.models.units import parse_quantity

_TIER, _NVLINK = "tenant.kubenexus.io/tier", "gpu.kubenexus.io/prefer-nvlink"
_TIERS = {
    **dict.fromkeys(("high-priority", "system-cluster-critical", "system-node-critical"), "gold"),
    **dict.fromkeys(("medium-priority", "default-priority"), "silver"),
    **dict.fromkeys(("low-priority", "best-effort"), "bronze"),
}


def _tier(draft: Draft) -> str:
    namespace = draft.tracker.get(kinds.NAMESPACE, draft.tracker.namespace) or {}
    of_class = _TIERS.get(draft.pods[0].spec.get("priorityClassName", ""))
    stated = texts(mapping(namespace, "metadata"), "labels").get(_TIER) or of_class or draft.marks.get(_TIER)
    return stated.lower() if stated and stated.lower() in _TIERS.values() else "bronze"


def _describe(draft: Draft) -> None:
    for pod in draft.pods:
        if memory := draft.mark_of(pod, "scheduling.kubenexus.io/vram-request"):
            draft.ask_of(pod, gpuMemoryInAll=parse_quantity(memory))
            draft.fields.setdefault("queue", f"tenant-{_tier(draft)}")
        if (need := (draft.mark_of(pod, _NVLINK) or "preferred").lower()) == "required":
            draft.ask_of(pod, locality={"nvlink": "required"})
        elif need not in ("preferred", "true", "false"):
            draft.wait(f"{_NVLINK} is required or preferred, not {quoted(need)}")
        if bandwidth := draft.mark_of(pod, "gpu.kubenexus.io/min-nvlink-bandwidth"):
            draft.ask_of(pod, minNvlinkBandwidth=bandwidth)


DIALECT = Dialect(("scheduling.kubenexus.io/", "gpu.kubenexus.io/"), describe=_describe)
