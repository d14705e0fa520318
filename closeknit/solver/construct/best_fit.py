"""Places for all demands of one mode, by best fit down the tree."""

from collections.abc import Iterator, Sequence
from itertools import islice, permutations

import numpy as np

from closeknit.numerics.arrays import Flags, Ints
from closeknit.solver.construct.descent import Counts, balanced, ranked, spread
from closeknit.solver.construct.shortlist import Shortlist
from closeknit.solver.problem.specs import GangSpec, Mode, PodDemand, Pods
from closeknit.solver.state.capacity import ResidualCapacity
from closeknit.solver.state.ends import Postponement
from closeknit.solver.state.fits import hosts

_TRIES_PER_DEPTH = 3
_LAST_TRIES = (64, 8, 3)
"""Domains of the required level, for each throttle level."""


def _slots(room: ResidualCapacity, demand: PodDemand, allowed: Flags | None) -> Ints:
    slots = room.slots(demand.pod_type)
    return slots if allowed is None else slots * allowed


def _room(room: ResidualCapacity, demand: PodDemand, allowed: Flags | None) -> list[Ints]:
    return room.room(demand, _slots(room, demand, allowed).copy(), demand.pod_type.loads)


def one_node(
    room: ResidualCapacity, mode: Mode, allowed: Flags | None = None, late: Postponement | None = None
) -> int | None:
    """The best for a mode of one demand, if some node holds it whole."""
    tree, demand = room.tree, mode.demands[0]
    if len(mode.demands) > 1 or demand.pods * demand.pod_type.milli > 1000 * tree.widest[tree.node]:
        return None
    is_usual = allowed is None and late is None
    if is_usual and room.shortlist and room.shortlist.serves(room, demand.pod_type, demand.pods):
        return room.shortlist.node
    nodes = np.flatnonzero(_slots(room, demand, allowed) >= demand.pods)
    found = Shortlist(room, demand.pod_type, demand.pods, nodes, late) if len(nodes) else None
    room.shortlist = found if is_usual else None
    return found.node if found else None


def best_fit(
    room: ResidualCapacity,
    spec: GangSpec,
    mode: Mode,
    allowed: Flags | None = None,
    late: Postponement | None = None,
) -> Iterator[Pods]:
    """Placements, the best first. For one demand of plain pods there is one whenever they fit."""
    tree, main, several = room.tree, mode.demands[0], len(mode.demands) > 1
    node = one_node(room, mode, allowed, late)
    if node is not None and (pods := room.with_devices(main, [(node, main.pods)])):
        yield pods
    rooms = [_room(room, demand, allowed) for demand in mode.demands]
    possible, every = hosts(room, mode, rooms, mode.within), range(len(mode.demands))
    for depth in range(tree.node, mode.within - 1, -1) if possible.any() else ():
        fitting = hosts(room, mode, rooms[: mode.networked], depth)
        if several:
            fitting &= possible[tree.domain[mode.within][tree.starts[depth]]]
        domains = ranked(room, main.pod_type, main.pods, rooms[0], depth, fitting, late)
        last_chance = depth == mode.within
        tries = _LAST_TRIES[room.throttle_level] if last_chance else _TRIES_PER_DEPTH
        for domain in domains[:tries].tolist():
            room.steps += 10
            home = depth, tree.edges[depth][domain]
            counts = spread(room, main.pod_type, main.pods, rooms[0], depth, domain, late)
            counts = balanced(room, main, rooms[0], counts) if spec.balance else counts
            first = room.with_devices(main, counts)
            if first and (pods := complete(room, spec, mode, first, every[1:], home, allowed)):
                yield pods
            for order in islice(permutations(every), 1, 6 if last_chance and not room.throttle_level else 1):
                if pods := complete(room, spec, mode, (), order, home, allowed):
                    yield pods


def complete(
    room: ResidualCapacity,
    spec: GangSpec,
    mode: Mode,
    pods: Pods,
    demands: Sequence[int],
    home: tuple[int, int],
    allowed: Flags | None = None,
) -> Pods | None:
    """Add demands to some pods, each as near as it fits. `home` is a depth, and a node in it."""
    if not demands:
        return pods
    room.occupy(spec, pods)
    try:
        for number in demands:
            reach = home[0] if number < mode.networked else mode.within
            counts = _near(room, mode.demands[number], pods, reach, home[1], allowed)
            more = counts and room.with_devices(mode.demands[number], counts)
            if not more:
                return None
            room.occupy(spec, more)
            pods += more
        return pods
    finally:
        room.release(spec, pods)


def _near(
    solution: ResidualCapacity, demand: PodDemand, pods: Pods, reach: int, anchor: int, allowed: Flags | None
) -> Counts | None:
    """Places for one demand, inside the anchor's domain at depth `reach`."""
    tree = solution.tree
    for _, node, _ in pods[:64] if not demand.pod_type.gpus else ():
        if solution.slots_at(demand.pod_type, node) >= demand.pods:
            return [(node, demand.pods)]
    room = _room(solution, demand, allowed)
    for outer in range(tree.node if pods else reach, reach - 1, -1):
        homes = dict.fromkeys(tree.path[outer][node] for _, node, _ in pods) or [tree.path[outer][anchor]]
        home = min((at for at in homes if room[outer][at] >= demand.pods), key=room[outer].item, default=None)
        if home is None:
            continue
        for depth in range(tree.node, outer - 1, -1):
            inside = tree.under(outer, home, depth)
            fitting = np.zeros(len(room[depth]), bool)
            fitting[inside.start : inside.stop] = room[depth][inside.start : inside.stop] >= demand.pods
            if fitting.any():
                best = int(ranked(solution, demand.pod_type, demand.pods, room, depth, fitting)[0])
                return spread(solution, demand.pod_type, demand.pods, room, depth, best)
    return None
