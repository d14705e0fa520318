"""Each queue's fair share, beside what it holds."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType
from rich.text import Text

from closeknit.models import Queue, QueueShare
from closeknit.report.terminal.screen import add_row, heading, left_out, table

_MOST_QUEUES = 16


def queues(shares: Sequence[QueueShare], tree: Sequence[Queue], everything: bool) -> Iterator[RenderableType]:
    """A queue stands indented below its parent."""
    if not shares:
        return
    ordered = in_tree_order(shares, tree)
    depths, shown = {share.queue: depth for depth, share in ordered}, [share for _, share in ordered]
    if not everything:
        widest = sorted(shares, key=lambda share: (depths[share.queue], -share.demand))[:_MOST_QUEUES]
        shown = [share for share in shown if share in widest]
    has_quotas = any(share.quota is not None for share in shown)
    numbers = ["holds", "fair share", "demand", *["quota"] * has_quotas]
    rows = table("queue", *numbers, numbers=numbers)
    for share in shown:
        name = "  " * depths[share.queue] + share.queue
        quota = [] if share.quota is None else [share.quota]
        add_row(rows, name, share.held, share.fair_share, share.demand, *quota)
    yield heading("Queues: GPUs after the plan")
    yield rows
    yield from left_out(len(shares) - len(shown))
    yield Text()


def in_tree_order(shares: Sequence[QueueShare], tree: Sequence[Queue]) -> list[tuple[int, QueueShare]]:
    """Each after its parent, with its depth."""
    parents = {queue.name: queue.parent for queue in tree}
    paths = {share.queue: _path(share.queue, parents) for share in shares}
    return [(len(paths[one.queue]) - 1, one) for one in sorted(shares, key=lambda one: paths[one.queue])]


def _path(name: str, parents: dict[str, str | None]) -> tuple[str, ...]:
    parent = parents.get(name)
    return (*_path(parent, parents), name) if parent else (name,)
