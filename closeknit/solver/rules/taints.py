"""A pod keeps off nodes with taints that it does not tolerate. `PreferNoSchedule` is a preference."""

from collections import Counter
from itertools import compress

from closeknit.models import Node, Role, Taint
from closeknit.models.selection import NodeSet, Toleration, decimal
from closeknit.numerics.arrays import Flags
from closeknit.solver.problem.cluster import ClusterData
from closeknit.solver.rules.rule import Rule


def _accepts(toleration: Toleration, value: str) -> bool:
    match toleration.operator, decimal(value):
        case "Exists" | "Equal", _:
            return toleration.operator == "Exists" or toleration.value == value
        case "Gt", int(number):
            return number > int(toleration.value)
        case "Lt", int(number):
            return number < int(toleration.value)
    return False


def tolerates(role: Role | NodeSet, taint: Taint) -> bool:
    return any(
        toleration.key in ("", taint.key)
        and toleration.effect in ("", taint.effect)
        and _accepts(toleration, taint.value)
        for toleration in role.tolerations
    )


def _tolerated(cluster: ClusterData, role: Role | NodeSet, soft: bool) -> Flags:
    def test(node: Node) -> bool:
        return all(tolerates(role, t) for t in node.taints if (t.effect == "PreferNoSchedule") == soft)

    return cluster.where("taints", lambda node: node.taints, test)


def welcoming(cluster: ClusterData, role: Role) -> Flags:
    return _tolerated(cluster, role, soft=True)


def admitting(cluster: ClusterData, role: Role | NodeSet) -> Flags:
    return _tolerated(cluster, role, soft=False)


def against(cluster: ClusterData, role: Role, nodes: Flags) -> str:
    """The taints that keep a role off these nodes, the commonest first."""
    found = Counter(taint for node in compress(cluster.nodes, nodes) for taint in node.taints)
    named = [
        f"{taint.key}{'=' * bool(taint.value)}{taint.value}:{taint.effect}"
        for taint, _ in found.most_common()
        if taint.effect != "PreferNoSchedule" and not tolerates(role, taint)
    ]
    return ", ".join(named[:3]) + " and others" * (len(named) > 3)


RULE = Rule("taints", nodes=admitting, excludes="tainted against it")
