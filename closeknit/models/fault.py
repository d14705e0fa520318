"""One fault of some input, as data."""

from typing import Self

from pydantic import Field

from closeknit.models.codes import ErrorCode
from closeknit.models.document import Count, Document, unstated
from closeknit.models.errors import InputError, spell


class InputFault(Document):
    """One thing that is wrong with the input."""

    code: ErrorCode
    """What kind of fault it is."""
    cause: str
    """What is wrong, in words."""
    path: str | None = Field(default=None, exclude_if=unstated)
    """The field at fault, such as `gangs[2].name`."""
    file: str | None = Field(default=None, exclude_if=unstated)
    """The uploaded file, the member of the body, or `body` or `query`."""
    line: Count | None = Field(default=None, exclude_if=unstated)
    """The line in that file."""

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}" if self.path else self.cause

    @classmethod
    def of(cls, fault: InputError) -> Self:
        path, file = encodable(spell(fault.place)), encodable(fault.file or "")
        return cls(
            code=fault.code,
            cause=encodable(fault.cause),
            path=path or None,
            file=file or None,
            line=fault.line,
        )


def encodable(text: str) -> str:
    """JSON and YAML can both spell half a surrogate pair, and a message may quote it."""
    return text.encode(errors="backslashreplace").decode()
