"""Kubernetes' own gangs: the Workload of 1.35, and the PodGroup and CompositePodGroup after it.

From Kubernetes 1.35, a pod joins a gang by `workloadRef` or `schedulingGroup`. The minimum is
`gang.minCount`, and of a CompositePodGroup `minGroupCount`. `schedulingConstraints.topology` holds for the
gang, or in a composite for each PodGroup. A gang with claims of the whole PodGroup waits.
"""

from closeknit.adapters.kubernetes.drafts.draft import Draft, Pods, grouped
from closeknit.adapters.kubernetes.objects import kinds
from closeknit.adapters.kubernetes.objects.fields import Raw, entries, mapping, whole
from closeknit.adapters.kubernetes.objects.pods import LOWEST, PodInfo
from closeknit.adapters.kubernetes.objects.store import Store
from closeknit.adapters.kubernetes.workloads.dialects.dialect import Dialect

_PARENT = "parentCompositePodGroupName"
_MAX_DEPTH = 8


def minimum_of(spec: Raw, default: int) -> int:
    """A group with the `basic` policy is no gang."""
    policy = mapping(spec, "schedulingPolicy") or mapping(spec, "policy")
    return whole(mapping(policy, "gang"), "minCount", default) if "gang" in policy else 1


def constrain(draft: Draft, pods: Pods, spec: Raw) -> None:
    for stated in entries(mapping(spec, "schedulingConstraints"), "topology"):
        draft.together(pods, stated["key"], True, "schedulingConstraints")


def _group(pod: PodInfo) -> str | None:
    return mapping(pod.spec, "schedulingGroup").get("podGroupName")


def _ancestors(store: Store, namespace: str, group: str) -> list[str]:
    """The composite groups above a group, the nearest first."""
    found: list[str] = []
    raw = store.get(kinds.NATIVE_GROUP, namespace, group)
    while raw and (parent := mapping(raw, "spec").get(_PARENT)) and len(found) < _MAX_DEPTH:
        found.append(parent)
        raw = store.get(kinds.COMPOSITE_GROUP, namespace, parent)
    return found


def _children(store: Store, namespace: str, parent: str) -> list[tuple[str, Raw, bool]]:
    return [
        (name, mapping(raw, "spec"), kind is kinds.COMPOSITE_GROUP)
        for kind in (kinds.NATIVE_GROUP, kinds.COMPOSITE_GROUP)
        for (own, name), raw in sorted(store.all(kind).items())
        if own == namespace and mapping(raw, "spec").get(_PARENT) == parent
    ]


def _join(pod: PodInfo, store: Store) -> str | None:
    if group := _group(pod):
        return [group, *_ancestors(store, pod.namespace, group)][-1]
    reference = mapping(pod.spec, "workloadRef")
    return "-".join(filter(None, map(reference.get, ("name", "podGroup", "podGroupReplicaKey"))))


def _state(draft: Draft, pods: Pods, spec: Raw) -> None:
    constrain(draft, pods, spec)
    draft.priority_class = spec.get("priorityClassName") or draft.priority_class
    if spec.get("priority") is not None:
        draft.fields["priority"], draft.priority_class = whole(spec, "priority", 0, LOWEST), None
    if spec.get("resourceClaims"):
        draft.wait("claims of a whole PodGroup are not supported")


def _composite(
    draft: Draft, name: str, groups: dict[str, list[PodInfo]], is_needed: bool, depth: int
) -> Pods:
    """Each PodGroup below it is a role. Of its children, the first by name make its minimum."""
    tracker = draft.tracker
    spec = mapping(draft.pod_group(kinds.COMPOSITE_GROUP, name) or {}, "spec")
    children = tracker.ask(_children, tracker.store, tracker.namespace, name) if depth < _MAX_DEPTH else []
    policy = mapping(spec, "schedulingPolicy")
    least = whole(mapping(policy, "gang"), "minGroupCount", len(children)) if "basic" not in policy else 1
    if len(children) < least:
        cause = f"CompositePodGroup {name} has {len(children)} of the {least} groups that it needs"
        draft.wait(cause, "awaited")
    pods: list[PodInfo] = []
    for number, (child, own, is_composite) in enumerate(children):
        if is_composite:
            pods += _composite(draft, child, groups, is_needed and number < least, depth + 1)
            continue
        pods += (members := groups.get(child, []))
        for pod in members:
            pod.role = child
        draft.role_minimums[child] = minimum_of(own, len(members)) if is_needed and number < least else 0
        _state(draft, members, own)
    _state(draft, pods, spec)
    return pods


def _describe(draft: Draft) -> None:
    tracker, spec = draft.tracker, None
    if groups := grouped(draft.pods, _group):
        first = next(iter(groups))
        if above := tracker.ask(_ancestors, tracker.store, tracker.namespace, first):
            draft.sizes, draft.minimum = {}, 1
            for pod in draft.done:
                pod.role = _group(pod)
            _composite(draft, above[-1], groups, True, 0)
        elif raw := draft.pod_group(kinds.NATIVE_GROUP, first):
            spec = mapping(raw, "spec")
    elif reference := mapping(draft.pods[0].spec, "workloadRef"):
        raw = draft.pod_group(kinds.NATIVE_WORKLOAD, reference["name"])
        stated = entries(mapping(raw or {}, "spec"), "podGroups")
        spec = next((one for one in stated if one.get("name") == reference.get("podGroup")), None)
        if raw and spec is None:
            draft.wait(f"Workload {reference['name']} has no pod group {reference.get('podGroup')}")
    if spec is not None:
        draft.minimum = minimum_of(spec, len(draft.pods))
        _state(draft, draft.pods, spec)


DIALECT = Dialect(("workloadRef", "schedulingGroup"), _join, describe=_describe)
