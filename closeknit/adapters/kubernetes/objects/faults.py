"""What reading a malformed object raises, and how that is put into words."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

FAULTS = (ValueError, TypeError, AttributeError, LookupError)
"""What reading a malformed object can raise."""


class FieldError(ValueError):
    """It knows the mapping and the key that are at fault, so that their line can be found."""

    def __init__(self, holder: dict[str, Any], key: str, cause: str) -> None:
        super().__init__(cause)
        self.field = holder, key


def field_of(fault: Exception) -> tuple[dict[str, Any], str] | None:
    return fault.field if isinstance(fault, FieldError) else None


def cause_of(fault: Exception) -> str:
    if isinstance(fault, ValueError):
        return str(fault)
    if isinstance(fault, KeyError):
        return f"the field {fault} is missing"
    return f"a field has the wrong type ({fault})"


@contextmanager
def reporting(report: Callable[[str], None], subject: str) -> Iterator[None]:
    """A malformed object ends the block, and its cause is reported after the subject."""
    try:
        yield
    except FAULTS as fault:
        report(f"{subject}: {cause_of(fault)}")
