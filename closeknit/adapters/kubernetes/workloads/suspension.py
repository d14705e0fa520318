"""A suspended job has no pods. But Kueue queues a job by suspending it, and resumes it in its turn."""

from contextlib import suppress

from closeknit.adapters.kubernetes.drafts.draft import Draft
from closeknit.adapters.kubernetes.objects import kinds
from closeknit.adapters.kubernetes.objects.faults import FAULTS
from closeknit.adapters.kubernetes.objects.fields import Raw, entries, flag, mapping, texts
from closeknit.adapters.kubernetes.objects.settings import FILES, ObjectSource
from closeknit.adapters.kubernetes.objects.store import Key, Store


def _policy(raw: Raw) -> Raw:
    """Kubeflow's jobs have a part of their own for it."""
    return mapping(raw, "spec", "runPolicy") or mapping(raw, "spec")


def _is_suspended(raw: Raw, source: ObjectSource) -> bool:
    """In files, one that Kueue has queued is planned as it will be once admitted."""
    if not flag(_policy(raw), "suspend"):
        return False
    return source.is_reconciled or "kueue.x-k8s.io/queue-name" not in texts(raw["metadata"], "labels")


def deactivated(store: Store) -> set[Key]:
    """The jobs that Kueue will not admit."""
    found = set()
    for (namespace, _), raw in store.all(kinds.KUEUE_WORKLOAD).items():
        with suppress(*FAULTS):
            is_active = flag(raw["spec"], "active", True)
            for owner in () if is_active else entries(raw["metadata"], "ownerReferences"):
                if kind := kinds.kind_of(owner):
                    found.add(Key(kind, namespace, owner["name"]))
    return found


def hold_if_suspended(draft: Draft) -> None:
    """Its controller is about to delete the pods."""
    for kind, name, raw in draft.tracker.objects():
        if _is_suspended(raw, draft.tracker.source):
            draft.wait(f"its {kind.name} {name} is suspended", "awaited")


def why_idle(key: Key, raw: Raw, inactive: set[Key]) -> str | None:
    """Why its controller would make no pods in this cluster."""
    if _is_suspended(raw, FILES):
        return "is suspended"
    if flag(mapping(raw, "spec"), "paused"):
        return "is paused"
    if _policy(raw).get("managedBy") == "kueue.x-k8s.io/multikueue":
        return "is sent to another cluster by MultiKueue"
    return "has a deactivated Workload" if key in inactive else None
