"""YuniKorn's task groups. Each is a role.

An application with `task-groups` is a gang, whose minimum is each group's `minMember`. closeknit makes no
placeholders. Until a gang starts, its pods ask for at least their group's `minResource`. It waits while a
task group has no pods, as a Spark driver's executors have none.
"""

from closeknit.adapters.kubernetes.drafts.draft import Draft
from closeknit.adapters.kubernetes.objects.fields import (
    Raw,
    entries,
    from_json,
    mapping,
    quantities,
    texts,
    whole,
)
from closeknit.adapters.kubernetes.objects.node_terms import REQUIRED, terms_of_selector
from closeknit.adapters.kubernetes.objects.pods import PodInfo
from closeknit.adapters.kubernetes.objects.store import Store
from closeknit.adapters.kubernetes.workloads.dialects.dialect import Dialect
from closeknit.models.errors import quoted, unknown

_PREFIX = "yunikorn.apache.org/"
_GROUPS, _GROUP = _PREFIX + "task-groups", _PREFIX + "task-group-name"
_APPLICATION = (_PREFIX + "app-id", "applicationId", "spark-app-selector")
_PLACEHOLDER = (_PREFIX + "placeholder", "internal." + _PREFIX + "placeholder")
_FIELDS = (
    *("name", "minMember", "minResource", "labels", "annotations"),
    *("nodeSelector", "tolerations", "affinity", "topologySpreadConstraints"),
)
_SUBMITTER = "submittergroup"
"""KubeRay's, whose pod is made once the others are ready."""


def _is_placeholder(pod: PodInfo) -> bool:
    return any(pod.mark(key) == "true" for key in _PLACEHOLDER)


def _join(pod: PodInfo, store: Store) -> str | None:
    if _is_placeholder(pod) or not (pod.mark(_GROUP) or pod.mark(_GROUPS)):
        return None
    return next(filter(None, map(pod.mark, _APPLICATION)), None) or pod.owner.get("name")


def _task_groups(draft: Draft) -> list[Raw]:
    stated = next(filter(None, (pod.mark(_GROUPS) for pod in (*draft.pods, *draft.done))), None)
    return entries({_GROUPS: from_json(stated or draft.marks.get(_GROUPS), _GROUPS)}, _GROUPS)


def _confine(draft: Draft, group: Raw, pods: list[PodInfo]) -> None:
    """A pod takes the place of a placeholder, and so keeps to the nodes that the group names."""
    affinity = mapping(group, "affinity")
    lists = terms_of_selector(texts(group, "nodeSelector"))
    if required := mapping(affinity, "nodeAffinity", REQUIRED):
        lists.append(entries(required, "nodeSelectorTerms"))
    draft.confine(pods, *lists)
    for pod in pods:
        of_pod = mapping(pod.spec, "affinity")
        for field in ("podAffinity", "podAntiAffinity", "topologySpreadConstraints"):
            stated, own = (affinity, of_pod) if field.endswith("Affinity") else (group, pod.spec)
            if stated.get(field) and stated[field] != own.get(field):
                draft.wait(f"{_GROUPS}: the {field} of a task group counts only if its pods state it too")


def _describe(draft: Draft) -> None:
    if _is_placeholder(draft.pods[0]):
        draft.wait("it is a placeholder of YuniKorn's")
        return
    if not (groups := _task_groups(draft)):
        draft.is_loose |= draft.joined_by is DIALECT and not draft.sizes
        return
    for pod in (*draft.pods, *draft.done):
        pod.role = draft.mark_of(pod, _GROUP) or pod.role
    by_role, draft.role_minimums = draft.by_role(), {}
    there = {pod.role for pod in (*draft.pods, *draft.done)}
    for group in groups:
        name, least = str(group["name"]), whole(group, "minMember")
        pods = by_role.get(name, [])
        for field in sorted(group.keys() - _FIELDS):
            draft.wait(f"{_GROUPS}: there is {unknown('field', field, _FIELDS)}")
        if name == _SUBMITTER or draft.comes_in_turns:
            least = 0 if name == _SUBMITTER else min(least, len(pods))
        if least and name not in there:
            cause = f"no pod of its task group {quoted(name)} exists, and closeknit makes no placeholders"
            draft.wait(f"{_GROUPS}: {cause}")
        draft.role_minimums[name] = least
        _confine(draft, group, pods)
        if not any(pod.node for pod in draft.pods):  # its placeholders would have to fit first
            draft.floors |= dict.fromkeys(pods[:least], quantities(group, "minResource"))
    draft.minimum, draft.comes_in_turns = sum(draft.role_minimums.values()), False


DIALECT = Dialect((_PREFIX, _PLACEHOLDER[1]), _join, describe=_describe)
