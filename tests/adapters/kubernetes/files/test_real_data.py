import json
import re
from collections import Counter

import pytest
import yaml

from closeknit.adapters.read import InputWarning, read
from closeknit.models.units import parse_quantity
from tests.adapters.kubernetes.builders import (
    GPU,
    HOST,
    device,
    device_class,
    dra_node,
    from_files,
    node,
    only,
    pod,
    racks,
    solved,
)

pytestmark = pytest.mark.filterwarnings("ignore:.*(skipped what|only devices are counted)")


@pytest.fixture
def data(shared):
    return shared / "data" / "kubernetes"


def expected(data, folder):
    facts = json.loads((data / "expected.json").read_text())
    found = {data / name: own for name, own in facts.items() if name.startswith(folder)}
    assert set(found) == set((data / folder).iterdir())
    return found.items()


def with_objects(paths, *objects):
    return from_files(*objects, **{path.name: path.read_text() for path in paths})


def test_slices(data):
    for path, facts in expected(data, "slices"):
        round = read(path)
        machines = {one.name: round.machine_of(one) for one in round.nodes}
        assert set(machines) == {one["node"] for one in facts["objects"]}
        for one in facts["objects"]:
            roots = {name: root for root, names in one["by_pcieRoot"].items() for name in names}
            machine = machines[one["node"]]
            own = [device for device in machine.all_devices if device.name in roots]
            assert {device.name: device.pcie or "(absent)" for device in own} == roots
            gpus = [device for device in own if device in machine.gpus]
            assert Counter(gpu.model for gpu in gpus) == one.get("productName", one.get("model", {}))
            assert Counter(gpu.memory for gpu in gpus) == {
                parse_quantity(k): n for k, n in one.get("memory", {}).items()
            }
            assert Counter(nic.numa for nic in machine.nics) == one.get("dra.net/numaNode", {})


def test_nodes(data):
    for path, facts in expected(data, "nodes"):
        round = read(path)
        first, machine = round.nodes[0], round.machine_of(round.nodes[0])
        stated = facts.get("first") or facts.get("objects", [facts])[0]
        assert (len(round.nodes), len(first.labels)) == (
            facts.get("kinds", {"Node": 1})["Node"],
            stated["labels"],
        )
        amounts = {name: parse_quantity(amount) for name, amount in stated.get("allocatable", {}).items()}
        count = amounts.pop(GPU, 0) or amounts.pop("alibabacloud.com/gpu-count", 0) or facts["gpu_count"]
        assert (machine.resources, len(machine.gpus)) == (amounts, count)
        assert sum(len(round.machine_of(one).gpus) for one in round.nodes) == facts.get("gpus", count)
        assert machine.gpus[0].model == facts.get(
            "gpu_product", first.labels.get("alibabacloud.com/gpu-card-model")
        )


def test_topologies(data):
    for path, facts in expected(data, "topology"):
        round = read(path)
        for one in facts["objects"]:
            if one["kind"] == "Topology":
                assert [*round.levels, HOST] == one["levels"]
                continue
            inside = [own for own in round.nodes if own.topology[f"tier{one['tier']}"] == one["name"]]
            below = {own.topology.get(f"tier{one['tier'] - 1}", own.name) for own in inside}
            assert below == {member.partition(":")[2] for member in one["members"]}


def test_workloads(data):
    for path, facts in expected(data, "workloads"):
        (one,), gangs = facts["objects"], read(path).gangs
        roles = gangs[0].roles
        assert len(gangs) == one.get("groups", 1)
        if one["kind"] == "PodGroup":
            assert roles[0].minimum == one["minMember"] and "none of the 3 pods" in gangs[0].hold
            continue
        assert not gangs[0].hold or f"Queue {gangs[0].queue} " in gangs[0].hold  # each file has only its job
        assert [(role.name, role.replicas, role.gpus) for role in roles] == [
            (own["name"].lower(), own["pods"], own["nvidia.com/gpu_per_pod"]) for own in one["pod_sets"]
        ]
        assert sum(role.minimum for role in roles) == one.get("minAvailable", one["pods_per_gang"])
        asked = {
            key.partition("podset-")[2]: value for key, value in one["pod_sets"][-1].get("kueue", {}).items()
        }
        tier = one.get("networkTopology", {}).get("highestTierAllowed")
        exclusive = next(iter(one.get("annotations", {}).values()), None)
        assert gangs[0].topology.required == asked.get(
            "required-topology", (tier and f"tier{tier}") or exclusive
        )
        assert gangs[0].topology.preferred == asked.get("preferred-topology")
        size = asked.get("slice-size") or one["pod_sets"][-1].get("partitionPolicy", {}).get("partitionSize")
        assert [own.size for own in roles[-1].slices] == ([int(size)] if size else [])


def test_crds_and_claims_are_read(data):
    for path, _ in expected(data, "crds"):
        with pytest.warns(InputWarning, match="1 CustomResourceDefinition"):
            assert not read(path).nodes
    for path, facts in expected(data, "claims"):
        assert len(read(path).gangs) == facts["kinds"].get("Pod", 0) + 4 * facts["kinds"].get("Deployment", 0)


def test_aligned_claims_on_the_eks_node_avoid_the_allocated_pair(data):
    paths = [
        *data.glob("slices/eks-*"),
        *data.glob("claims/efa-*"),
        data / "claims/nvidia-deviceclass-gpu.yaml",
    ]
    pods = [
        pod(f"p{n}", 0, resourceClaims=[{"name": "c", "resourceClaimTemplateName": "gpu-efa-aligned"}])
        for n in range(4)
    ]
    round = with_objects(paths, pods)
    roots = {one.name: one.pcie for one in round.machine_of(round.nodes[0]).all_devices}
    pairs = [
        {roots[name] for name in one.pods[0].gpus + one.pods[0].nics} for one in solved(round).placements
    ]
    assert sorted(map(sorted, pairs)) == [["pci0000:10"], ["pci0000:20"], ["pci0000:90"]]


@pytest.mark.parametrize("version", ["v1", "v1beta1"])
def test_claims_of_the_example_and_mig_drivers(data, version):
    round = read(data / f"slices/example-driver.{version}.yaml", *data.glob("claims/example-*"))
    answers = sorted(key for one in solved(round).placements for key in one.pods[0].devices or ["any"])
    assert answers == ["any", "gpu/latest-gpu", "gpu/older-gpu"]
    profiles = ["1g.5gb", "1g.5gb", "2g.10gb", "3g.20gb"]
    parts = [
        device(f"mig-{g}-{n}", type="mig", profile=one, parentUUID=f"u{g}")
        for g in range(2)
        for n, one in enumerate(profiles)
    ]
    paths = [
        data / f"claims/nvidia-mig-matchattribute.{version}.yaml",
        data / "claims/nvidia-deviceclass-mig.yaml",
    ]
    plan = solved(with_objects(paths, dra_node("a", parts), device_class()))
    assert sorted(
        sorted({names[0][4] for names in one.pods[0].devices.values()}) for one in plan.placements
    ) == [["0"], ["1"]]


def test_a_selector_on_an_attribute_that_the_devices_lack_says_so(data):
    round = read(data / "slices/eks-a100-gpu.v1.yaml", data / "claims/nvidia-cel.v1.yaml")
    assert '"index"' in round.gangs[0].hold


def test_the_volcano_job_keeps_to_its_tier(data):
    paths = [data / "topology/volcano-hypernodes.yaml", data / "workloads/volcano-job-hard-tier.yaml"]
    nodes = [node(f"node-{n}", allocatable={"cpu": int(n > 1)}) for n in range(8)]
    assert all(one.node > "node-3" for one in solved(with_objects(paths, nodes)).placements[0].pods)


def examples(shared, name):
    blocks = re.findall(r"(?s)```yaml\n(.*?)```", (shared / "background" / f"{name}.md").read_text())
    return [block for block in blocks if "apiVersion" in block or "annotations" in block]


def test_the_task_topology_examples(shared):
    for text, nodes in zip(examples(shared, "volcano-task-topology"), (1, 2), strict=True):
        (placement,) = solved(from_files(racks(3), job=text)).placements
        assert len({one.node for one in placement.pods}) == nodes


def test_the_ip_sort_examples(shared):
    *others, training = examples(shared, "topology-ip-sort")
    for text in others:
        assert len(from_files(racks(1), example=text).gangs) == ("KubeSchedulerConfiguration" not in text)
    assert [role.name for role in only(from_files(racks(2), example=training)).roles] == ["master", "worker"]


def test_the_kubenexus_examples(shared):
    resource_slice, notes = examples(shared, "kubenexus-gpu-topology")
    round = from_files(
        pod("p", 2, annotations={"gpu.kubenexus.io/prefer-nvlink": "required"}), slice=resource_slice
    )
    first = round.machine_of(round.nodes[0]).gpus[0]
    assert (first.memory, first.numa, first.nvlink, first.pcie, first.nvlink_peers) == (
        80 * 2**30,
        "0",
        "0",
        "switch-0",
        ("gpu-1",),
    )
    assert solved(round).placements[0].pods[0].gpus == ("gpu-0", "gpu-1")
    role = only(from_files(pod("p", 2, **yaml.safe_load(notes)["metadata"]), slice=resource_slice)).roles[0]
    assert (role.locality.nvlink, role.min_nvlink_bandwidth) == ("required", 300e9)
