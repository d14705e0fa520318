"""Codes, by which programs tell errors apart. Each keeps its meaning, and later releases may add more."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import GetCoreSchemaHandler, WithJsonSchema
from pydantic_core import CoreSchema
from typing_extensions import TypeAliasType


@dataclass(frozen=True, eq=False)
class Coded:
    """`Annotated[str, Coded(...)]` is a named enum in schemas. Any text is read, as codes may be added."""

    name: str
    about: str
    meanings: Mapping[str, str]

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return handler.generate_schema(self._alias)

    @cached_property
    def _alias(self) -> object:
        """Pydantic gives an alias a schema of its own, to which each field refers."""
        schema = {"type": "string", "title": self.name, "description": self.about}
        listed = {"enum": list(self.meanings), "x-enum-descriptions": list(self.meanings.values())}
        return TypeAliasType(self.name, Annotated[str, WithJsonSchema(schema | listed)])


InputCode = Literal[
    "unreadable",
    "malformed",
    "unknownField",
    "missingField",
    "invalidValue",
    "unknownName",
    "duplicate",
    "conflict",
    "pastLimit",
    "invalidPlan",
]
INPUT_CODES: Mapping[str, str] = {
    "unreadable": "A file cannot be opened.",
    "malformed": "A file is empty, is not well-formed, or is not of a kind that is expected there.",
    "unknownField": "There is no field or parameter of that name.",
    "missingField": "A field that is required is left out.",
    "invalidValue": "A value is of the wrong type or form, is out of range, or cannot be used there.",
    "unknownName": "A name refers to nothing, as that of a level, a queue or a machine that the round lacks.",
    "duplicate": "A name that must be unique, or a field, is given twice.",
    "conflict": "Values that are each valid contradict each other.",
    "pastLimit": "The input is larger than a stated limit.",
    "invalidPlan": "The plan breaks a rule in this round. The verifier names each such rule.",
}
"""Of an `InputError`."""
