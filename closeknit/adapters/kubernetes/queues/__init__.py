"""Queues from Volcano, KAI and Kueue. A round's queues count GPUs only."""

from collections.abc import Iterable

from closeknit.adapters.kubernetes import kinds
from closeknit.adapters.kubernetes.cluster import Cluster
from closeknit.adapters.kubernetes.draft import Draft
from closeknit.adapters.kubernetes.fields import FAULTS, Raw, cause_of, mapping
from closeknit.adapters.kubernetes.queues import kai, kueue, volcano
from closeknit.adapters.kubernetes.selectors import shortened
from closeknit.adapters.kubernetes.store import Store
from closeknit.models import Queue
from closeknit.models.errors import unknown
from closeknit.models.limits import MAX_QUEUE_DEPTH

TENANT = "tenant-"
"""Begins the queue of a tenant tier, for gangs that have no other."""
_READERS = {
    kinds.VOLCANO_QUEUE: volcano.queue_of,
    kinds.KAI_QUEUE: kai.queue_of,
    kinds.COHORT: kueue.cohort_of,
    kinds.CLUSTER_QUEUE: kueue.queue_of,
}


def describe(draft: Draft) -> None:
    if name := draft.fields.get("queue"):
        draft.fields["queue"] = name = shortened(str(name))
        volcano.admit(draft, name)
    kueue.admit(draft)


def queues_of(store: Store, cluster: Cluster, named: Iterable[str], warnings: list[str]) -> tuple[Queue, ...]:
    """A queue that is named and does not exist has the defaults."""
    stated: dict[str, Raw] = {}
    for kind, reader in _READERS.items():
        for (_, name), raw in sorted(store.all(kind).items()):
            try:
                notes: list[str] = []
                fields = {"name": shortened("cohort/" * (kind is kinds.COHORT) + name)} | reader(
                    mapping(raw, "spec"), store, cluster, notes
                )
                Queue.parse({key: value for key, value in fields.items() if key not in kueue.OWN_KEYS})
                if stated.setdefault(fields["name"], fields) is not fields:
                    notes.append("another queue has its name, and counts in its place")
            except FAULTS as fault:
                notes = [f"it has the defaults, because {cause_of(fault)}"]
            warnings += [f"{kind.name} {name}: {note}" for note in dict.fromkeys(notes)]
    parents = [str(fields["parent"]) for fields in stated.values() if fields.get("parent")]
    given = list(stated)
    for name in (*parents, *named):
        tier = name.removeprefix(TENANT) if name.startswith(TENANT) else None
        if given and name not in stated and name not in (*parents, "default") and tier is None:
            warnings.append(f"there is {unknown('queue', name, given)} Its gangs have no quota and no limit.")
        stated.setdefault(
            name, {"name": name, "tier": tier if tier in ("gold", "silver", "bronze") else None}
        )
    for name, fields in stated.items():
        above, depth = fields.get("parent"), 1
        while above and depth < MAX_QUEUE_DEPTH:
            above, depth = stated[str(above)].get("parent"), depth + 1
        if above:
            warnings.append(f"queue {name} loses its parent: the queues form a cycle, or nest too deeply")
            del fields["parent"]
    kueue.cap_cohorts(stated)
    return tuple(map(Queue.parse, stated.values()))
