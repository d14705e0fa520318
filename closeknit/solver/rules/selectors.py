"""A pod runs only on nodes that match its `nodeSelector`, and one term of its `nodeAffinity`."""

import re

import numpy as np

from closeknit.models import Node, Role
from closeknit.models.selection import Requirement
from closeknit.solver.indexing.cluster import Cluster
from closeknit.solver.rules.rule import Rule
from closeknit.solver.tree import Flags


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


def _meeting(cluster: Cluster, requirement: Requirement, by_name: bool = False) -> Flags:
    def value(node: Node) -> str | None:
        return node.name if by_name else node.labels.get(requirement.key)

    return cluster.where((by_name, requirement.key), value, lambda node: _holds(requirement, value(node)))


def _nodes(cluster: Cluster, role: Role) -> Flags:
    terms = role.node_affinity.terms if role.node_affinity else ()
    matching = np.full(cluster.tree.size, not terms)
    for term in terms:
        tests = [_meeting(cluster, requirement) for requirement in term.match_expressions]
        tests += [_meeting(cluster, requirement, by_name=True) for requirement in term.match_fields]
        if tests:
            matching |= np.logical_and.reduce(tests)
    for key, value in role.node_selector.items():
        matching &= _meeting(cluster, Requirement(key=key, operator="In", values=(value,)))
    return matching


RULE = Rule("selectors", "exact", nodes=_nodes, excludes="outside its node selector or affinity")
