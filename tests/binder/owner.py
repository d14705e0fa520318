"""What someone sees who may read one namespace, while her Job waits behind another's."""

import json
import re
import time
from contextlib import contextmanager
from datetime import datetime

from closeknit.kube.client.connection import connect
from closeknit.kube.client.errors import ignoring
from closeknit.kube.client.fetching import list_all
from closeknit.kube.client.resources import EVENTS, JOBS, PODS
from closeknit.kube.client.writing import create
from deploy.local import objects
from deploy.local.control_plane import until

_RBAC = "rbac.authorization.k8s.io"


@contextmanager
def another_team(world):
    """It runs on a0 for two hours. Its next gang needs both nodes, for one hour."""
    reads = [{"apiGroups": ["", "batch"], "resources": ["events", "pods", "jobs"], "verbs": ["list"]}]
    role, her = {"apiGroup": _RBAC, "kind": "Role", "name": "her"}, {"kind": "ServiceAccount", "name": "her"}
    for one in (
        objects.made("v1", "Namespace", "secret-team"),
        objects.made("v1", "ServiceAccount", "her", "default"),
        objects.made(f"{_RBAC}/v1", "Role", "her", "default", rules=reads),
        objects.made(f"{_RBAC}/v1", "RoleBinding", "her", "default", roleRef=role, subjects=[her]),
    ):
        with ignoring(409):
            create(world.api, objects.resource_of(one), one)
    pods = objects.gang("secret-run", 1) + objects.gang("secret-next", 2)
    pods[0]["spec"]["nodeName"] = "a0"
    for pod, duration in zip(pods, ("2h", "1h", "1h"), strict=True):
        pod["metadata"] |= {"namespace": "secret-team", "annotations": {"closeknit.io/duration": duration}}
        pod["spec"]["priorityClassName"] = "urgent"
    try:
        yield world.submit(pods)
    finally:
        world.api.call("DELETE", PODS.path("secret-team"), {"gracePeriodSeconds": 0})


def check_what_she_sees(world, binder, job):
    """The Job is called `hers`, and has one pod."""
    world.nodes(2)
    with another_team(world):
        began, api = time.time(), connect(world.plane.kubeconfig_of("default", "her"))
        until(lambda: binder.metric("gpus", state="reserved") == 8, "a1 to be reserved")
        world.submit(job)

        def told(reason):
            about = {"fieldSelector": f"involvedObject.kind=Job,involvedObject.name=hers,reason={reason}"}
            return [event["message"] for event in list_all(api, EVENTS, "default", about)[0]]

        said = until(lambda: next((one for one in told("Waiting") if "should start" in one), None))
        assert "reserved for a job of another namespace" in said
        start = datetime.fromisoformat(re.search(r"at about (\S+),", said)[1]).timestamp()
        assert abs(start - began - 3 * 3600) < 300
        world.told("hers", "another namespace")
        assert "secret" not in json.dumps([list_all(api, kind, "default") for kind in (EVENTS, PODS, JOBS)])
        live = json.loads(binder.get("/live.json"))
        assert [row[0] for row in live["waiting"]["rows"]] == ["secret-team/secret-next", "default/hers"]
    until(lambda: told("Placed"), "the Job to hear that it has started")
