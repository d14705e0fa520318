"""What a gang could get in the room that is free. These are bounds: never worse than the truth."""

import numpy as np

from closeknit.solver.room import Room
from closeknit.solver.shapes import Way
from closeknit.solver.tree import Flags, Ints


def hosts(room: Room, way: Way, rooms: list[list[Ints]], depth: int) -> Flags:
    """The domains with room for each of the first lots by itself, and with GPUs enough for them together."""
    lots = way.lots[: len(rooms)]
    fitting: Flags = rooms[0][depth] >= lots[0].pods
    for lot, own in zip(lots[1:], rooms[1:], strict=True):
        fitting &= own[depth] >= lot.pods
    if len(lots) > 1 and lots[1].kind.gpus:
        fitting &= room.tree.total(room.free_milli(), depth) >= sum(lot.pods * lot.kind.milli for lot in lots)
    return fitting


def may_fit(room: Room, way: Way) -> bool:
    return bool(hosts(room, way, [room.room(lot) for lot in way.lots], way.within).any())


def fewest(room: Ints, wanted: int) -> int:
    if room.max() >= wanted:
        return 1
    return int(np.searchsorted(np.cumsum(np.sort(room)[::-1]), wanted)) + 1


def fewest_domains(room: Room, way: Way) -> list[int]:
    """At each depth, the domains that the pods of a way that may fit must span."""
    tree, depths = room.tree, range(room.tree.node + 1)
    rooms = [(room.room(lot), lot.pods) for lot in way.lots[: way.walked]]
    if len(rooms) > 1 and way.milli:
        rooms.append(([tree.total(room.free_milli(), depth) for depth in depths], way.milli))
    return [max(fewest(held[depth], wanted) for held, wanted in rooms) for depth in depths]
