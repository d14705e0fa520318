"""What a gang could get in the room that is free. These are bounds: never worse than the truth."""

import numpy as np

from closeknit.numerics.arrays import Flags, Ints
from closeknit.solver.problem.specs import Mode
from closeknit.solver.state.capacity import ResidualCapacity


def hosts(room: ResidualCapacity, mode: Mode, rooms: list[list[Ints]], depth: int) -> Flags:
    """The domains with room for each of the first demands by itself, and GPUs enough for them together."""
    demands = mode.demands[: len(rooms)]
    fitting: Flags = rooms[0][depth] >= demands[0].pods
    for demand, own in zip(demands[1:], rooms[1:], strict=True):
        fitting &= own[depth] >= demand.pods
    if len(demands) > 1 and demands[1].pod_type.gpus:
        milli = sum(demand.pods * demand.pod_type.milli for demand in demands)
        fitting &= room.tree.total(room.free_milli(), depth) >= milli
    return fitting


def may_fit(room: ResidualCapacity, mode: Mode, allowed: Flags | None = None) -> bool:
    rooms = []
    for demand in mode.demands:
        rooms.append(room.room(demand, None if allowed is None else room.slots(demand.pod_type) * allowed))
        if rooms[-1][mode.within].max(initial=0) < demand.pods:
            return False
    return bool(hosts(room, mode, rooms, mode.within).any())


def fewest(room: Ints, wanted: int) -> int:
    if room.max() >= wanted:
        return 1
    return int(np.searchsorted(np.cumsum(np.sort(room)[::-1]), wanted)) + 1


def fewest_domains(room: ResidualCapacity, mode: Mode) -> list[int]:
    """At each depth, the domains that the pods of a mode that may fit must span."""
    tree, depths = room.tree, range(room.tree.node + 1)
    rooms = [(room.room(demand), demand.pods) for demand in mode.demands[: mode.networked]]
    if len(rooms) > 1 and mode.milli:
        rooms.append(([tree.total(room.free_milli(), depth) for depth in depths], mode.milli))
    return [max(fewest(held[depth], wanted) for held, wanted in rooms) for depth in depths]
