import base64
import json

import pytest

from closeknit.binder.steering import GATED
from closeknit.binder.webhook.admission import answer, needs_gate
from deploy.local import objects

GATE, THEIRS = {"name": "closeknit.io/placement"}, {"name": "kueue.x-k8s.io/admission"}
JOB = {"apiVersion": "batch/v1", "kind": "Job", "name": "j", "controller": True}


def pod(gpus, metadata=None, **spec):
    return {
        "kind": "Pod",
        "metadata": metadata or {},
        "spec": objects.pod_spec(gpus, "default-scheduler") | spec,
    }


@pytest.mark.parametrize(
    ("what", "gated"),
    [
        (pod(8), True),
        (pod(0), False),
        (pod(0, resourceClaims=[{"name": "gpus"}]), True),
        (pod(8, nodeName="a0"), False),
        (pod(8, schedulerName="volcano"), False),
        (pod(8, schedulerName="closeknit"), False),
        (pod(8, {"ownerReferences": [JOB | {"kind": "DaemonSet"}]}), False),
        (pod(0, {"ownerReferences": [JOB], "labels": {"batch.kubernetes.io/job-name": "j"}}), False),
        (pod(0, {"ownerReferences": [JOB], "labels": {"kueue.x-k8s.io/podset": "main"}}), False),
        (pod(0, {"ownerReferences": [JOB], "labels": {"jobset.sigs.k8s.io/jobset-name": "s"}}), True),
        (pod(8, containers="broken"), False),
    ],
)
def test_which_pods_are_gated(what, gated):
    assert needs_gate(what) is gated


def patched(object):
    response = answer({"request": {"uid": "u", "object": object}})["response"]
    assert response["allowed"]
    return {one["path"]: one["value"] for one in json.loads(base64.b64decode(response.get("patch", "W10=")))}


def test_the_gate_joins_what_the_pod_has():
    assert patched(pod(8, {"annotations": {"a": "b"}}, schedulingGates=[THEIRS])) == {
        "/spec/schedulingGates": [THEIRS, GATE],
        "/metadata/annotations": {"a": "b", GATED: "true"},
    }


def test_when_called_again_it_takes_off_only_its_own_gate_from_a_pod_that_has_changed():
    ours = {"annotations": {GATED: "true"}}
    assert patched(pod(8, ours, schedulingGates=[GATE])) == {}
    assert patched(pod(0, schedulingGates=[GATE])) == {}
    moved = pod(8, ours, schedulingGates=[THEIRS, GATE], schedulerName="hami-scheduler")
    assert patched(moved) == {"/spec/schedulingGates": [THEIRS]}
