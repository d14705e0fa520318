"""How a role chooses nodes, spelled as in Kubernetes."""

import re
from operator import not_
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from closeknit.models.document import Count, Document, Name, Text
from closeknit.models.errors import InputError, conflict
from closeknit.models.node import Effect, Taint

Weight = Annotated[Count, Field(ge=1, le=100)]
"""Of a preference."""

CORDONED = Taint(key="node.kubernetes.io/unschedulable")
_DECIMAL = re.compile(r"0|-?[1-9][0-9]{0,18}")


def decimal(text: str) -> int | None:
    """As Kubernetes reads the value of a taint: 64 bits, with no plus sign and no leading zero."""
    return int(text) if _DECIMAL.fullmatch(text) and -(2**63) <= int(text) < 2**63 else None


class Toleration(Document):
    """Lets a pod onto nodes with a taint, as in Kubernetes."""

    key: Text = ""
    """The taint's. Empty, with `Exists`, covers every taint."""
    operator: Literal["Equal", "Exists", "Gt", "Lt"] = "Equal"
    """How `value` is compared. `Gt` and `Lt` cover a taint whose value is a greater or a lesser
    whole number.
    """
    value: Text = ""
    """What the taint's is compared with."""
    effect: Effect | Literal[""] = ""
    """The taint's. Empty covers every effect."""
    toleration_seconds: int | None = None
    """How long a running pod stays. As in Kubernetes, it has no bearing on where a pod starts."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.key and self.operator != "Exists":
            raise InputError("is required, unless the operator is Exists", ("key",), code="missingField")
        if self.value and self.operator == "Exists":
            raise conflict("must be empty with the operator Exists", "value")
        if self.operator in ("Gt", "Lt") and decimal(self.value) is None:
            raise conflict(f"{self.operator} needs a whole number without leading zeros", "value")
        return self


class Requirement(Document):
    """A condition on one label or field of a node."""

    key: Name
    """The label or field."""
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]
    """How it is compared with `values`."""
    values: tuple[Text, ...] = ()
    """At least one for `In` and `NotIn`, one whole number for `Gt` and `Lt`, and else none."""

    @model_validator(mode="after")
    def _values_suit_operator(self) -> Self:
        if self.operator in ("In", "NotIn") and not self.values:
            raise conflict(f"{self.operator} needs at least one value", "values")
        if self.operator in ("Exists", "DoesNotExist") and self.values:
            raise conflict(f"{self.operator} takes no values", "values")
        if self.operator in ("Gt", "Lt") and not re.fullmatch(r"[+-]?[0-9]{1,18}", " ".join(self.values)):
            raise conflict(f"{self.operator} needs one whole number", "values")
        return self


class SelectorTerm(Document):
    """A node must meet all of it. A term with nothing in it matches no node."""

    match_expressions: tuple[Requirement, ...] = ()
    """Conditions on the node's labels."""
    match_fields: tuple[Requirement, ...] = ()
    """Conditions on its `metadata.name`."""

    @model_validator(mode="after")
    def _only_the_name(self) -> Self:
        for position, requirement in enumerate(self.match_fields):
            if requirement.key != "metadata.name":
                raise InputError("the only field is metadata.name", ("matchFields", position, "key"))
        return self


class SelectorTerms(Document):
    """The terms of a required node affinity."""

    node_selector_terms: tuple[SelectorTerm, ...] = Field(min_length=1)
    """A node must meet one of them."""


class PreferredTerm(Document):
    """A term of a preferred node affinity."""

    weight: Weight = 1
    """What a node that meets it is worth, from 1 to 100."""
    preference: SelectorTerm
    """The term."""


class NodeAffinity(Document):
    """Which nodes a role's pods must or would have, as in Kubernetes."""

    required_during_scheduling_ignored_during_execution: SelectorTerms | None = None
    """What a node must meet."""
    preferred_during_scheduling_ignored_during_execution: tuple[PreferredTerm, ...] = Field(
        default=(), max_length=256, exclude_if=not_
    )
    """Up to 256 terms that a node had better meet."""

    @property
    def terms(self) -> tuple[SelectorTerm, ...]:
        required = self.required_during_scheduling_ignored_during_execution
        return required.node_selector_terms if required else ()

    @property
    def preferred(self) -> tuple[PreferredTerm, ...]:
        return self.preferred_during_scheduling_ignored_during_execution


class NodeSet(Document):
    """The nodes with a machine that a role with these fields would accept. An `unschedulable` node counts as
    having the taint `node.kubernetes.io/unschedulable`.
    """

    node_selector: dict[Name, Text] = Field(default_factory=dict)
    """Labels that they have."""
    node_affinity: NodeAffinity | None = None
    """Only its required terms count."""
    tolerations: tuple[Toleration, ...] = ()
    """The taints that they may have."""
