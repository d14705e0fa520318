"""Topology spread constraints."""

from collections.abc import Mapping
from dataclasses import replace

import orjson

from closeknit.adapters.kubernetes.drafts.draft import Draft
from closeknit.adapters.kubernetes.nodes.network.levels import ResolvedLevel
from closeknit.adapters.kubernetes.objects.fields import Raw, entries, texts, whole
from closeknit.adapters.kubernetes.objects.node_terms import Terms, affinity_of, having, required_by
from closeknit.adapters.kubernetes.objects.pods import PodInfo
from closeknit.adapters.kubernetes.objects.selectors import PodSelector
from closeknit.adapters.kubernetes.pods.pod_terms import selector_of
from closeknit.models.errors import quoted

_FIELD = "topologySpreadConstraints"


def describe(draft: Draft, injected: Mapping[PodInfo, list[Terms]]) -> None:
    """`injected` has the node terms that controllers will write into the pods, such as a flavor's."""
    carriers: dict[tuple[PodSelector, ResolvedLevel, bool, bytes], list[PodInfo]] = {}
    for pod in draft.pods:
        stated = entries(pod.spec, _FIELD)
        for required in (False, True) if stated else ():
            own = [one for one in stated if _is_hard(one) == required]
            usable = [(one, level) for one in own if (level := _level(draft, one["topologyKey"], required))]
            keys = having(sorted({level.label for _, level in usable if level.label}))
            for constraint, level in usable:
                selector = selector_of(draft, pod, constraint)
                if selector and selector.tests:  # kube-scheduler counts no pod for an empty selector
                    fields = orjson.dumps(_fields(draft, pod, constraint, injected.get(pod, []), keys))
                    spread = replace(selector, staying=True), level, required, fields
                    carriers.setdefault(spread, []).append(pod)
            if keys and required:
                draft.confine([pod], *keys)
            elif keys:
                draft.preferred_nodes.setdefault(pod, []).append({"preference": keys[0][0]})
    for (selector, level, required, fields), pods in carriers.items():
        draft.relate("spread", pods, selector, level, required, _FIELD, **orjson.loads(fields))


def _is(constraint: Raw, field: str, default: str, other: str) -> bool:
    """Whether the field has its default."""
    if (value := constraint.get(field) or default) not in (default, other):
        raise ValueError(f"{field} must be {default} or {other}, not {quoted(value)}")
    return value == default


def _is_hard(constraint: Raw) -> bool:
    return _is(constraint, "whenUnsatisfiable", "DoNotSchedule", "ScheduleAnyway")


def _level(draft: Draft, key: object, required: bool) -> ResolvedLevel | None:
    level = draft.level(str(key), required, _FIELD)
    if level and level.split and required:
        draft.wait(f"{_FIELD} cannot be honoured: {level.split}")
    return level


def _fields(draft: Draft, pod: PodInfo, constraint: Raw, injected: list[Terms], keys: list[Terms]) -> Raw:
    """Its nodes have the keys of all the pod's constraints. Volumes and claims do not narrow them."""
    nodes: Raw = {"tolerations": [{"operator": "Exists"}]}
    if not _is(constraint, "nodeTaintsPolicy", "Ignore", "Honor"):
        nodes["tolerations"] = entries(pod.spec, "tolerations") + draft.tolerations.get(pod, [])
    if _is(constraint, "nodeAffinityPolicy", "Honor", "Ignore"):
        nodes["nodeSelector"] = texts(pod.spec, "nodeSelector")
        keys = [*required_by(pod.spec), *injected, *keys]
    return {
        "maxSkew": whole(constraint, "maxSkew", 1, 1),
        "minDomains": whole(constraint, "minDomains", 1, 1),
        "nodes": nodes | {"nodeAffinity": affinity_of(keys) or None},
    }
