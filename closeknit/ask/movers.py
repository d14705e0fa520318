"""The running gangs that may be moved: in a relaxation, and for real."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping

import numpy as np
from ortools.sat.python.cp_model import CpSolver

from closeknit.ask.answers import Move
from closeknit.ask.frozen_round import FrozenRound, asking
from closeknit.models import Gang, Pod
from closeknit.models.units import from_thousandths
from closeknit.solver.cpsat.builder import Amount, CpModelBuilder
from closeknit.solver.problem.specs import PodType

_HOSTS = 12
"""The sets of nodes that some pods are confined to, of which the commonest are modelled."""


class Movers:
    """A gang moves whole, with the pods that it has, under all its rules."""

    def __init__(
        self, frozen: FrozenRound, model: CpModelBuilder, move_any: bool, budget: float = np.inf
    ) -> None:
        self._frozen, self._model = frozen, model
        self.gangs = {
            gang.name: _afresh(frozen.running[gang.name])
            for gang in frozen.today.gangs
            if self._may_move(gang, move_any) and self.weight(gang.name) <= budget
        }
        """Each as it asks for its new place."""
        self._pods = self._survey()
        self.moved = {name: model.flag() for name in self.gangs}
        self.on: dict[str, Counter[str]] = defaultdict(Counter)
        """For each node, the GPUs that each of them would leave, in thousandths."""
        for name in self.gangs:
            roles = {role.name: role for role in self.gangs[name].roles}
            for pod in frozen.running[name].placement:
                role = roles[pod.role]
                self.on[pod.node][name] += role.milli_gpus if pod.gpus else 1000 * role.gpus
        for allowed in frozen.today.disruption_budgets:
            pods = (
                sum(pod.role in covered for pod in frozen.running[name].placement) * self.moved[name]
                for name, gang in self.gangs.items()
                if (covered := gang.matching(allowed.selector))
            )
            model.cp.add(model.sum(pods) <= allowed.pods)

    def weight(self, name: str) -> int:
        """Its GPUs in thousandths. A gang with none counts as one."""
        return self._frozen.standings[name].held_gpus or 1000

    def _may_move(self, gang: Gang, move_any: bool) -> bool:
        standing = self._frozen.standings[gang.name]
        if standing.state != "running" or gang.hold or not (move_any or (gang.movable and standing.seasoned)):
            return False
        for role in (role for role in gang.roles if role.slices):
            runs = Counter(pod.index // role.slices[0].size for pod in standing.held if pod.role == role.name)
            if any(count < role.slices[0].size for count in runs.values()):
                return False
        return True

    def _survey(self) -> dict[str, list[tuple[frozenset[str], int, int]]]:
        """For each gang: (the nodes that it may use, GPUs of a pod, how many). It drops the gangs of queues
        that are past a limit, since a move places its GPUs anew."""
        frozen = self._frozen
        builder = frozen.session.following(frozen.round(list(self.gangs.values()))).builder()
        problem, names = builder.problem, [node.name for node in builder.cluster.nodes]
        gang_data = [data for data in problem.gangs if data.name in self.gangs]
        left = [cap.room for cap in problem.caps]
        for data in gang_data:
            for cap in data.caps:
                left[cap] -= frozen.standings[data.name].held_gpus
        hosts: dict[PodType, frozenset[str]] = {}
        pods = {}
        for data in gang_data:
            pod_sets = (
                [pod_set for pod_set in data.spec.pod_sets if pod_set.pod_type.gpus] if data.spec else []
            )
            if pod_sets and any(left[cap] < 0 and problem.caps[cap].on_all_gpus for cap in data.caps):
                del self.gangs[data.name]
                continue
            for pod_type in {pod_set.pod_type for pod_set in pod_sets} - hosts.keys():
                usable = pod_type.eligible & (problem.tree.gpus[problem.tree.node] >= pod_type.gpus)
                hosts[pod_type] = frozenset(names[at] for at in np.flatnonzero(usable))
            pods[data.name] = [
                (hosts[pod_set.pod_type], pod_set.pod_type.milli, pod_set.count) for pod_set in pod_sets
            ]
        return pods

    def find_room(self, free: Mapping[str, int], taken: Mapping[str, Amount]) -> None:
        """Their pods fit in what is free or left, less what is `taken` on each node.

        It counts, for each size of pod, how many such the room holds, and so never rules out a packing.
        """
        model, room = self._model, self._rooms(free, taken)
        wanted: dict[tuple[frozenset[str], int], list[Amount]] = defaultdict(list)
        for name, pod_sets in self._pods.items():
            for hosts, milli, count in pod_sets:
                wanted[hosts, milli].append(count * self.moved[name])
        commonest = Counter(
            hosts for pod_sets in self._pods.values() for hosts, _, _ in pod_sets
        ).most_common(_HOSTS)
        everywhere = frozenset().union(*{hosts for hosts, _ in wanted})
        sizes = sorted({milli if milli % 1000 == 0 else 1 for _, milli in wanted} | {1})
        for size in sizes:
            holes = {node: self._holes(*room[node], size) for node in room if node in everywhere}
            for within in dict.fromkeys([everywhere, *(hosts for hosts, _ in commonest)]):
                need = [
                    milli // size * model.sum(counts)
                    for (hosts, milli), counts in wanted.items()
                    if hosts <= within
                ]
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

    def chosen(self, solver: CpSolver) -> list[str]:
        return [name for name, flag in self.moved.items() if solver.value(flag)]

    def differs_from(self, names: Collection[str]) -> Amount:
        """At least 1, unless exactly these move."""
        return self._model.sum(1 - flag if name in names else flag for name, flag in self.moved.items())

    def moves(self, placed: Mapping[str, Iterable[Pod]]) -> tuple[Move, ...]:
        """Of those that do not come back to the very same place."""
        moves = []
        for name in filter(placed.__contains__, self.gangs):
            held, indexes = self._frozen.standings[name].held, defaultdict(list)
            for pod in sorted(held, key=lambda pod: pod.index):
                indexes[pod.role].append(pod.index)
            pods = tuple(pod.replace(index=indexes[pod.role][pod.index]) for pod in placed[name])
            if sorted(map(repr, pods)) != sorted(map(repr, held)):
                gpus = from_thousandths(self._frozen.standings[name].held_gpus)
                origin = tuple(dict.fromkeys(pod.node for pod in held))
                moves.append(Move.model_validate({"gang": name, "gpus": gpus, "from": origin, "pods": pods}))
        return tuple(moves)


def _afresh(gang: Gang) -> Gang:
    roles = tuple(role.replace(min_replicas=None) for role in gang.roles)
    return asking(gang).replace(roles=roles)
