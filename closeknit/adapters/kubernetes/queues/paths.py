"""A gang's queue and those above it. Where one cannot be known, the gang waits, and is not evicted."""

from difflib import get_close_matches
from typing import NamedTuple

from closeknit.adapters.kubernetes.drafts import preemptible
from closeknit.adapters.kubernetes.drafts.draft import Draft
from closeknit.adapters.kubernetes.objects import kinds
from closeknit.adapters.kubernetes.objects.faults import FAULTS, cause_of
from closeknit.adapters.kubernetes.objects.fields import Raw
from closeknit.adapters.kubernetes.objects.kinds import Kind
from closeknit.adapters.kubernetes.objects.selectors import shortened
from closeknit.adapters.kubernetes.objects.store import Store
from closeknit.adapters.kubernetes.queues.specs import READERS, QueueSpec, stated_by
from closeknit.models.errors import quoted
from closeknit.models.limits import MAX_QUEUE_DEPTH

_INSTALLED = {
    kinds.VOLCANO_QUEUE: ("default", "root"),
    kinds.KAI_QUEUE: ("default-queue", "default-parent-queue"),
}
"""Those that a scheduler comes with, without limits."""
_PREFIXES = {kinds.KAI_QUEUE: "kai/", kinds.CLUSTER_QUEUE: "kueue/"}


class QueueObject(NamedTuple):
    name: str
    raw: Raw
    stated: QueueSpec


class QueuePath(NamedTuple):
    kind: Kind
    steps: list[QueueObject]
    """The gang's own queue first."""


def parent_kind(kind: Kind) -> Kind:
    return kinds.COHORT if kind is kinds.CLUSTER_QUEUE else kind


def name_in_round(store: Store, kind: Kind, name: str) -> str:
    """Two schedulers may each have a queue of one name."""
    if kind is kinds.COHORT:
        return shortened(f"cohort/{name}")
    before = [*READERS][: [*READERS].index(kind)]
    is_taken = any(store.get(other, "", name) for other in before if other is not kinds.COHORT)
    return shortened(_PREFIXES[kind] + name if is_taken else name)


def is_implied(kind: Kind, name: str) -> bool:
    """It needs no object."""
    return kind is kinds.COHORT or name in _INSTALLED.get(kind, ())


def path_of(draft: Draft, kind: Kind, name: str) -> QueuePath | None:
    tracker = draft.tracker
    draft.fields["queue"] = tracker.ask(name_in_round, tracker.store, kind, name)
    path, above = QueuePath(kind, []), str(name) or None
    while above:
        if (raw := tracker.get(kind, above)) is None:
            if not is_implied(kind, above) and above not in tracker.cluster.settings.context.queues:
                unknown(draft, missing(draft, kind, above))
            break
        if len(path.steps) == MAX_QUEUE_DEPTH:
            unknown(draft, f"the queues above {name} form a cycle, or nest more than {MAX_QUEUE_DEPTH} deep")
            break
        try:
            path.steps.append(QueueObject(above, raw, stated_by(kind, raw)))
        except FAULTS as fault:
            unknown(draft, f"its {kind.name} {above} cannot be read: {cause_of(fault)}")
            break
        preemptible.by_queue(draft, above, raw)
        kind, above = parent_kind(kind), path.steps[-1].stated.parent
    return path if path.steps else None


def missing(draft: Draft, kind: Kind, name: str) -> str:
    others = [other for _, other in draft.tracker.store.all(kind) if other != name]
    close = get_close_matches(name, others, n=1, cutoff=0.8)
    return draft.lacks(kind, name) + (f". Did you mean {quoted(close[0])}?" if close else "")


def unknown(draft: Draft, cause: str) -> None:
    """What is not known may as well protect it as limit it."""
    draft.wait(cause)
    draft.fields.pop("preemptible", None)


def hold_unless_leaf(draft: Draft, path: QueuePath) -> None:
    name, tracker = path.steps[0].name, draft.tracker
    if not all(pod.node for pod in draft.pods) and tracker.ask(_has_children, tracker.store, path.kind, name):
        draft.wait(f"its queue {name} has queues below it, and so takes no jobs")


def _has_children(store: Store, kind: Kind, name: str) -> bool:
    key = "parentQueue" if kind is kinds.KAI_QUEUE else "parent"
    specs = (raw.get("spec") for raw in store.all(kind).values())
    return any(type(spec) is dict and spec.get(key) == name for spec in specs)
