"""The proof. Whatever happens, once things settle no gang is partly bound, no claim has leaked, and nothing
is overcommitted. `make test` meets each fault once, and `make proof` at several moments."""

import random
import threading
import time

import pytest

from closeknit.kube.client.errors import ApiError
from closeknit.kube.client.resources import CLAIMS, NODES, PODS, Resource
from closeknit.kube.client.writing import create, delete, patch
from deploy.local import objects
from deploy.local.control_plane import until
from deploy.local.objects import gang, job, made

pytestmark = pytest.mark.proof


def test_the_api_server_restarts_in_mid_bind(world, variant):
    world.nodes(4, 4, dra=True)
    world.submit(gang("first", 4, dra=True))
    proxy = world.proxy()
    stopped = proxy.once(
        "after", ["bind", "allocation", "dry run"][variant], lambda _: world.plane.stop("kube-apiserver")
    )
    world.binder(proxy=proxy)
    try:
        assert stopped.wait(120)
    finally:
        world.plane.stop("kube-apiserver")
        world.plane.start_api_server()
    world.submit(gang("second", 4, dra=True))
    world.bound("first", 4)
    world.bound("second", 4)
    world.settles()


def test_a_node_is_deleted_in_mid_bind(world, variant):
    world.nodes(4)
    world.submit(job("train", 3))
    proxy = world.proxy()
    kind, nth = [("bind", 1), ("dry run", 1), ("bind", 3)][variant]
    deleted = proxy.once("before", kind, lambda _: world.delete(NODES, "a1"), nth)
    world.binder(proxy=proxy)
    assert deleted.wait(120)
    until(lambda: sorted(world.places("train")) == ["a0", "a2", "a3"])
    world.settles()


def test_a_pod_is_deleted_in_mid_bind_and_nothing_replaces_it(world, variant):
    world.nodes(3, dra=True)
    world.submit(gang("train", 3, dra=True))
    proxy = world.proxy()
    kind = ["bind", "allocation", "dry run"][variant]
    deleted = proxy.once("before", kind, lambda _: world.delete(PODS, "train-1"))
    world.binder("--bind-timeout=2s", proxy=proxy)
    assert deleted.wait(120)
    if kind == "bind":
        assert "could not be bound whole" in until(lambda: world.events("Evicted"))[0]
    else:
        world.told("train", "waits")
        assert len(world.pods("train")) == 2
    world.settles()
    assert not world.places("train")


def test_a_refusal_before_the_first_bind_rolls_back_and_one_after_it_is_mended_elsewhere(world):
    world.nodes(5, dra=True)
    world.submit(gang("train", 4, dra=True))
    proxy, refused = world.proxy(), {"allocation"}
    proxy.before = lambda kind, path: 403 if kind in refused and "train-2" in path else None
    binder = world.binder(proxy=proxy)
    until(lambda: binder.logged("rolled back") and not world.faults())
    assert "bind" not in proxy.seen
    proxy.once("before", "bind", lambda _: 403)
    world.bound("train", 4)
    assert binder.logged("broken off")
    assert "a4" in world.places("train")
    world.settles()


def test_a_policy_that_refuses_one_binding_keeps_its_whole_gang_waiting_and_nobody_else(world):
    world.nodes(6)
    world.submit(gang("banned", 20, 1), gang("free", 20, 1))
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods/binding"]}
    test = {"expression": "request.name != 'banned-17'", "message": "not that one"}
    api = "admissionregistration.k8s.io/v1"
    policy = {"matchConstraints": {"resourceRules": [rule]}, "validations": [test]}
    policies = Resource("ValidatingAdmissionPolicy", api, "validatingadmissionpolicies")
    policy = create(world.api, policies, made(api, policies.kind, "picky", spec=policy))
    spec = {"policyName": "picky", "validationActions": ["Deny"]}
    [binding] = world.submit(made(api, "ValidatingAdmissionPolicyBinding", "picky", spec=spec))

    def is_in_force():
        trial = {"metadata": {"name": "banned-17"}, "target": {"name": "a0"}}
        try:
            world.api.call("POST", PODS.path("default", "banned-17", "binding"), trial, {"dryRun": "All"})
        except ApiError:
            return True
        return False

    try:
        until(is_in_force)
        world.binder()
        world.bound("free", 20)
        world.told("banned", "not that one")
        assert not world.places("banned")
    finally:
        delete(world.api, policies, policy)
        delete(world.api, objects.resource_of(binding), binding)


def test_calls_are_throttled_and_answers_are_lost(world, variant):
    world.nodes(4, 4, dra=True)
    world.submit(*(gang(f"g{number}", 4, 4, dra=True) for number in range(4)))
    proxy, dice = world.proxy(), random.Random(variant)
    proxy.before = lambda kind, path: 429 if kind != "news" and dice.random() < 0.25 else None
    proxy.after = lambda kind, path: 504 if kind != "watch" and dice.random() < 0.2 else None
    world.binder(proxy=proxy)
    for number in range(4):
        world.bound(f"g{number}", 4)
    world.settles()


def test_our_own_writes_count_while_the_watch_is_silent(world):
    world.nodes(2)
    world.submit(gang("first", 2), gang("second", 2))
    proxy, speak = world.proxy(), threading.Event()
    proxy.before = lambda kind, path: speak.wait(120) and None if kind == "news" else None
    binder = world.binder(proxy=proxy)
    until(lambda: binder.metric("rounds_total") >= 2)
    speak.set()
    assert len(world.places("first") + world.places("second")) == 2
    world.settles()


def test_a_device_that_another_scheduler_takes_in_mid_commit_is_noticed_before_any_bind(world):
    world.nodes(2, dra=True)
    world.submit(gang("train", 2, dra=True))
    [claim] = world.submit(objects.claim("theirs", 1))
    result = {"request": "gpus", "driver": objects.DRIVER, "pool": "a1", "device": "gpu-0"}
    status = {"status": {"allocation": {"devices": {"results": [result]}}}}
    proxy = world.proxy()
    proxy.once("before", "finalizer", lambda _: patch(world.api, CLAIMS, claim, status, "status") and None)
    binder = world.binder(proxy=proxy)
    until(lambda: binder.logged("rolled back"))
    world.told("train", "GPU")
    assert "bind" not in proxy.seen
    world.delete(CLAIMS, "theirs")
    world.bound("train", 2)
    world.settles(raced=True)


def test_room_that_another_scheduler_takes_at_the_same_moment_is_yielded(world):
    world.nodes(3)
    world.submit(job("train", 2))
    rival = made("v1", "Pod", "rival", "default", spec=objects.pod_spec(8, "other") | {"nodeName": "a0"})
    proxy = world.proxy()
    proxy.once("before", "bind", lambda _: world.submit(rival) and None)
    binder = world.binder(proxy=proxy)
    until(lambda: sorted(world.places("train")) == ["a1", "a2"])
    assert world.overcommits
    assert binder.metric("evicted_pods_total") == 1
    world.settles(raced=True)


@pytest.mark.parametrize("dra", [False, True], ids=["plugin", "dra"])
def test_kube_scheduler_competes_for_the_same_nodes(world, variant, dra):
    world.nodes(6, 6, dra=dra)
    world.plane.start_scheduler()
    try:
        world.binder("--bind-timeout=2s").ready()
        world.submit(gang("warm", 1, 1, dra, "default-scheduler"))
        world.bound("warm", 1)
        dice = random.Random(variant)
        for wave in range(6):
            world.submit(gang(f"ours{wave}", 2, 4, dra))
            time.sleep(dice.uniform(0, 0.3))
            world.submit(gang(f"theirs{wave}", 2, 4, dra, "default-scheduler"))

        def is_decided():
            waiting = [pod for pod in world.all(PODS) if not pod["spec"].get("nodeName")]
            return all(pod["status"].get("conditions") for pod in waiting) and not world.faults()

        try:
            until(is_decided)
        except TimeoutError:
            pods = {
                pod["metadata"]["name"]: pod["spec"].get("nodeName") or pod["status"]
                for pod in world.all(PODS)
            }
            raise AssertionError((world.faults(), pods)) from None
        world.settles(raced=True)
        assert world.binders[0].metric("bound_pods_total")
    finally:
        world.plane.stop("kube-scheduler")


def test_a_claim_keeps_what_others_wrote_before_and_during_its_allocation(world):
    world.nodes(1, dra=True)
    claim, pod = gang("train", 1, dra=True)
    notes = {"kubectl.kubernetes.io/last-applied-configuration": "{}"}
    claim["metadata"]["annotations"] = notes
    claim, _ = world.submit(claim, pod)
    proxy, label = world.proxy(), {"metadata": {"labels": {"team": "a"}}}
    proxy.once("before", "finalizer", lambda _: patch(world.api, CLAIMS, claim, label) and None)
    world.binder(proxy=proxy)
    world.bound("train", 1)
    metadata = world.api.call("GET", CLAIMS.path_of(claim))["metadata"]
    assert notes.items() < metadata["annotations"].items() and metadata["labels"] == {"team": "a"}
    assert any("f:spec" in entry["fieldsV1"] for entry in metadata["managedFields"])
