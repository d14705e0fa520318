"""Input on its way to a round: text, then decoded values, then parts. Each knows where it came from."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from closeknit.models.document import Document
from closeknit.models.errors import InputError, Place

Model = TypeVar("Model", bound=Document)


class InputWarning(UserWarning):
    """Input that can be used, but may not say what its author meant."""


@dataclass(frozen=True)
class SourceLocation:
    """A position in a file, as its author would look for it."""

    file: str
    line: int | None = None
    place: Place = ()

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file

    def error(self, cause: str) -> InputError:
        return InputError(cause, self.place, self.file, self.line)

    def warn(self, cause: str) -> None:
        warnings.warn(str(self.error(cause)), InputWarning, stacklevel=2)


@dataclass(frozen=True)
class Text:
    """A file's characters, cleaned. Its lines have the numbers that they have in the file."""

    file: str
    content: str

    def spot(self, offset: int) -> SourceLocation:
        return SourceLocation(self.file, self.content.count("\n", 0, offset) + 1)


@dataclass(frozen=True)
class Decoded:
    """One JSON or YAML document, or what a reader made of its files."""

    value: Any
    locate: Callable[[Place], SourceLocation]
    """May read the file again, so it is called only when there is something to report."""

    def parse(self, model: type[Model]) -> Model:
        try:
            return model.parse(self.value)
        except InputError as error:
            raise self.locate(error.place).error(error.cause) from None


@dataclass(frozen=True)
class Part(Decoded):
    """Some of a round's fields, in our own format. They may refer to names that other parts define."""

    is_fabric: bool = False
    """It claims to list every node that is on the network."""
    is_cluster: bool = False
    """It lists every node that there is, as a Kubernetes dump does. A fabric's other hosts are not nodes."""
