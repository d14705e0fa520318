"""Claims, as the allocator of kube-scheduler would answer them."""

import pytest

from closeknit.adapters.core.source import InputWarning
from tests.adapters.kubernetes.builders import (
    DRA,
    GPU,
    HOST,
    RACK,
    allocations,
    claim,
    claiming,
    device,
    device_class,
    dra_node,
    from_files,
    gang,
    gpu,
    holds,
    made,
    node,
    places,
    pod,
    request,
    resource_slice,
    selectors,
    solved,
    translated,
)

NVIDIA = "device.attributes['gpu.nvidia.com']"
TAINT = {"key": "xid", "effect": "NoSchedule"}
IMPLICIT = "deviceclass.resource.kubernetes.io/"
ALL = {"count": None, "allocationMode": "All"}


def gpus(name, count, **fields):
    return dra_node(name, [gpu(n) for n in range(count)], **fields)


def first_of(**options):
    listed = [request(**stated)["exactly"] | {"name": name} for name, stated in options.items()]
    return {"name": "g", "firstAvailable": listed}


TWO_OR_ONE = first_of(two={"count": 2}, one={})


def answer(*objects, **fields):
    return allocations(*objects, device_class(), claiming("p", **fields)).get("p")


def test_first_available_is_decided_on_the_nodes_that_the_pod_may_use():
    asked = claim("p", TWO_OR_ONE)
    assert answer(gpus("a", 1), gpus("b", 2), asked) == ["g/two=b/gpu-0", "g/two=b/gpu-1"]
    assert answer(gpus("a", 1), gpus("b", 2, taints=[TAINT]), asked) == ["g/one=a/gpu-0"]
    assert answer(gpus("a", 1), gpus("b", 2), asked, nodeSelector={HOST: "a"}) == ["g/one=a/gpu-0"]
    busy = pod("busy", 0, "b", requests={"cpu": 64})
    assert answer(gpus("a", 1), gpus("b", 2), busy, asked, requests={"cpu": 1}) == ["g/one=a/gpu-0"]


def test_a_rule_that_closes_the_nodes_of_the_first_alternative_leads_to_the_next():
    rule = [{"topologyKey": HOST, "labelSelector": {"matchLabels": {"app": "x"}}}]
    apart = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": rule}}
    asked = claim("p", first_of(three={"count": 3}, two={"count": 2}, one={}))
    cluster = gpus("a", 1), gpus("b", 3), pod("x", 0, "b", {"app": "x"}), asked
    assert answer(*cluster, affinity=apart) == ["g/one=a/gpu-0"]
    objects = *cluster, device_class(), pod("y", 0, "a", {"app": "x"}), claiming("p", affinity=apart)
    assert places(*objects) == {} and translated(*objects).round.gangs[-1].roles[0].gpus == 3


def test_pods_of_one_round_and_of_one_gang_get_unlike_alternatives():
    cluster = gpus("a", 1), gpus("b", 2), device_class(), claim("p", TWO_OR_ONE), claim("q", TWO_OR_ONE)
    joined = {f"pod-group.scheduling.sigs.k8s.io/{k}": v for k, v in (("name", "g"), ("min-available", "2"))}
    for labels in ({}, joined):
        found = allocations(*cluster, [claiming(name, labels=labels) for name in "pq"])
        assert sorted(map(len, found.values())) == [1, 2]


def test_a_gang_takes_the_alternative_that_keeps_its_required_level():
    nodes = [
        gpus(f"r{rack}n{n}", size, labels={RACK: f"r{rack}"})
        for rack, n, size in ((0, 0, 2), (1, 0, 2), (2, 0, 1), (2, 1, 1), (2, 2, 1))
    ]
    template = made(DRA, "ResourceClaimTemplate", "t", spec={"spec": claim("t", TWO_OR_ONE)["spec"]})
    marks = {"annotations": {"kueue.x-k8s.io/podset-required-topology": RACK}}
    pods = gang("g", 3, gpus=0, resourceClaims=[{"name": "c", "resourceClaimTemplateName": "t"}], **marks)
    (placement,) = solved(from_files(nodes, template, pods)).placements
    assert sorted(one.node for one in placement.pods) == ["r2n0", "r2n1", "r2n2"]


def test_alternatives_are_chosen_where_another_file_gives_the_network():
    fabric = "SwitchName=s0 Nodes=a\nSwitchName=s1 Nodes=b\nSwitchName=top Switches=s[0-1]\n"
    asking = claiming("p", annotations={"kueue.x-k8s.io/podset-required-topology": "leaf"})
    objects = gpus("a", 1), gpus("b", 2, taints=[TAINT]), asking, claim("p", TWO_OR_ONE)
    (placement,) = solved(from_files(*objects, **{"topology.conf": fabric})).placements
    assert placement.pods[0].devices == {"g/one": ("gpu-0",)}


def test_counters_decide_between_a_gpu_and_its_partition():
    def drawing(amount):
        return {"consumesCounters": [{"counterSet": "g0", "counters": {"memory": {"value": amount}}}]}

    halves = [device(name, fields=drawing("40Gi"), type="mig") for name in ("lo", "hi")]
    counters = [{"name": "g0", "counters": {"memory": {"value": "80Gi"}}}]
    cluster = (
        node("a", 0),
        resource_slice("a", [gpu(0, fields=drawing("80Gi")), *halves], sharedCounters=counters),
        device_class("mig", type="mig"),
        claim("p", first_of(whole={}, half={"of": "mig"})),
    )
    assert answer(*cluster) == ["g/whole=a/gpu-0"]
    assert answer(*cluster, claim("old", on="a", has=["lo"])) == ["g/half=a/hi"]


@pytest.mark.parametrize(("named", "wanted"), [("g/big", "g/any"), ("g/any", "g/big"), ("g", None)])
def test_a_constraint_on_a_subrequest_binds_only_that_one(named, wanted):
    match = [{"matchAttribute": "resource.kubernetes.io/pcieRoot", "requests": [named]}]
    asked = claim("p", first_of(big={"count": 2}, any={"count": 2}), constraints=match)
    found = answer(dra_node("a", [gpu(0, pcieRoot="x"), gpu(1, pcieRoot="y")]), asked)
    assert found == (wanted and [f"{wanted}=a/gpu-0", f"{wanted}=a/gpu-1"])


def test_all_includes_tainted_devices_and_is_each_node_s_own_number():
    tainted = dra_node("a", [gpu(0), gpu(1, fields={"taints": [TAINT]})])
    assert answer(tainted, claim("p", request(**ALL))) is None
    assert len(answer(tainted, claim("p", request(**ALL, tolerations=[{"operator": "Exists"}])))) == 2
    assert answer(tainted, gpus("b", 1), claim("p", request(**ALL))) == ["gpus=b/gpu-0"]
    pods = [[claiming(name), claim(name, request(**ALL))] for name in "pq"]
    assert sorted(map(len, allocations(gpus("a", 2), gpus("b", 3), device_class(), pods).values())) == [2, 3]


@pytest.mark.parametrize(
    ("selector", "left"),
    [
        ({"deviceClassName": "nic"}, 2),
        ({"deviceClassName": "gpu.nvidia.com"}, 0),
        ({"selectors": selectors(f"{NVIDIA}.productName == 'T4'")}, 1),
        ({"driver": "dra.net"}, 2),
        ({}, 0),
        (None, 2),
    ],
)
def test_a_taint_rule_taints_what_it_selects(selector, left):
    rule = made(DRA, "DeviceTaintRule", "r", spec={"deviceSelector": selector, "taint": TAINT})
    classes = device_class(), device_class("nic", "dra.net", None)
    pods = [[claiming(name), claim(name)] for name in "pq"]
    assert len(places(dra_node("a", [gpu(0), gpu(1, model="T4")]), *classes, rule, pods)) == left


def test_a_claim_has_at_most_32_devices():
    assert len(answer(gpus("a", 40), claim("p", request(count=32)))) == 32
    assert len(answer(gpus("a", 40), claim("p", first_of(many={"count": 33}, few={"count": 3})))) == 3
    for requests in ([request(count=33)], [request(count=30), request("more", 3)], [request(**ALL)]):
        assert "32" in holds(gpus("a", 40), device_class(), claiming("p"), claim("p", *requests))["default/p"]


def test_a_claim_is_reserved_for_at_most_256_pods():
    cluster = gpus("a", 1, allocatable={"pods": "500"}), device_class()
    using = {"gpus": 0, "resourceClaims": [{"name": "c", "resourceClaimName": "c"}]}
    assert "no more than 256 pods" in holds(*cluster, claim("c"), gang("g", 257, **using))["default/g"]
    nearly_full = claim("c", on="a", has=["gpu-0"], users=[f"old-{n}" for n in range(254)])
    assert len(places(*cluster, nearly_full, gang("g", 3, minimum=2, **using))) == 2
    loners = [pod(f"p{n}", priority=n, **using) for n in range(3)]
    assert set(places(*cluster, nearly_full, loners)) == {"p1", "p2"}


def test_a_selector_that_fails_on_a_node_stops_only_the_pods_that_may_use_it():
    asked = claim("p", request(where=[f"{NVIDIA}.index == 0"]))
    good = dra_node("a", [gpu(0, index=0)])
    assert answer(good, gpus("b", 1), asked) is None
    assert answer(good, gpus("b", 1), asked, nodeSelector={HOST: "a"}) == ["gpus=a/gpu-0"]
    for closed in ({"taints": [TAINT]}, {"unschedulable": True}, {"allocatable": {"cpu": "1"}}):
        assert answer(good, gpus("b", 1, **closed), asked, requests={"cpu": 2}) == ["gpus=a/gpu-0"]


def test_a_selector_may_use_the_libraries_of_kubernetes():
    where = [f"{NVIDIA}.productName.find('[0-9]+') == '100' && [1, 2].sum() == 3 && isIP('10.0.0.1')"]
    assert answer(gpus("a", 1), claim("p", request(where=where))) == ["gpus=a/gpu-0"]


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize(
    ("slices", "cause"),
    [
        ([resource_slice("a", [gpu(0)], count=2)], "has 1 of its 2 ResourceSlices"),
        (
            [resource_slice("a", [gpu(0)], count=2, name=name) for name in "xy"],
            "lists the device gpu-0 twice",
        ),
    ],
)
def test_no_device_of_an_incomplete_or_invalid_pool_is_allocated(slices, cause, live):
    objects = node("a", 0), slices, device_class(), claiming("p"), claim("p")
    assert cause in translated(*objects, live=live).warnings[0]
    assert places(*objects, live=live) == {} and places(*objects, gpus("b", 1), live=live) == {"p": "b"}


@pytest.mark.parametrize("resource", [IMPLICIT + "gpu.nvidia.com", GPU, "example.com/card"])
def test_a_class_serves_extended_resources_from_the_devices_that_are_left(resource):
    devices = [gpu(0, fields={"taints": [TAINT]}), gpu(1), gpu(2)]
    named = device_class(extendedResourceName=None if resource.startswith(IMPLICIT) else resource)
    cluster = dra_node("a", devices), named, claim("old", on="a", has=["gpu-1"])
    pods = [pod(name, 0, requests={resource: 1}) for name in "pq"]
    (placement,) = solved(from_files(*cluster, pods)).placements
    assert placement.pods[0].gpus == ("gpu-2",)
    assert "only kube-scheduler makes the claim" in holds(*cluster, pods)["default/p"]


def test_a_plugin_serves_a_resource_on_some_nodes_and_a_class_on_others():
    fpgas = resource_slice("b", [device("f0")], "fpga.example.com")
    named = device_class("fpga", "fpga.example.com", None, extendedResourceName="example.com/fpga")
    cluster = node("a", 0, allocatable={"example.com/fpga": "1"}), node("b", 0), fpgas, named
    pods = [pod(name, 0, requests={"example.com/fpga": 1}) for name in "pqr"]
    assert sorted(places(*cluster, pods, live=False).values()) == ["a", "b"]
    assert list(places(*cluster, pods).values()) == ["a"]


def test_a_running_pod_holds_the_claim_of_its_extended_resource():
    status = {"extendedResourceClaimStatus": {"resourceClaimName": "made"}}
    old = pod("old", 0, "a", status=status, requests={IMPLICIT + "gpu.nvidia.com": 1})
    assert answer(gpus("a", 2), old, claim("made", on="a", has=["gpu-0"]), claim("p")) == ["gpus=a/gpu-1"]


@pytest.mark.parametrize(
    ("stated", "left"),
    [
        ({"resourceClaims": [{"name": "c", "resourceClaimTemplateName": "t"}]}, 1),
        ({"requests": {IMPLICIT + "gpu.nvidia.com": 1}}, 2),
        ({"resourceClaims": [{"name": "c", "resourceClaimName": "unknown"}]}, 0),
    ],
)
def test_the_devices_of_a_running_pod_are_taken_though_the_files_lack_its_claim(stated, left):
    template = made(DRA, "ResourceClaimTemplate", "t", spec={"spec": claim("t", request(count=2))["spec"]})
    pods = [[claiming(name), claim(name)] for name in "pqr"]
    with pytest.warns(InputWarning, match="are not in the files"):
        round = from_files(gpus("a", 3), template, pod("old", 0, "a", **stated), pods)
    assert len(solved(round).placements) == left
