"""An administrator's mark on a PriorityClass or a queue makes its gangs preemptible, unless they say no."""

from closeknit.adapters.kubernetes.drafts.draft import Draft
from closeknit.adapters.kubernetes.drafts.priorities import default_class
from closeknit.adapters.kubernetes.objects.fields import NOTHING, Raw, marks_of
from closeknit.adapters.kubernetes.objects.kinds import PRIORITY_CLASS
from closeknit.adapters.kubernetes.objects.store import Store
from closeknit.models.errors import quoted

_MARK = "closeknit.io/preemptible"


def _of_class(store: Store, name: str | None) -> Raw:
    return (store.get(PRIORITY_CLASS, "", name) if name else default_class(store)) or NOTHING


def _mark_of_class(store: Store, name: str | None) -> str | None:
    return marks_of(raw).get(_MARK) if (raw := _of_class(store, name)) else None


def _says_so(draft: Draft, mark: str | None, of: str) -> bool:
    if mark is not None and mark.lower() not in ("true", "false"):
        draft.tracker.warn(f"{_MARK} of {of} is not heeded: it must be true or false, not {quoted(mark)}")
    return mark is not None and mark.lower() == "true"


def by_class(draft: Draft) -> None:
    """A pod that the API server has given no class was made before there was a default."""
    tracker, specs = draft.tracker, [pod.spec for pod in draft.pods]
    names = {draft.priority_class or spec.get("priorityClassName") for spec in specs}
    if None in names and any("priority" in spec for spec in specs):
        return
    marks = ((tracker.ask(_mark_of_class, tracker.store, name), name or "by default") for name in names)
    if all(_says_so(draft, mark, f"PriorityClass {name}") for mark, name in marks):
        draft.fields.setdefault("preemptible", True)


def by_queue(draft: Draft, name: str, queue: Raw) -> None:
    if _says_so(draft, marks_of(queue).get(_MARK), f"queue {name}"):
        draft.fields.setdefault("preemptible", True)
