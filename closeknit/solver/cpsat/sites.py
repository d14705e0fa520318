"""Group the nodes of a model into sites."""

from collections.abc import Collection, Hashable, Iterable

from closeknit.solver.cpsat.variables import Site
from closeknit.solver.ledger import Ledger
from closeknit.solver.shapes import Shape


def sites(
    ledger: Ledger, shapes: Collection[Shape], victims: Iterable[int], nodes: Iterable[int]
) -> list[Site]:
    mark, index = ledger.mark(), ledger.index
    for victim in victims:
        ledger.stop(victim, tuple(range(len(index.gangs[victim].held))), victim)
    kinds = list(dict.fromkeys(part.kind for shape in shapes for part in shape.parts))
    masks = [one.welcome if one.costs is None else one.costs for shape in shapes for one in shape.avoids] + [
        held.nodes for held in ledger.holds
    ]
    masks += [pool.nodes for pool in {p for s in shapes for c in s.choices for p in c.pools.values()}]
    groupable = all(shape.plain and not shape.watches for shape in shapes) and not index.tallies
    found: dict[Hashable, Site] = {}
    for node in nodes:
        slots = {kind: ledger.slots_at(kind, node) for kind in kinds}
        fitting = [kind for kind, fit in slots.items() if fit]
        if not fitting:
            continue
        stock, layout = ledger.stock(node), ledger.layout[node]
        seated = stock.layout.mixed or any(kind.requests[layout].extras for kind in fitting)
        crowded = 2 * min(kind.gpus for kind in fitting) > ledger.free_count[node]
        exclusive = bool(groupable and crowded and not seated and not ledger.departures.get(node))
        key: Hashable = node
        if exclusive:
            facts = (index.model[node], index.memory[node], index.idle[node], *(mask[node] for mask in masks))
            key = (ledger.tree.path[ledger.tree.leaf][node], stock, *facts, *slots.values())
        if key not in found:
            spare = [left.item(node) for left in ledger.spare]
            found[key] = Site([], exclusive, seated, stock, spare, dict.fromkeys(kinds, 0))
        found[key].nodes.append(node)
        for kind, fit in slots.items():
            found[key].slots[kind] += fit
    ledger.undo(mark)
    return list(found.values())
