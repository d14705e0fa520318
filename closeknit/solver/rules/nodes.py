"""The rules that only narrow the nodes which a role may use."""

import math
import re
from collections import Counter
from functools import partial
from itertools import compress
from operator import not_

import numpy as np

from closeknit.models import Gang, Node, Role, Round, Taint
from closeknit.models.selection import NodeAffinity, NodeSet, Requirement, SelectorTerm, Toleration, decimal
from closeknit.numerics.arrays import Flags, Floats, Ints
from closeknit.solver.problem.cluster import CORDON, ClusterData
from closeknit.solver.rules.rule import Rule


def uncordoned(cluster: ClusterData) -> Flags:
    return cluster.where(CORDON, lambda node: node.is_closed, not_)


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

    return cluster.where((by_name, requirement.key), value, partial(_holds, requirement))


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


def preferred_weight_lost(cluster: ClusterData, affinity: NodeAffinity, eligible: Flags) -> Ints:
    """The weight of preferred terms by which each node is behind the best of the eligible."""
    weights = np.zeros(cluster.tree.size, np.int64)
    for term in affinity.preferred:
        weights += term.weight * _meeting_all(cluster, term.preference)
    behind: Ints = np.maximum(0, weights[eligible].max(initial=0) - weights)
    return behind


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
    def test(taints: tuple[Taint, ...]) -> bool:
        return all(tolerates(role, t) for t in taints if (t.effect == "PreferNoSchedule") == soft)

    return cluster.where("taints", lambda node: node.taints, test)


def welcoming(cluster: ClusterData, role: Role) -> Flags:
    return _tolerated(cluster, role, soft=True)


def admitting(cluster: ClusterData, role: Role | NodeSet) -> Flags:
    return _tolerated(cluster, role, soft=False)


def taints_against(cluster: ClusterData, role: Role, nodes: Flags) -> str:
    """The taints that keep a role off these nodes, the commonest first."""
    found = Counter(taint for node in compress(cluster.nodes, nodes) for taint in node.taints)
    named = [
        f"{taint.key}{'=' * bool(taint.value)}{taint.value}:{taint.effect}"
        for taint, _ in found.most_common()
        if taint.effect != "PreferNoSchedule" and not tolerates(role, taint)
    ]
    return ", ".join(named[:3]) + " and others" * (len(named) > 3)


def clear_for(round: Round, gang: Gang) -> float:
    """The seconds that must lie between its start and a window."""
    if gang.preemptible:
        return -math.inf
    return round.options.assumed_duration if gang.duration is None else gang.duration


def closes_in(round: Round, cluster: ClusterData) -> Floats | None:
    """For each node, the start of its first window that admits no gang."""
    if not round.maintenance:
        return None
    starts = np.full(cluster.tree.size, math.inf)
    for window in sorted(round.maintenance, key=lambda window: -window.starts_in):
        if window.admits is None:
            starts[cluster.named(window.nodes)] = window.starts_in
    return starts


def closing_windows(round: Round, gang: Gang) -> tuple[int, ...]:
    """The windows that do not admit a gang."""
    seconds = clear_for(round, gang)
    return tuple(
        number
        for number, window in enumerate(round.maintenance)
        if not window.starts_in or seconds > window.starts_in
        if not window.is_for(gang)
    )


RULES = [
    # A cordoned node takes no new pods.
    Rule("usable", nodes=lambda cluster, _: uncordoned(cluster), excludes="unschedulable"),
    # A pod runs only on nodes that match its `nodeSelector`, and one term of its `nodeAffinity`.
    Rule("selectors", nodes=selected, excludes="outside its node selector or affinity"),
    # A pod keeps off nodes with taints that it does not tolerate. `PreferNoSchedule` is a preference.
    Rule("taints", nodes=admitting, excludes="tainted against it"),
    # A maintenance window admits only gangs that end before it, or that are preemptible.
    # It depends on the gang, so `build.specs` folds it into the nodes of each pod type.
    Rule("maintenance"),
]
