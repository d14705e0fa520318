from rich.console import Console

from closeknit.report.content.brief import Bar, Brief, BriefTable
from closeknit.report.terminal.brief import brief_view


def test_a_long_table_keeps_the_row_that_is_the_answer():
    rows, bars = [[f"window-{at:02}"] for at in range(30)], [Bar(stressed=at == 27) for at in range(30)]
    console = Console(record=True, width=100)
    console.print(*brief_view(Brief("", "", "", (), [BriefTable("Windows", ["starts"], rows, bars)], ())))
    text = console.export_text()
    assert [at for at in range(30) if f"window-{at:02}" in text] == [*range(19), 27] and "10 more" in text
