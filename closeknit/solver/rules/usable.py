"""A cordoned node takes no new pods."""

from closeknit.solver.indexing.cluster import CORDON, Cluster
from closeknit.solver.rules.rule import Rule
from closeknit.solver.tree import Flags


def uncordoned(cluster: Cluster) -> Flags:
    return cluster.where(CORDON, lambda node: node.unschedulable, lambda node: not node.unschedulable)


RULE = Rule("usable", nodes=lambda cluster, _: uncordoned(cluster), excludes="unschedulable")
