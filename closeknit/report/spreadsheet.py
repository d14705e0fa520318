"""CSV in which a user's text stays text."""

import csv
import io
from collections.abc import Mapping, Sequence

from closeknit.planning.whatif import Comparison

Cell = str | float | None
_FORMULAS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")  # noqa: RUF001  Excel obeys the wide forms too


def rows_csv(rows: Sequence[Mapping[str, Cell]]) -> str:
    """Rows with the same keys, which are the header.

    Text is quoted, and gets an apostrophe in front where a spreadsheet would take it for a formula.
    """
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerows(map(_inert, cells) for cells in (rows[0], *(row.values() for row in rows)))
    return text.getvalue()


def _inert(cell: Cell) -> Cell:
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(_FORMULAS) else cell


def comparison_csv(comparison: Comparison) -> str:
    """A row for each scenario."""
    queues = list(dict.fromkeys(share.queue for one in comparison.scenarios for share in one.plan.queues))
    rows = []
    for one in comparison.scenarios:
        row = {"scenario": one.name, "status": one.plan.status} | one.figures.model_dump(by_alias=True)
        shares = {share.queue: (share.held, share.fair_share) for share in one.plan.queues}
        for queue in queues:
            row[f"held:{queue}"], row[f"fairShare:{queue}"] = shares.get(queue, (None, None))
        row["waiting"] = " ".join(gang.gang for gang in one.plan.unplaced)
        row["displaced"] = " ".join(gang.gang for gang in one.displaced)
        rows.append(row)
    return rows_csv(rows)
