"""A pod runs only on nodes that match its `nodeSelector`, and one term of its `nodeAffinity`."""

import re

import numpy as np

from closeknit.models import Node, Role
from closeknit.models.selection import NodeAffinity, NodeSet, Requirement, SelectorTerm
from closeknit.numerics.arrays import Flags, Ints
from closeknit.solver.problem.cluster import ClusterData
from closeknit.solver.rules.rule import Rule


def _holds(requirement: Requirement, value: str | None) -> bool:
    match requirement.operator:
        case "In" | "NotIn":
            return (value in requirement.values) == (requirement.operator == "In")
        case "Exists" | "DoesNotExist":
            return (value is not None) == (requirement.operator == "Exists")
    if value is None or not re.fullmatch(r"[+-]?[0-9]{1,18}", value):
        return False
    above = int(value) - int(requirement.values[0])
    return above > 0 if requirement.operator == "Gt" else above < 0


def _meeting(cluster: ClusterData, requirement: Requirement, by_name: bool = False) -> Flags:
    def value(node: Node) -> str | None:
        return node.name if by_name else node.labels.get(requirement.key)

    return cluster.where((by_name, requirement.key), value, lambda node: _holds(requirement, value(node)))


def _meeting_all(cluster: ClusterData, term: SelectorTerm) -> Flags:
    tests = [_meeting(cluster, requirement) for requirement in term.match_expressions]
    tests += [_meeting(cluster, requirement, by_name=True) for requirement in term.match_fields]
    return np.logical_and.reduce(tests) if tests else np.zeros(cluster.tree.size, bool)


def selected(cluster: ClusterData, role: Role | NodeSet) -> Flags:
    terms = role.node_affinity.terms if role.node_affinity else ()
    matching = np.full(cluster.tree.size, not terms)
    for term in terms:
        matching |= _meeting_all(cluster, term)
    for key, value in role.node_selector.items():
        matching &= _meeting(cluster, Requirement(key=key, operator="In", values=(value,)))
    return matching


def shortfall(cluster: ClusterData, affinity: NodeAffinity, eligible: Flags) -> Ints:
    """The weight of preferred terms by which each node is behind the best of the eligible."""
    weights = np.zeros(cluster.tree.size, np.int64)
    for term in affinity.preferred:
        weights += term.weight * _meeting_all(cluster, term.preference)
    behind: Ints = np.maximum(0, weights[eligible].max(initial=0) - weights)
    return behind


RULE = Rule("selectors", nodes=selected, excludes="outside its node selector or affinity")
