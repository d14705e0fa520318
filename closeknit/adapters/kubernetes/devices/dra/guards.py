"""A guard is a claim of the binder's that repeats another's device, for kube-scheduler. It takes no room."""

from closeknit.adapters.kubernetes.objects.fields import Raw

GUARD = "binder.closeknit.io/guards"
"""The annotation that names its device."""


def is_guard(claim: Raw) -> bool:
    annotations, status = claim["metadata"].get("annotations"), claim.get("status")
    is_used = isinstance(status, dict) and status.get("reservedFor")
    return isinstance(annotations, dict) and GUARD in annotations and not is_used
