"""A brief in the terminal."""

from rich.table import Table
from rich.text import Text

from closeknit.report.content.brief import Brief
from closeknit.report.terminal.screen import GAP, Blocks, first, heading, printable, table

_MOST_ROWS = 20


def brief_view(brief: Brief, everything: bool = False) -> Blocks:
    yield heading(brief.headline)
    if brief.lead:
        yield Text(printable(brief.lead))
    for one in brief.tables:
        rows, more = first(one.rows, _MOST_ROWS, everything)
        numbers = [column[1:] for column in one.columns if column.startswith("#")]
        yield Text()
        if len(brief.tables) > 1:
            yield heading(one.title)
        yield table(
            *(printable(column.removeprefix("#")) for column in one.columns), numbers=numbers, rows=rows
        )
        yield from more
    assumed = Table.grid(padding=(0, 0, 0, GAP), pad_edge=True)
    for sentence in brief.assumptions:
        assumed.add_row(Text(printable(sentence), style="dim"))
    yield from (Text(), Text("Assumed", style="dim"), assumed)
