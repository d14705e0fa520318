"""The figures of one trace under several placers, side by side, in a table for each load."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderableType
from rich.text import Text

from closeknit.report.content.ranking import Ranking, findings, rankings
from closeknit.report.content.replays import ReplayAccount, ReplayGroup, never_finished
from closeknit.report.terminal.screen import GAP, Blocks, first, heading, printable, table

_MOST_REFUSED = 10
_MOST_WITH_A_RATIO = 3
"""With more placers, that column would not fit a terminal."""


def replay_view(account: ReplayAccount, everything: bool = False) -> Blocks:
    yield heading(account.subject)
    for load, ranking in rankings(account).items():
        yield from [Text(), heading(f"At {load} load")] if load else ()
        yield _figures(account, [one for one in account.groups if one.load == load], ranking)
    yield from outcome_view(account, everything)


@dataclass(frozen=True)
class _FoldedColumns:
    """Columns that do not fit the screen go on in a table below, so that no figure is cut."""

    labels: Sequence[str]
    columns: Sequence[Sequence[str]]
    """Each starts with its header."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[RenderableType]:
        parts, left = list[list[Sequence[str]]](), 0
        for column in self.columns:
            if _width(column) > left:
                parts.append([])
                left = options.max_width - _width(self.labels)
            parts[-1].append(column)
            left -= _width(column)
        for part in parts:
            headers, *rows = zip(["", *self.labels], *part, strict=True)
            yield from [Text()] * (part is not parts[0])
            yield table(*headers, numbers=headers[1:], rows=rows)


def _width(cells: Sequence[str]) -> int:
    return GAP + max(map(cell_len, cells))


def _figures(account: ReplayAccount, groups: Sequence[ReplayGroup], ranking: Ranking) -> _FoldedColumns:
    metrics = account.metrics
    columns = [[printable(one.name), *map(one.spelled, metrics)] for one in (*account.recorded, *groups)]
    if 1 < len(groups) <= _MOST_WITH_A_RATIO and all(map(ranking.ranks, groups[:2])):
        means = ((groups[0].mean(metric), groups[1].mean(metric)) for metric in metrics)
        header = printable(f"{groups[0].name} ÷ {groups[1].name}")
        columns.append([header, *(f"{own / other:.2f}" if other else "" for own, other in means)])
    return _FoldedColumns([metric.label for metric in metrics], columns)


def outcome_view(account: ReplayAccount, everything: bool = False) -> Blocks:
    """What follows the figures: who wins, the jobs that never finished, and the conditions."""
    yield Text()
    if len(account.groups) > 1:
        answer, caveats = findings(account)
        yield heading(f"{answer}.")
        yield from (Text(printable(caveat)) for caveat in caveats)
        yield Text()
    shown, more = first(never_finished(account.groups), _MOST_REFUSED, everything)
    if shown:
        yield heading("Never finished", "yellow")
        yield table("job", "under", "why", rows=shown)
        yield from (*more, Text())
    conditions = " ".join(f"{label.capitalize()}: {text}." for label, text in account.conditions)
    yield from (Text(printable(note), style="dim") for note in (conditions, *account.notes))
