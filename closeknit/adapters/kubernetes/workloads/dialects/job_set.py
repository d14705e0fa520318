"""JobSet. Its gang has the pods that its controller would have made by now.

All pods with one `jobset.sigs.k8s.io/jobset-name` start together, ranked by Job and then by completion index.
Under `exclusive-topology`, each Job gets a domain that no other JobSet's Job has.

Jobs whose `dependsOn` waits for others to be `Complete` are a later stage, and pods start stage by stage. A
manifest is planned for the stage with the most GPUs, and waits if a pod of another stage suits no node. Kueue
counts all stages at once.
"""

from collections.abc import Iterator

from closeknit.adapters.kubernetes.drafts.draft import Draft, Pods, grouped
from closeknit.adapters.kubernetes.drafts.exclusive import await_followers, each_alone
from closeknit.adapters.kubernetes.objects import kinds
from closeknit.adapters.kubernetes.objects.fields import Raw, entries, mapping, texts, whole
from closeknit.adapters.kubernetes.objects.node_terms import labelled
from closeknit.adapters.kubernetes.objects.pods import PodInfo
from closeknit.adapters.kubernetes.objects.selectors import PodSelector
from closeknit.adapters.kubernetes.workloads.admission import as_admitted
from closeknit.adapters.kubernetes.workloads.dialects import job, stages
from closeknit.adapters.kubernetes.workloads.dialects.dialect import Dialect, PodTemplate

_PREFIX, _ALPHA = "jobset.sigs.k8s.io/", "alpha.jobset.sigs.k8s.io/"
_NAME, _ROLE = _PREFIX + "jobset-name", _PREFIX + "replicatedjob-name"
_JOB, _KEY = _PREFIX + "job-index", _PREFIX + "job-key"
_EXCLUSIVE, _PINNED = _ALPHA + "exclusive-topology", _ALPHA + "node-selector"
_PIN, _TAINT = _ALPHA + "namespaced-job", _ALPHA + "no-schedule"
_PER_JOB = 10**6
"""Orders the pods until the size of a Job is known."""


def _place(pod: PodInfo) -> None:
    if role := pod.labels.get(_ROLE):
        pod.role, index = role, pod.number(job.INDEX)
        pod.rank = None if index is None else (pod.number(_JOB) or 0) * _PER_JOB + index
        pod.turn = 0 if role == "launcher" else 1


def _followers_to_come(draft: Draft, pods: list[PodInfo], jobs: int, size: int) -> int:
    """Under exclusive placement, a Job's other pods are made only once its first has a node."""
    if not pods or not (key := draft.mark_of(pods[0], _EXCLUSIVE)) or draft.mark_of(pods[0], _PINNED):
        return 0
    led = {pod.mark(_JOB) for pod in pods if pod.node or pod.number(job.INDEX)}
    await_followers(draft, [pod for pod in pods if pod.mark(_JOB) not in led], key, size - 1)
    return max(0, jobs - len(led)) * max(0, size - 1)


def _pod_of_stage(draft: Draft, stated: Raw) -> PodInfo:
    tracker, template = draft.tracker, mapping(stated, "template", "spec", "template")
    spec = as_admitted(tracker.store, tracker.namespace, mapping(template, "spec"))
    raw = {"metadata": mapping(template, "metadata"), "spec": spec}
    pod = PodInfo(tracker.namespace, stated["name"], raw).read()
    pod.role, pod.node = stated["name"], None
    return pod


def _expect(draft: Draft, raw: Raw, pods: list[PodInfo]) -> None:
    spec, by_role = mapping(raw, "spec"), grouped(pods, lambda pod: pod.role)
    in_order = mapping(spec, "startupPolicy").get("startupPolicyOrder") == "InOrder"
    before = stages.finished_before(spec)
    over = {name for role in by_role for name in before.get(str(role), ())}
    states = {one.get("name"): one for one in entries(mapping(raw, "status"), "replicatedJobsStatus")}
    for stated in entries(spec, "replicatedJobs"):
        role, size = stated["name"], job.size_of(mapping(stated, "template", "spec"))
        own, jobs = by_role.get(role, []), whole(stated, "replicas", 1)
        done = [pod for pod in draft.done if pod.role == role]
        if not own and (in_order or stated.get("dependsOn") or role in over):
            draft.comes_in_turns = True
            draft.expect(role, len(done))
            if jobs * size and not draft.tracker.source.is_reconciled and (role not in over or draft.is_new):
                draft.stages.append((_pod_of_stage(draft, stated), jobs * size))
            continue
        running = {pod.mark(_JOB) for pod in own}
        succeeded = min(jobs - len(running), whole(states.get(role, {}), "succeeded"))
        draft.deleted[role] += max(0, succeeded * size - sum(pod.mark(_JOB) not in running for pod in done))
        later = _followers_to_come(draft, own, jobs - max(0, succeeded), size)
        draft.comes_in_turns |= later > 0
        draft.expect(role, jobs * size - later)
        for pod in own:
            pod.rank = pod.rank and pod.rank // _PER_JOB * size + pod.rank % _PER_JOB


def _pin(draft: Draft, pod: PodInfo) -> None:
    """With the node-selector strategy, each Job's nodes have been labelled for it."""
    draft.confine([pod], labelled(_PIN, [f"{pod.namespace}_{pod.labels.get(job.NAME)}"]))
    toleration = {"key": _TAINT, "operator": "Exists", "effect": "NoSchedule"}
    draft.tolerations.setdefault(pod, []).append(toleration)


def _describe(draft: Draft) -> None:
    for name, pods in draft.marked(_NAME).items():
        if raw := draft.source(kinds.JOB_SET, name):
            _expect(draft, raw, pods)
        else:
            draft.size_unknown = draft.lacks(kinds.JOB_SET, name)
    for pod in draft.pods:
        is_pinned = draft.mark_of(pod, _PINNED) and draft.mark_of(pod, _EXCLUSIVE)
        if is_pinned and _PIN not in mapping(pod.spec, "nodeSelector"):
            _pin(draft, pod)
    for key, pods in grouped(draft.pods, lambda pod: draft.mark_of(pod, _EXCLUSIVE) or None).items():
        sets: list[Pods] = list(grouped(pods, lambda pod: (pod.role, pod.mark(_JOB))).values())
        each_alone(draft, sets, key, PodSelector(None, ((_KEY, "Exists", ()),)), _KEY, _EXCLUSIVE)


def _count(spec: Raw) -> int:
    return sum(map(stages.pods_in, stages.largest(spec)))


def _pods_of(name: str, spec: Raw) -> Iterator[PodTemplate]:
    """Of its stages, the largest."""
    for stated in stages.largest(spec):
        template = mapping(stated, "template")
        marks = texts(mapping(template, "metadata"), "annotations")
        annotations = tuple((key, marks[key]) for key in (_EXCLUSIVE, _PINNED) if key in marks)
        for number in range(whole(stated, "replicas", 1) if job.size_of(mapping(template, "spec")) else 0):
            own = f"{name}-{stated['name']}-{number}"
            labels = {_NAME: name, _ROLE: stated["name"], _JOB: str(number), _KEY: own}
            for made in job.pods_of(own, mapping(template, "spec")):
                yield made._replace(labels=made.labels | labels, annotations=annotations)


DIALECT = Dialect(
    (_PREFIX,),
    join=lambda pod, _: pod.labels.get(_NAME),
    place=_place,
    describe=_describe,
    pods_of={kinds.JOB_SET: _pods_of},
    job_label=_NAME,
    count=_count,
)
