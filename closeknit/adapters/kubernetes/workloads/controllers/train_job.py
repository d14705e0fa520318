"""Kubeflow's TrainJob, which becomes the JobSet and the PodGroup of its runtime.

A TrainJob is its runtime's JobSet and PodGroup, with its overrides and `runtimePatches`. The trainer is the
job with the label `trainjob-ancestor-step: trainer`. `resourcesPerNode` is merged over the container `node`,
and with `runLauncherAsNode` the launcher is one of `numNodes`. In files, give the runtime too, unless it is
Trainer's own for Torch, JAX or XGBoost and the job states its resources.
"""

from collections.abc import Iterator
from typing import Any

import orjson

from closeknit.adapters.kubernetes.objects import kinds
from closeknit.adapters.kubernetes.objects.faults import FieldError
from closeknit.adapters.kubernetes.objects.fields import Raw, entries, flag, mapping, texts, whole
from closeknit.adapters.kubernetes.objects.store import Key, Store
from closeknit.adapters.kubernetes.objects.vocabulary.findings import findings
from closeknit.adapters.kubernetes.workloads.dialects import stages
from closeknit.models.errors import quoted

_STEP, _NODE = "trainer.kubeflow.org/trainjob-ancestor-step", "node"
_BY_NAME = ("replicatedJobs", "containers", "initContainers", "volumes", "schedulingGates")
"""The lists that a strategic merge patch joins by name. It replaces the others."""
_SHIPPED = ("torch-distributed", "jax-distributed", "xgboost-distributed")
"""Trainer's own runtimes that have one bare job, and so say nothing of placement."""
_BARE_JOB = {"template": {"spec": {"containers": [{"name": _NODE}]}}}
_BARE = {"name": _NODE, "template": {"metadata": {"labels": {_STEP: "trainer"}}, "spec": _BARE_JOB}}


def _merged(base: Any, patch: Any, field: str = "") -> Any:
    if isinstance(base, dict) and isinstance(patch, dict):
        return base | {key: _merged(base.get(key), one, key) for key, one in patch.items() if one is not None}
    if field in _BY_NAME and base:
        base, patch = ({one["name"]: one for one in entries({field: own}, field)} for own in (base, patch))
        return list(_merged(base, patch).values())
    return patch


def _patches(spec: Raw) -> Iterator[Raw]:
    """What a TrainJob changes in its runtime's JobSet, as the releases of Trainer have spelled it."""
    yield {"metadata": {key: texts(spec, key) for key in ("labels", "annotations")}}
    for field in ("podSpecOverrides", "podTemplateOverrides"):
        for stated in entries(spec, field):
            own = {key: value for key, value in stated.items() if key != "targetJobs"}
            job = {"spec": {"template": {"spec": own} if field == "podSpecOverrides" else own}}
            jobs = [{"name": one["name"], "template": job} for one in entries(stated, "targetJobs")]
            yield {"spec": {"replicatedJobs": jobs}}
    for patch in entries(spec, "runtimePatches"):
        yield mapping(patch, "trainingRuntimeSpec", "template")


def _runtime(key: Key, spec: Raw, store: Store) -> Raw:
    reference = mapping(spec, "runtimeRef")
    kind = kinds.RUNTIME if reference.get("kind") == kinds.RUNTIME.name else kinds.CLUSTER_RUNTIME
    name = str(reference.get("name") or _SHIPPED[0])
    if raw := store.get(kind, key.namespace, name):
        if finding := next(findings(kind, raw), None):
            raise ValueError(f"{kind.name} {name}: {finding}")
        return mapping(raw, "spec")
    if kind is kinds.RUNTIME or name not in _SHIPPED or not mapping(spec, "trainer", "resourcesPerNode"):
        raise FieldError(spec, "runtimeRef", f"its {kind.name} {name} is not in the files. Add it")
    return {"mlPolicy": {"numNodes": 1}, "template": {"spec": {"replicatedJobs": [_BARE]}}}


def _size(job: Raw, step: str | None, policy: Raw, trainer: Raw) -> int:
    """Under MPI `numNodes` goes to the job named `node`, and otherwise to the trainer."""
    size = whole(mapping(job, "template", "spec"), "parallelism", 1)
    size = whole(policy, "numNodes", 1) if step == "trainer" and policy else size
    if policy.get("mpi") is None:
        return whole(trainer, "numNodes", size) if step == "trainer" else size
    if job["name"] != _NODE or trainer.get("numNodes") is None:
        return size
    return max(1, whole(trainer, "numNodes") - flag(mapping(policy, "mpi"), "runLauncherAsNode"))


def _apply(spec: Raw, policy: Raw, jobs: list[Raw]) -> None:
    """Give the jobs their sizes and resources. What Trainer would drop is an error."""
    trainer, has_nodes, has_resources = mapping(spec, "trainer"), False, False
    for job in jobs:
        step = texts(mapping(job, "template", "metadata"), "labels").get(_STEP)
        own, is_node = job["template"]["spec"], job["name"] == _NODE
        own["parallelism"] = own["completions"] = _size(job, step, policy, trainer)
        has_nodes |= step == "trainer" if policy.get("mpi") is None else is_node
        if step in ("trainer", "dataset-initializer", "model-initializer"):
            job["replicas"] = 1
        if step == "trainer" or (is_node and flag(mapping(policy, "mpi"), "runLauncherAsNode")):
            for one in entries(mapping(own, "template", "spec"), "containers"):
                if one.get("name") == _NODE:
                    stated = mapping(one, "resources")
                    one["resources"] = _merged(stated, mapping(trainer, "resourcesPerNode"))
                    has_resources = True
    for field, is_used in (("numNodes", has_nodes), ("resourcesPerNode", has_resources)):
        if trainer.get(field) not in (None, 1, {}) and not is_used:
            needed = f"a job with the label {_STEP}: trainer, and a container named {_NODE}"
            raise FieldError(trainer, field, f"Trainer would drop {field}: its runtime needs {needed}")


def _pod_group(key: Key, policy: Raw, job_set: Raw) -> dict[Key, Raw]:
    """Every pod joins it."""
    jobs = entries(job_set["spec"], "replicatedJobs")
    spec: Raw = {"minMember": sum(map(stages.pods_in, jobs))}
    if policy.get("volcano") is not None:
        kind, mark = kinds.VOLCANO_GROUP, {"annotations": {"scheduling.k8s.io/group-name": key.name}}
        classes = [stages.pod_spec_of(job).get("priorityClassName") for job in jobs]
        spec["priorityClassName"] = next(filter(None, reversed(classes)), None)
        spec["queue"] = texts(job_set["metadata"], "annotations").get("scheduling.volcano.sh/queue-name")
        spec["networkTopology"] = mapping(policy, "volcano", "networkTopology")
    elif policy.get("coscheduling") is not None:
        kind, mark = kinds.COSCHEDULING_GROUP, {"labels": {"scheduling.x-k8s.io/pod-group": key.name}}
    else:
        return {}
    for job in jobs:
        own = job["template"]["spec"]
        own["template"] = _merged(own["template"], {"metadata": mark})
    return {key._replace(kind=kind): {"spec": spec}}


def objects_of(key: Key, raw: Raw, store: Store) -> dict[Key, Raw]:
    spec = mapping(raw, "spec")
    runtime = _runtime(key, spec, store)
    job_set: Raw = {"spec": {}} | mapping(runtime, "template")
    names = {job["name"] for job in entries(mapping(job_set, "spec"), "replicatedJobs")}
    for patch in _patches(spec):
        for job in entries(mapping(patch, "spec"), "replicatedJobs"):
            if job["name"] not in names:
                raise FieldError(job, "name", f"its runtime has no job {quoted(job['name'])} to change")
        job_set = _merged(job_set, patch)
    job_set = orjson.loads(orjson.dumps(job_set))  # the runtime is shared
    _apply(spec, mapping(runtime, "mlPolicy"), entries(job_set["spec"], "replicatedJobs"))
    group = _pod_group(key, mapping(runtime, "podGroupPolicy"), job_set)
    return {key._replace(kind=kinds.JOB_SET): job_set} | group
