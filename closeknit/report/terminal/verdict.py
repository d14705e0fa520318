"""A verdict for a person."""

from collections.abc import Sequence

from rich.text import Text

from closeknit.check import Verdict
from closeknit.models import Queue
from closeknit.models.words import counted
from closeknit.report.terminal.scores import queues, score_table
from closeknit.report.terminal.screen import Blocks, first, heading, table

_MOST_VIOLATIONS = 20


def verdict_view(verdict: Verdict, everything: bool = False, tree: Sequence[Queue] = ()) -> Blocks:
    if verdict.ok:
        yield from queues(verdict.queues, tree, everything)
        yield heading("The plan is valid", "green")
    else:
        shown, more = first(verdict.violations, _MOST_VIOLATIONS, everything)
        yield table("gang", "rule", "what is wrong", rows=((v.gang, v.rule, v.message) for v in shown))
        yield from [*more, Text()]
        yield heading(f"The plan is not valid: {counted(len(verdict.violations), 'violation')}", "red")
    yield score_table(verdict.score)
