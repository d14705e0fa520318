"""An answer as a planner would forward it, in plain text that the terminal and the page both draw."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Bar:
    """In shares of its column's width."""

    since: float = 0
    until: float = 0
    mark: float | None = None
    stressed: bool = False


@dataclass(frozen=True)
class BriefTable:
    title: str
    columns: Sequence[str]
    """One that starts with `#` is over numbers."""
    rows: Sequence[Sequence[str]]
    bars: Sequence[Bar] = ()
    """One for each row. Only the page draws them."""
    scale: str = ""
    """What they show."""


@dataclass(frozen=True)
class Brief:
    question: str
    headline: str
    lead: str
    """The sentences after the headline."""
    figures: Sequence[tuple[str, str]]
    """Each value with its label. They repeat what the sentences or the tables say."""
    tables: Sequence[BriefTable]
    assumptions: Sequence[str]
