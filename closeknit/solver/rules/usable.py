"""A cordoned node takes no new pods."""

from closeknit.models import Role
from closeknit.solver.indexing.cluster import CORDON, Cluster
from closeknit.solver.rules.rule import Rule
from closeknit.solver.tree import Flags


def _nodes(cluster: Cluster, role: Role) -> Flags:
    return cluster.where(CORDON, lambda node: node.unschedulable, lambda node: not node.unschedulable)


RULE = Rule("usable", "exact", nodes=_nodes, excludes="unschedulable")
