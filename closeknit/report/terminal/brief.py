"""A brief in the terminal."""

from collections.abc import Sequence

from rich.table import Table
from rich.text import Text

from closeknit.report.content.brief import Brief, BriefTable
from closeknit.report.terminal.screen import GAP, Blocks, broken_at_commas, first, heading, printable, table

_MOST_ROWS, _LONGEST_WORD = 20, 32


def brief_view(brief: Brief, everything: bool = False) -> Blocks:
    yield heading(brief.headline)
    if brief.lead:
        yield Text(printable(brief.lead))
    for one in brief.tables:
        rows, more = _shown(one, everything)
        cells = ([_whole_numbers(cell) for cell in row] for row in rows)
        numbers = [column[1:] for column in one.columns if column.startswith("#")]
        yield Text()
        yield heading(one.title)
        yield table(
            *(printable(column.removeprefix("#")) for column in one.columns), numbers=numbers, rows=cells
        )
        yield from more
    assumed = Table.grid(padding=(0, 0, 0, GAP), pad_edge=True)
    for sentence in brief.assumptions:
        assumed.add_row(Text(printable(sentence), style="dim"))
    yield from (Text(), Text("Assumed", style="dim"), assumed)


def _shown(one: BriefTable, everything: bool) -> tuple[list[Sequence[str]], list[Text]]:
    """In their order. A row whose bar is stressed is the answer, and is the last to be cut."""
    stressed = {at for at, bar in enumerate(one.bars) if bar.stressed}
    kept, more = first(
        sorted(range(len(one.rows)), key=lambda at: at not in stressed), _MOST_ROWS, everything
    )
    return [one.rows[at] for at in sorted(kept)], more


def _whole_numbers(cell: str) -> str | Text:
    return cell if " " in cell else broken_at_commas(cell, _LONGEST_WORD)
