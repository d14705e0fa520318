"""The gangs that patience would harm.

One that Kueue has admitted uses up quota, and is evicted if it starts late. A Job whose pods start one by one
would start with those that fit well, and its other indexes would follow out of order.
"""

from closeknit.adapters.kubernetes.drafts.draft import Draft

_MANAGED = tuple(
    f"kueue.x-k8s.io/{key}"
    for key in ("queue-name", "local-queue-name", "workload", "podset", "pod-group-name", "managed")
)


def describe(draft: Draft) -> None:
    """Until Kueue admits a gang, its pods are gated or do not exist. Those of a manifest have no uid."""
    if any(key in draft.marks for key in _MANAGED) and any(
        "uid" in pod.raw["metadata"] and not pod.node and not pod.spec.get("schedulingGates")
        for pod in draft.pods
    ):
        draft.topology["patience"], draft.is_admitted = 0, True
    elif draft.is_loose and len(draft.pods) > 1 and draft.tracker.source.has_binder:
        draft.topology.setdefault("patience", 0)
