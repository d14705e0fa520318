"""Which level the upper bins of a flow model should be."""

from collections import Counter
from collections.abc import Iterable

from closeknit.solver.flow.bins import TooLargeError
from closeknit.solver.flow.model import FlowModel, modelled
from closeknit.solver.ledger import Ledger
from closeknit.solver.ways import ways

_WIDEST_BIN = 160
"""Idle nodes in a domain. The arcs of an upper layer grow with the square of this."""


def depths(ledger: Ledger, gangs: Iterable[int]) -> list[int | None]:
    """The narrowest level and those that gangs name, by how many GPUs they confine. Last comes none."""
    tree, index = ledger.tree, ledger.index
    confined = Counter({tree.leaf: 0})
    for shape, count in Counter(index.asks(gang) for gang in gangs if modelled(index.gangs[gang])).items():
        way = ways(tree, shape)[0]
        sliced = (at for at, step in enumerate(way.lots[0].steps) if step > 1)
        confined[max(way.within, max(sliced, default=0))] += count * shape.need
    idle = ledger.idle().astype(int)
    usable = [
        at for at in confined if 0 < at <= tree.leaf and tree.total(idle, at).max(initial=0) <= _WIDEST_BIN
    ]
    # A wider level has the larger model and sees fewer hops, so it must matter much more to go first.
    usable.sort(key=lambda at: (-confined[at] * 8**at, -at))
    return [*usable, None]


def build(ledger: Ledger, gangs: Iterable[int], depth: int | None) -> FlowModel | None:
    """The model of the gangs that it can stand for, unless it would be empty or too large."""
    chosen = [gang for gang in gangs if modelled(ledger.index.gangs[gang])]
    try:
        model = FlowModel(ledger, chosen, depth) if chosen else None
    except TooLargeError:
        return None
    return model if model and model.entries else None
