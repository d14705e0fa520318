"""A verdict for a person."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType
from rich.text import Text

from closeknit.check import Verdict
from closeknit.models import Queue
from closeknit.models.words import counted
from closeknit.report.terminal.queues import queues
from closeknit.report.terminal.scores import score_table
from closeknit.report.terminal.screen import add_row, heading, left_out, table

_MOST_VIOLATIONS = 20


def verdict_view(
    verdict: Verdict, everything: bool = False, tree: Sequence[Queue] = ()
) -> Iterator[RenderableType]:
    if verdict.ok:
        yield from queues(verdict.queues, tree, everything)
        yield heading("The plan is valid", "green")
    else:
        shown = verdict.violations if everything else verdict.violations[:_MOST_VIOLATIONS]
        rows = table("gang", "rule", "what is wrong")
        for violation in shown:
            add_row(rows, violation.gang, violation.rule, violation.message)
        yield rows
        yield from left_out(len(verdict.violations) - len(shown))
        yield Text()
        yield heading(f"The plan is not valid: {counted(len(verdict.violations), 'violation')}", "red")
    yield score_table(verdict.score)
