"""JobSet, and Kubeflow's TrainJob, which becomes one."""

from collections.abc import Iterator

import orjson

from closeknit.adapters.kubernetes import kinds
from closeknit.adapters.kubernetes.dialects import job
from closeknit.adapters.kubernetes.dialects.dialect import Dialect, Made
from closeknit.adapters.kubernetes.draft import Draft, grouped
from closeknit.adapters.kubernetes.fields import Raw, entries, mapping, texts, whole
from closeknit.adapters.kubernetes.pods import Member
from closeknit.adapters.kubernetes.selectors import PodSelector
from closeknit.adapters.kubernetes.store import Store

_NAME, _ROLE, _JOB = (
    f"jobset.sigs.k8s.io/{key}" for key in ("jobset-name", "replicatedjob-name", "job-index")
)
_KEY, _EXCLUSIVE = "jobset.sigs.k8s.io/job-key", "alpha.jobset.sigs.k8s.io/exclusive-topology"
_PER_JOB = 10**6
"""Orders the pods until the size of a Job is known."""


def _place(pod: Member) -> None:
    if role := pod.labels.get(_ROLE):
        pod.role, index = role, pod.number(job.INDEX)
        pod.rank = None if index is None else (pod.number(_JOB) or 0) * _PER_JOB + index


def _describe(draft: Draft) -> None:
    for name, pods in draft.marked(_NAME).items():
        raw = draft.source(kinds.JOB_SET, name)
        if raw is None:
            draft.size_unknown = f"its JobSet {name} does not exist"
            continue
        spec, by_role = mapping(raw, "spec"), grouped(pods, lambda pod: pod.role)
        in_order = mapping(spec, "startupPolicy").get("startupPolicyOrder") == "InOrder"
        for stated in entries(spec, "replicatedJobs"):
            size, own = job.size_of(mapping(stated, "template", "spec")), by_role.get(stated["name"], [])
            if own or not (draft.inquiry.live and (in_order or stated.get("dependsOn"))):
                draft.expect(stated["name"], whole(stated, "replicas", 1) * size)
            for pod in own:
                pod.rank = pod.rank and pod.rank // _PER_JOB * size + pod.rank % _PER_JOB
    jobs = grouped(
        draft.pods,
        lambda pod: (key, pod.role, pod.mark(_JOB)) if (key := draft.mark_of(pod, _EXCLUSIVE)) else None,
    )
    for key in dict.fromkeys(key for key, _, _ in jobs):
        sets = [pods for (own_key, _, _), pods in jobs.items() if own_key == key]
        draft.each_together(sets, key, True, _EXCLUSIVE)
        if len(sets) > 1:
            draft.apart(sets, key, True, _EXCLUSIVE)
        others = PodSelector(None, ((_KEY, "Exists", ()),))
        draft.relate("antiAffinity", [pod for pods in sets for pod in pods], others, key, True, _EXCLUSIVE)


def _count(spec: Raw) -> int:
    jobs = entries(spec, "replicatedJobs")
    return sum(whole(one, "replicas", 1) * job.size_of(mapping(one, "template", "spec")) for one in jobs)


def _pods_of(name: str, spec: Raw) -> Iterator[Made]:
    for stated in entries(spec, "replicatedJobs"):
        template = mapping(stated, "template")
        exclusive = texts(mapping(template, "metadata"), "annotations").get(_EXCLUSIVE)
        annotations = ((_EXCLUSIVE, exclusive),) if exclusive else ()
        for number in range(whole(stated, "replicas", 1) if job.size_of(mapping(template, "spec")) else 0):
            own = f"{name}-{stated['name']}-{number}"
            labels = {_NAME: name, _ROLE: stated["name"], _JOB: str(number), _KEY: own}
            for made in job.pods_of(own, mapping(template, "spec")):
                yield made._replace(labels=made.labels | labels, annotations=annotations)


def _overrides(train_job: Raw, name: str) -> Iterator[Raw]:
    """What a TrainJob changes in one pod template, as the releases of Trainer have spelled it."""
    for stated in (*entries(train_job, "podSpecOverrides"), *entries(train_job, "podTemplateOverrides")):
        if any(target["name"] == name for target in entries(stated, "targetJobs")):
            yield {"spec": stated} | stated
    for patch in entries(train_job, "runtimePatches"):
        for stated in entries(mapping(patch, "trainingRuntimeSpec", "template", "spec"), "replicatedJobs"):
            if stated["name"] == name:
                yield mapping(stated, "template", "spec", "template")


def _override(template: Raw, stated: Raw) -> None:
    spec, metadata, fields = template["spec"], template.setdefault("metadata", {}), mapping(stated, "spec")
    spec["nodeSelector"] = texts(spec, "nodeSelector") | texts(fields, "nodeSelector")
    spec |= {key: fields[key] for key in ("affinity", "tolerations") if fields.get(key)}
    for key in ("labels", "annotations"):
        metadata[key] = texts(metadata, key) | texts(mapping(stated, "metadata"), key)


def of_train_job(raw: Raw, namespace: str, store: Store) -> Raw:
    """The JobSet of its runtime, with the number and the resources of its nodes."""
    reference, trainer = mapping(raw, "spec", "runtimeRef"), mapping(raw, "spec", "trainer")
    kind = kinds.RUNTIME if reference.get("kind") == kinds.RUNTIME.name else kinds.CLUSTER_RUNTIME
    runtime = mapping(store.get(kind, namespace, reference.get("name", "")) or {}, "spec")
    if not runtime and not trainer:
        raise ValueError(f"its {kind.name} {reference.get('name')} is not in the files")
    bare = {"name": "node", "template": {"spec": {"template": {"spec": {"containers": [{"name": "node"}]}}}}}
    spec = orjson.loads(orjson.dumps(mapping(runtime, "template", "spec") or {"replicatedJobs": [bare]}))
    nodes = whole(trainer, "numNodes", whole(mapping(runtime, "mlPolicy"), "numNodes", 1))
    for stated in entries(spec, "replicatedJobs"):
        if stated["name"] == "node":
            own = stated["template"]["spec"]
            own["parallelism"] = own["completions"] = nodes
            if resources := trainer.get("resourcesPerNode"):
                own["template"]["spec"]["containers"][0]["resources"] = resources
        for changes in _overrides(mapping(raw, "spec"), stated["name"]):
            _override(stated["template"]["spec"]["template"], changes)
    return {
        "apiVersion": f"{kinds.JOB_SET.group}/v1alpha2",
        "kind": "JobSet",
        "metadata": raw["metadata"],
        "spec": spec,
    }


DIALECT = Dialect(
    ("jobset.sigs.k8s.io/",),
    lambda pod, _: pod.labels.get(_NAME),
    _place,
    _describe,
    {kinds.JOB_SET: _pods_of},
    _NAME,
    _count,
)
