"""Manifests that know nothing of closeknit, under the real API server and kube-scheduler."""

import json
import subprocess
import sys
from contextlib import suppress

from closeknit.kube.client.connection import connect
from closeknit.kube.client.errors import ApiError
from closeknit.kube.client.resources import CLAIMS, JOBS, PODS
from closeknit.kube.client.writing import delete, patch
from deploy.local import objects
from deploy.local.control_plane import until
from deploy.local.objects import made, plain_job
from tests.binder.owner import check_what_she_sees
from tests.binder.steered import GATE, KUBE, bare, gated_job

KUEUE = "kueue.x-k8s.io/"


def job_set(world, name, *roles):
    """With the Jobs that its controller would make. A role is a name, its Jobs, and one such Job."""
    replicated = [{"name": role, "replicas": n, "template": {"spec": job["spec"]}} for role, n, job in roles]
    own = made("jobset.x-k8s.io/v1alpha2", "JobSet", name, "default", spec={"replicatedJobs": replicated})
    [own] = world.submit(own)
    for role, count, job in roles:
        for index in range(count):
            labels = {"jobset-name": name, "replicatedjob-name": role, "job-index": str(index)}
            template = {"metadata": {"labels": {f"jobset.sigs.k8s.io/{k}": v for k, v in labels.items()}}}
            spec = job["spec"] | {"template": job["spec"]["template"] | template}
            world.submit(made("batch/v1", "Job", f"{name}-{role}-{index}", "default", spec=spec))
    return own


def devices(world, pod):
    claim = world.get(CLAIMS, pod["status"]["resourceClaimStatuses"][0]["resourceClaimName"])
    return [one["device"] for one in claim["status"]["allocation"]["devices"]["results"]]


def test_jobs_and_job_sets_land_on_the_planned_nodes_and_devices_and_pods_elsewhere_are_untouched(world):
    """The leaves have 3, 4 and 5 nodes. With its first GPU taken, c4 has one whole NUMA node left."""
    for one in objects.definition("jobset.x-k8s.io", "v1alpha2", "JobSet"), made("v1", "Namespace", "other"):
        with suppress(ApiError):
            world.submit(one)
    world.nodes(3, 4, 5, dra=True)
    binder = world.steering()

    world.submit(plain_job("train", 4, template="gpus-8"))
    assert world.bound("train", 4) == world.pins("train") == ["b0", "b1", "b2", "b3"]

    with world.scheduler_paused():
        launcher, workers = plain_job("", 1, gpus=0), plain_job("", 2, template="gpus-8")
        for job in launcher, workers:
            del job["spec"]["template"]["spec"]["subdomain"]
        own = job_set(world, "set", ("launcher", 1, launcher), ("worker", 2, workers))
        until(lambda: len(world.pins("set-worker-1")) == 2 and world.pins("set-launcher-0"))
        world.submit(plain_job("next", 3, template="gpus-8"))  # pinned pods hold their room
        assert until(lambda: len(pins := world.pins("next")) == 3 and pins) == ["a0", "a1", "a2"]
    assert world.bound("set-worker-0", 2) + world.bound("set-worker-1", 2) == ["c0", "c1", "c2", "c3"]
    assert world.bound("set-launcher-0", 1) == world.pins("set-launcher-0")

    [taken] = world.submit(objects.claim("taken", 1))
    result = {"request": "gpus", "driver": objects.DRIVER, "pool": "c4", "device": "gpu-0"}
    patch(world.api, CLAIMS, taken, {"status": {"allocation": {"devices": {"results": [result]}}}}, "status")
    world.submit(plain_job("half", 1, template="gpus-4"))
    assert world.bound("half", 1) == ["c4"]
    assert devices(world, world.pods("half")[0]) == ["gpu-4", "gpu-5", "gpu-6", "gpu-7"]
    world.delete(CLAIMS, "taken")

    spec = objects.pod_spec(8, KUBE)
    for pod in (
        made("v1", "Pod", "p", "other", spec=spec),
        made("v1", "Pod", "p", "default", spec=objects.pod_spec(0, KUBE)),
    ):
        admitted = world.api.call("POST", PODS.path(pod["metadata"]["namespace"]), pod, {"dryRun": "All"})
        assert "schedulingGates" not in admitted["spec"] and "annotations" not in admitted["metadata"]

    world.submit(objects.gang("direct", 1, 0))
    world.bound("direct", 1)
    world.settles()
    assert not world.gated() and not binder.logged("let go")
    command = [sys.executable, "-m", "closeknit", "snapshot", f"--kubeconfig={world.plane.kubeconfig}"]
    gangs = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["gangs"]
    assert [len(gang["roles"]) for gang in gangs if gang["name"] == "default/train"] == [1]
    delete(world.api, objects.resource_of(own), own)


def test_only_a_gang_that_lacks_nodes_is_unschedulable_and_it_starts_when_they_come(world):
    """The cluster has room for 4. `patient` would span two leaves, for as long as a0 is taken."""
    world.nodes(3, 2)
    world.occupy("a0")
    world.steering("--patience=20m")
    direct = objects.gang("direct", 3)
    world.submit(plain_job("large", 6), plain_job("patient", 3), direct)
    assert world.reason("large", "room for") == "Unschedulable"
    assert world.reason("patient", "waits") == "SchedulingGated"
    assert world.reason("direct", "waits") == "Waiting"
    assert len(world.gated("large")) == 6 and not world.places("large")
    world.delete(JOBS, "patient")
    for pod in direct:
        world.delete(PODS, pod["metadata"]["name"])
    world.submit(*(objects.node(f"c{index}", "c") for index in range(6)))
    world.bound("large", 6)
    world.settles()


def test_under_kueue_a_gang_waits_for_admission_and_keeps_the_hosts_that_it_is_given(world):
    world.nodes(2, 3)
    world.steering("--patience=20m", "--repair-timeout=1s")
    theirs = [{"name": f"{KUEUE}topology"}]
    for name, size in ("hosts", 2), ("quota", 3):
        job = plain_job(name, size)
        job["spec"]["template"]["metadata"] = {"labels": {f"{KUEUE}podset": "main"}}
        job["spec"]["template"]["spec"]["schedulingGates"] = theirs
        world.submit(job)
    until(lambda: len(world.gated()) == 5)
    assert all(pod["spec"]["schedulingGates"] == [*theirs, GATE] for pod in world.gated())

    for pod, host in zip(world.pods("hosts"), ("b2", "a1"), strict=True):
        released = {"schedulingGates": [GATE], "nodeSelector": {"kubernetes.io/hostname": host}}
        patch(world.api, PODS, pod, {"spec": released})
    assert world.bound("hosts", 2) == ["b2", "a1"]
    assert len(world.gated("quota")) == 3
    for pod in world.pods("quota"):
        patch(world.api, PODS, pod, {"spec": {"schedulingGates": [GATE]}})
    assert sorted(world.bound("quota", 3)) == ["a0", "b0", "b1"]  # across two leaves, with no patience
    world.settles()


def test_a_gang_that_kueue_has_admitted_waits_neither_for_a_reservation_nor_for_our_view_of_its_hosts(world):
    world.nodes(2, 2)
    world.occupy("a0")
    world.steering("--starvation-after=1s")
    world.submit(plain_job("starving", 4))
    until(lambda: any(one.nodes for one in world.journal().reservations))
    labels = {"labels": {f"{KUEUE}podset": "main"}}
    admitted = plain_job("admitted", 1)
    admitted["spec"]["template"]["metadata"] = labels
    world.submit(plain_job("other", 1), admitted)
    assert world.bound("admitted", 1) == world.pins("admitted") == ["a1"]
    assert world.reason("other", "reserved") == "SchedulingGated"

    world.delete(JOBS, "admitted")
    for pod, host in zip(pods := bare("hosts", 2), ("a1", "b0"), strict=True):
        pod["metadata"]["labels"] |= labels["labels"]
        pod["metadata"]["annotations"] = {f"{KUEUE}podset-required-topology": objects.LEAF}
        pod["spec"]["nodeSelector"] = {"kubernetes.io/hostname": host}
    world.submit(pods)
    assert world.bound("hosts", 2) == ["a1", "b0"]


def test_what_closeknit_will_not_place_goes_to_kube_scheduler(world):
    world.nodes(4)
    binder = world.steering("--repair-timeout=3s")
    odd = plain_job("odd", 1)
    odd["spec"]["template"]["metadata"] = {"annotations": {"closeknit.io/gpu-modles": "H100"}}
    world.submit(odd, bare("short", 3)[:2], bare("cpus", 2, 0), plain_job("large", 5))
    for gang, size in ("odd", 1), ("short", 2), ("cpus", 2):
        world.bound(gang, size)
        assert not any("affinity" in pod["spec"] for pod in world.pods(gang))
    assert "only 2 of the 3 pods" in " ".join(until(lambda: len(said := world.events("LetGo")) == 2 and said))

    assert len(world.gated("large")) == 5
    objects.steer(world.api, "default", None)
    until(lambda: not world.gated())
    until(lambda: binder.metric("let_go_pods_total") == 8)


def test_kube_scheduler_still_preempts_for_a_gang_of_higher_priority_but_only_if_all_of_it_fits(world):
    world.nodes(1, 2)
    world.submit(*(bare(f"on-{node}", 1, nodeName=node) for node in ("a0", "b0", "b1")))
    binder = world.steering()
    world.submit(gated_job("large", 4, priorityClassName="urgent"))
    world.told("large", "waits")
    assert len(world.all(PODS)) == 7
    world.submit(gated_job("high", 2, priorityClassName="urgent"))
    assert world.bound("high", 2) == ["b0", "b1"]
    assert world.places("on-a0") and not binder.metric("evicted_pods_total", cause="planned")
    world.settles()

    world.delete(JOBS, "large")
    until(lambda: not world.pods("large"))
    world.submit(objects.node("c0", "c"), objects.node("c1", "c"))
    world.submit(*(bare(f"on-{node}", 1, nodeName=node) for node in ("c0", "c1")))
    world.submit(
        gated_job("loose", 3, priorityClassName="urgent", subdomain=None)
    )  # its pods start one by one
    assert sorted(world.bound("loose", 3)) == ["a0", "c0", "c1"]


def test_a_gang_that_could_never_have_gpus_of_one_model_is_let_go(world):
    for name, model in ("a0", "H100"), ("a1", "A100"):
        [node] = objects.node(name, "a")
        node["metadata"]["labels"][objects.MODEL] = model
        world.submit(node)
    world.steering("--patience=20m")
    picky = plain_job("picky", 2)
    picky["spec"]["template"]["metadata"] = {"annotations": {"closeknit.io/mix-models": "false"}}
    world.submit(picky)
    world.told("picky", "waits")
    world.submit(plain_job("train", 2))
    world.bound("train", 2)
    assert len(world.gated("picky")) == 2


def test_the_binder_may_change_no_pod_but_those_that_it_holds(world):
    free, held = world.submit(bare("free", 1), bare("held", 1, schedulingGates=[GATE]))
    api = connect(world.plane.kubeconfig_of("closeknit", "closeknit-binder"))

    def refusal(pod, change):
        try:
            patch(api, PODS, pod, change, style="application/strategic-merge-patch+json", dry_run=True)
        except ApiError as error:
            return error.message
        return ""

    assert "only pods that it holds" in until(lambda: refusal(free, {"metadata": {"labels": {"a": "b"}}}))
    assert "no image" in refusal(held, {"spec": {"containers": [{"name": "main", "image": "other"}]}})


def test_the_owner_of_a_gated_job_sees_why_it_waits_and_until_when(world):
    check_what_she_sees(world, world.steering(), plain_job("hers", 1))
