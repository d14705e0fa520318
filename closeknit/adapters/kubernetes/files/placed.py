"""The pods that a plan places, as manifests. Read with their cluster, they are running.

`solve -o manifests` prints each pod whose room is free, in rank order, with its `nodeName`. The annotations
`closeknit.io/gang`, `closeknit.io/role`, `closeknit.io/rank`, `closeknit.io/gpus`, `closeknit.io/nics` and
`closeknit.io/gpu-choice` hold the rest. Each ResourceClaim comes before its pod, with its allocation, but
`kubectl apply` writes no status, so claims need the binder. Pods of a gang from a round have the image
`IMAGE`.
"""

import re
from collections.abc import Iterator, Sequence

from closeknit.adapters.core.source import Part
from closeknit.adapters.kubernetes.files.reader import ClusterPart
from closeknit.adapters.kubernetes.objects import gpus, kinds
from closeknit.adapters.kubernetes.objects.fields import Raw, entries, mapping, texts
from closeknit.adapters.kubernetes.objects.node_terms import only_node
from closeknit.adapters.kubernetes.objects.origins import PodOrigin
from closeknit.adapters.kubernetes.objects.store import Store
from closeknit.adapters.kubernetes.pods.claims import references_of
from closeknit.adapters.kubernetes.translation.result import AllocationResult
from closeknit.adapters.writers.serial import serialise
from closeknit.models import Gang, Plan, Pod, Role, Round
from closeknit.models.units import format_quantity

_PREFIX = "closeknit.io/"
_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


def write_manifests(round: Round, plan: Plan, parts: Sequence[Part], only: str | None = None) -> str:
    cluster = next((part for part in parts if isinstance(part, ClusterPart)), None)
    return "---\n".join(serialise(raw, "yaml") for raw in _manifests(round, plan, cluster, only))


def _manifests(round: Round, plan: Plan, cluster: ClusterPart | None, only: str | None) -> Iterator[Raw]:
    gangs = {gang.name: gang for gang in round.gangs}
    moves = [(one.gang, one.pods) for one in plan.evictions if one.action == "move"]
    for name, pods in (*moves, *((one.gang, one.pods) for one in plan.placements)):
        if only not in (None, name):
            continue
        roles, first, before = {role.name: role for role in gangs[name].roles}, {}, 0
        for role in roles.values():
            first[role.name], before = before, before + role.replicas
        for pod in sorted(pods, key=lambda pod: first[pod.role] + pod.index):
            notes = _notes(name, roles[pod.role], pod, first[pod.role] + pod.index)
            if cluster and name in cluster.translation.gangs:
                yield from _of_cluster(cluster, name, pod, notes)
            else:
                yield _sketch(gangs[name], roles[pod.role], pod, notes)


def _notes(gang: str, role: Role, pod: Pod, rank: int) -> dict[str, str]:
    notes = {"gang": gang, "role": pod.role, "rank": str(rank)}
    notes |= {"gpus": ",".join(pod.gpus), "nics": ",".join(pod.nics)}
    notes["gpu-choice"] = role.gpu_choice if pod.gpus else ""
    return {_PREFIX + key: value for key, value in notes.items() if value}


def _of_cluster(cluster: ClusterPart, gang: str, pod: Pod, notes: dict[str, str]) -> Iterator[Raw]:
    origin = cluster.translation.pod(gang, pod.role, pod.index)
    raw = cluster.snapshot.get(kinds.POD, origin.namespace, origin.name) or {}
    stated = raw["metadata"]
    annotations = {key: value for key, value in texts(stated, "annotations").items() if key != _APPLIED}
    metadata: Raw = {"name": origin.name, "namespace": origin.namespace, "labels": texts(stated, "labels")}
    metadata["annotations"] = annotations | notes
    if owners := [owner for owner in entries(stated, "ownerReferences") if owner.get("uid")]:
        metadata["ownerReferences"] = owners
    spec: Raw = mapping(raw, "spec") | {"nodeName": pod.node}
    if entries(spec, "resourceClaims"):
        answers, spec["resourceClaims"] = cluster.translation.allocations(gang, pod), []
        for alias, known, template, _ in references_of(raw):
            name = known or f"{origin.name}-{alias}"
            spec["resourceClaims"].append({"name": alias, "resourceClaimName": name})
            if name in answers:
                yield _claim(cluster.snapshot, origin, name, template, answers[name], pod.node)
    yield {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def _claim(
    store: Store, pod: PodOrigin, name: str, template: str | None, results: list[AllocationResult], node: str
) -> Raw:
    raw = store.get(kinds.CLAIM, pod.namespace, name)
    source = raw or store.get(kinds.CLAIM_TEMPLATE, pod.namespace, template or "") or {}
    allocation = {
        "devices": {"results": [result._asdict() for result in results]},
        "nodeSelector": {"nodeSelectorTerms": only_node(node)},
    }
    return {
        "apiVersion": source["apiVersion"],
        "kind": "ResourceClaim",
        "metadata": {"name": name, "namespace": pod.namespace},
        "spec": mapping(source, "spec") if raw else mapping(source, "spec", "spec"),
        "status": {"allocation": allocation, "reservedFor": [{"resource": "pods", "name": pod.name}]},
    }


def _sketch(gang: Gang, role: Role, pod: Pod, notes: dict[str, str]) -> Raw:
    """For a gang that came from a round, and so has no image."""
    amounts = {name: str(format_quantity(amount)) for name, amount in role.resources.items()}
    if role.gpus and not any(map(gpus.is_gpu, amounts)):
        amounts["nvidia.com/gpu"] = str(role.gpus)
    name = re.sub(r"[^a-z0-9.]+", "-", f"{gang.name}-{pod.role}-{pod.index}".lower())[-253:].strip("-.")
    container = {"name": "main", "image": "IMAGE", "resources": {"limits": amounts}}
    spec = {"nodeName": pod.node, "containers": [container]}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "annotations": notes}, "spec": spec}
