"""CSV in which a user's text stays text."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence

from closeknit.planning.whatif import Comparison, Figures

Cell = str | float | None
_FORMULAS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")  # noqa: RUF001  Excel obeys the wide forms too


def spreadsheet(rows: Iterable[Sequence[Cell]]) -> str:
    """Text is quoted, and gets an apostrophe in front where a spreadsheet would take it for a formula."""
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n").writerows(
        map(_inert, row) for row in rows
    )
    return text.getvalue()


def rows_csv(rows: Sequence[Mapping[str, Cell]]) -> str:
    """Rows with the same keys, which are the header."""
    return spreadsheet([list(rows[0]), *(list(row.values()) for row in rows)])


def _inert(cell: Cell) -> Cell:
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(_FORMULAS) else cell


def comparison_csv(comparison: Comparison) -> str:
    """A row for each scenario."""
    queues = list(dict.fromkeys(share.queue for one in comparison.scenarios for share in one.plan.queues))
    rows: list[list[Cell]] = [
        [
            *("scenario", "status", *(field.alias for field in Figures.model_fields.values())),
            *(f"{what}:{queue}" for queue in queues for what in ("held", "fairShare")),
            *("waiting", "displaced"),
        ]
    ]
    for one in comparison.scenarios:
        shares = {share.queue: (share.held, share.fair_share) for share in one.plan.queues}
        rows.append(
            [
                *(one.name, one.plan.status, *(value for _, value in one.figures)),
                *(value for queue in queues for value in shares.get(queue, (None, None))),
                " ".join(gang.gang for gang in one.plan.unplaced),
                " ".join(gang.gang for gang in one.displaced),
            ]
        )
    return spreadsheet(rows)
