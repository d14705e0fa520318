"""Volumes and spreads on a live cluster. No Deployment or StatefulSet controller runs, so pods are bare."""

from collections import Counter

import pytest

from closeknit.kube.client.fetching import get
from closeknit.kube.client.resources import PODS, VOLUME_CLAIMS, VOLUMES
from closeknit.kube.client.writing import delete, patch
from deploy.local import objects
from deploy.local.control_plane import until
from deploy.local.objects import gang
from tests.binder.volumes import LOCAL, selected_node, volume, with_volume

ZONE = "topology.kubernetes.io/zone"


@pytest.fixture
def zones(world):
    """The leaf a is the zone z0, and b is z1. Each has four nodes."""
    for leaf, zone in ("a", "z0"), ("b", "z1"):
        nodes = [objects.node(f"{leaf}{index}", leaf)[0] for index in range(4)]
        for node in nodes:
            node["metadata"]["labels"][ZONE] = zone
        world.submit(nodes)
    [local] = world.submit(LOCAL)
    yield world
    delete(world.api, objects.resource_of(local), local)


def replicas(app, count, **spec):
    """As a Deployment's: each is a gang of its own."""
    pods = [gang(f"{app}{index}", 1, 1)[0] for index in range(count)]
    for pod in pods:
        pod["metadata"]["labels"]["app"] = app
        pod["spec"] |= spec
    return pods


def nodes_of(world, app, count):
    def nodes():
        own = (pod for pod in world.all(PODS) if pod["metadata"]["labels"].get("app") == app)
        found = sorted(node for pod in own if (node := pod["spec"].get("nodeName")))
        return len(found) >= count and found

    return until(nodes, f"{count} pods of {app} to be bound")


def spread(app, otherwise, **fields):
    own = {"labelSelector": {"matchLabels": {"app": app}}, "whenUnsatisfiable": otherwise}
    return [{"maxSkew": 1, "topologyKey": ZONE} | own | fields]


def volume_of(world, claim):
    return world.get(VOLUME_CLAIMS, claim)["spec"].get("volumeName")


def test_spreads_give_what_kube_scheduler_gives(zones):
    """Two zones are fewer than minDomains, so the fewest count as 0 and each zone takes maxSkew pods."""
    hard = replicas("hard", 4, topologySpreadConstraints=spread("hard", "DoNotSchedule", minDomains=3))
    zones.submit(hard, replicas("soft", 8, topologySpreadConstraints=spread("soft", "ScheduleAnyway")))
    binder = zones.binder()
    assert Counter(node[0] for node in nodes_of(zones, "soft", 8)) == {"a": 4, "b": 4}
    until(lambda: binder.metric("waiting_gangs") == 2, "two pods to wait")
    assert [node[0] for node in nodes_of(zones, "hard", 2)] == ["a", "b"]


def test_bound_volumes_keep_their_zone_and_their_one_pod(zones):
    [zonal], rivals = replicas("zonal", 1), replicas("sole", 2)
    in_zone = volume("zonal", None, "zonal", of="")
    in_zone["metadata"]["labels"] = {ZONE: "z1"}
    claim, _ = (with_volume(pod, "sole", "ReadWriteOncePod", of="") for pod in rivals)
    zones.submit(in_zone, with_volume(zonal, "zonal", of=""), claim, zonal, rivals)
    zones.binder()
    zones.told("sole0", "sole is not bound")
    zones.submit(volume("sole", None, "sole", "ReadWriteOncePod", of=""))
    assert nodes_of(zones, "zonal", 1)[0].startswith("b")
    nodes_of(zones, "sole", 1)
    first, second = sorted(("sole0", "sole1"), key=zones.places, reverse=True)
    zones.told(second, f"pod {first}-0 uses its ReadWriteOncePod claim")
    zones.delete(PODS, f"{first}-0")
    zones.bound(second, 1)
    zones.settles()


def test_claims_get_local_volumes_where_their_pods_go(zones):
    """Only b1's volume holds the large claim. The gang needs two volumes, and one is left."""
    pods, pair = replicas("set", 2), gang("pair", 2)
    sizes = {"b0": "1Gi", "b1": "9Gi", "a3": "1Gi"}
    zones.submit(*(volume(node, node, of="local", size=size) for node, size in sizes.items()))
    pods[0]["spec"]["nodeSelector"] = {ZONE: "z1"}
    zones.submit(
        with_volume(pods[0], "small", of="local"), with_volume(pods[1], "large", of="local", size="5Gi")
    )
    zones.submit(pods)
    zones.binder()
    assert [zones.bound(name, 1) for name in ("set0", "set1")] == [["b0"], ["b1"]]
    assert [volume_of(zones, claim) for claim in ("small", "large")] == ["b0", "b1"]

    zones.submit(*(with_volume(pod, f"of-{rank}", of="local") for rank, pod in enumerate(pair)))
    zones.submit(pair)
    zones.told("pair", "volumes/local")
    assert "claimRef" not in get(zones.api, VOLUMES, None, "a3")["spec"]
    zones.submit(volume("a2", "a2", of="local"))
    assert zones.bound("pair", 2) == [volume_of(zones, claim) for claim in ("of-0", "of-1")]
    zones.settles()


def test_a_gang_of_many_nodes_keeps_its_places_while_its_shared_volume_is_made(zones):
    pods = gang("train", 3)
    claim, *_ = (with_volume(pod, "shared", "ReadWriteMany") for pod in pods)
    zones.submit(claim, pods)
    binder = zones.binder()
    node = until(lambda: selected_node(zones, "shared"))
    zones.told("train", "its places are held while it waits for its volumes")
    zones.submit(volume("shared", None, "shared", "ReadWriteMany"))
    assert node in zones.bound("train", 3)
    assert not binder.logged("rolled back")
    zones.settles()


def test_a_gang_takes_no_volume_if_a_rival_has_just_taken_one_of_them(zones):
    pods, proxy = gang("pair", 2), zones.proxy()
    stock = zones.submit(*(volume(node, node, of="local") for node in ("a0", "a1")))
    zones.submit(*(with_volume(pod, f"of-{rank}", of="local") for rank, pod in enumerate(pods)))
    zones.submit(pods)

    def steal(kind, path):
        if "/persistentvolumes/" in path and not stolen:
            other = next(one for one in stock if f"/{one['metadata']['name']}" not in path)
            theirs = {"spec": {"claimRef": {"namespace": "default", "name": "theirs"}}}
            stolen.append(patch(zones.api, VOLUMES, other, theirs))

    proxy.before, stolen = steal, []
    zones.binder(proxy=proxy)
    zones.told("pair", "volumes/local")
    assert [one["spec"]["claimRef"]["name"] for one in zones.all(VOLUMES) if "claimRef" in one["spec"]] == [
        "theirs"
    ]
    zones.settles()
