"""A RuntimeClass gives its pods an overhead, a node selector and tolerations."""

from collections.abc import Iterable

from closeknit.adapters.core.source import warn
from closeknit.adapters.kubernetes.objects import kinds
from closeknit.adapters.kubernetes.objects.faults import FAULTS, cause_of
from closeknit.adapters.kubernetes.objects.fields import Raw, entries, mapping, quantities, texts
from closeknit.adapters.kubernetes.objects.store import Store
from closeknit.models.errors import quoted


def with_runtime_class(spec: Raw, store: Store) -> Raw:
    """Raises a `ValueError` where the API server would reject the pod."""
    if not (name := spec.get("runtimeClassName")):
        return spec
    what = f"RuntimeClass {quoted(name)}"
    if (raw := store.get(kinds.RUNTIME_CLASS, "", str(name))) is None:
        if any("uid" in one["metadata"] for one in store.all(kinds.RUNTIME_CLASS).values()):
            raise ValueError(f"the cluster has no {what}")
        return spec
    try:
        overhead, scheduling = mapping(raw, "overhead"), mapping(raw, "scheduling")
        fixed, tolerations = quantities(overhead, "podFixed"), entries(scheduling, "tolerations")
        selector = texts(scheduling, "nodeSelector")
    except FAULTS as fault:
        raise ValueError(f"its {what}: {cause_of(fault)}") from None
    if quantities(spec, "overhead") not in ({}, fixed):
        raise ValueError(f"its overhead is not that of its {what}")
    stated, tolerated = texts(spec, "nodeSelector"), entries(spec, "tolerations")
    for key, value in selector.items():
        if stated.get(key, value) != value:
            raise ValueError(f"it selects {key}={stated[key]}, and its {what} selects {key}={value}")
    added = {
        "overhead": mapping(overhead, "podFixed"),
        "nodeSelector": stated | selector,
        "tolerations": tolerated + [one for one in tolerations if one not in tolerated],
    }
    return spec | {field: value for field, value in added.items() if value}


def warn_of_missing(store: Store, specs: Iterable[Raw]) -> None:
    """Most classes only name a runtime, such as NVIDIA's, so their pods do not wait."""
    named = {str(name) for spec in specs if (name := spec.get("runtimeClassName"))}
    for name in sorted(one for one in named if not store.get(kinds.RUNTIME_CLASS, "", one))[:5]:
        cause = "is not in the files, so it adds no overhead, node selector or toleration"
        warn(f"the RuntimeClass {quoted(name)} {cause}")
