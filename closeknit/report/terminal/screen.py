"""What every terminal view shares. Cells are `Text`, never strings, so a user's brackets are not markup."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from closeknit.models.words import number

GAP = 2
"""Spaces before each column."""

_UNWRAPPED = 1_000_000

Blocks = Iterator[RenderableType]
Item = TypeVar("Item")


def render(blocks: Iterable[RenderableType], console: Console | None = None) -> str:
    """Fitted to the terminal. In a pipe nothing wraps, so that `grep` finds whole rows."""
    if console is None:
        console = Console(highlight=False)
        if not console.is_terminal and "COLUMNS" not in os.environ:
            console.width = _UNWRAPPED
    with console.capture() as capture:
        for block in blocks:
            console.print(block)
    return "".join(f"{line.rstrip()}\n" for line in capture.get().splitlines())


def table(
    *headers: str, numbers: Sequence[str] = (), rows: Iterable[Sequence[str | float | Text]] = ()
) -> Table:
    made = Table(box=None, padding=(0, 0, 0, GAP), header_style="dim")
    for header in headers:
        is_number = header in numbers
        made.add_column(header, justify="right" if is_number else "left", no_wrap=is_number, overflow="fold")
    for row in rows:
        add_row(made, *row)
    return made


def add_row(to: Table, *cells: str | float | Text) -> None:
    to.add_row(*map(_cell, cells))


def _cell(value: str | float | Text) -> Text:
    if isinstance(value, Text):
        return value
    return Text(printable(value) if isinstance(value, str) else number(value))


def broken_at_commas(text: str, width: int) -> Text:
    """A range has no spaces to wrap at, and a break inside a number would read as two nodes."""
    lines = [""]
    for piece in re.split(r"(?<=,)", printable(text)):
        if lines[-1] and len(lines[-1]) + len(piece) > width:
            lines.append(piece.lstrip())
        else:
            lines[-1] += piece
    return Text("\n".join(lines))


def printable(text: str) -> str:
    """One line, with nothing in it that a terminal would obey."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def heading(text: str, style: str = "") -> Text:
    return Text(printable(text), style=f"bold {style}")


def first(items: Sequence[Item], most: int, everything: bool) -> tuple[Sequence[Item], list[Text]]:
    """Those that are shown, and the line that counts the rest, if there are any."""
    if everything or len(items) <= most:
        return items, []
    return items[:most], [Text(f"  and {len(items) - most:,} more (--all shows them)", style="dim")]


def section(title: str, *body: RenderableType) -> list[RenderableType]:
    return [heading(title), *body, Text()]
