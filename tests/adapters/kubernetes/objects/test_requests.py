"""What a running pod holds while it is resized, and the ports and disks that it keeps from others."""

import pytest

from closeknit import solve
from tests.adapters.kubernetes.builders import RACK, node, only, places, pod, translated


def cpus(amount):
    return {"requests": {"cpu": str(amount)}}


def granted(amount, **fields):
    return {"allocatedResources": {"cpu": str(amount)}, "resources": cpus(amount), **fields}


AGENT, MAIN = {"name": "agent"}, {"name": "main", "resources": cpus(1)}
INFEASIBLE = {"conditions": [{"type": "PodResizePending", "reason": "Infeasible"}]}


@pytest.mark.parametrize(
    ("spec", "status", "held"),
    [
        (
            {"containers": [AGENT, MAIN]},
            {"containerStatuses": [AGENT | {"resources": {}}, granted(6, name="main")]},
            6,
        ),
        (
            {"containers": [AGENT], "initContainers": [MAIN | {"restartPolicy": "Always"}]},
            {"initContainerStatuses": [granted(6, name="main")]},
            6,
        ),
        ({"containers": [AGENT], "resources": cpus(1)}, granted(6), 6),
        ({"containers": [AGENT], "resources": cpus(7)}, granted(6), 7),
        ({"containers": [AGENT], "resources": cpus(99)}, granted(6) | INFEASIBLE, 6),
    ],
    ids=["a later container", "a sidecar", "the pod shrinks", "the pod grows", "it cannot grow"],
)
def test_a_pod_holds_the_larger_of_its_old_and_new_size(spec, status, held):
    round = translated(node("a"), pod("old", on="a", status=status, **spec)).round
    assert only(round).roles[0].resources["cpu"] == held


@pytest.mark.parametrize(
    ("old", "new", "fits"),
    [
        ("10.0.0.1", "10.0.0.2", True),
        ("10.0.0.1", "10.0.0.1", False),
        ("10.0.0.1", "", False),
        ("0.0.0.0", "10.0.0.2", False),
    ],
)
def test_a_host_port_is_taken_on_its_address(old, new, fits):
    def serving(name, address, **fields):
        return pod(name, containers=[{"ports": [{"hostPort": 80, "hostIP": address}]}], **fields)

    assert bool(places(node("a"), serving("old", old, on="a"), serving("new", new))) == fits


def test_a_node_that_has_lost_its_gpus_under_a_pod_keeps_its_leaf_idle():
    nodes = [
        node(name, gpus, {RACK: rack}) for name, gpus, rack in (("a", 0, "r"), ("b", 8, "r"), ("c", 0, "s"))
    ]
    plan = solve(translated(nodes, pod("old", 2, on="a"), pod("new"), levels=(RACK,)).round, 0)
    assert plan.placements and plan.warnings == ("running pods overfill a: they hold 2 of its 0 GPUs",)


@pytest.mark.parametrize(("stated", "fits"), [("False", True), ("True", False)])
def test_only_the_host_network_makes_a_container_port_a_host_port(stated, fits):
    spec = {"containers": [{"ports": [{"containerPort": 80}]}], "hostNetwork": stated}
    assert bool(places(node("a"), pod("old", on="a", **spec), pod("new", **spec))) == fits
