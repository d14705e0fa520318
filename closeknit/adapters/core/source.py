"""Input on its way to a round: text, then decoded values, then parts. Each knows where it came from."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, reduce
from operator import getitem
from typing import Any, TypeVar, cast

from pydantic import create_model

from closeknit.models import Round
from closeknit.models.codes import InputCode
from closeknit.models.document import Document
from closeknit.models.errors import InputError, Place

Model = TypeVar("Model", bound=Document)
Value = TypeVar("Value")


class InputWarning(UserWarning):
    """Input that can be used, but may not say what its author meant."""


def warn(cause: str) -> None:
    warnings.warn(cause, InputWarning, stacklevel=2)


@dataclass(frozen=True)
class SourceLocation:
    """A position in a file, as its author would look for it."""

    file: str
    line: int | None = None
    place: Place = ()

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file

    def error(self, cause: str, code: InputCode = "invalidValue") -> InputError:
        return InputError(cause, self.place, self.file, self.line, code=code)

    def take(self, fault: InputError) -> InputError:
        """The fault, as one that lies here."""
        return fault.at(self.place, self.file, self.line)

    def warn(self, cause: str) -> None:
        warn(str(self.error(cause)))


@dataclass(frozen=True)
class Text:
    """A file's characters, cleaned. Its lines have the numbers that they have in the file."""

    file: str
    content: str

    def at(self, line: int | None = None) -> SourceLocation:
        return SourceLocation(self.file, line)

    def location(self, offset: int) -> SourceLocation:
        return SourceLocation(self.file, self.content.count("\n", 0, offset) + 1)


@dataclass(frozen=True)
class Decoded:
    """One JSON or YAML document, or what a reader made of its files."""

    value: Any
    locate: Callable[[Place], SourceLocation]
    """May read the file again, so it is called only when there is something to report."""

    def at(self, *steps: str | int) -> "Decoded":
        """What lies there. It must exist."""
        return Decoded(reduce(getitem, steps, self.value), lambda place: self.locate((*steps, *place)))

    def read(self, reader: Callable[[Any], Value]) -> Value:
        """An `InputError` of the reader gets its file and line."""
        try:
            return reader(self.value)
        except InputError as error:
            raise self.located(error) from None

    def located(self, error: InputError) -> InputError:
        return error.moved(lambda fault: self.locate(fault.place).take(fault))

    def parse(self, model: type[Model]) -> Model:
        """A value that is such a model already has been validated."""
        return self.value if isinstance(self.value, model) else self.read(model.parse)


@dataclass(frozen=True)
class Part(Decoded):
    """Some of a round's fields, in our own format. They may refer to names that other parts define."""

    is_fabric: bool = False
    """It claims to list every node that is on the network."""
    is_cluster: bool = False
    """It lists every node that there is, as a Kubernetes dump does. A fabric's other hosts are not nodes."""

    @cached_property
    def outline(self) -> Round:
        """Its fields, without the checks across them, which only the merged round can pass."""
        return self.value if isinstance(self.value, Round) else cast(Round, self.parse(_outline()))


@cache
def _outline() -> type[Document]:
    fields: dict[str, Any] = {name: (field.annotation, field) for name, field in Round.model_fields.items()}
    return create_model("Outline", __base__=Document, **fields)
