"""The GPU topology scenarios of KubeNexus, and the task topologies of Volcano."""

import pytest

from tests.cases.building import cluster, gang, node, nodes, pods, role, solve, started

pytestmark = pytest.mark.parametrize("disguise", [0, 1, 2])

TWO_ISLANDS = [
    {"name": f"gpu-{n}", "model": "H100", "memory": "80Gi", "numa": n // 4, "nvlink": n // 4, "pcie": n // 4}
    for n in range(8)
]
UNLINKED = [
    {"name": f"gpu-{n}", "model": "A100", "memory": "80Gi", "numa": n // 2, "pcie": n} for n in range(8)
]
UNDESCRIBED = {"count": 4, "model": "A100", "memory": "80Gi"}


def test_four_gpus_for_training_come_from_one_island(disguise):
    sketch = cluster() + node("a0", gpus=UNLINKED) + node("a1", gpus=TWO_ISLANDS)
    plan = solve(sketch + gang("train", "1x4", gpu_memory="70Gi"), disguise)
    (pod,) = pods(plan, "train")
    assert pod.node == "a1"
    assert len({int(name[-1]) // 4 for name in pod.gpus}) == 1
    assert plan.score.locality == 25 + 15 + 10


def test_one_gpu_for_inference_gains_nothing_from_topology(disguise):
    """Either node serves as well, so only fit can tell them apart."""
    serving = gang("serve", "1x1", gpu_memory="40Gi")
    linked, plain = node("a0", gpus=TWO_ISLANDS), node("a1", gpus=UNDESCRIBED)
    plans = [solve(cluster() + each + serving, disguise) for each in (linked, plain, linked + plain)]
    for plan in plans:
        assert started(plan) == {"serve"}
        assert plan.score.locality == plan.score.locality_loss == 0


@pytest.mark.parametrize("required", [False, True])
def test_a_parameter_server_joins_its_workers(disguise, required):
    """Both nodes could take the workers, and only the second has the CPUs for all three."""
    roles = [role("ps", "1x0", resources={"cpu": 4}), role("worker", "2x1", resources={"cpu": 2})]
    sketch = cluster(gpus=2) + node("a0", resources={"cpu": 4}) + node("a1", resources={"cpu": 8})
    affinity = [{"roles": ["ps", "worker"], "level": "node", "required": required}]
    plan = solve(sketch + gang("tensorflow", roles=roles, affinity=affinity), disguise)
    assert nodes(plan, "tensorflow") == ["a1"] * 3


@pytest.mark.parametrize("required", [False, True])
def test_two_masters_take_two_nodes(disguise, required):
    apart = [{"roles": ["master"], "level": "node", "required": required}]
    service = gang("service", roles=[role("master", "2x0")], anti_affinity=apart)
    assert nodes(solve(cluster(leaves=[2]) + service, disguise), "service") == ["a0", "a1"]
    assert nodes(solve(cluster(leaves=[1]) + service, disguise), "service") == (
        [] if required else ["a0"] * 2
    )
