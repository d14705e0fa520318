"""How a role chooses nodes, spelled as in Kubernetes."""

import re
from typing import Literal, Self

from pydantic import Field, model_validator

from closeknit.models.document import Document, Name, Text
from closeknit.models.errors import InputError
from closeknit.models.node import Effect


class Toleration(Document):
    key: Text = ""
    operator: Literal["Equal", "Exists"] = "Equal"
    value: Text = ""
    effect: Effect | Literal[""] = ""
    toleration_seconds: int | None = None
    """How long a running pod stays. As in Kubernetes, it has no bearing on where a pod starts."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.key and self.operator != "Exists":
            raise InputError("is required, unless the operator is Exists", ("key",))
        if self.value and self.operator == "Exists":
            raise InputError("must be empty with the operator Exists", ("value",))
        return self


class Requirement(Document):
    key: Name
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]
    values: tuple[Text, ...] = ()

    @model_validator(mode="after")
    def _values_suit_operator(self) -> Self:
        if self.operator in ("In", "NotIn") and not self.values:
            raise InputError(f"{self.operator} needs at least one value", ("values",))
        if self.operator in ("Exists", "DoesNotExist") and self.values:
            raise InputError(f"{self.operator} takes no values", ("values",))
        if self.operator in ("Gt", "Lt") and not re.fullmatch(r"[+-]?[0-9]{1,18}", " ".join(self.values)):
            raise InputError(f"{self.operator} needs one whole number", ("values",))
        return self


class SelectorTerm(Document):
    """A node must meet all of it. A term with nothing in it matches no node."""

    match_expressions: tuple[Requirement, ...] = ()
    match_fields: tuple[Requirement, ...] = ()

    @model_validator(mode="after")
    def _only_the_name(self) -> Self:
        for position, requirement in enumerate(self.match_fields):
            if requirement.key != "metadata.name":
                raise InputError("the only field is metadata.name", ("matchFields", position, "key"))
        return self


class SelectorTerms(Document):
    """A node must meet one of them."""

    node_selector_terms: tuple[SelectorTerm, ...] = Field(min_length=1)


class NodeAffinity(Document):
    unbuilt = frozenset({"preferredDuringSchedulingIgnoredDuringExecution"})

    required_during_scheduling_ignored_during_execution: SelectorTerms | None = None

    @property
    def terms(self) -> tuple[SelectorTerm, ...]:
        required = self.required_during_scheduling_ignored_during_execution
        return required.node_selector_terms if required else ()
