"""Selectors and taints mean what they mean in Kubernetes."""

import pytest

from closeknit.check import verify
from tests.check.samples import cluster, gang, plan


def need(key, operator, *values):
    return {"key": key, "operator": operator, "values": values}


def labels(*needs):
    return {"matchExpressions": needs}


@pytest.mark.parametrize(
    ("terms", "ok"),
    [
        ([labels(need("pool", "In", "x", "y"))], True),
        ([labels(need("absent", "In", "x"))], False),
        ([labels(need("pool", "NotIn", "x"))], False),
        ([labels(need("absent", "NotIn", "x"))], True),
        ([labels(need("empty", "Exists"))], True),
        ([labels(need("absent", "Exists"))], False),
        ([labels(need("pool", "DoesNotExist"))], False),
        ([labels(need("age", "Gt", "9"))], True),
        ([labels(need("age", "Gt", "10"))], False),
        ([labels(need("age", "Lt", "11"))], True),
        ([labels(need("pool", "Lt", "11"))], False),
        ([labels(need("absent", "Lt", "11"))], False),
        ([labels(need("pool", "Exists"), need("absent", "Exists"))], False),
        ([labels(need("absent", "Exists")), labels(need("pool", "Exists"))], True),
        ([{}], False),
        ([{"matchFields": [need("metadata.name", "In", "a")]}], True),
        ([labels(need("pool", "Exists")) | {"matchFields": [need("metadata.name", "In", "b")]}], False),
    ],
)
def test_node_affinity(terms, ok):
    affinity = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}
    nodes = {"a": {"labels": {"pool": "x", "age": "10", "empty": ""}}}
    assert verify(cluster(gang(nodeAffinity=affinity), nodes=nodes), plan(g="a:0")).ok == ok


@pytest.mark.parametrize("effect", ["NoSchedule", "NoExecute", "PreferNoSchedule"])
@pytest.mark.parametrize(
    ("toleration", "tolerated"),
    [
        ({"operator": "Exists"}, True),
        ({"key": "team", "operator": "Exists"}, True),
        ({"key": "other", "operator": "Exists"}, False),
        ({"key": "team", "value": "x"}, True),
        ({"key": "team", "value": "y"}, False),
        ({"key": "team"}, False),
        ({"operator": "Exists", "effect": "NoExecute"}, "NoExecute"),
    ],
)
def test_tolerations(effect, toleration, tolerated):
    nodes = {"a": {"taints": [{"key": "team", "value": "x", "effect": effect}]}}
    verdict = verify(cluster(gang(tolerations=[toleration]), nodes=nodes), plan(g="a:0"))
    repelled, soft = tolerated not in (True, effect), effect == "PreferNoSchedule"
    assert len(verdict.violations) == (repelled and not soft)
    assert verdict.score.broken_preferences == (repelled and soft)
