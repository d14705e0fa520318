"""Whether a role may use a node, whatever runs on it. Selectors and taints are as in Kubernetes."""

import re
from collections.abc import Container

from closeknit.models import Node, Role, Taint
from closeknit.models.selection import CORDONED, NodeSet, Requirement, SelectorTerm, Toleration, decimal
from closeknit.state.cluster.tree import Site

HARD = ("NoSchedule", "NoExecute")
_INTEGER = re.compile(r"[+-]?[0-9]{1,63}")


def closed(site: Site) -> str | None:
    """Why a node takes no pods, if it takes none."""
    if not site.has_machine:
        return "has no machine"
    return "is down" if site.node.down else "is unschedulable" if site.node.unschedulable else None


def mismatch(role: Role | NodeSet, node: Node) -> str | None:
    """Why a role does not select a node, if it does not."""
    for key, value in role.node_selector.items():
        if node.labels.get(key) != value:
            return f"lacks the label {key}={value}"
    terms = role.node_affinity.terms if role.node_affinity else ()
    if terms and not any(_meets(term, node) for term in terms):
        return "meets no term of its nodeAffinity"
    return None


def is_among(nodes: NodeSet, site: Site) -> bool:
    if site.node.is_closed and not any(_covers(each, CORDONED) for each in nodes.tolerations):
        return False
    return site.has_machine and not mismatch(nodes, site.node) and not untolerated(nodes, site.node, HARD)


def affinity_score(role: Role, node: Node) -> int:
    """The weights of the preferred terms that a node meets."""
    terms = role.node_affinity.preferred if role.node_affinity else ()
    return sum(term.weight for term in terms if _meets(term.preference, node))


def _meets(term: SelectorTerm, node: Node) -> bool:
    return (
        bool(term.match_expressions or term.match_fields)
        and all(_holds(need, node.labels.get(need.key)) for need in term.match_expressions)
        and all(_holds(need, node.name) for need in term.match_fields)
    )


def _holds(need: Requirement, value: str | None) -> bool:
    match need.operator:
        case "In":
            return value in need.values
        case "NotIn":
            return value not in need.values
        case "Exists":
            return value is not None
        case "DoesNotExist":
            return value is None
    if value is None or not _INTEGER.fullmatch(value) or not -(2**63) <= int(value) < 2**63:
        return False
    limit = int(need.values[0])
    return int(value) > limit if need.operator == "Gt" else int(value) < limit


def untolerated(role: Role | NodeSet, node: Node, effects: Container[str]) -> Taint | None:
    """The node's first taint with one of these effects that the role does not tolerate."""
    for taint in node.taints:
        if taint.effect in effects and not any(_covers(each, taint) for each in role.tolerations):
            return taint
    return None


def _covers(toleration: Toleration, taint: Taint) -> bool:
    if toleration.effect not in ("", taint.effect) or toleration.key not in ("", taint.key):
        return False
    if toleration.operator in ("Exists", "Equal"):
        return toleration.operator == "Exists" or toleration.value == taint.value
    value, limit = decimal(taint.value), int(toleration.value)
    return value is not None and (value > limit if toleration.operator == "Gt" else value < limit)
