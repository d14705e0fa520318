"""A pod keeps off nodes with taints that it does not tolerate. `PreferNoSchedule` is a preference."""

from closeknit.models import Node, Role, Taint
from closeknit.solver.indexing.cluster import Cluster
from closeknit.solver.rules.rule import Rule
from closeknit.solver.tree import Flags


def _tolerates(role: Role, taint: Taint) -> bool:
    return any(
        toleration.key in ("", taint.key)
        and toleration.effect in ("", taint.effect)
        and (toleration.operator == "Exists" or toleration.value == taint.value)
        for toleration in role.tolerations
    )


def _tolerated(cluster: Cluster, role: Role, soft: bool) -> Flags:
    def test(node: Node) -> bool:
        return all(_tolerates(role, t) for t in node.taints if (t.effect == "PreferNoSchedule") == soft)

    return cluster.where("taints", lambda node: node.taints, test)


def welcoming(cluster: Cluster, role: Role) -> Flags:
    return _tolerated(cluster, role, soft=True)


def _nodes(cluster: Cluster, role: Role) -> Flags:
    return _tolerated(cluster, role, soft=False)


RULE = Rule("taints", "exact", nodes=_nodes, excludes="tainted against it")
