"""What an operator meets on a running cluster of 32 nodes, a0 to d7, with the chart's binder."""

import json
import subprocess
import sys
from itertools import groupby

import pytest

from closeknit.adapters.kubernetes.nodes.network.configmap import KEY, LABEL
from closeknit.kube.client.resources import CONFIG_MAPS, JOBS, NODES, PODS
from closeknit.kube.client.writing import delete
from closeknit.models import Round
from closeknit.planning.explain import explain
from deploy.local import objects
from deploy.local.control_plane import until
from deploy.local.objects import gang, job, made
from tests.binder.world import World

ALL = [f"{leaf}{index}" for leaf in "abcd" for index in range(8)]
LONG = {"closeknit.io/duration": "1d"}
"""Or else the binder learns from the other tests that gangs end within seconds, and lets it backfill."""
HIGH = {"priorityClassName": "urgent"}


@pytest.fixture(scope="module")
def running(control_plane, rendered, installed, tmp_path_factory):
    """One binder for all tests, with the default of no evictions. Only its timeouts are shorter.

    A Job replaces a failed pod after 10 s.
    """
    world = World(control_plane, rendered, tmp_path_factory.mktemp("cases"))
    world.submit(*(objects.node(name, name[0], f"s{int(name[0] > 'b')}") for name in ALL))
    world.binder("--patience=20m", "--not-ready-grace=1s", "--repair-timeout=14s", "--restart-hold=0")
    control_plane.start_scheduler()
    yield world
    control_plane.stop("kube-scheduler")
    world.close()


@pytest.fixture
def world(running):
    yield running
    running.clear_pods()
    for node in running.all(NODES):
        if node["status"]["conditions"][0]["status"] != "True":
            running.set_ready(node["metadata"]["name"], "True")
    assert not running.binders[0].logged("a pass failed")


def on(node):
    return {"nodeSelector": {"kubernetes.io/hostname": node}}


def outside(leaf):
    term = {"matchExpressions": [{"key": objects.LEAF, "operator": "NotIn", "values": [leaf]}]}
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}}


def lone(name, gpus, scheduler, **spec):
    [pod] = gang(name, 1, gpus, scheduler=scheduler)
    pod["spec"] |= spec
    return pod


def name_of(pod):
    return pod["metadata"]["name"]


def test_a_job_that_is_made_again_after_a_node_died_is_not_patient(world):
    world.submit(job("big", 16))
    before = world.bound("big", 16)
    world.occupy(*(name for name in ALL if name not in before and name[1] in "012"))
    world.set_ready(before[0], "Unknown")
    world.delete(JOBS, "big")
    until(lambda: not world.pods("big"))
    world.submit(job("big", 16))
    assert before[0] not in world.bound("big", 16)


def test_a_patient_gang_keeps_its_room_from_a_lower_priority(world):
    world.occupy(*(name for name in ALL if name[1] not in "67"))
    world.submit(job("patient", 8, **HIGH))
    world.told("patient", "worse place")
    world.submit(job("low", 2, annotations=LONG))
    world.told("low", "reserved for default/patient")
    assert not world.places("low")
    for index in range(6):
        world.delete(PODS, f"on-a{index}-0")
    assert world.bound("patient", 8) == ALL[:8]
    world.bound("low", 2)


@pytest.mark.parametrize("why", ["pinned", "admitted"])
def test_a_gang_that_is_pinned_or_that_kueue_has_admitted_binds_at_once(world, why):
    world.occupy(*(name for name in ALL if name not in ("a0", "b0")))
    pods = gang(why, 2)
    for pod, node in zip(pods, ("a0", "b0"), strict=True):
        pod["metadata"]["annotations"] = {"kueue.x-k8s.io/podset-preferred-topology": objects.LEAF}
        pod["spec"] |= on(node) if why == "pinned" else {}
        pod["metadata"]["labels"] |= {} if why == "pinned" else {"kueue.x-k8s.io/pod-group-name": why}
    world.submit(pods)
    assert world.bound(why, 2) == ["a0", "b0"]


def test_a_gang_is_mended_when_a_kubelet_dies_and_its_job_waits_for_the_pod_to_fail(world):
    train = job("pfp", 7, terminationGracePeriodSeconds=1)
    rule = {"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}
    train["spec"]["podFailurePolicy"] = {"rules": [rule]}
    world.submit(train)
    *kept, lost = world.bound("pfp", 7)
    for pod in world.pods("pfp"):
        world.set_status(PODS, name_of(pod), phase="Running")
    binder = world.binders[0]
    until(lambda: not world.journal().attempts)
    world.set_ready(lost, "Unknown")
    until(lambda: binder.logged("marked as failed"))
    until(lambda: len(places := world.places("pfp")) == 7 and lost not in places)
    assert world.places("pfp")[:6] == kept
    assert not world.get(JOBS, "pfp")["status"].get("failed")


def test_room_that_kube_scheduler_has_nominated_is_left_alone(world):
    slow = lone("slow", 4, "default-scheduler", nodeName="a0", terminationGracePeriodSeconds=600)
    world.submit(lone("fast", 4, "default-scheduler", nodeName="a0"), slow)
    world.submit(lone("low", 4, "closeknit", **on("a0")))
    world.told("low", "waits")
    world.submit(lone("vip", 8, "default-scheduler", **on("a0"), **HIGH))
    until(
        lambda: not world.get(PODS, "fast-0") and world.get(PODS, "vip-0")["status"].get("nominatedNodeName")
    )
    world.submit(gang("later", 1))
    world.bound("later", 1)
    assert not world.places("low")
    delete(world.api, PODS, world.get(PODS, "slow-0"), grace=0)
    assert world.bound("vip", 1) == ["a0"]


def test_the_indexes_of_a_job_that_is_no_gang_follow_the_fabric(world):
    world.occupy(*["a0", "a2", "a4", "b1", "b3", "c0", "c1", "c2", "c7", "d5"])
    plain = job("plain", 20)
    plain["spec"]["template"]["metadata"] = {}
    world.submit(plain)

    def leaves():
        pods = [
            pod for pod in world.all(PODS) if name_of(pod).startswith("plain") and "nodeName" in pod["spec"]
        ]
        pods.sort(key=lambda pod: int(pod["metadata"]["labels"][objects.RANK]))
        return len(pods) == 20 and [pod["spec"]["nodeName"][0] for pod in pods]

    order = until(leaves)
    assert len(list(groupby(order))) == len(set(order))
    assert len(list(groupby(leaf > "b" for leaf in order))) == 2


@pytest.mark.parametrize("kind", ["job", "bare"])
def test_pods_that_have_finished_and_been_deleted_do_not_block_a_replacement(world, kind):
    name = f"lt-{kind}"
    world.submit(job(name, 4) if kind == "job" else gang(name, 4))
    world.bound(name, 4)
    *finished, lost, kept = map(name_of, world.pods(name))
    for pod in finished:
        world.set_status(PODS, pod, phase="Succeeded")
        until(lambda pod=pod: not world.get(PODS, pod)["metadata"].get("finalizers"))
        world.delete(PODS, pod)
    until(lambda: len(world.memory().finished) == 2)
    assert not world.memory().broken
    world.delete(PODS, lost)
    world.submit(gang(name, 4)[2:3] if kind == "bare" else [])
    assert kept in map(name_of, until(lambda: len(world.places(name)) == 2 and world.pods(name)))


def test_gangs_give_their_nodes_back_when_kube_scheduler_has_preempted_a_member(world):
    """The Job has Kubernetes' default of six retries, and only the preempted pod uses one."""
    wide = job("wide", 24, affinity=outside("d"))
    del wide["spec"]["backoffLimit"]
    world.submit(wide)
    world.bound("wide", 24)
    world.submit(gang("bare", 8))
    world.bound("bare", 8)
    until(lambda: all(one.whole for one in world.journal().attempts))
    world.submit(*(lone(f"vip-{node}", 1, "default-scheduler", **on(node), **HIGH) for node in ("a0", "d0")))
    until(lambda: world.binders[0].metric("broken_gangs") == 2)
    until(lambda: not world.places("bare") and not world.places("wide") and len(world.pods("wide")) == 24)
    assert world.get(JOBS, "wide")["status"]["failed"] == 1


def test_a_snapshot_is_the_round_of_the_binder(world):
    network = {"switches": [{"name": "forged", "hosts": ALL}], "links": []}
    forged = made("v1", "ConfigMap", "forged", "default", data={KEY: json.dumps(network)})
    forged["metadata"]["labels"] = {LABEL: "true"}
    [forged] = world.submit(forged)
    world.occupy(*(name for name in ALL if name[1] not in "67"))
    world.submit(job("held", 8, **HIGH), gang("foreign", 1, scheduler="other"))
    world.told("held", "worse place")
    world.submit(job("behind", 2, annotations=LONG))
    world.told("behind", "reserved")

    def snapshot(*flags):
        command = [sys.executable, "-m", "closeknit", "snapshot", f"--kubeconfig={world.plane.kubeconfig}"]
        return Round.parse(json.loads(subprocess.check_output([*command, *flags], timeout=200)))

    try:
        round, whole = snapshot(), snapshot("--whole-cluster")
    finally:
        delete(world.api, CONFIG_MAPS, forged)
    assert round.levels == whole.levels == (objects.SPINE, objects.LEAF)
    assert (round.options.patience, round.options.repair_timeout) == (1200, 14)
    assert (round.eviction_allowance.per_hour, round.disruption_budgets) == (0, ())
    assert "reserved for default/held" in explain(round, "default/behind").model_dump_json()
    assert "default/foreign" in {one.name for one in whole.gangs} - {one.name for one in round.gangs}
