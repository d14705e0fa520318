"""LeaderWorkerSet.

Each replica of a LeaderWorkerSet is a gang of `size` pods, ranked by worker index. `exclusive-topology` gives
it a domain that no other group has, and `subgroup-exclusive-topology` does so for its subgroups.
"""

from collections.abc import Iterator

from closeknit.adapters.kubernetes.drafts.draft import Draft, Pods, grouped
from closeknit.adapters.kubernetes.drafts.exclusive import await_followers, each_alone, keep_others_out
from closeknit.adapters.kubernetes.objects import kinds
from closeknit.adapters.kubernetes.objects.fields import Raw, mapping, whole
from closeknit.adapters.kubernetes.objects.pods import PodInfo
from closeknit.adapters.kubernetes.objects.requests import requests_of
from closeknit.adapters.kubernetes.objects.selectors import PodSelector
from closeknit.adapters.kubernetes.objects.store import Store
from closeknit.adapters.kubernetes.workloads.dialects.dialect import Dialect, PodTemplate

_PREFIX = "leaderworkerset.sigs.k8s.io/"
_NAME, _WORKER = _PREFIX + "name", _PREFIX + "worker-index"
_GROUP, _KEY = _PREFIX + "group-index", _PREFIX + "group-key"
_SUBGROUP, _SUBGROUP_KEY = _PREFIX + "subgroup-index", _PREFIX + "subgroup-key"
_EXCLUSIVE, _SUBGROUP_EXCLUSIVE = _PREFIX + "exclusive-topology", _PREFIX + "subgroup-exclusive-topology"


def _join(pod: PodInfo, store: Store) -> str | None:
    return f"{pod.labels[_NAME]}-{pod.labels.get(_GROUP, 0)}" if _NAME in pod.labels else None


def _place(pod: PodInfo) -> None:
    if _NAME in pod.labels:
        index = pod.number(_WORKER)
        pod.role, pod.rank, pod.turn = ("worker", index - 1, 1) if index else ("leader", 0, 0)


def _describe(draft: Draft) -> None:
    for pods in grouped(draft.pods, lambda pod: _join(pod, draft.tracker.store)).values():
        name = pods[0].labels[_NAME]
        spec = mapping(draft.source(kinds.LEADER_WORKER_SET, name) or {}, "spec")
        size = pods[0].number(_PREFIX + "size")
        if not spec and not size:
            draft.size_unknown = draft.lacks(kinds.LEADER_WORKER_SET, name)
        size = size or whole(mapping(spec, "leaderWorkerTemplate"), "size", len(pods))
        # Its controller may make the workers only once the leader has its node.
        leads = spec.get("startupPolicy") == "LeaderReady" or _EXCLUSIVE in draft.marks
        draft.expect("leader", 1)
        draft.comes_in_turns = leads and [pod.role for pod in pods] == ["leader"]
        draft.expect("worker", 0 if draft.comes_in_turns else size - 1)
        if key := draft.marks.get(_EXCLUSIVE):
            draft.together(pods, key, True, _EXCLUSIVE)
            keep_others_out(draft, pods, key, _having(draft, _KEY), _KEY, _EXCLUSIVE)
            if draft.comes_in_turns:
                worker = requests_of({}, mapping(spec, "leaderWorkerTemplate", "workerTemplate", "spec"))
                await_followers(draft, pods, key, size - 1, sum(worker.gpus.values()))
        subgroups: list[Pods] = list(grouped(pods, lambda pod: pod.labels.get(_SUBGROUP)).values())
        if (key := draft.marks.get(_SUBGROUP_EXCLUSIVE)) and subgroups:
            each_alone(draft, subgroups, key, _having(draft, _SUBGROUP), _SUBGROUP_KEY, _SUBGROUP_EXCLUSIVE)


def _having(draft: Draft, label: str) -> PodSelector:
    return PodSelector((draft.tracker.namespace,), ((label, "Exists", ()),))


def _count(spec: Raw) -> int:
    return whole(spec, "replicas", 1) * whole(mapping(spec, "leaderWorkerTemplate"), "size", 1, 1)


def _pods_of(name: str, spec: Raw) -> Iterator[PodTemplate]:
    stated = mapping(spec, "leaderWorkerTemplate")
    size, policy = whole(stated, "size", 1, 1), mapping(stated, "subGroupPolicy")
    subgroup, worker = whole(policy, "subGroupSize"), mapping(stated, "workerTemplate")
    for group in range(whole(spec, "replicas", 1)):
        for index in range(size):
            labels = {_NAME: name, _GROUP: str(group), _WORKER: str(index), _KEY: f"{name}-{group}"}
            if subgroup and (index or policy.get("subGroupPolicyType") != "LeaderExcluded"):
                leader_is_extra = (size - 1) % subgroup == 0
                labels[_SUBGROUP] = str(max(0, index - leader_is_extra) // subgroup)
            template = worker if index else mapping(stated, "leaderTemplate") or worker
            yield PodTemplate(f"{name}-{group}-{index}" if index else f"{name}-{group}", template, labels)


DIALECT = Dialect((_PREFIX,), _join, _place, _describe, {kinds.LEADER_WORKER_SET: _pods_of}, _NAME, _count)
