"""TopologyIPSort's parallel sizes. The pods of one model replica are a slice, kept as close as can be.

`scheduling.x-k8s.io.tp`, `.ep`, `.cp` and `.pp` multiply to the GPUs of one model replica. The pods that hold
so many are a slice, which prefers the two narrowest levels that could hold it. The master begins the first
slice, so it and its workers are one role, `master+worker`.
"""

import math

from closeknit.adapters.kubernetes.drafts.draft import Draft
from closeknit.adapters.kubernetes.objects.pods import NotYetError, PodInfo
from closeknit.adapters.kubernetes.objects.requests import requests_of
from closeknit.adapters.kubernetes.pods.claims import claims_of
from closeknit.adapters.kubernetes.pods.device_requests import ClaimRequests
from closeknit.adapters.kubernetes.workloads.dialects.dialect import Dialect
from closeknit.models import NODE

_PREFIX = "scheduling.x-k8s.io."
_SIZES = tuple(_PREFIX + name for name in ("tp", "ep", "cp", "pp"))


def _gpus(draft: Draft, pod: PodInfo) -> int:
    asked = ClaimRequests(draft.tracker, lambda _: None)
    try:
        for claim in claims_of(draft.tracker, pod):
            asked.add(claim, claim.alias)
    except NotYetError:
        return 0
    return sum(requests_of(pod.raw, pod.spec).gpus.values()) or int(asked.variants()[0]["gpus"])


def _product(draft: Draft, pod: PodInfo) -> int:
    """A size that is missing or unreadable is 1."""
    stated = ((draft.mark_of(pod, key) or "").strip() for key in _SIZES)
    return math.prod(max(1, int(size)) for size in stated if size.isdecimal() and len(size) < 8)


def _describe(draft: Draft) -> None:
    by_role, ask, cluster = draft.by_role(), draft.tracker.ask, draft.tracker.cluster
    replica = max(_product(draft, pods[0]) for pods in by_role.values())
    counts = {role: count for role, pods in by_role.items() if (count := _gpus(draft, pods[0]))}
    pods = [pod for pod in draft.pods if pod.role in counts]
    if not pods or (size := min(len(pods), -(-replica // counts[str(pods[-1].role)]))) == 1:
        return
    if len(counts) > 1 and len(set(counts.values())) == 1:
        draft.merge_roles(list(counts))  # the master is rank 0 of the first replica
    per_node = ask(cluster.most_gpus) or 8
    levels = [NODE] * (replica <= per_node) + ask(cluster.narrowest_for, -(-replica // per_node))
    replicas = [pods[start : start + size] for start in range(0, len(pods), size)]
    for level in reversed(levels[:2]):
        draft.each_together(replicas, level, False, "its parallel sizes")


DIALECT = Dialect((_PREFIX,), describe=_describe)
