"""Which new pods get the gate, and the answer that gives it."""

import base64
import re

import orjson

from closeknit.adapters.kubernetes.objects.faults import FAULTS
from closeknit.adapters.kubernetes.objects.pods import PodInfo, scheduler_of
from closeknit.adapters.kubernetes.objects.requests import requests_of
from closeknit.adapters.kubernetes.objects.steering import GATE, is_gated, other_gates
from closeknit.adapters.kubernetes.workloads.dialects import MIXED_GANG_MARKS
from closeknit.binder.steering import GATED
from closeknit.kube.client.resources import Object

_KUBE_SCHEDULER = ("default-scheduler", "gke.io/optimize-utilization-scheduler")
"""Its profiles. GKE gives pods the second by itself. Other schedulers have gangs of their own."""
_MARKS = orjson.dumps(f"^({'|'.join(map(re.escape, MIXED_GANG_MARKS))})").decode()

MIGHT_NEED_GATE = f"""!has(object.spec.nodeName) && (has(object.spec.resourceClaims)
  || (object.spec.containers + object.spec.?initContainers.orValue([])).exists(
    one, one.?resources.?limits.orValue({{}}).exists(name, name.contains('/')))
  || [object.spec, object.metadata.?labels.orValue({{}}), object.metadata.?annotations.orValue({{}})].exists(
    fields, fields.exists(key, key.matches({_MARKS}))))"""
"""In CEL, for the API server. All other pods are created without a call to us."""


def needs_gate(raw: Object) -> bool:
    """One without GPUs does if it may be the launcher of pods that have some: the gang starts as one."""
    try:
        pod = PodInfo("", "", raw).read()
        if pod.node or pod.owner.get("kind") == "DaemonSet" or scheduler_of(pod.spec) not in _KUBE_SCHEDULER:
            return False
        if pod.spec.get("resourceClaims") or requests_of({}, pod.spec).gpus:
            return True
    except FAULTS:
        return False
    marks = [key for key in (*pod.labels, *pod.annotations, *pod.spec) if key.startswith(MIXED_GANG_MARKS)]
    is_queued_job = pod.owner.get("kind") == "Job" and all(key.startswith("kueue.") for key in marks)
    return bool(marks) and not is_queued_job


def answer(review: Object) -> Object:
    """To an AdmissionReview. It refuses nothing. Any object but a pod is the probe, and is only marked."""
    request = review["request"]
    response = {"uid": request["uid"], "allowed": True}
    object = request["object"]
    if patch := _gating(object) if object["kind"] == "Pod" else [_marking(object)]:
        response |= {"patchType": "JSONPatch", "patch": base64.b64encode(orjson.dumps(patch)).decode()}
    return {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}


def _gating(pod: Object) -> list[Object]:
    """We are called again if a later webhook has changed the pod, and may then take our gate off."""
    if is_gated(pod):
        is_wrong = GATED in (pod["metadata"].get("annotations") or {}) and not needs_gate(pod)
        return [_setting("/spec/schedulingGates", other_gates(pod))] if is_wrong else []
    if not needs_gate(pod):
        return []
    return [_setting("/spec/schedulingGates", [*other_gates(pod), {"name": GATE}]), _marking(pod)]


def _marking(object: Object) -> Object:
    return _setting("/metadata/annotations", (object["metadata"].get("annotations") or {}) | {GATED: "true"})


def _setting(path: str, value: object) -> Object:
    return {"op": "add", "path": path, "value": value}
