"""A cordoned node takes no new pods."""

from closeknit.numerics.arrays import Flags
from closeknit.solver.problem.cluster import CORDON, ClusterData
from closeknit.solver.rules.rule import Rule


def uncordoned(cluster: ClusterData) -> Flags:
    return cluster.where(CORDON, lambda node: node.unschedulable, lambda node: not node.unschedulable)


RULE = Rule("usable", nodes=lambda cluster, _: uncordoned(cluster), excludes="unschedulable")
