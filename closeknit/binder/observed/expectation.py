"""How likely a gang that has lost its pods is to come back, by what has become of its job.

- Its nodes are held for the whole of `--restart-hold` if it has lost a node or a GPU, or if its job is still
  there, as in a JobSet's or LeaderWorkerSet's restart and in Kueue's requeue.
- They are held for a third of that if its job is deleted, or has failed for good.
- They are not held if its job is complete, if it was preempted or evicted, or if it is bare pods that were
  deleted.
"""

from closeknit.adapters.kubernetes.objects.kinds import KUEUE_WORKLOAD
from closeknit.adapters.kubernetes.workloads.dialects import DIALECTS
from closeknit.binder.journal.restarts import GangSeats
from closeknit.kube.cache import Cache
from closeknit.kube.client.resources import Object
from closeknit.kube.objects import condition, is_leaving, uid_of

_KINDS = {dialect.job_label: tuple(dialect.pods_of) for dialect in DIALECTS if dialect.job_label}
"""By the label that names such a job. A larger job comes before the Jobs that it is made of."""
_DONE = ("Complete", "Completed", "Succeeded")
_NOT_REQUEUED = ("Preempted", "Deactivated")
_PERHAPS = 1 / 3
"""A job that is deleted, or has failed for good, is more often over than submitted again."""


def job_of(pod: Object) -> tuple[str, str] | None:
    labels, namespace = pod["metadata"].get("labels", {}), pod["metadata"]["namespace"]
    return next(((key, f"{namespace}/{labels[key]}") for key in _KINDS if key in labels), None)


def share_of_the_hold(cache: Cache, seating: GangSeats, has_lost_a_node: bool) -> float:
    label, name = seating.job or ("", "")
    job = next(filter(None, (cache.named(kind, name) for kind in _KINDS.get(label, ()))), None)
    if job and (any(_is(job, state) for state in _DONE) or _has_lost_its_turn(cache, job)):
        return 0
    if has_lost_a_node or (job and not is_leaving(job) and not _is(job, "Failed")):
        return 1
    return _PERHAPS if seating.job or seating.is_owned else 0


def _is(object: Object, state: str) -> bool:
    return condition(object, state).get("status") == "True"


def _has_lost_its_turn(cache: Cache, job: Object) -> bool:
    """Kueue has stopped it, and not in order to try it again."""
    return any(
        _is(workload, "Evicted")
        and condition(workload, "Evicted").get("reason", "").startswith(_NOT_REQUEUED)
        for workload in cache.all(KUEUE_WORKLOAD)
        if any(owner["uid"] == uid_of(job) for owner in workload["metadata"].get("ownerReferences", ()))
    )
