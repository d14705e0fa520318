"""Koordinator's gang annotations.

A pod joins by `gang.scheduling.koordinator.sh/name`, and `groups` ties gangs together. Gangs that are tied
across namespaces wait. The minimum is `min-available`, and ranks follow `network-topology-index`.
`network-topology-spec` holds for the gang, and its `podCountMultiple` gives slices.
"""

from closeknit.adapters.kubernetes.drafts.draft import Draft, runs_of
from closeknit.adapters.kubernetes.objects.fields import Raw, entries, from_json, listed, mapping, whole
from closeknit.adapters.kubernetes.objects.pods import PodInfo
from closeknit.adapters.kubernetes.objects.store import Store
from closeknit.adapters.kubernetes.workloads.dialects.dialect import Dialect
from closeknit.models.errors import quoted

_PREFIX = "gang.scheduling.koordinator.sh/"
_NAME, _SPEC = _PREFIX + "name", _PREFIX + "network-topology-spec"


def _json(marks: dict[str, str], key: str) -> Raw:
    return {key: from_json(marks.get(key), key)}


def _tied(pod: PodInfo) -> list[str]:
    """The gangs that start together, each as `namespace/name`."""
    return sorted(map(str, listed(_json(pod.annotations, _PREFIX + "groups"), _PREFIX + "groups")))


def _join(pod: PodInfo, store: Store) -> str | None:
    name = pod.annotations.get(_NAME)
    return name and "+".join(one.rpartition("/")[2] for one in _tied(pod) or [name])


def _place(pod: PodInfo) -> None:
    if (rank := pod.number(_PREFIX + "network-topology-index")) is not None:
        pod.rank = rank
    if len(_tied(pod)) > 1:
        pod.role = pod.annotations.get(_NAME)


def _describe(draft: Draft) -> None:
    gangs, tied = draft.marked(_NAME), _tied(draft.pods[0])
    for name, pods in gangs.items():
        own = pods[0].annotations
        least = whole(own, _PREFIX + "min-available") or whole(own, _PREFIX + "total-number")
        if len(tied) > 1:
            draft.role_minimums[name] = least or len(pods)
        draft.minimum = 1 if len(tied) > 1 else least or draft.minimum
    for namespace, _, name in (one.rpartition("/") for one in tied):
        if namespace not in ("", draft.tracker.namespace):
            draft.wait(f"it is tied to a gang of namespace {namespace}, which is not supported")
        elif len(tied) > 1:
            draft.role_minimums.setdefault(name, 1)
    for stated in entries(mapping(_json(draft.marks, _SPEC), _SPEC), "gatherStrategy"):
        layer = None if stated["layer"] == "ClusterTopologyLayer" else stated["layer"]
        if strategy := stated.get("strategy"):
            if strategy not in ("MustGather", "PreferGather"):
                raise ValueError(f"a gatherStrategy is MustGather or PreferGather, not {quoted(strategy)}")
            draft.together(draft.pods, layer, strategy == "MustGather", _SPEC)
        if size := whole(stated, "podCountMultiple"):
            draft.each_together(runs_of(draft.pods, size), layer, True, _SPEC)


DIALECT = Dialect((_PREFIX,), _join, _place, _describe)
