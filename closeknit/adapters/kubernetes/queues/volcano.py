from closeknit.adapters.kubernetes import gpus, kinds
from closeknit.adapters.kubernetes.cluster import Cluster
from closeknit.adapters.kubernetes.draft import Draft
from closeknit.adapters.kubernetes.fields import Raw, mapping, quantities
from closeknit.adapters.kubernetes.store import Store


def _gpus(holder: Raw, key: str, notes: list[str]) -> int | None:
    amounts = quantities(holder, key)
    if key == "capability" and (others := [name for name in amounts if not gpus.is_gpu(name)]):
        notes.append(f"only GPUs are limited, not {', '.join(others)}")
    counts = [int(amount) for name, amount in amounts.items() if gpus.is_gpu(name)]
    return sum(counts) if counts else None


def queue_of(spec: Raw, store: Store, cluster: Cluster, notes: list[str]) -> Raw:
    owned = _gpus(spec, "deserved", notes), _gpus(mapping(spec, "guarantee"), "resource", notes)
    return {
        "parent": spec.get("parent"),
        "weight": spec.get("weight"),
        "quota": max((count for count in owned if count is not None), default=None),
        "limit": _gpus(spec, "capability", notes),
        "borrowing": "any",
        "reclaimable": spec.get("reclaimable"),
    }


def _state(store: Store, name: str) -> object:
    return mapping(store.get(kinds.VOLCANO_QUEUE, "", name) or {}, "status").get("state")


def admit(draft: Draft, queue: str) -> None:
    if draft.inquiry.ask(_state, draft.inquiry.store, queue) in ("Closed", "Closing"):
        draft.wait(f"its queue {queue} is closed")
