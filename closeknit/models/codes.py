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
"""Of an `InputError`."""

_MEANINGS = {
    "unreadable": "A file cannot be read or written.",
    "malformed": "A file is empty, is not well-formed, or is not of a kind that is expected there.",
    "unknownField": "There is no field or parameter of that name.",
    "missingField": "A field that is required is left out.",
    "invalidValue": "A value is of the wrong type or form, is out of range, or cannot be used there.",
    "unknownName": "A name refers to nothing, as that of a level, a queue or a machine that the round lacks.",
    "duplicate": "A name that must be unique, or a field, is given twice.",
    "conflict": "Values that are each valid contradict each other.",
    "pastLimit": "The input is larger than a stated limit.",
    "invalidPlan": "The plan breaks a rule in this round. The verifier names each such rule.",
    "brokenBody": "Status 400. The gzip stream or the form is broken.",
    "unauthorized": "Status 401. The token is missing or wrong.",
    "forbidden": "Status 403. The Host or the Origin is foreign.",
    "notFound": "Status 404. There is no such route.",
    "methodNotAllowed": "Status 405. The route takes another method.",
    "slowBody": "Status 408. The body came too slowly.",
    "bodyTooLarge": "Status 413. The body is past a limit, or needs too much memory.",
    "unsupportedEncoding": "Status 415. The Content-Encoding is not gzip.",
    "overloaded": "Status 429. The queue is full. Try again after `Retry-After` seconds.",
    "internal": "Status 500. This is a bug in closeknit, and its log has the details.",
    "unavailable": "Status 503. No worker is free, or it stops. Try again after `Retry-After` seconds.",
}
ERRORS = Coded(
    "ErrorCode", "What is wrong. The service answers with status 422, unless another is given.", _MEANINGS
)
ErrorCode = Annotated[str, ERRORS]
