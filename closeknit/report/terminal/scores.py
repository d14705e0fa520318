"""How good a plan is: its score, and each queue's fair share beside what it holds."""

from collections.abc import Sequence

from rich.table import Table

from closeknit.models import Bounds, Queue, QueueShare, Score
from closeknit.models.words import number
from closeknit.report.content.scores import CEILINGS, SCORE_LABELS, in_tree_order, shown_fields
from closeknit.report.terminal.screen import Blocks, add_row, first, section, table

MOST_QUEUES = 16


def score_table(score: Score, greedy: Score | None = None, bounds: Bounds | None = None) -> Table:
    """Beside greedy's and the bound, where those are known."""
    scores = {"plan": score} | ({"greedy": greedy} if greedy else {})
    proven = {name: bound for name, bound in bounds or () if bound is not None and name in SCORE_LABELS}
    headers = [*scores, *(["bound"] if proven else [])]
    made = table("", *headers, numbers=headers)
    for name, label in shown_fields(score, greedy).items():
        cells: list[str | float] = [getattr(one, name) for one in scores.values()]
        if name in proven:
            cells.append(f"at {'most' if name in CEILINGS else 'least'} {number(proven[name])}")
        add_row(made, label, *cells)
    return made


def queues(shares: Sequence[QueueShare], tree: Sequence[Queue], everything: bool) -> Blocks:
    """A queue stands indented below its parent."""
    if not shares:
        return
    ordered = in_tree_order(shares, tree)
    depths = {share.queue: depth for depth, share in ordered}
    widest_first = sorted(shares, key=lambda share: (depths[share.queue], -share.demand))
    shown, more = first(widest_first, MOST_QUEUES, everything)
    numbers = ["holds", "fair share", "demand", *["quota"] * any(one.quota is not None for one in shown)]
    rows = table("queue", *numbers, numbers=numbers)
    for depth, share in ordered:
        if everything or share in shown:
            quota = [] if share.quota is None else [share.quota]
            add_row(rows, "  " * depth + share.queue, share.held, share.fair_share, share.demand, *quota)
    yield from section("Queues: GPUs after the plan", rows, *more)
