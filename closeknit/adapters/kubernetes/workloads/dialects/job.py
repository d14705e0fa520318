"""A batch Job. Its pods start one by one, unless they address each other, or are said to be a gang.

A Job's minimum is 1, so that its pods start as they fit. It is all of them if the Job is Indexed and sets
`subdomain`, or has `scheduling` or a label of Kueue's. Ranks follow the completion index.
"""

from collections import Counter
from collections.abc import Iterator

from closeknit.adapters.kubernetes.drafts.draft import Draft, grouped
from closeknit.adapters.kubernetes.objects import kinds
from closeknit.adapters.kubernetes.objects.faults import FieldError
from closeknit.adapters.kubernetes.objects.fields import Raw, mapping, whole
from closeknit.adapters.kubernetes.objects.pods import PodInfo
from closeknit.adapters.kubernetes.workloads.dialects import native
from closeknit.adapters.kubernetes.workloads.dialects.dialect import Dialect, PodTemplate

NAME, INDEX = "batch.kubernetes.io/job-name", "batch.kubernetes.io/job-completion-index"


def size_of(spec: Raw) -> int:
    parallelism = whole(spec, "parallelism", 1)
    return min(parallelism, whole(spec, "completions", parallelism))


def _failed_indexes(status: Raw) -> int:
    """They are listed as `1,3-5`, and get no new pod."""
    runs = [run.split("-") for run in str(status.get("failedIndexes") or "").split(",") if run]
    if not all(end.isdecimal() for run in runs for end in run):
        raise FieldError(status, "failedIndexes", "failedIndexes must be such as 1,3-5")
    return sum(max(0, int(run[-1]) - int(run[0]) + 1) for run in runs)


def _remaining(job: Raw) -> Raw:
    """Its spec, less the completions that are over."""
    spec, status = mapping(job, "spec"), mapping(job, "status")
    over = whole(status, "succeeded") + _failed_indexes(status)
    return spec | {"completions": max(0, whole(spec, "completions", size_of(spec)) - over)}


def _name(pod: PodInfo) -> str | None:
    is_owner = pod.owner.get("kind") == "Job" and str(pod.owner.get("apiVersion")).startswith("batch/")
    return pod.owner.get("name") if is_owner else pod.labels.get(NAME)


def _place(pod: PodInfo) -> None:
    pod.rank = pod.number(INDEX) if pod.rank is None else pod.rank


def _count_what_is_over(draft: Draft, job: Raw, role: str, done: int) -> int:
    """Returns the Job's size. An index that has failed, or succeeded and lost its pod, is not waited for."""
    stated = size_of(mapping(job, "spec"))
    size = size_of(_remaining(job)) + done
    draft.deleted[role] += max(0, stated - size)
    return max(size, stated)


def _describe(draft: Draft) -> None:
    is_part = bool(draft.sizes or draft.size_unknown)
    done = Counter(map(_name, draft.done))
    for name, pods in grouped(draft.pods, _name).items():
        role = str(pods[0].role)
        if is_part:  # of a larger job, which has told its size
            if job := draft.tracker.get(kinds.JOB, name):
                _count_what_is_over(draft, job, role, done[name])
            continue
        job = draft.source(kinds.JOB, name)
        spec = mapping(job or {}, "spec")
        is_indexed = spec.get("completionMode") == "Indexed" if job else pods[0].rank is not None
        has_peers = is_indexed and bool(pods[0].spec.get("subdomain"))
        draft.is_loose = (draft.joined_by is DIALECT and not has_peers) or draft.is_loose
        if has_peers and not job:
            draft.size_unknown = draft.lacks(kinds.JOB, name)
        if job:
            draft.expect(role, _count_what_is_over(draft, job, role, done[name]))
            if scheduling := mapping(spec, "scheduling"):
                draft.minimum = native.minimum_of(scheduling, size_of(spec))
                native.constrain(draft, pods, scheduling)


def pods_of(name: str, spec: Raw) -> Iterator[PodTemplate]:
    for index in range(size_of(spec)):
        yield PodTemplate(f"{name}-{index}", mapping(spec, "template"), {NAME: name, INDEX: str(index)})


DIALECT = Dialect(
    ("batch.kubernetes.io/", "owner:Job"),
    join=lambda pod, _: _name(pod),
    place=_place,
    describe=_describe,
    pods_of={kinds.JOB: pods_of},
    job_label=NAME,
    count=size_of,
    spec_of=_remaining,
)
