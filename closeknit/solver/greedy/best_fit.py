"""Places for all lots of one way, by best fit down the tree."""

from collections.abc import Iterator, Sequence
from itertools import islice, permutations

import numpy as np

from closeknit.solver.greedy.spread import Counts, balanced, ranked, spread
from closeknit.solver.room import Room
from closeknit.solver.shapes import Lot, Pods, Shape, Way
from closeknit.solver.shortlist import Shortlist
from closeknit.solver.state.fits import hosts
from closeknit.solver.tree import Flags, Ints

_TRIES_PER_DEPTH = 3
_LAST_TRIES = (64, 8, 3)
"""Domains of the required level, by how weary the search is."""


def _slots(room: Room, lot: Lot, allowed: Flags | None) -> Ints:
    slots = room.slots(lot.kind)
    return slots if allowed is None else slots * allowed


def _one_node(room: Room, lot: Lot, allowed: Flags | None) -> int | None:
    if allowed is None and room.shortlist and room.shortlist.serves(room, lot.kind, lot.pods):
        return room.shortlist.node
    nodes = np.flatnonzero(_slots(room, lot, allowed) >= lot.pods)
    found = Shortlist(room, lot.kind, lot.pods, nodes) if len(nodes) else None
    room.shortlist = found if allowed is None else None
    return found.node if found else None


def best_fit(room: Room, shape: Shape, way: Way, allowed: Flags | None = None) -> Iterator[Pods]:
    """Placements, the best first. For one lot of plain pods there is one whenever they fit."""
    tree, main, several = room.tree, way.lots[0], len(way.lots) > 1
    if not several and main.pods * main.kind.milli <= 1000 * tree.widest[tree.node]:
        node = _one_node(room, main, allowed)
        if node is not None and (pods := room.with_devices(main, [(node, main.pods)])):
            yield pods
    rooms = [room.room(lot, _slots(room, lot, allowed).copy()) for lot in way.lots]
    possible = hosts(room, way, rooms, way.within)
    for depth in range(tree.node, way.within - 1, -1) if possible.any() else ():
        fitting = hosts(room, way, rooms[: way.walked], depth)
        if several:
            fitting &= possible[tree.domain[way.within][tree.starts[depth]]]
        domains = ranked(room, main.kind, main.pods, rooms[0], depth, fitting)
        last_chance = depth == way.within
        for domain in domains[: _LAST_TRIES[room.weary] if last_chance else _TRIES_PER_DEPTH].tolist():
            room.steps += 10
            home = depth, tree.edges[depth][domain]
            counts = spread(room, main.kind, main.pods, rooms[0], depth, domain)
            first = room.with_devices(
                main, balanced(room, main, rooms[0], counts) if shape.balance else counts
            )
            if first and (pods := complete(room, shape, way, first, range(1, len(way.lots)), home, allowed)):
                yield pods
            for order in islice(
                permutations(range(len(way.lots))), 1, 6 if last_chance and not room.weary else 1
            ):
                if pods := complete(room, shape, way, (), order, home, allowed):
                    yield pods


def complete(
    room: Room,
    shape: Shape,
    way: Way,
    pods: Pods,
    lots: Sequence[int],
    home: tuple[int, int],
    allowed: Flags | None = None,
) -> Pods | None:
    """Add lots to some pods, each as near to the others as it fits. `home` is a depth, and a node in it."""
    if not lots:
        return pods
    room.hold(shape, pods)
    try:
        for number in lots:
            reach = home[0] if number < way.walked else way.within
            counts = _near(room, way.lots[number], pods, reach, home[1], allowed)
            more = counts and room.with_devices(way.lots[number], counts)
            if not more:
                return None
            room.hold(shape, more)
            pods += more
        return pods
    finally:
        room.release(shape, pods)


def _near(
    ledger: Room, lot: Lot, pods: Pods, reach: int, anchor: int, allowed: Flags | None
) -> Counts | None:
    """Places for one lot, inside the anchor's domain at depth `reach`."""
    tree = ledger.tree
    for _, node, _ in pods[:64] if not lot.kind.gpus else ():
        if ledger.slots_at(lot.kind, node) >= lot.pods:
            return [(node, lot.pods)]
    room = ledger.room(lot, _slots(ledger, lot, allowed))
    for outer in range(tree.node if pods else reach, reach - 1, -1):
        homes = dict.fromkeys(tree.path[outer][node] for _, node, _ in pods) or [tree.path[outer][anchor]]
        home = min((at for at in homes if room[outer][at] >= lot.pods), key=room[outer].item, default=None)
        if home is None:
            continue
        for depth in range(tree.node, outer - 1, -1):
            inside = tree.under(outer, home, depth)
            fitting = np.zeros(len(room[depth]), bool)
            fitting[inside.start : inside.stop] = room[depth][inside.start : inside.stop] >= lot.pods
            if fitting.any():
                best = int(ranked(ledger, lot.kind, lot.pods, room, depth, fitting)[0])
                return spread(ledger, lot.kind, lot.pods, room, depth, best)
    return None
