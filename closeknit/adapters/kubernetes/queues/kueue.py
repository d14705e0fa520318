"""Whether a gang's ClusterQueue takes it. A scheduler never sees one: there Kueue admits the gangs.

The quota of a ClusterQueue or Cohort is its `nominalQuota`. Its limit, by flavor, is all that it and its
members own, plus `borrowingLimit`, and it never lends what `lendingLimit` keeps. Its weight is that of
`fairSharing`, and its parent is `cohort/NAME`. `preemption` is by default `Never`, and makes no gang
preemptible. Each pod set gets one flavor of each resource group that it draws on, with that flavor's labels
and tolerations.

- A flavor is passed over if the pods do not tolerate its `nodeTaints`, if its `topologyName` does not suit
  them, or if it needs an AdmissionCheck.
- A job waits if the `namespaceSelector` is missing or leaves it out, if a flavor is missing, or if it asks
  for a resource that is not covered. Kueue's own configuration is taken to be the default. GPUs from claims
  count as the GPUs that the queue covers.
- A new job that names no queue goes into the LocalQueue `default`, if there is one.
- A job that Kueue has admitted starts even if its queue is stopped or missing. What
  `status.flavorsReservation` has beyond the pods in the files counts as used.
- Gangs start in closeknit's order, on any flavor that has room: `flavorFungibility` is not used. Under
  `StrictFIFO`, jobs take quota by priority and then by age, and all wait behind the first that gets none.
- A ClusterQueue that is stopped, lacks a flavor or is otherwise inactive lends nothing.
"""

from closeknit.adapters.kubernetes.drafts.draft import Draft
from closeknit.adapters.kubernetes.objects import kinds
from closeknit.adapters.kubernetes.objects.fields import Raw, condition, entries, mapping, texts
from closeknit.adapters.kubernetes.objects.selectors import passes, tests_of
from closeknit.adapters.kubernetes.queues.paths import QueuePath, missing, path_of, unknown
from closeknit.adapters.kubernetes.workloads.dialects.kueue import is_admitted

PREFIX = "kueue.x-k8s.io/"
_NAMESPACE = "kubernetes.io/metadata.name"


def has_quota(draft: Draft) -> bool:
    """Kueue has admitted it. A controller makes pods without a gate only for such a job."""
    return any(
        pod.node or is_admitted(pod) or (pod.owner.get("uid") and not pod.spec.get("schedulingGates"))
        for pod in draft.pods
    )


def admission_of(draft: Draft) -> Raw:
    name = draft.marks.get(PREFIX + "workload") or draft.marks.get(PREFIX + "pod-group-name")
    return mapping((name and draft.tracker.get(kinds.KUEUE_WORKLOAD, name)) or {}, "status", "admission")


def admit(draft: Draft, other: QueuePath | None) -> QueuePath | None:
    """The queues that count for the gang. It may be in those of an `other` scheduler already."""
    tracker, marks = draft.tracker, draft.marks
    local = marks.get(PREFIX + "queue-name") or marks.get(PREFIX + "local-queue-name")
    if tracker.source.is_reconciled:
        for field in ("preemptible", "movable") if local or PREFIX + "workload" in marks else ():
            if draft.fields.pop(field, None):
                draft.warn(f"Kueue decides when it stops, so it is not {field}")
        return other
    if not (local := local or _by_default(draft)):
        return other
    is_in = has_quota(draft)
    if other and (other.steps[0].name != "default" or any(step.stated.amounts for step in other.steps)):
        if not is_in:
            draft.wait(f"it is in Kueue's queue {local} and in {other.steps[0].name}, and can have only one")
        return other
    queue = tracker.get(kinds.LOCAL_QUEUE, local)
    name = admission_of(draft).get("clusterQueue") or mapping(queue or {}, "spec").get("clusterQueue")
    name = name or marks.get(PREFIX + "cluster-queue-name")
    if is_in and not (name and tracker.get(kinds.CLUSTER_QUEUE, name)):
        draft.fields["queue"] = name or local
        draft.fields.pop("preemptible", None)
        return None
    if not name:
        draft.fields["queue"] = local
        if queue:
            unknown(draft, f"its LocalQueue {local} names no clusterQueue")
        elif local not in tracker.cluster.settings.context.queues:
            unknown(draft, missing(draft, kinds.LOCAL_QUEUE, local))
        return None
    path = path_of(draft, kinds.CLUSTER_QUEUE, str(name))
    if not is_in:
        if _is_stopped(queue or {}):
            draft.wait(f"its LocalQueue {local} is stopped")
        if path:
            _hold_if_refused(draft, path.steps[0].name, path.steps[0].raw)
    return path


def _by_default(draft: Draft) -> str | None:
    """Kueue's webhook puts a new job into the LocalQueue named default, if its namespace has one."""
    first = draft.pods[0]
    is_new = first.dialects and first.owner and not first.owner.get("uid") and not first.node
    return "default" if is_new and draft.tracker.get(kinds.LOCAL_QUEUE, "default") else None


def _is_stopped(queue: Raw) -> bool:
    return mapping(queue, "spec").get("stopPolicy") not in (None, "None")


def why_inactive(queue: Raw) -> str | None:
    """As far as the ClusterQueue itself tells. A missing flavor makes it inactive too."""
    if _is_stopped(queue):
        return "is stopped"
    if "deletionTimestamp" in queue["metadata"]:
        return "is being deleted"
    if (active := condition(queue, "Active")).get("status") in ("False", False):
        return f"is not active: {active.get('message') or active.get('reason')}"
    return None


def flavors_of(queue: Raw) -> list[str]:
    groups = entries(mapping(queue, "spec"), "resourceGroups")
    return [str(one["name"]) for group in groups for one in entries(group, "flavors")]


def _hold_if_refused(draft: Draft, name: str, queue: Raw) -> None:
    spec, tracker = mapping(queue, "spec"), draft.tracker
    if cause := why_inactive(queue):
        draft.wait(f"its ClusterQueue {name} {cause}")
    for flavor in flavors_of(queue):
        if tracker.get(kinds.FLAVOR, flavor) is None:
            draft.wait(draft.lacks(kinds.FLAVOR, flavor))
    draft.is_in_line = spec.get("queueingStrategy") == "StrictFIFO"
    if spec.get("namespaceSelector") is None:
        draft.wait(f"its ClusterQueue {name} has no namespaceSelector, so it admits nothing. {{}} admits all")
        return
    tests = tests_of(mapping(spec, "namespaceSelector"))
    namespace = tracker.get(kinds.NAMESPACE, tracker.namespace)
    labels = texts(mapping(namespace or {}, "metadata"), "labels") | {_NAMESPACE: tracker.namespace}
    if namespace is None and any(key != _NAMESPACE for key, _, _ in tests):
        draft.wait(draft.lacks(kinds.NAMESPACE, tracker.namespace))
    elif not passes(tests, labels):
        draft.wait(f"the namespaceSelector of its ClusterQueue {name} leaves out {tracker.namespace}")
