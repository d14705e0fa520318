"""The chart, the controller and the Job on the real control plane. The test plays the kubelet."""

import sys
from urllib.request import urlopen

import pytest

from closeknit.adapters.kubernetes.nodes.network.configmap import fabric_in
from closeknit.discovery.controller import CRON_JOBS
from closeknit.discovery.schedule import job_for
from closeknit.kube.client.connection import connect
from closeknit.kube.client.errors import ApiError
from closeknit.kube.client.fetching import get, list_all
from closeknit.kube.client.resources import CONFIG_MAPS, EVENTS, JOBS, NODES, PODS, Resource
from closeknit.kube.client.writing import create, delete, patch
from deploy.local.chart import Chart
from deploy.local.control_plane import free_port, spawn, until
from tests.adapters.fabric.networks import rail_optimised

RELEASE = "closeknit-ib"
DEPLOYMENTS = Resource("Deployment", "apps/v1", "deployments")
VALUES = {
    "enabled": True,
    "nodeSelector": {"ib": True},
    "debounce": "1s",
    "retry": "1s",
    "latencies": {"leaf": "1us"},
}


class Cluster:
    def __init__(self, plane, fabric, folder):
        self.plane, self.api, self.fabric, self.folder = plane, plane.api, fabric, folder
        self.nodes, self.controllers = [], []

    def add_node(self, name):
        status = {"conditions": [{"type": "Ready", "status": "True"}]}
        self.nodes.append(
            create(self.api, NODES, {"metadata": {"name": name, "labels": {"ib": "true"}}, "status": status})
        )

    def as_in(self, pod_spec):
        """The container's arguments, with its ServiceAccount's rights."""
        kubeconfig = self.plane.kubeconfig_of(RELEASE, pod_spec["serviceAccountName"])
        return [*pod_spec["containers"][0]["args"], f"--kubeconfig={kubeconfig}"]

    def start_controller(self):
        spec = get(self.api, DEPLOYMENTS, RELEASE, f"{RELEASE}-discovery")["spec"]["template"]["spec"]
        port = free_port()
        command = [sys.executable, "-m", "closeknit", *self.as_in(spec), "--host=127.0.0.1", f"--port={port}"]
        self.controllers.append(spawn(command, self.folder / "controller.log"))
        return f"http://127.0.0.1:{port}"

    def run_pod(self, number):
        """Of the Job with this number. Gives its node and its exit status."""
        of_job = {"labelSelector": f"job-name={RELEASE}-discovery-{number}"}
        (pod,) = until(lambda: list_all(self.api, PODS, RELEASE, of_job)[0], f"the pod of Job {number}")
        (self.folder / "latencies.json").write_text(pod["metadata"]["annotations"]["closeknit.io/latencies"])
        done = self.fabric.closeknit(
            *(word.replace("/etc/closeknit/", "") for word in self.as_in(pod["spec"]))
        )
        patch(
            self.api, PODS, pod, {"status": {"phase": "Failed" if done.returncode else "Succeeded"}}, "status"
        )
        pinned = pod["spec"]["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]
        return *pinned["nodeSelectorTerms"][0]["matchFields"][0]["values"], done.returncode

    def hosts(self):
        return len(fabric_in(get(self.api, CONFIG_MAPS, RELEASE, "closeknit-topology")).hosts)

    def hears(self, kind, reason):
        about = {"fieldSelector": f"involvedObject.kind={kind},reason={reason}"}
        return until(lambda: list_all(self.api, EVENTS, RELEASE, about)[0], reason)[-1]["message"]


@pytest.fixture(scope="module")
def release(chart, control_plane):
    release = Chart(control_plane.kubeconfig, RELEASE)
    release.install({"discovery": VALUES})
    return release


@pytest.fixture
def cluster(release, control_plane, fabric, tmp_path):
    made = Cluster(control_plane, fabric, tmp_path)
    yield made
    for controller in made.controllers:
        controller.kill()
        controller.wait()
    for node in made.nodes:
        delete(made.api, NODES, node)


def test_node_changes_keep_the_topology_current_and_a_bad_discovery_leaves_it(cluster, release, fabric):
    fabric.cable(rail_optimised(racks=2, hosts=2, rails=2, spines=2))
    cluster.start_controller()
    assert "ib=true" in cluster.hears("CronJob", "NoDiscoveryNode")
    cluster.add_node("gpu01")
    assert (cluster.run_pod(1), cluster.hosts()) == (("gpu01", 0), 4)

    # An upgrade keeps the data, and a standby takes over from a controller that is stopped.
    release.install({"discovery": VALUES | {"refresh": "5h"}})
    address = cluster.start_controller()
    cluster.controllers[0].terminate()
    assert (cluster.controllers[0].wait(60), cluster.hosts()) == (0, 4)

    fabric.cable(rail_optimised(racks=1, hosts=2, rails=2, spines=2))
    cluster.add_node("gpu02")
    assert (cluster.run_pod(2), cluster.hosts()) == (("gpu01", 2), 4)
    assert "2 of the 4 hosts" in cluster.hears("ConfigMap", "DiscoveryRefused")
    assert "failed on gpu01" in cluster.hears("CronJob", "DiscoveryFailed")

    fabric.cable([("gpu01 mlx5_0", "gpu02 mlx5_0")])
    assert (cluster.run_pod(3), cluster.hosts()) == (("gpu02", 2), 4)
    assert "shows no switch" in cluster.hears("ConfigMap", "DiscoveryFailed")

    fabric.cable(rail_optimised(racks=3, hosts=2, rails=2, spines=2))
    assert (cluster.run_pod(4), cluster.hosts()) == (("gpu01", 0), 6)
    kept = [f"{RELEASE}-discovery-{number}" for number in (2, 3, 4)]
    until(
        lambda: [job["metadata"]["name"] for job in list_all(cluster.api, JOBS, RELEASE)[0]] == kept,
        "pruning",
    )
    assert b'closeknit_discovery_jobs_total{outcome="failed"} 2.0' in urlopen(f"{address}/metrics").read()
    assert urlopen(f"{address}/readyz").status == 200


def test_the_job_may_touch_no_other_config_map(release, control_plane):
    api = connect(control_plane.kubeconfig_of(RELEASE, f"{RELEASE}-discover"))
    with pytest.raises(ApiError, match="forbidden"):
        get(api, CONFIG_MAPS, RELEASE, "another")


def test_the_controller_may_create_the_charts_job_and_no_other(release, control_plane):
    name = f"{RELEASE}-discovery"
    api = connect(control_plane.kubeconfig_of(RELEASE, name))
    cron_job = get(control_plane.api, CRON_JOBS, RELEASE, name)

    def is_refused(container=None, **pod):
        job = job_for(cron_job, "gpu01", "state", [])
        job["metadata"]["name"] = "trial"
        spec = job["spec"]["template"]["spec"]
        del spec["serviceAccount"]
        spec.update(pod)
        spec["containers"][0].update(container or {})
        try:
            api.call("POST", JOBS.path(RELEASE), job, {"dryRun": "All"})
        except ApiError as error:
            assert "a discovery Job" in error.message
            return True
        return False

    until(lambda: is_refused(serviceAccountName=f"{RELEASE}-binder"), "the admission policy to be in force")
    assert not is_refused()
    assert is_refused(hostPID=True) and is_refused(initContainers=[{"name": "first", "image": "other"}])
    for source in ({"secret": {"secretName": "token"}}, {"hostPath": {"path": "/data"}}):
        assert is_refused(volumes=[{"name": "latencies", **source}])
    for change in ({"image": "other"}, {"args": ["bind"]}, {"command": ["sh"]}, {"env": [{"name": "A"}]}):
        assert is_refused(change)


def test_with_a_device_plugin_every_pod_meets_the_restricted_standard(chart, control_plane):
    labels = {"pod-security.kubernetes.io/enforce": "restricted"}
    create(
        control_plane.api,
        Resource("Namespace", "v1", "namespaces"),
        {"metadata": {"name": "strict-discovery", "labels": labels}},
    )
    values = {
        "discovery": {"enabled": True, "rdmaResource": "rdma/hca", "nonRoot": True, "adapters": ["mlx5_0:1"]}
    }
    specs = {
        one["kind"]: one["spec"]
        for one in chart.render(values)
        if one["metadata"]["name"] == "closeknit-discovery" and "spec" in one
    }
    for template in (specs["Deployment"]["template"], specs["CronJob"]["jobTemplate"]["spec"]["template"]):
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p"}, "spec": template["spec"]}
        admitted = control_plane.api.call("POST", PODS.path("strict-discovery"), pod, {"dryRun": "All"})
    assert admitted["spec"]["containers"][0]["resources"]["limits"] == {"rdma/hca": "1"}
