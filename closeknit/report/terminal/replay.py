"""The figures of one trace under several placers, side by side, in a table for each load."""

from collections.abc import Sequence

from rich.table import Table
from rich.text import Text

from closeknit.report.content.ranking import Ranking, findings, rankings
from closeknit.report.content.replays import ReplayAccount, ReplayGroup, never_finished
from closeknit.report.terminal.screen import Blocks, add_row, first, heading, printable, table

_MOST_REFUSED = 10
_MOST_WITH_A_RATIO = 3
"""With more placers, that column would not fit a terminal."""


def replay_view(account: ReplayAccount, everything: bool = False) -> Blocks:
    yield heading(account.subject)
    for load, ranking in rankings(account).items():
        yield from [Text(), heading(f"At {load} load")] if load else ()
        yield _figures(account, [one for one in account.groups if one.load == load], ranking)
    yield from outcome_view(account, everything)


def _figures(account: ReplayAccount, groups: Sequence[ReplayGroup], ranking: Ranking) -> Table:
    has_ratio = 1 < len(groups) <= _MOST_WITH_A_RATIO and all(map(ranking.ranks, groups[:2]))
    shown = [*account.recorded, *groups]
    headers = [one.name for one in shown] + ([f"{groups[0].name} ÷ {groups[1].name}"] if has_ratio else [])
    made = table("", *headers, numbers=headers)
    for metric in account.metrics:
        values = [one.mean(metric) for one in groups]
        ratio = [f"{values[0] / values[1]:.2f}" if values[1] else ""] if has_ratio else []
        add_row(made, metric.label, *(one.spelled(metric) for one in shown), *ratio)
    return made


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
