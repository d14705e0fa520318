"""The network for a person: a row for each domain, with its free GPUs."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from closeknit.adapters.writers.branches import Branch, tiers, tree_of
from closeknit.models import NODE, Round
from closeknit.models.words import counted, number
from closeknit.report.content.locations import named
from closeknit.report.terminal.node_table import NodeTable
from closeknit.report.terminal.screen import Blocks, heading, printable
from closeknit.state.cluster.tree import Cluster
from closeknit.state.free_gpus import free_gpus

_MOST_ROWS = 100
_LINES = {False: [("├─ ", "│  "), ("└─ ", "   ")], True: [("|- ", "|  "), ("`- ", "   ")]}

_Row = tuple[str, str, Sequence[str], bool]
"""A name with the lines that lead to it, a level, the nodes, and whether to list them."""


def topology_view(round: Round, everything: bool = False, plain: bool = False) -> Blocks:
    """`plain` draws the lines in ASCII."""
    cluster = Cluster(round)
    gpus = {name: site.layout.count for name, site in cluster.sites.items()}
    free = free_gpus(round, cluster)
    total = sum(gpus.values())
    size = f"{counted(total, 'GPU')}, {number(sum(free.values()))} free" if total else "no GPUs known"
    yield heading(f"{counted(len(gpus), 'node')}, {size}")
    for levels in filter(None, [round.levels or (NODE,), round.side_levels]):
        tops = tree_of(round.nodes, levels)
        counts = [sum(not branch.is_lone for branch in row) for row in reversed(tiers(tops))]
        yield Text()
        title = ", ".join(f"{count:,} × {level}" for count, level in zip(counts, levels, strict=True))
        kind = "Side levels" if levels == round.side_levels else "Levels"
        yield heading(f"{kind}: {'none' if levels == (NODE,) else title}")
        most = len(gpus) if everything else _MOST_ROWS
        # A large tree is drawn down to the narrowest level that fits a few screens.
        depth = max(1, sum(everything or sum(counts[: n + 1]) <= _MOST_ROWS for n in range(len(counts))))
        rows = list(_rows(tops, None, depth, most, plain))
        columns = {
            "domain": [printable(row[0]) for row in rows],
            "level": [row[1] for row in rows],
            "nodes": [number(len(row[2])) for row in rows],
        }
        if total:
            columns["GPUs"] = [number(sum(gpus[node] for node in row[2])) for row in rows]
            columns["free"] = [number(sum(free.get(node, 0) for node in row[2])) for row in rows]
            columns["idle"] = [number(sum(free.get(node) == gpus[node] for node in row[2])) for row in rows]
        yield NodeTable(columns, {"names": [named(row[2] if row[3] else ()) for row in rows]}, everything)
        if depth < len(levels):
            yield Text(printable(f"  --all shows {', '.join(levels[depth:])} too"), style="dim")
    if round.boundary:
        yield Text(printable(f"Nothing links the domains of {round.boundary}, so no gang spans two of them."))


def _rows(siblings: list[Branch], stem: str | None, depth: int, most: int, plain: bool) -> Iterator[_Row]:
    """`stem` is what the rows above leave on the left, or None at the top."""
    whole = [branch for branch in siblings if not branch.is_lone]
    entries: list[tuple[str, list[Branch]]] = [(branch.name, [branch]) for branch in whole[:most]]
    if whole[most:]:
        entries.append((f"and {len(whole) - most:,} more (--all)", whole[most:]))
    if lone := [branch for branch in siblings if branch.is_lone]:
        entries.append(("(none)", lone))
    for position, (name, branches) in enumerate(entries, 1):
        fork, line = _LINES[plain][position == len(entries)]
        below = branches[0].children if position <= len(whole[:most]) and depth > 1 else []
        nodes = [node for branch in branches for node in branch.nodes]
        level = "" if branches[0].level == NODE else branches[0].level
        yield name if stem is None else stem + fork + name, level, nodes, not below
        yield from _rows(below, "" if stem is None else stem + line, depth - 1, most, plain)
