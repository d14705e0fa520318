import pytest

from closeknit.adapters.kubernetes.devices.dra.cel import Expression
from tests.adapters.kubernetes.builders import (
    DRA,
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
    only,
    places,
    pod,
    request,
    resource_slice,
    solved,
    translated,
)

NVIDIA = "device.attributes['gpu.nvidia.com']"
ROOT = [{"matchAttribute": "resource.kubernetes.io/pcieRoot"}]


def on_one_node(devices, *more):
    return allocations(dra_node("a", devices), device_class(), claiming("p"), *more).get("p")


@pytest.mark.parametrize(
    ("expression", "wanted"),
    [
        ("device.capacity['gpu.nvidia.com'].memory.compareTo(quantity('80Gi')) >= 0", True),
        ("device.capacity['gpu.nvidia.com'].memory == quantity('81920Mi')", True),
        ("device.capacity['gpu.nvidia.com'].memory.isGreaterThan(quantity('100G'))", False),
        (
            "device.capacity['gpu.nvidia.com'].memory.sub(quantity('79Gi')).asInteger() == 1073741824",
            True,
        ),
        (f"{NVIDIA}.cuda.isLessThan(semver('12.10.0')) && {NVIDIA}.cuda.minor() == 9", True),
        (f"{NVIDIA}.cuda.isGreaterThan(semver('12.9.0-rc.1'))", True),
        (f"{NVIDIA}.productName.lowerAscii().matches('^h1')", True),
        (f"cel.bind(g, {NVIDIA}, g.index == 3 && 'productName' in g)", True),
        (f"{NVIDIA}['index'] in [1, 2]", False),
        (f"{NVIDIA}.?absent.orValue(1) == 1 && !has(device.attributes['other.com'].x)", True),
        (f"size({NVIDIA}) == 4", True),
        (f"{NVIDIA}.productName.replace('H', 'A') == 'A100'", True),
    ],
)
def test_selectors(expression, wanted):
    one = gpu(0, index=3, cuda={"version": "12.9.0"})
    found = translated(
        dra_node("a", [one]), device_class(), claiming("p"), claim("p", request(where=[expression]))
    )
    assert only(found.round).hold == (
        None if wanted else "no device of any node answers its request gpus, for class gpu.nvidia.com"
    )


FORTY = str(list(range(40)))


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        (f"{NVIDIA}.absent == 1", 'fails on gpu-0 of a: Key not found in map : "absent"'),
        ("1 +", "Syntax error"),
        ("1 + 1", "neither true nor false"),
        ("".join(f"{FORTY}.all({x}, " for x in "abcde") + "true)))))", "budget"),
        ("cel.bind(s, 'ab', " + "cel.bind(s, s+s+s+s+s+s+s+s, " * 12 + "s == ''" + ")" * 13, "too large"),
        ("'aaaaaaaa'" + ".replace('a', 'aaaaaaaa')" * 12 + " == ''", "too large"),
        ("true || " * 2000 + "true", "longer than the limit"),
    ],
    ids=range(7),
)
def test_a_selector_that_fails_or_would_run_away_holds_only_its_gang(expression, cause):
    objects = (
        dra_node("a"),
        device_class(),
        claiming("p"),
        claim("p", request(where=[expression])),
        claiming("q"),
        claim("q"),
    )
    assert cause in holds(*objects)["default/p"]
    assert set(places(*objects)) == {"q"}


def test_a_selector_is_evaluated_once_for_each_description_and_alike_nodes_share_a_machine(monkeypatch):
    calls, evaluate = [], Expression._evaluate
    monkeypatch.setattr(Expression, "_evaluate", lambda *given: calls.append(1) or evaluate(*given))
    nodes = [dra_node(f"n{n}") for n in range(20)]
    nodes[3][1]["spec"]["devices"].reverse()
    asked = claim("p", request(where=[f"{NVIDIA}.productName != 'seen nowhere else'"]))
    round = translated(nodes, device_class(), claiming("p"), asked).round
    assert len(calls) <= 2 and len(round.machines) == 1
    assert (only(round).roles[0].gpus, only(round).roles[0].device_requests) == (1, ())


def test_a_claim_keeps_to_nodes_with_devices_and_a_resource_to_nodes_with_a_plugin():
    objects = dra_node("b"), node("a"), node("c"), device_class(), claiming("p"), claim("p"), pod("q", 1)
    placed = places(*objects)
    assert placed["p"] == "b" != placed["q"]


def test_only_the_newest_whole_generation_of_a_pool_counts():
    newer = resource_slice("a", [gpu(5)], generation=2)
    assert on_one_node([gpu(0)], claim("p"), newer) == ["gpus=a/gpu-5"]
    newer["spec"]["pool"]["resourceSliceCount"] = 2
    assert on_one_node([gpu(0)], claim("p"), newer) is None


def test_match_attribute_pairs_a_gpu_with_a_nic_of_another_driver():
    nics = resource_slice("a", [device("gpu-0", rdma=True, pcieRoot="y")], "dra.net")
    asked = claim("p", request(), request("nic", of="nics"), constraints=ROOT)
    answers = on_one_node(
        [gpu(0, pcieRoot="x"), gpu(1, pcieRoot="y")], nics, asked, device_class("nics", "dra.net", None)
    )
    assert answers == ["gpus=a/gpu-1", "nic=a/gpu-0"]


def test_all_takes_every_match_or_waits():
    every = claim("p", request(count=None, allocationMode="All", where=[f"{NVIDIA}.productName == 'H100'"]))
    devices = [gpu(0), gpu(1, model="T4"), gpu(2)]
    assert on_one_node(devices, every) == ["gpus=a/gpu-0", "gpus=a/gpu-2"]
    assert on_one_node(devices, every, claim("other", on="a", has=["gpu-2"])) is None


@pytest.mark.parametrize("count", [1, 2])
def test_first_available_falls_back_when_the_first_is_taken(count):
    def option(model, count):
        return request(count=count, where=[f"{NVIDIA}.productName == '{model}'"])["exactly"] | {"name": model}

    asked = claim(
        "p", {"name": "g", "firstAvailable": [option("B200", 1), option("H100", 1), option("T4", count)]}
    )
    devices = [gpu(0, model="T4"), gpu(1, model="T4"), gpu(2)]
    assert on_one_node(devices, asked) == ["g/H100=a/gpu-2"]
    assert (
        on_one_node(devices, asked, claim("o", on="a", has=["gpu-2"]))
        == ["g/T4=a/gpu-0", "g/T4=a/gpu-1"][:count]
    )


def test_device_taints_and_their_rules():
    taint = {"key": "xid", "effect": "NoSchedule"}
    rule = made(DRA, "DeviceTaintRule", "r", spec={"deviceSelector": {"device": "gpu-1"}, "taint": taint})
    devices = [gpu(0, fields={"taints": [taint]}), gpu(1), gpu(2)]
    assert on_one_node(devices, rule, claim("p")) == ["gpus=a/gpu-2"]
    tolerant = claim("p", request(count=3, tolerations=[{"key": "xid", "operator": "Exists"}]))
    assert len(on_one_node(devices, rule, tolerant)) == 3


def test_mig_partitions_and_their_gpu_draw_on_the_same_counters():
    def drawing(*parts):
        return {
            "consumesCounters": [{"counterSet": "g0", "counters": {part: {"value": "1"} for part in parts}}]
        }

    devices = [
        gpu(0, fields=drawing("lo", "hi")),
        *(device(n, fields=drawing(n), type="mig") for n in ("lo", "hi")),
    ]
    counters = [{"name": "g0", "counters": {"lo": {"value": "1"}, "hi": {"value": "1"}}}]
    slices = [
        resource_slice("a", devices, count=2),
        resource_slice("a", [], count=2, name="c", sharedCounters=counters),
    ]
    cluster = (
        node("a", 0),
        slices,
        device_class(),
        device_class("mig", type="mig"),
        claim("old", on="a", has=["lo"]),
    )
    assert allocations(*cluster, claiming("p"), claim("p", request(of="mig"))) == {"p": ["gpus=a/hi"]}
    assert allocations(*cluster, claiming("p"), claim("p")) == {}


def test_pods_that_share_a_claim_share_its_node_and_it_is_answered_once():
    group, *pods = gang("g", 2, gpus=0, resourceClaims=[{"name": "c", "resourceClaimName": "shared"}])
    cluster = dra_node("a"), dra_node("b"), device_class(), group, pods
    assert len(allocations(*cluster, claim("shared"))["shared"]) == 1
    assert len(set(places(*cluster, claim("shared")).values())) == 1
    assert (
        "shares the ResourceClaim" in holds(*cluster, claim("shared"), claiming("p", "shared"))["default/p"]
    )
    given = claim("shared", on="b", has=["gpu-0"])
    assert places(*cluster, given) == {"g-0": "b", "g-1": "b"} and allocations(*cluster, given) == {}


def test_a_gang_with_claims_is_mended_beside_its_running_pod():
    labels = {
        "pod-group.scheduling.sigs.k8s.io/name": "g",
        "pod-group.scheduling.sigs.k8s.io/min-available": "2",
    }
    pods = [
        pod(n, 0, on, labels, resourceClaims=[{"name": "c", "resourceClaimName": n}])
        for n, on in (("x", "a"), ("y", None))
    ]
    objects = (
        dra_node("a", [gpu(0), gpu(1)]),
        device_class(),
        pods,
        claim("x", on="a", has=["gpu-0"], users=["x"]),
        claim("y"),
    )
    assert [role.replicas for role in only(translated(*objects).round).roles] == [2]
    assert allocations(*objects) == {"y": ["gpus=a/gpu-1"]}


@pytest.mark.parametrize(
    ("objects", "cause"),
    [
        ([], "ResourceClaim p does not exist"),
        ([claim("p", request(of="other"))], 'no DeviceClass "other"'),
        ([claim("p", request(adminAccess=True))], "adminAccess is not supported"),
        ([claim("p", constraints=[{"distinctAttribute": "a/b"}])], "distinctAttribute is not supported"),
    ],
)
def test_claims_that_keep_their_gang_waiting(objects, cause):
    assert cause in holds(dra_node("a"), device_class(), claiming("p"), objects)["default/p"]


def test_a_compute_domain_takes_one_channel_a_node_and_prefers_one_clique():
    driver = "compute-domain.nvidia.com"
    cliques = {"a": "1", "b": "2", "c": "2"}
    nodes = [node(name, labels={"nvidia.com/gpu.clique": clique}) for name, clique in cliques.items()]
    slices = [resource_slice(name, [device("channel-0", type="channel")], driver) for name in cliques]
    domain = made(
        "resource.nvidia.com/v1beta1",
        "ComputeDomain",
        "d",
        spec={"channel": {"resourceClaimTemplate": {"name": "t"}}},
    )
    pods = gang("g", 2, gpus=4, resourceClaims=[{"name": "c", "resourceClaimTemplateName": "t"}])
    (placement,) = solved(from_files(nodes, slices, domain, pods)).placements
    assert [(one.node, one.devices) for one in placement.pods] == [
        (n, {"channel": ("channel-0",)}) for n in "bc"
    ]


@pytest.mark.parametrize("spelling", ["nvlinkDomain", "nvlink_domain", "example.com/nvlinkDomain"])
def test_required_nvlink_is_met_by_a_claim_and_waits_where_the_kubelet_picks(spelling):
    devices = [gpu(n, numa_node=n % 2, **{spelling: n % 2}) for n in range(4)]
    linked = {"gpu.kubenexus.io/prefer-nvlink": "required"}
    cluster = node("a", 4), resource_slice("a", devices), device_class()
    answers = allocations(*cluster, claiming("p", annotations=linked), claim("p", request(count=2)))["p"]
    assert answers in (["gpus=a/gpu-0", "gpus=a/gpu-2"], ["gpus=a/gpu-1", "gpus=a/gpu-3"])
    assert places(*cluster, pod("p", 2, annotations=linked)) == {}
    assert solved(translated(*cluster, pod("p", 2)).round).placements[0].advice
