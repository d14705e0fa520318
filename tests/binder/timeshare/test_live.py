"""On the real control plane, with the chart's rights, and real training processes on pretend GPUs."""

import subprocess
from contextlib import closing
from pathlib import Path

import pytest
import yaml

from benchmarks import leases
from closeknit.binder.timeshare.pod_leases import POD_LEASES
from closeknit.kube.client.connection import connect
from closeknit.kube.client.errors import ApiError
from closeknit.kube.client.resources import JOBS, PODS
from deploy.local import objects
from deploy.local.control_plane import free_port, until
from deploy.local.kubelet import token_of
from deploy.local.sharing import SharedCluster, Training, install
from tests.sampling import is_whole

EXAMPLE = Path(__file__).parents[3] / "examples" / "leases"


@pytest.fixture(scope="module")
def installed(chart, control_plane):
    return install(control_plane)


@pytest.fixture
def cluster(world, installed, tmp_path):
    with closing(SharedCluster(world.plane, installed, tmp_path)) as cluster:
        yield cluster


def write_lease(api, pod, namespace="default", metadata=None, **fields):
    uid = pod["metadata"]["uid"]
    owner = {"apiVersion": "v1", "kind": "Pod", "name": pod["metadata"]["name"], "uid": uid}
    lease = {"apiVersion": "closeknit.io/v1", "kind": "PodLease", **fields}
    lease["metadata"] = {"name": uid, "ownerReferences": [owner], **(metadata or {})}
    query = {"fieldManager": "test", "force": "true"}
    return api.call("PATCH", POD_LEASES.path(namespace, uid), lease, query, "application/apply-patch+yaml")


def as_pod(plane, pod):
    return connect(plane.write_kubeconfig(pod["metadata"]["uid"], token_of(plane, pod)))


@pytest.mark.proof
def test_jobs_finish_with_each_step_taken_once_although_the_binder_is_killed(cluster):
    """The sample's rounds are too few and too short to say anything about shares."""
    name, round, rounds, kills = ("equal", 20, 40, [13, 26]) if is_whole() else ("mixed", 3, 7, [2])
    case = leases.sized(leases.CASES[name], round * rounds)
    ran = leases.live(cluster, case, round, kills)
    assert ran.faults == []
    assert {run.model for run in ran.runs} == {"H100", "A100"}
    assert {0, 143} <= {run.code for run in ran.runs}
    assert len(cluster.logged("admitted")) == len(case.jobs)  # the successor had the books
    numbers = [line["number"] for line in cluster.logged("round") if "number" in line]
    assert numbers == sorted(numbers) and len({line["binder"] for line in cluster.logged("leading")}) > 1
    if is_whole():
        assert max(leases.errors(*ran.shares())) <= 0.1


def test_a_job_can_report_only_for_itself(cluster, world):
    pods = objects.gang("own", 2, gpus=1)
    own, other = world.submit(
        [pod | {"spec": pod["spec"] | {"serviceAccountName": "default"}} for pod in pods]
    )
    api, report = as_pod(world.plane, own), {"steps": 10, "seconds": 1}
    account = connect(world.plane.kubeconfig_of("default", "default"))

    def is_refused(api, pod, **how):
        try:
            write_lease(api, pod, **{"report": report} | how)
        except ApiError as error:
            assert error.status == 403, error
            return True
        return False

    until(lambda: is_refused(api, other), "the admission policy to be in force")
    write_lease(world.api, other, report={"steps": 1, "seconds": 1})
    assert is_refused(api, other) and is_refused(api, other, ended=True) and is_refused(account, own)
    assert is_refused(api, own, namespace="kube-public")
    assert is_refused(api, own, metadata={"ownerReferences": []})
    assert is_refused(api, own, metadata={"finalizers": ["example.com/stay"]})
    assert write_lease(api, own, report=report)["report"] == report
    with pytest.raises(ApiError, match="forbidden"):
        api.call("GET", POD_LEASES.path("default"))


def test_a_lease_ends_without_sigterm_and_nonsense_is_ignored_with_a_warning(cluster, world):
    cluster.kubelet.sends_sigterm = False
    cluster.add_nodes({"H100": [2]})
    silent = Training("silent", {"H100": 20}, annotations={"closeknit.io/weight": "1000"}).job()
    del silent["spec"]["template"]["spec"]["containers"][0]["env"]
    world.submit(silent, Training("a", {"H100": 20}).job(), Training("b", {"H100": 20}).job())
    until(lambda: len(world.all(PODS)) == 3, "the pods")
    [pod] = [pod for pod in world.all(PODS) if pod["metadata"]["name"].startswith("silent")]
    write_lease(as_pod(world.plane, pod), pod, report={"steps": -5, "seconds": 1})
    cluster.start_binder("--round=2s", "--policy=max_min_fairness_water_filling_perf")

    until(lambda: any("report of default/silent is ignored" in said for said in world.events("TimeSharing")))
    until(lambda: {run.job for run in cluster.kubelet.runs if run.code == 143} >= {"a", "b"}, "both to leave")
    until(lambda: world.journal().sharing["tenants"]["default/a"]["measured"], "a measurement")
    assert world.journal().sharing["tenants"]["default/silent"]["measured"] == {}
    assert not cluster.have_finished("a", "b")  # which raises if a retry was used


def test_gangs_with_dra_claims_take_turns_on_the_same_devices(cluster, world):
    cluster.kubelet.close()
    world.nodes(1, dra=True)
    spec = {"spec": objects.claim("", 8)["spec"]}
    world.submit(objects.made("resource.k8s.io/v1", "ResourceClaimTemplate", "leased", "default", spec=spec))
    claims = [{"name": "gpus", "resourceClaimTemplateName": "leased"}]
    world.submit(
        *(objects.job(n, 1, 0, {"closeknit.io/time-share": "true"}, resourceClaims=claims) for n in "ab")
    )
    cluster.start_binder("--round=2s")
    until(lambda: sum(line["gang"] == "default/a" for line in cluster.logged("bound")) > 1, "a second turn")
    assert {line["gang"] for line in cluster.logged("bound")} == {"default/a", "default/b"}
    assert not world.overcommits


def test_the_examples_manifest_is_accepted(control_plane):
    for one in yaml.safe_load_all((EXAMPLE / "job.yaml").read_text()):
        query = {"dryRun": "All", "fieldValidation": "Strict"}
        assert control_plane.api.call("POST", objects.resource_of(one).path("default"), one, query)["spec"]


@pytest.mark.proof
@pytest.mark.torch
def test_the_pytorch_example_ends_with_the_weights_of_an_unbroken_run(
    torch_python, torch_env, world, installed, tmp_path
):
    python, steps = torch_python, "6000"
    paths = {"python": python, "/app": str(EXAMPLE), "/checkpoints": str(tmp_path), "20000": steps}
    paths |= {"sine-0.sine": "127.0.0.1", "29500": str(free_port())}
    job = next(yaml.safe_load_all((EXAMPLE / "job.yaml").read_text()))
    job["metadata"]["namespace"] = "default"
    spec = job["spec"]["template"]["spec"]
    del spec["volumes"], spec["containers"][0]["volumeMounts"]
    spec["containers"][0]["env"] += [{"name": name, "value": value} for name, value in torch_env.items()]
    with closing(SharedCluster(world.plane, installed, tmp_path, paths)) as cluster:
        cluster.add_nodes({"H100": [1, 1]})
        world.submit(job)
        cluster.start_binder("--round=2s", "--solve-every=0")
        until(lambda: "starts" in "".join(map(Path.read_text, tmp_path.glob("sine-0-*.log"))), "a start", 900)
        world.submit(Training("rival", {"H100": 20}, ranks=2).job())
        until((tmp_path / "sine.pt").exists, "a checkpoint", 900)
        world.delete(JOBS, "rival")
        until(lambda: cluster.have_finished("sine"), "the job", 900)
    said = [line.split() for log in tmp_path.glob("sine-*.log") for line in log.read_text().splitlines()]
    starts, stops = ({int(line[-1]) for line in said if line[2:3] == [verb]} for verb in ("starts", "stops"))
    assert len(stops) > 1 and starts - {0} == stops - {0, int(steps)} != set()

    command = [python, EXAMPLE / "train.py", "--checkpoint", tmp_path / "whole.pt", "--steps", steps]
    env = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port()), "WORLD_SIZE": "2", **torch_env}
    ranks = [subprocess.Popen(command, env=env | {"RANK": rank}) for rank in "01"]
    assert [rank.wait(900) for rank in ranks] == [0, 0]
    same = "import torch; a, b = (torch.load(f)['model'] for f in ('sine.pt', 'whole.pt'))\n"
    same += "torch.testing.assert_close(a, b, rtol=0, atol=0)"
    subprocess.run([python, "-c", same], cwd=tmp_path, check=True)
    print("it resumed after the steps", sorted(starts - {0}))
