"""What a cluster would add to manifests. tests/scheduler compares it with the real API server."""

import pytest

from closeknit.adapters.core.source import InputWarning
from tests.adapters.kubernetes.builders import from_files, made, node, only, solved, template
from tests.adapters.kubernetes.storage import claim, mounting, storage_class, volume

SANDBOX = made(
    "node.k8s.io/v1",
    "RuntimeClass",
    "sandbox",
    overhead={"podFixed": {"cpu": "2"}},
    scheduling={"nodeSelector": {"pool": "safe"}, "tolerations": [{"key": "safe", "operator": "Exists"}]},
)
NODES = [node("a"), node("b", labels={"pool": "safe"}, taints=[{"key": "safe", "effect": "NoSchedule"}])]


def typed(name="p", **spec):
    return made("v1", "Pod", name, spec=template(1, **spec)["spec"])


def nodes_of(*objects):
    return [pod.node for one in solved(from_files(*objects)).placements for pod in one.pods]


def test_a_runtime_class_gives_overhead_selector_and_tolerations():
    job = {"parallelism": 3, "template": template(1, requests={"cpu": 30}, runtimeClassName="sandbox")}
    assert nodes_of(NODES, SANDBOX, made("batch/v1", "Job", "j", spec=job | {"parallelism": 2})) == ["b", "b"]
    assert (
        from_files(NODES, SANDBOX, made("batch/v1", "Job", "j", spec=job)).gangs[0].roles[0].resources["cpu"]
        == 32
    )


@pytest.mark.parametrize(
    ("runtime", "spec", "cause"),
    [
        ({}, {"nodeSelector": {"pool": "fast"}}, "pool=fast, and its RuntimeClass .* pool=safe"),
        ({}, {"overhead": {"cpu": 1}}, "overhead is not that"),
        ({"overhead": {"podFixed": {"cpu": "lots"}}}, {}, "RuntimeClass .*podFixed.cpu"),
        ({"metadata": {"name": "other", "uid": "1"}}, {}, "the cluster has no RuntimeClass"),
    ],
)
def test_a_pod_that_would_be_rejected_waits(runtime, spec, cause):
    with pytest.warns(InputWarning, match=cause):
        assert only(from_files(NODES, SANDBOX | runtime, typed(runtimeClassName="sandbox", **spec))).hold


def test_a_runtime_class_that_was_not_dumped_is_named():
    with pytest.warns(InputWarning, match="nvidia.* is not in the files"):
        assert nodes_of(NODES, typed(runtimeClassName="nvidia")) == ["a"]


def test_a_limit_range_fills_only_what_a_container_leaves_out():
    limit = {"type": "Container", "max": {"cpu": 9, "memory": "8Gi"}, "defaultRequest": {"cpu": 3}}
    limits = made("v1", "LimitRange", "r", spec={"limits": [limit]})
    containers = [{"name": "a"}, {"name": "b", "resources": {"limits": {"cpu": 5, "memory": "1Gi"}}}]
    [role] = only(from_files(NODES, limits, typed(containers=containers))).roles
    assert (role.resources["cpu"], role.resources["memory"]) == (8, 9 * 2**30)


def test_an_ephemeral_volume_gets_a_claim_of_the_default_class():
    default = storage_class("local", annotations={"storageclass.kubernetes.io/is-default-class": "true"})
    scratch = {"name": "tmp", "ephemeral": {"volumeClaimTemplate": {"spec": claim("", of=None)["spec"]}}}
    cluster = node("a"), node("b"), default, storage_class("another"), volume("v", on="b")
    assert nodes_of(*cluster, typed(volumes=[scratch]), typed("q", volumes=[scratch])) == ["b"]


def test_a_claim_that_need_not_wait_gets_the_smallest_volume_that_holds_it():
    stock = [volume(on, on=on, of="manual", size=size) for on, size in (("a", 9), ("b", 5), ("c", 1))]
    user = typed(volumes=mounting("data"))
    assert nodes_of([node(on) for on in "abc"], stock, claim("data", of="manual", size=2), user) == ["b"]
