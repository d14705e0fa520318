"""Changed copies of a round's nodes, gangs and roles. A dump has thousands, so none is validated again."""

from collections.abc import Collection, Iterable
from typing import Any, Literal, TypeVar

from closeknit.models import Gang, Machine, Node, Role
from closeknit.models.document import Document
from closeknit.models.selection import NodeAffinity, PreferredTerm, Requirement, SelectorTerm, SelectorTerms

Model = TypeVar("Model", bound=Document)
Hardware = tuple[dict[str, Machine], tuple[Node, ...]]

MAX_HOLD = 2000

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


def on_hold(gang: Gang, cause: str) -> Gang:
    return altered(gang, {"hold": cause[:MAX_HOLD]})


def reusing(old: Iterable[Node], new: Iterable[Node]) -> tuple[Node, ...]:
    """One that has not changed is the same object as before, so the solver need not index it again."""
    known = {one.name: one for one in old}
    pairs = ((known.get(one.name, one), one) for one in new)
    return tuple([last if last is one or vars(last) == vars(one) else one for last, one in pairs])


def with_nodes(role: Role, operator: Literal["In", "NotIn"], nodes: Collection[str]) -> Role:
    """Unchanged if no node is named."""
    if not nodes:
        return role
    named = Requirement(key="metadata.name", operator=operator, values=tuple(sorted(nodes)))
    stated = role.node_affinity.terms if role.node_affinity else ()
    terms = [term.replace(match_fields=(*term.match_fields, named)) for term in stated]
    required = SelectorTerms(node_selector_terms=tuple(terms or [SelectorTerm(match_fields=(named,))]))
    field = {"required_during_scheduling_ignored_during_execution": required}
    affinity = (role.node_affinity or NodeAffinity()).model_copy(update=field)
    return role.replace(node_affinity=affinity)


def preferring(role: Role, nodes: Collection[str]) -> Role:
    """As much as one term can. Unchanged if no node is named."""
    if not nodes:
        return role
    named = Requirement(key="metadata.name", operator="In", values=tuple(sorted(nodes)))
    affinity = role.node_affinity or NodeAffinity()
    terms = (*affinity.preferred, PreferredTerm(weight=100, preference=SelectorTerm(match_fields=(named,))))
    field = {"preferred_during_scheduling_ignored_during_execution": terms}
    return role.replace(node_affinity=affinity.model_copy(update=field))
