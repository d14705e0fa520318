"""A table whose cells are already words, for the terminal and for pages."""

from collections.abc import Sequence
from dataclasses import dataclass

from closeknit.models.words import duration


@dataclass(frozen=True)
class TextTable:
    title: str
    headers: tuple[str, ...]
    """One that starts with `#` is over numbers."""
    rows: Sequence[tuple[str, ...]]
    empty: str = ""
    """What is said in place of no rows. Without it, the table is then left out."""


def roughly(seconds: float) -> str:
    """In whole minutes, once it is one."""
    return duration(round(max(0, seconds), 0) if seconds < 60 else 60 * round(seconds / 60))
