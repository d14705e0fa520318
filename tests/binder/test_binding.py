"""What the binder does on a healthy cluster."""

import json
import time

from closeknit.adapters.kubernetes.nodes.network.configmap import KEY, LABEL
from closeknit.adapters.kubernetes.objects.kinds import VOLCANO_GROUP
from closeknit.kube.client.resources import CLAIMS, CONFIG_MAPS, PODS, VOLUME_CLAIMS, Resource
from closeknit.kube.client.writing import delete, patch
from closeknit.kube.kinds import served
from deploy.local import demo, objects
from deploy.local.chart import NAMESPACE
from deploy.local.control_plane import until
from deploy.local.objects import gang, job, made
from tests.binder.volumes import selected_node, volume, with_volume


def test_the_walk_of_the_manual(world):
    world.submit(demo.fake_nodes())
    binder = world.binder()
    told = demo.walk(world.api)
    assert [line.split()[1] for line in told.splitlines()[1:5]] == ["gpu-b0", "gpu-b1", "gpu-b2", "gpu-b3"]
    assert "wide waits" in told and "leaf" in told.splitlines()[-1]
    until(lambda: world.events("Scheduled") and world.events("FailedScheduling"))
    assert binder.metric("bound_pods_total") == 4
    assert binder.metric("waiting_gangs") == 1

    rounds = binder.metric("rounds_total")
    world.set_status(PODS, world.pods("llama")[0]["metadata"]["name"], phase="Running")
    until(lambda: not world.journal().attempts)
    assert binder.metric("rounds_total") == rounds, "an idle cluster costs no solves"

    binder.process.terminate()
    assert binder.process.wait(60) == 0


def test_a_gang_waits_until_it_is_complete_and_ungated_and_then_gets_the_places_of_its_ranks(world):
    world.nodes(2, 2)
    *first, last = gang("ring", 4)
    for pod, name in zip([*first, last], "zxyw", strict=True):
        pod["metadata"]["name"] = name
    last["spec"]["schedulingGates"] = [{"name": "example.com/admission"}]
    world.submit(first, gang("foreign", 1, scheduler="other"), gang("alias", 1, 0, scheduler="volcano"))
    world.binder("--scheduler-name=volcano")
    world.bound("alias", 1)
    world.told("ring", "3")
    [gated] = world.submit(last)
    world.told("ring", "gate")
    assert not world.places("ring")
    patch(world.api, PODS, gated, {"spec": {"schedulingGates": None}})
    assert world.bound("ring", 4) == ["a0", "a1", "b0", "b1"]
    assert not world.places("foreign")


def test_claims_get_exact_devices_and_are_freed_for_the_next_gang(world):
    world.nodes(2, dra=True)
    template = made("resource.k8s.io/v1", "ResourceClaimTemplate", "eight", "default")
    template["spec"] = {"spec": objects.claim("", 8)["spec"]}
    later = job("later", 2, 0, resourceClaims=[{"name": "gpus", "resourceClaimTemplateName": "eight"}])
    halves = gang("halves", 4, 4, dra=True)
    opaque = {"opaque": {"driver": objects.DRIVER, "parameters": {"sharing": "none"}}}
    halves[0]["spec"]["devices"]["config"] = [opaque]
    world.submit(template, halves)
    world.binder()
    assert world.bound("halves", 4) == ["a0", "a0", "a1", "a1"]
    for claim in world.all(CLAIMS):
        numa = {
            int(result["device"][-1]) // 4 for result in claim["status"]["allocation"]["devices"]["results"]
        }
        assert len(numa) == 1
    allocation = world.get(CLAIMS, "halves-0")["status"]["allocation"]
    assert allocation["devices"]["config"] == [opaque | {"source": "FromClaim"}]
    assert allocation["nodeSelector"]["nodeSelectorTerms"][0]["matchFields"][0]["values"] == ["a0"]
    world.submit(later)
    world.told("later", "GPU")
    for rank in range(4):
        world.delete(PODS, f"halves-{rank}")
    world.bound("later", 2)
    world.settles()


def test_volumes_pin_a_pod_or_are_provisioned_where_it_will_run(world):
    world.nodes(4)
    pinned, fresh = gang("pinned", 1), gang("fresh", 2)
    world.submit(with_volume(pinned[0], "old"), volume("old", "a3", "old"), with_volume(fresh[0], "new"))
    until(lambda: world.get(VOLUME_CLAIMS, "old")["status"]["phase"] == "Bound")
    world.submit(pinned)
    world.binder()
    assert world.bound("pinned", 1) == ["a3"]

    world.submit(fresh)
    refused = until(lambda: selected_node(world, "new"))
    world.told("fresh", "volumes")
    assert not world.places("fresh")
    change = {"metadata": {"annotations": {"volume.kubernetes.io/selected-node": None}}}
    patch(world.api, VOLUME_CLAIMS, world.get(VOLUME_CLAIMS, "new"), change)  # as a provisioner says no
    node = until(lambda: selected_node(world, "new"))
    assert node != refused
    world.submit(volume("new", node, "new"))
    assert world.bound("fresh", 2)[0] == node
    world.settles()


def test_a_pod_group_installed_later_is_read_and_given_its_status(world):
    world.nodes(2)
    world.binder("--scheduler-name=volcano").ready()
    groups = Resource("PodGroup", "scheduling.volcano.sh/v1beta1", "podgroups")
    [crd] = world.submit(objects.definition("scheduling.volcano.sh", "v1beta1", "PodGroup"))
    try:
        until(lambda: served(world.api, [VOLCANO_GROUP]))
        world.submit(made(groups.api_version, "PodGroup", "late", "default", spec={"minMember": 2}))
        until(lambda: world.get(groups, "late").get("status", {}).get("phase") == "Inqueue")
        pods = [
            made("v1", "Pod", f"late-{i}", "default", spec=objects.pod_spec(8, "volcano")) for i in range(2)
        ]
        for pod in pods:
            pod["metadata"]["annotations"] = {"scheduling.k8s.io/group-name": "late"}
        world.submit(pods)
        until(lambda: world.get(groups, "late")["status"]["phase"] == "Running")
        assert all(pod["spec"].get("nodeName") for pod in world.all(PODS))
    finally:
        world.api.call("DELETE", objects.resource_of(crd).path_of(crd))
        until(lambda: not served(world.api, [VOLCANO_GROUP]))


def test_a_change_of_the_network_is_picked_up(world):
    for name in "abcd":
        [node] = objects.node(name, "none")
        world.submit(node | {"metadata": {"name": name}})

    def wiring(*leaves):
        switches = [{"name": f"leaf-{hosts}", "hosts": list(hosts)} for hosts in leaves]
        links = [{"from": one["name"], "to": "spine"} for one in switches]
        return {"data": {KEY: json.dumps({"switches": [*switches, {"name": "spine"}], "links": links})}}

    network = made("v1", "ConfigMap", "wiring", NAMESPACE, **wiring("ab", "cd"))
    network["metadata"]["labels"] = {LABEL: "true"}
    [network] = world.submit(network)
    try:
        world.submit(job("trio", 3, annotations={"kueue.x-k8s.io/podset-required-topology": "leaf"}))
        world.binder()
        world.told("trio", "room for 2")
        patch(world.api, CONFIG_MAPS, network, wiring("b", "acd"))
        assert world.bound("trio", 3) == ["a", "c", "d"]
    finally:
        delete(world.api, CONFIG_MAPS, network)


def test_a_patient_gang_takes_a_worse_place_when_its_time_is_up_with_no_news(world):
    world.nodes(2, 2)
    taken = [gang(f"on-{node}", 1, scheduler="other")[0] for node in ("a0", "b0")]
    for pod in taken:
        pod["spec"]["nodeName"] = pod["metadata"]["name"][3:5]
    world.submit(taken)
    world.binder("--patience=3s").ready()
    began = time.time()
    world.submit(gang("patient", 2))
    assert world.bound("patient", 2) == ["a1", "b1"]
    assert time.time() - began > 2


def test_each_pod_gets_the_first_alternative_that_a_node_has_room_for(world):
    world.nodes(2, dra=True)
    wanted = gang("g", 3, dra=True)
    options = [{"name": f"of-{count}", "deviceClassName": objects.DRIVER, "count": count} for count in (6, 2)]
    for claim in wanted[::2]:
        claim["spec"]["devices"]["requests"] = [{"name": "gpus", "firstAvailable": options}]
    world.submit(wanted)
    world.binder()
    world.bound("g", 3)
    results = [claim["status"]["allocation"]["devices"]["results"] for claim in world.all(CLAIMS)]
    assert sorted([one["request"] for one in own] for own in results) == [
        ["gpus/of-2"] * 2,
        *[["gpus/of-6"] * 6] * 2,
    ]
    world.settles()


def test_replicas_are_bound_and_a_fraction_is_left_to_its_scheduler(world):
    (sliced,) = objects.node("a0", "a")
    sliced["metadata"]["labels"] |= {f"{objects.GPU}.count": "2", f"{objects.GPU}.replicas": "4"}
    (half,) = gang("half", 1, 0)
    half["metadata"]["annotations"] = {"gpu-fraction": "0.5"}
    world.submit(sliced, half, gang("first", 5, 1))
    world.binder()
    world.bound("first", 5)
    world.submit(gang("large", 4, 1), gang("last", 3, 1))
    world.bound("last", 3)
    world.told("large", "room for")
    world.told("half", "only by KAI's own scheduler")
    world.settles()
