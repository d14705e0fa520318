"""Slips in manifests that no API server has checked. Unnoticed, each would drop a constraint in silence."""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from functools import lru_cache
from itertools import islice
from typing import Any

from closeknit.adapters.kubernetes import kinds
from closeknit.adapters.kubernetes.dialects import DIALECTS
from closeknit.adapters.source import Decoded
from closeknit.models.errors import Place, quoted

_MOST_OBJECTS, _MOST_WARNINGS = 200, 10
"""More objects than that were written by a program."""
_KINDS = {
    *(kind for dialect in DIALECTS for kind in dialect.pods_of),
    *(kinds.POD, kinds.COSCHEDULING_GROUP, kinds.VOLCANO_GROUP, kinds.KAI_GROUP, kinds.NATIVE_GROUP),
    *(kinds.CLAIM, kinds.CLAIM_TEMPLATE),
}
_OF_POD = ("nodeSelector", "affinity", "tolerations", "topologySpreadConstraints")
_BRANCHES = (
    *("metadata", "spec", "template", "containers", "initContainers", "resources", "affinity", "tolerations"),
    *("nodeAffinity", "podAffinity", "podAntiAffinity", "requiredDuringSchedulingIgnoredDuringExecution"),
    *("nodeSelectorTerms", "labelSelector", "topologySpreadConstraints", "tasks", "networkTopology"),
    *("partitionPolicy", "subGroupPolicy", "subGroups", "topologyConstraint", "replicatedJobs"),
    *("leaderWorkerTemplate", "leaderTemplate", "workerTemplate", "runPolicy", "elasticPolicy"),
    *("scheduling", "schedulingPolicy", "schedulingConstraints"),
)
"""The fields that are searched. Others may hold any names."""
_FIELDS = (
    *_BRANCHES,
    *("labels", "annotations", "nodeSelector", "limits", "requests", "resourceClaims", "priorityClassName"),
    *("priorityClass", "matchExpressions", "matchLabels", "topologyKey", "replicas", "minReplicas"),
    *("preferredDuringSchedulingIgnoredDuringExecution", "parallelism", "completions", "minAvailable"),
    *("minMember", "minTaskMember", "minSubGroup", "minSubGroups", "subGroupSize", "partitionSize"),
    *("highestTierAllowed", "highestTierName", "requiredTopologyLevel", "preferredTopologyLevel"),
    "topologyPolicy",
)
_OF_REQUEST = ("deviceClassName", "count", "selectors", "allocationMode", "tolerations")
_OF_CLAIM = ("requests", "exactly", "firstAvailable")
_MARKS = (
    *(
        f"{stem}-{need}-{end}"
        for stem, end in [
            ("kueue.x-k8s.io/podset", "topology"),
            ("kai.scheduler/topology", "placement"),
            ("kai.scheduler/segment-topology", "placement"),
        ]
        for need in ("required", "preferred")
    ),
    *(f"kueue.x-k8s.io/{key}" for key in ("queue-name", "pod-group-name", "pod-group-total-count")),
    *(f"kueue.x-k8s.io/podset-{key}" for key in ("slice-required-topology", "slice-size", "group-name")),
    *(f"volcano.sh/network-topology-{key}" for key in ("mode", "highest-tier")),
    *(f"volcano.sh/task-topology-{key}" for key in ("affinity", "anti-affinity")),
    *("alpha.jobset.sigs.k8s.io/exclusive-topology", "leaderworkerset.sigs.k8s.io/exclusive-topology"),
    *("scheduling.x-k8s.io/pod-group", "scheduling.k8s.io/group-name", "kai.scheduler/segment-size"),
    *("gpu.kubenexus.io/prefer-nvlink", "gpu.kubenexus.io/min-nvlink-bandwidth"),
)


def warn_of(objects: Sequence[Decoded]) -> None:
    written = (one for one in objects if "status" not in one.value and _is_unchecked(one.value))
    slips = ((one, *slip) for one in islice(written, _MOST_OBJECTS) for slip in _slips(one.value, ()))
    for found, place, cause in islice(slips, _MOST_WARNINGS):
        found.locate(place).warn(cause)


def _is_unchecked(raw: dict[str, Any]) -> bool:
    return kinds.kind_of(raw) in _KINDS and type(own := raw.get("metadata")) is dict and "uid" not in own


def _slips(value: object, place: Place) -> Iterator[tuple[Place, str]]:
    if isinstance(value, list):
        for number, entry in enumerate(value):
            yield from _slips(entry, (*place, number))
    elif isinstance(value, dict):
        parent = str(place[-1]) if place else ""
        for key, inner in value.items():
            if cause := _fault(str(key), parent, "containers" in value):
                yield (*place, key), cause
            elif key == "devices":
                yield from _claim_slips(inner, (*place, key))
            elif key in (*_BRANCHES, "labels", "annotations") or _names_replicas(str(key), parent):
                yield from _slips(inner, (*place, key))


def _claim_slips(value: object, place: Place) -> Iterator[tuple[Place, str]]:
    if isinstance(value, list):
        for number, entry in enumerate(value):
            yield from _claim_slips(entry, (*place, number))
    elif isinstance(value, dict):
        for key, inner in value.items():
            if key in _OF_CLAIM:
                yield from _claim_slips(inner, (*place, key))
            elif key in _OF_REQUEST and "exactly" in value:
                yield (*place, key), "is not used here. It belongs under exactly."
            elif meant := _nearest(str(key), (*_OF_CLAIM, *_OF_REQUEST, "constraints"), 0.89):
                yield (*place, key), f"is not used. Did you mean {quoted(meant)}?"


def _names_replicas(key: str, parent: str) -> bool:
    return key.endswith("ReplicaSpecs") or parent.endswith("ReplicaSpecs")


@lru_cache(maxsize=1024)
def _fault(key: str, parent: str, is_pod_spec: bool) -> str | None:
    if parent in ("labels", "annotations"):
        meant = _nearest(key, _MARKS, 0.95)
    elif key in _OF_POD and not is_pod_spec:
        return "is not used here. It belongs in the pod's spec, beside its containers."
    elif key in ("limits", "requests") and parent != "resources":
        return "is not used here. It belongs under a container's resources."
    elif key in ("nodeAffinity", "podAffinity", "podAntiAffinity") and parent != "affinity":
        return "is not used here. It belongs under affinity."
    else:
        meant = _nearest(key, _FIELDS, 0.89)
    return meant and f"is not used. Did you mean {quoted(meant)}?"


def _nearest(key: str, known: tuple[str, ...], cutoff: float) -> str | None:
    """Only what is very near, since most fields are none of ours."""
    if key in known or len(key) > 100:
        return None
    by_lower = {name.lower(): name for name in known}
    close = get_close_matches(key.lower(), by_lower, n=1, cutoff=cutoff)
    shortened = (name for name in known if "DuringScheduling" in key and name.startswith(key))
    return by_lower[close[0]] if close else next(shortened, None)
