"""Scenarios for a person: what each does to which gangs, and then all of them side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text

from closeknit.models.words import number, some
from closeknit.planning.whatif import Comparison, Displaced, Result
from closeknit.report.content.locations import named
from closeknit.report.content.scenarios import LABELS, figures
from closeknit.report.terminal.node_table import NodeTable
from closeknit.report.terminal.scores import MOST_QUEUES
from closeknit.report.terminal.screen import GAP, Blocks, add_row, first, heading, printable, table

_MOST_GANGS, _MOST_REASONS = 6, 3
_MOST_COLUMNS, _WIDEST_NAME = 6, 22


def comparison_view(comparison: Comparison, everything: bool = False) -> Blocks:
    """The figures come last, so that they are still on the screen when the command ends."""
    today, *others = comparison.scenarios
    yield from _story(today, {"waits": [one.gang for one in today.plan.unplaced]}, everything)
    for other in others:
        changes = {"now waits": other.now_waiting, "now starts": other.now_starting}
        yield from _story(other, changes, everything, today)
    yield _SideBySide(comparison.scenarios, everything)


def _story(
    result: Result, lists: Mapping[str, Sequence[str]], everything: bool, today: Result | None = None
) -> Blocks:
    yield heading(result.name)
    rows = table("", "")
    rows.show_header = False
    if result.changes and ", ".join(result.changes) != result.name:
        add_row(rows, Text("changes", "dim"), "; ".join(result.changes))
    stated = rows.row_count
    for label, gangs in lists.items():
        if gangs:
            add_row(rows, Text(label, "dim"), some(gangs, len(gangs) if everything else _MOST_GANGS))
    waiting = [one for one in result.plan.unplaced if today and one.gang in result.now_waiting]
    for one in waiting if everything else waiting[:_MOST_REASONS]:
        add_row(rows, Text("why", "dim"), f"{one.gang}: {one.message}")
    displaced = [one for one in result.displaced if today is None or one not in today.displaced]
    still = {one.gang for one in result.displaced}
    if spared := [one.gang for one in (today.displaced if today else ()) if one.gang not in still]:
        add_row(rows, Text("not evicted", "dim"), some(spared, len(spared) if everything else _MOST_GANGS))
    if rows.row_count:
        yield rows
    if rows.row_count == stated and not displaced:
        yield Text("  the same gangs run as today" if today else "  no gang waits", "dim")
    yield from displaced_view(displaced, everything)
    yield Text()


def displaced_view(displaced: Sequence[Displaced], everything: bool) -> Blocks:
    yield from _losses("displaced", [one for one in displaced if one.by_outage], everything)
    yield from _losses("evicted", [one for one in displaced if not one.by_outage], everything)


def _losses(title: str, displaced: Sequence[Displaced], everything: bool) -> Blocks:
    shown, more = first(displaced, _MOST_GANGS, everything)
    if shown:
        columns: dict[str, Sequence[str]] = {
            title: [one.gang for one in shown],
            "GPUs": [number(one.gpus) for one in shown],
            "by": [one.cause for one in shown],
            "is": [one.fate for one in shown],
        }
        places = {"from": [named(one.from_) for one in shown], "to": [named(one.to) for one in shown]}
        yield NodeTable(columns, places, everything)
        yield from more


@dataclass(frozen=True)
class _SideBySide:
    """As many tables as the width asks for, each with today first."""

    results: Sequence[Result]
    everything: bool

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        labels, columns = self._cells()
        widths = [
            GAP + max(min(cell_len(result.name), _WIDEST_NAME), *map(len, cells))
            for result, cells in zip(self.results, columns, strict=True)
        ]
        room = options.max_width - GAP - max(map(cell_len, labels)) - widths[0]
        groups: list[list[int]] = [[]]
        for at in range(1, len(columns)):
            full = len(groups[-1]) == _MOST_COLUMNS or sum(widths[one] for one in (*groups[-1], at)) > room
            groups += [[]] if groups[-1] and full else []
            groups[-1].append(at)
        for group in groups:
            rows = table("")
            for at in (0, *group):
                header = Text(printable(self.results[at].name), "bold not dim")
                rows.add_column(header, justify="right", width=widths[at] - GAP, overflow="fold")
            for row in zip(labels, *(columns[at] for at in (0, *group)), strict=True):
                add_row(rows, *row)
            yield rows
            yield from [Text()] * (group is not groups[-1])

    def _cells(self) -> tuple[list[str], list[list[Text]]]:
        results, values = self.results, figures(self.results)
        queues = list(dict.fromkeys(share.queue for one in results for share in one.plan.queues))
        queues = queues if self.everything else queues[:MOST_QUEUES]
        labels = [*map(LABELS.__getitem__, values), *(f"{queue}: holds / share" for queue in queues), "plan"]
        columns = []
        for at, one in enumerate(results):
            shares = {s.queue: f"{number(s.held)} / {number(s.fair_share)}" for s in one.plan.queues}
            cells = [_beside(row[at], row[0]) for row in values.values()]
            cells += [Text(shares.get(queue, "")) for queue in queues]
            columns.append([*cells, Text(one.plan.status)])
        return labels, columns


def _beside(value: float, today: float) -> Text:
    change = f"({'+' if value > today else '-'}{number(abs(value - today))}) " if value != today else ""
    return Text.assemble((change, "cyan"), number(value))
