"""When the gangs that a plan has booked nothing for should start, if each takes the next GPUs to come free.

It counts GPUs on the nodes that suit a gang, and heeds the bookings and a required level. It is no promise.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator

from closeknit.models import Gang, Plan, Pod, Role
from closeknit.state.standing import Standing

_FOR_ROOM = ("capacity", "topology", "reservation", "minRuntime")
_MOST_VISITS = 100_000
"""Of a gang to a node. The end of a longer queue is told nothing."""


def rough_starts(standing: Standing, plan: Plan) -> dict[str, float]:
    """In seconds from now."""
    booked = {one.gang for one in plan.reservations if one.starts_in is not None}
    names = (one.gang for one in plan.unplaced if one.reason in _FOR_ROOM and one.gang not in booked)
    waiting = [standing.known[name] for name in names if name in standing.known]
    waiting = [gang for gang in waiting if not gang.placement and not gang.hold]
    if not waiting:
        return {}
    waiting.sort(key=lambda gang: (standing.gangs[gang.name].turn, -gang.waited))
    room = _ComingRoom(standing, plan)
    starts = ((gang.name, room.take(gang)) for gang in waiting[: _MOST_VISITS // max(1, len(room.free_in))])
    return {name: start for name, start in starts if 0 < start < math.inf}


class _ComingRoom:
    def __init__(self, standing: Standing, plan: Plan) -> None:
        self._standing, known = standing, standing.known
        sites = (one for one in standing.cluster.sites.items() if one[0] not in standing.aside.spares)
        self.free_in = {name: [0.0] * site.layout.count for name, site in sites if site.layout.count}
        """By node, for each of its GPUs, the soonest first."""
        self._booked = defaultdict[str, list[tuple[float, float]]](list)
        for gang in known.values():
            self._hold(gang, standing.gangs[gang.name].held)
        for placement in (one for one in plan.placements if one.gang in known):
            if not known[placement.gang].placement:
                self._hold(known[placement.gang], placement.pods)
        for one in (one for one in plan.reservations if one.gang in known):
            start = one.starts_in or 0
            end = math.inf if one.starts_in is None else start + standing.remaining(known[one.gang])
            for node in one.nodes:
                self._booked[node] = sorted([*self._booked[node], (start, end)])

    def take(self, gang: Gang) -> float:
        """Gives its start. All its pods with GPUs count as the largest."""
        role = max(gang.roles, key=lambda role: role.gpus)
        pods, runs = sum(one.minimum for one in gang.roles if one.gpus), self._standing.remaining(gang)
        level = gang.topology.required or role.topology.required or self._standing.round.boundary
        by_domain = defaultdict[int, list[tuple[float, str]]](list)
        for domain, start, node in self._slots(role, level, pods, runs):
            by_domain[domain].append((start, node))
        places = (sorted(slots)[:pods] for slots in by_domain.values() if len(slots) >= pods)
        if not (best := min(places, key=lambda slots: slots[-1], default=None)):
            return math.inf
        for _, node in best if best[-1][0] < math.inf else ():
            self._occupy(node, role.gpus, best[-1][0] + runs)
        return best[-1][0]

    def _slots(
        self, role: Role, level: str | None, most: int, runs: float
    ) -> Iterator[tuple[int, float, str]]:
        for pool, slots in self._standing.slots.of(role) if role.gpus else ():
            for site in pool.sites:
                node, domain = (
                    site.node.name,
                    site.places[self._standing.cluster.depth[level]] if level else 0,
                )
                for start in self.free_in.get(node, [])[role.gpus - 1 :: role.gpus][: min(slots, most)]:
                    for begins, ends in self._booked.get(node, ()):
                        start = max(start, ends) if start + runs > begins else start
                    yield domain, start, node

    def _hold(self, gang: Gang, pods: Iterable[Pod]) -> None:
        gpus = {role.name: role.gpus for role in gang.roles}
        for pod in (pod for pod in pods if gpus.get(pod.role)):
            self._occupy(pod.node, gpus[pod.role], self._standing.remaining(gang))

    def _occupy(self, node: str, gpus: int, until: float) -> None:
        if times := self.free_in.get(node):
            times[:gpus] = [max(time, until) for time in times[:gpus]]
            times.sort()
