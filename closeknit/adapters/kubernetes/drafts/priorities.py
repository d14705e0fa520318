"""A gang's priority. The API server writes it into each pod, and a manifest has only the class.

A gang has its group's priority, or else that of its highest pod, and keeps to its `preemptionPolicy`.
"""

from closeknit.adapters.kubernetes.drafts.draft import Draft
from closeknit.adapters.kubernetes.objects.fields import NOTHING, Raw, flag, whole
from closeknit.adapters.kubernetes.objects.kinds import PRIORITY_CLASS
from closeknit.adapters.kubernetes.objects.pods import LOWEST
from closeknit.adapters.kubernetes.objects.store import Store

_BUILT_IN = {"system-cluster-critical": 2_000_000_000, "system-node-critical": 2_000_001_000}


def default_class(store: Store) -> Raw:
    return next((raw for raw in store.all(PRIORITY_CLASS).values() if flag(raw, "globalDefault")), NOTHING)


def _class(draft: Draft, name: str | None) -> Raw:
    if not name:
        return draft.tracker.ask(default_class, draft.tracker.store)
    if found := draft.tracker.get(PRIORITY_CLASS, name):
        return found
    specs = (pod.spec for pod in draft.pods if pod.spec.get("priorityClassName") == name)
    values = (*(spec.get("priority") for spec in specs), (_BUILT_IN | draft.shipped_classes).get(name))
    if (value := next((one for one in values if one is not None), None)) is None:
        draft.wait(draft.lacks(PRIORITY_CLASS, name))
        draft.fields["preemptible"] = False  # it may outrank any gang
    return {"value": value}


def priority_of(draft: Draft) -> tuple[int, bool]:
    """The group's, or else its highest pod's. And whether it may preempt."""
    stated = {(pod.spec.get("priority"), pod.spec.get("priorityClassName")) for pod in draft.pods}
    classes = [_class(draft, name) if value is None else {"value": value} for value, name in stated]
    if draft.priority_class:
        classes = [_class(draft, draft.priority_class)]
    never = any(one.get("preemptionPolicy") == "Never" for one in (*classes, draft.pods[0].spec))
    return draft.fields.get("priority", max(whole(one, "value", 0, LOWEST) for one in classes)), not never
