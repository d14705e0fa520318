"""Keep a role of a round on some nodes, or off them."""

from collections.abc import Collection
from typing import Literal

from closeknit.models import Role
from closeknit.models.selection import NodeAffinity, PreferredTerm, Requirement, SelectorTerm, SelectorTerms


def with_nodes(role: Role, operator: Literal["In", "NotIn"], nodes: Collection[str]) -> Role:
    """Unchanged if no node is named."""
    if not nodes:
        return role
    named = Requirement(key="metadata.name", operator=operator, values=tuple(sorted(nodes)))
    stated = role.node_affinity.terms if role.node_affinity else ()
    terms = [term.model_copy(update={"match_fields": (*term.match_fields, named)}) for term in stated]
    required = SelectorTerms(node_selector_terms=tuple(terms or [SelectorTerm(match_fields=(named,))]))
    field = {"required_during_scheduling_ignored_during_execution": required}
    affinity = (role.node_affinity or NodeAffinity()).model_copy(update=field)
    return role.model_copy(update={"node_affinity": affinity})


def preferring(role: Role, nodes: Collection[str]) -> Role:
    """As much as one term can. Unchanged if no node is named."""
    if not nodes:
        return role
    named = Requirement(key="metadata.name", operator="In", values=tuple(sorted(nodes)))
    affinity = role.node_affinity or NodeAffinity()
    terms = (*affinity.preferred, PreferredTerm(weight=100, preference=SelectorTerm(match_fields=(named,))))
    field = {"preferred_during_scheduling_ignored_during_execution": terms}
    return role.model_copy(update={"node_affinity": affinity.model_copy(update=field)})
