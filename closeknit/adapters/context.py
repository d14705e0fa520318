"""What the other files of a round say, for a format whose objects refer to it."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass

from closeknit.adapters.core.source import Part
from closeknit.adapters.fabric.part import FabricPart
from closeknit.adapters.fabric.tree import Fabric, lay_over
from closeknit.models import NODE, Node, hostlist
from closeknit.models.limits import MAX_NODES

Levels = tuple[str, ...]


@dataclass(frozen=True)
class RoundContext:
    levels: Levels = ()
    """Those that a round states, which no others can join."""
    side_levels: Levels = ()
    fabrics: tuple[Fabric, ...] = ()
    """Switches before blocks."""
    nodes: tuple[Node, ...] = ()
    """Their names may be ranges."""
    queues: frozenset[str] = frozenset()

    @property
    def has_network(self) -> bool:
        return bool(self.fabrics or self.levels)

    def levels_over(self, nodes: Collection[str]) -> tuple[Levels, Levels]:
        """The levels and side levels that these nodes will get."""
        trees = (lay_over(fabric, nodes) if nodes else fabric.tree(()) for fabric in self.fabrics)
        found = [*(tree.levels for tree in trees if tree.levels), (), ()]
        return self.levels or found[0], self.side_levels or found[1]

    def node_labels(self) -> dict[str, dict[str, str]]:
        found: dict[str, dict[str, str]] = {}
        with suppress(ValueError):  # the merge says where, and the first bad range ends the work
            for node in self.nodes:
                for name in hostlist.expand(node.name, MAX_NODES - len(found)):
                    found[name] = node.labels | found.get(name, {})
        return found


def context_of(parts: Sequence[Part]) -> RoundContext:
    def longest(trees: list[Levels]) -> Levels:
        return tuple(level for level in max(trees, key=len, default=()) if level != NODE)

    outlines, fabrics = [one.outline for one in parts], [one for one in parts if isinstance(one, FabricPart)]
    return RoundContext(
        longest([one.levels for one in outlines]),
        longest([one.side_levels for one in outlines]),
        tuple(part.fabric for part in sorted(fabrics, key=lambda part: part.is_blocks)),
        tuple(node for one in outlines for node in one.nodes),
        frozenset(queue.name for one in outlines for queue in one.queues),
    )
