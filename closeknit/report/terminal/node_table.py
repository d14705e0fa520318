"""A table that ends in lists of nodes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderResult

from closeknit.report.content.locations import NodeList
from closeknit.report.terminal.screen import GAP, broken_at_commas, table

_NARROWEST, _WIDEST = 16, 80
_NUMBERS = ("GPUs", "hops", "priority", "nodes", "free", "idle", "pods", "at most")


@dataclass(frozen=True)
class NodeTable:
    """Laid out when the width is known, because the nodes get the room that the other columns leave.

    A column with nothing in it is left out.
    """

    columns: Mapping[str, Sequence[str]]
    nodes: Mapping[str, Sequence[NodeList]]
    everything: bool

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        columns = {header: cells for header, cells in self.columns.items() if any(cells)}
        nodes = {header: cells for header, cells in self.nodes.items() if any(cell(None) for cell in cells)}
        used = sum(GAP + max(map(cell_len, [header, *cells])) for header, cells in columns.items())
        room = max((options.max_width - used) // max(len(nodes), 1) - GAP, _NARROWEST)
        width = None if self.everything else min(room, _WIDEST)
        lists = [[broken_at_commas(cell(width), room) for cell in cells] for cells in nodes.values()]
        numbers = [header for header in columns if header in _NUMBERS]
        yield table(*columns, *nodes, numbers=numbers, rows=zip(*columns.values(), *lists, strict=True))
