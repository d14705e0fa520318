"""The world in gate mode: the chart with `mode=gate`, the real kube-scheduler, and a labelled namespace."""

import signal
from contextlib import contextmanager

import pytest

from closeknit.kube.client.resources import PODS
from deploy.local import objects
from deploy.local.control_plane import until
from tests.binder.world import World

GATE, KUBE = {"name": "closeknit.io/placement"}, "default-scheduler"
VALUES = {"mode": "gate"}


class SteeredWorld(World):
    def steering(self, *flags, **how):
        """A binder, once the API server calls its webhook."""
        binder = self.binder(*flags, **how).ready()
        until(lambda: binder.logged("steering"), "the webhook to be called")
        return binder

    def gated(self, gang=None):
        pods = self.pods(gang) if gang else self.all(PODS)
        return [pod for pod in pods if GATE in pod["spec"].get("schedulingGates", ())]

    def pins(self, gang):
        """By rank, the nodes that its pods require by name."""
        return [name for pod in self.pods(gang) if (name := required_node(pod))]

    def reason(self, gang, words):
        """The reason of the condition that has these words."""
        message = self.told(gang, words)
        said = (one for pod in self.pods(gang) for one in pod["status"]["conditions"])
        return next(one["reason"] for one in said if one.get("message") == message)

    @contextmanager
    def scheduler_paused(self):
        (process := self.plane.processes["kube-scheduler"]).send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            process.send_signal(signal.SIGCONT)

    @contextmanager
    def scheduler_down(self):
        """Unlike a paused one, it knows of all that has happened before it binds again."""
        self.plane.stop("kube-scheduler")
        try:
            yield
        finally:
            self.plane.start_scheduler()


def required_node(pod):
    affinity = pod["spec"].get("affinity", {}).get("nodeAffinity", {})
    terms = affinity.get("requiredDuringSchedulingIgnoredDuringExecution", {}).get("nodeSelectorTerms", [{}])
    return terms[0].get("matchFields", [{"values": [None]}])[-1]["values"][0]


def bare(name, size, gpus=8, dra=False, **spec):
    """A gang of pods that nothing would make again."""
    made = objects.gang(name, size, gpus, dra, KUBE)
    return [one | {"spec": one["spec"] | spec} if one["kind"] == "Pod" else one for one in made]


def gated_job(name, size, **spec):
    """With the gate in its template, so that it can be submitted before a binder runs."""
    job = objects.plain_job(name, size, template=spec.pop("template", None))
    job["spec"]["template"]["spec"] |= {"schedulingGates": [GATE], **spec}
    return job


@pytest.fixture(scope="module")
def installed(chart, control_plane, rendered):
    chart.install(VALUES)
    control_plane.start_scheduler()
    claims = "/apis/resource.k8s.io/v1/namespaces/default/resourceclaimtemplates"
    objects.submit(control_plane.api, [objects.claim_template(f"gpus-{n}", n) for n in (4, 8)])
    yield chart.render(VALUES)
    control_plane.stop("kube-scheduler")
    control_plane.api.call("DELETE", claims)
    objects.steer(control_plane.api, "default", None)
    chart.upgrade({"mode": "bind"}, "--install", "--reset-values", "--no-hooks")


@pytest.fixture
def world(control_plane, installed, tmp_path):
    objects.steer(control_plane.api, "default")
    world = SteeredWorld(control_plane, installed, tmp_path)
    yield world
    world.close()
