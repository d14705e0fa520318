"""The PodGroup of scheduler-plugins, and the gangs that labels alone declare.

A pod joins a PodGroup by `scheduling.x-k8s.io/pod-group`, and the minimum is `minMember`. Without a PodGroup,
the labels `pod-group.scheduling.sigs.k8s.io/name` and `pod-group.scheduling.sigs.k8s.io/min-available` do the
same, also with `x-k8s.io` or `kubenexus.io` for `sigs.k8s.io`.
"""

from closeknit.adapters.kubernetes.drafts.draft import Draft
from closeknit.adapters.kubernetes.objects import kinds
from closeknit.adapters.kubernetes.objects.fields import mapping, whole
from closeknit.adapters.kubernetes.objects.pods import PodInfo
from closeknit.adapters.kubernetes.objects.store import Store
from closeknit.adapters.kubernetes.workloads.dialects.dialect import Dialect

_GROUP = "scheduling.x-k8s.io/pod-group"
_PREFIXES = tuple(f"pod-group.scheduling.{domain}/" for domain in ("sigs.k8s.io", "x-k8s.io", "kubenexus.io"))


def _join(pod: PodInfo, store: Store) -> str | None:
    return pod.labels.get(_GROUP) or next(filter(None, (pod.mark(one + "name") for one in _PREFIXES)), None)


def _describe(draft: Draft) -> None:
    for prefix in _PREFIXES:
        draft.minimum = whole(draft.marks, prefix + "min-available") or draft.minimum
    name = draft.pods[0].labels.get(_GROUP)
    if name and (raw := draft.pod_group(kinds.COSCHEDULING_GROUP, name)):
        draft.minimum = whole(mapping(raw, "spec"), "minMember", 1)


DIALECT = Dialect((_GROUP, *_PREFIXES), _join, describe=_describe)
