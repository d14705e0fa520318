"""A dump has thousands of alike nodes, gangs and pods. Each is a copy of one that has been validated."""

from collections.abc import Collection
from typing import Any, Literal, TypeVar

from closeknit.models import Role
from closeknit.models.document import Document
from closeknit.models.selection import NodeAffinity, PreferredTerm, Requirement, SelectorTerm, SelectorTerms

Model = TypeVar("Model", bound=Document)

_set = object.__setattr__


def altered(model: Model, fields: dict[str, Any]) -> Model:
    """As `model_copy(update=fields)`, in a quarter of the time."""
    copy = object.__new__(type(model))
    _set(copy, "__dict__", model.__dict__ | fields)
    stated = model.__pydantic_fields_set__
    _set(copy, "__pydantic_fields_set__", stated if stated.issuperset(fields) else stated.union(fields))
    _set(copy, "__pydantic_extra__", None)
    _set(copy, "__pydantic_private__", None)
    return copy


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
