"""What shadow mode has found."""

from collections.abc import Sequence
from dataclasses import astuple

from rich.text import Text

from closeknit.binder.shadow.once import ShadowComparison
from closeknit.binder.shadow.record import ShadowReport
from closeknit.models.words import counted
from closeknit.report.content.shadow import shadow_text
from closeknit.report.terminal.screen import Blocks, first, heading, section, table

_ROWS = 10


def shadow_view(report: ShadowReport, everything: bool) -> Blocks:
    text, sides = shadow_text(report), ("as it ran", "with closeknit")
    yield heading(text.headline)
    yield from map(Text, (*text.lines, ""))
    rows = ((one.label, *one.texts) for one in text.measures)
    yield from section("Totals", table("measure", *sides, numbers=sides, rows=rows))
    for one in text.tables:
        headers = [header.removeprefix("#") for header in one.headers]
        numbers = [header[1:] for header in one.headers if header.startswith("#")]
        shown, rest = first(one.rows, _ROWS, everything)
        if shown:
            yield from section(one.title, table(*headers, numbers=numbers, rows=shown), *rest)
        elif one.empty:
            yield from section(one.title, Text(f"  {one.empty}"))
    yield heading("What it cannot know")
    yield from (Text(f"  - {line}") for line in text.unknown)


def running_view(compared: Sequence[ShadowComparison], everything: bool) -> Blocks:
    """Of `--shadow --once`."""
    shown = [one for one in compared if everything or one.pods > 1]
    figures = ("pods", "hops", "our hops", "locality", "our locality")
    if shown:
        rows = (["-" if value is None else value for value in astuple(one)] for one in shown)
        yield table("gang", *figures, numbers=figures, rows=rows)
    else:
        yield Text("No gang with GPUs is running.")
    if left := len(compared) - len(shown):
        yield Text(f"  and {counted(left, 'single pod')} (--all shows them)", style="dim")
