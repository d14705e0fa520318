"""The running gangs that may be moved: in a relaxation, and for real."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping

from closeknit.ask.answers import Move
from closeknit.ask.frozen_round import FrozenRound, asking
from closeknit.models import Gang, Pod
from closeknit.models.units import from_thousandths
from closeknit.planning.session.relaxation import Amount, Relaxation, Values
from closeknit.state.gangs.as_held import real_indexes
from closeknit.state.outcome import nodes_of

_HOSTS = 12
"""The sets of nodes that some pods are confined to, of which the commonest are modelled."""


class Movers:
    """A gang moves whole, with the pods that it has, under all its rules."""

    def __init__(
        self, frozen: FrozenRound, model: Relaxation, move_any: bool, budget: float = math.inf
    ) -> None:
        self._frozen, self._model = frozen, model
        able = {
            gang.name: _afresh(frozen.running[gang.name])
            for gang in frozen.today.gangs
            if self._may_move(gang, move_any) and frozen.weight(gang.name) <= budget
        }
        # A move places its GPUs anew, so a queue that is past a limit moves none.
        room = frozen.session.free_room(frozen.round(list(able.values())))
        self._needs = room.needs({name: frozen.standings[name].held_gpus for name in able})
        self.gangs = {name: gang for name, gang in able.items() if name in self._needs}
        """Each as it asks for its new place."""
        self.moved = {name: model.flag() for name in self.gangs}
        self.on: dict[str, Counter[str]] = defaultdict(Counter)
        """For each node, the GPUs that each of them would leave, in thousandths."""
        for name in self.gangs:
            roles = {role.name: role for role in self.gangs[name].roles}
            for pod in frozen.running[name].placement:
                role = roles[pod.role]
                self.on[pod.node][name] += role.milli_gpus if pod.gpus else 1000 * role.gpus
        for allowed in frozen.empty.disruption_budgets:
            pods = (
                sum(pod.role in covered for pod in frozen.running[name].placement) * self.moved[name]
                for name, gang in self.gangs.items()
                if (covered := gang.matching(allowed.selector))
            )
            model.cp.add(model.sum(pods) <= allowed.pods)

    def _may_move(self, gang: Gang, move_any: bool) -> bool:
        standing = self._frozen.standings[gang.name]
        is_willing = move_any or (gang.movable and standing.past_min_runtime)
        if standing.state != "running" or gang.hold or not is_willing:
            return False
        for role in (role for role in gang.roles if role.slices):
            runs = Counter(pod.index // role.slices[0].size for pod in standing.held if pod.role == role.name)
            if any(count < role.slices[0].size for count in runs.values()):
                return False
        return True

    def find_room(self, free: Mapping[str, int], taken: Mapping[str, Amount]) -> None:
        """Their pods fit in what is free or left, less what is `taken` on each node.

        It counts, for each size of pod, how many such the room holds, and so never rules out a packing.
        """
        model, room = self._model, self._rooms(free, taken)
        wanted: dict[tuple[frozenset[str], int], list[Amount]] = defaultdict(list)
        for name, pod_sets in self._needs.items():
            for hosts, milli, count in pod_sets:
                wanted[hosts, milli].append(count * self.moved[name])
        commonest = Counter(need[0] for needs in self._needs.values() for need in needs).most_common(_HOSTS)
        everywhere = frozenset().union(*{hosts for hosts, _ in wanted})
        sizes = sorted({milli if milli % 1000 == 0 else 1 for _, milli in wanted} | {1})
        for size in sizes:
            holes = {node: self._holes(*room[node], size) for node in room if node in everywhere}
            for within in dict.fromkeys([everywhere, *(hosts for hosts, _ in commonest)]):
                confined = ((milli, counts) for (hosts, milli), counts in wanted.items() if hosts <= within)
                need = [milli // size * model.sum(counts) for milli, counts in confined]
                model.cp.add(model.sum(need) <= model.sum(h for node, h in holes.items() if node in within))

    def _rooms(self, now: Mapping[str, int], taken: Mapping[str, Amount]) -> dict[str, tuple[Amount, int]]:
        """For each node that may have any: its room, and the most that this can be."""
        model, rooms = self._model, dict[str, tuple[Amount, int]]()
        for node, free in now.items():
            left = self.on.get(node, Counter[str]())
            if not left and node not in taken:
                rooms |= {node: (free, free)} if free else {}
                continue
            room = model.sum([free, *(milli * self.moved[name] for name, milli in left.items())])
            if node in taken:
                room -= taken[node]
                model.cp.add(room >= 0)
            rooms[node] = room, free + sum(left.values())
        return rooms

    def _holes(self, room: Amount, most: int, size: int) -> Amount:
        if isinstance(room, int) or most < size:
            return most // size
        if size == 1:
            return room
        holes = self._model.count(most // size)
        self._model.cp.add(size * holes <= room)
        return holes

    def chosen(self, value: Values) -> list[str]:
        return [name for name, flag in self.moved.items() if value(flag)]

    def differs_from(self, names: Collection[str]) -> Amount:
        """At least 1, unless exactly these move."""
        return self._model.sum(1 - flag if name in names else flag for name, flag in self.moved.items())

    def moves(self, placed: Mapping[str, Iterable[Pod]]) -> tuple[Move, ...]:
        """Of those that do not come back to the very same place."""
        moves = []
        for name in filter(placed.__contains__, self.gangs):
            standing = self._frozen.standings[name]
            pods, gpus = real_indexes(placed[name], standing.held), from_thousandths(standing.held_gpus)
            if sorted(map(repr, pods)) != sorted(map(repr, standing.held)):
                fields = {"gang": name, "gpus": gpus, "from": nodes_of(standing.held), "pods": pods}
                moves.append(Move.model_validate(fields))
        return tuple(moves)


def _afresh(gang: Gang) -> Gang:
    roles = tuple(role.replace(min_replicas=None) for role in gang.roles)
    return asking(gang).replace(roles=roles)
