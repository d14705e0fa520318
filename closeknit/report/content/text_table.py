"""A table whose cells are already words, for the terminal and for pages."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class TextTable:
    title: str
    headers: tuple[str, ...]
    """One that starts with `#` is over numbers."""
    rows: Sequence[tuple[str, ...]]
    empty: str = ""
    """What is said in place of no rows. Without it, the table is then left out."""
