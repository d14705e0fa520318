"""A gang's duration, from the limits at which Kubernetes, its operator or Kueue would end it."""

from collections.abc import Iterator, Sequence

from closeknit.adapters.kubernetes.drafts.draft import Draft
from closeknit.adapters.kubernetes.drafts.tracker import DependencyTracker
from closeknit.adapters.kubernetes.objects.fields import Raw, condition, mapping, moment, whole
from closeknit.adapters.kubernetes.objects.pods import PodInfo
from closeknit.models import Gang
from closeknit.models.limits import MAX_SECONDS

DEADLINE = "activeDeadlineSeconds"
_KUEUE_LABEL = "kueue.x-k8s.io/max-exec-time-seconds"
_USED_BEFORE = "accumulatedPastExecutionTimeSeconds", "accumulatedPastExexcutionTimeSeconds"
"""Of a Workload that was evicted. The second is how v1beta1 spells it."""


def describe(draft: Draft) -> None:
    """The soonest counts, and an estimate that is sooner still goes before it."""
    of_job = [limit for raw in draft.sources for limit in _job_deadlines(raw)]
    if of_job:  # such a deadline runs while the pods wait
        draft.topology.setdefault("patience", 0)
    limits = [*of_job, *_kueue_limits(draft), of_pods(draft.pods)]
    draft.time_limit = min(filter(None, limits), default=None)


def of_pods(pods: Sequence[PodInfo]) -> int | None:
    """Until the last has ended, if each has a deadline."""
    limits = [whole(pod.spec, DEADLINE) for pod in pods]
    return min(MAX_SECONDS, max(limits)) if all(limits) else None


def is_aged(gang: Gang, tracker: DependencyTracker) -> bool:
    """Its age tells when its GPUs may come free."""
    return tracker.source.has_clock and any(role.gpus for role in gang.roles)


def bound_at(pods: Sequence[PodInfo]) -> float | None:
    """When the last of them got its node."""
    bound = ((pod, condition(pod.raw, "PodScheduled")) for pod in pods if pod.node)
    times = (moment(scheduled.get("lastTransitionTime")) or pod.created for pod, scheduled in bound)
    return max(filter(None, times), default=None)


def _job_deadlines(raw: Raw) -> Iterator[int]:
    for spec in mapping(raw, "spec"), mapping(raw, "spec", "runPolicy"):
        if seconds := whole(spec, DEADLINE):
            yield min(MAX_SECONDS, seconds)


def _kueue_limits(draft: Draft) -> Iterator[int]:
    yield min(MAX_SECONDS, whole(draft.marks, _KUEUE_LABEL))
    for raw in draft.sources:
        if seconds := whole(mapping(raw, "spec"), "maximumExecutionTimeSeconds"):
            used = sum(whole(mapping(raw, "status"), field) for field in _USED_BEFORE)
            yield min(MAX_SECONDS, max(1, seconds - used))
