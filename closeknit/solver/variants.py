"""Which of several roles each waiting pod is to have. The gangs take room in their turn, by first fit."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property
from itertools import groupby

import numpy as np

from closeknit.models import NODE, Gang, Role, Round
from closeknit.numerics.arrays import Flags
from closeknit.solver.build.builder import ProblemBuilder
from closeknit.solver.build.pod_types import OF_DEVICES
from closeknit.solver.problem.cluster import ClusterData
from closeknit.solver.problem.data import HeldPod
from closeknit.solver.problem.devices import free_devices
from closeknit.solver.problem.specs import PodType
from closeknit.solver.state.capacity import ResidualCapacity
from closeknit.state.standing import Standing

PodKey = tuple[str, str, int]
"""A gang, a role and an index."""
Variants = Mapping[PodKey, Sequence[Role]]
"""For each such pod, the most wanted first."""
Choices = dict[PodKey, int]
"""For each that does not get its first."""
_Types = tuple[PodType, ...]

_MOST_DOMAINS = 16
_OF_DEVICES = (*OF_DEVICES, "gpu_resources", "locality")


def _varied(role: Role, variants: Sequence[Role]) -> list[Role]:
    """The role, which is one of the variants, as each of them."""
    theirs = {name for one in variants for name in one.resources}
    rest = {name: amount for name, amount in role.resources.items() if name not in theirs}
    return [
        role.replace(**{name: getattr(one, name) for name in _OF_DEVICES}, resources=rest | one.resources)
        for one in variants
    ]


class VariantFit:
    def __init__(self, round: Round, variants: Variants) -> None:
        self._round, self._variants = round, variants
        asked = {name for roles in variants.values() for role in roles for name in role.resources}
        self._builder = ProblemBuilder(Standing(round), ClusterData(round), more=asked)
        self._problem = self._builder.problem
        self._without_lower = cache(self._cleared_below)

    def choices(self, firsts: Mapping[str, int]) -> tuple[Choices, dict[str, int | None]]:
        """Some gangs do without their variants before `firsts`. Of one turn, those without a choice go first.

        Also returns each gang with a choice that has room, and its earliest variant unless that is its last.
        """
        waiting = []
        for data, gang in zip(self._problem.gangs, self._builder.gangs, strict=True):
            if data.spec:
                pods = self._pods(gang)
                waiting.append((data.turn, any(len(types) > 1 for types in pods.values()), gang, pods))
        waiting.sort(key=lambda entry: entry[:2])
        while waiting and not waiting[-1][1]:
            waiting.pop()
        room, chosen, fitting = ResidualCapacity(self._problem), Choices(), dict[str, int | None]()
        for _, has_choice, gang, pods in waiting:
            types = list(pods.values())
            choices, _ = self._fit(room, gang, types, firsts.get(gang.name, 0))
            if has_choice and choices:
                earlier = (at for at, own in zip(choices, types, strict=True) if at + 1 < len(own))
                fitting[gang.name] = min(earlier, default=None)
            if has_choice:
                chosen |= zip(pods, choices or self._later(gang, types), strict=False)
        return {pod: at for pod, at in chosen.items() if at}, fitting

    def _pods(self, gang: Gang) -> dict[PodKey, _Types]:
        """Its waiting pods."""
        placed, found = {(pod.role, pod.index) for pod in gang.placement}, {}
        for role in gang.roles:
            known: dict[tuple[int, ...], _Types] = {}
            for index in range(role.replicas):
                if (role.name, index) not in placed:
                    own = self._variants.get((gang.name, role.name, index), ())
                    if (key := tuple(map(id, own))) not in known:
                        known[key] = tuple(map(self._builder.pod_types.of, _varied(role, own) or [role]))
                    found[gang.name, role.name, index] = known[key]
        return found

    def _later(self, gang: Gang, pods: list[_Types]) -> list[int]:
        """What it could have without the gangs before it, by preemption, or once the cluster is empty."""
        for room in (self._without_lower(None), self._without_lower(gang.priority), self._empty):
            choices, taken = self._fit(room, gang, pods)
            room.vacate(taken)
            if choices:
                return choices
        return []

    def _cleared_below(self, priority: int | None) -> ResidualCapacity:
        room = ResidualCapacity(self._problem)
        for data, gang in zip(self._problem.gangs, self._builder.gangs, strict=True):
            if priority is not None and data.preemptible and gang.priority < priority:
                room.vacate(data.held)
        return room

    @cached_property
    def _empty(self) -> ResidualCapacity:
        return ResidualCapacity(self._problem, blank=True)

    def _fit(
        self, room: ResidualCapacity, gang: Gang, pods: list[_Types], start: int = 0
    ) -> tuple[list[int], list[HeldPod]]:
        """Take room for its minimum or more. If its first variants leave too little, it does without them."""
        least = max(1, sum(role.minimum for role in gang.roles) - len(gang.placement))
        for first in range(start, max(map(len, pods), default=0)):
            for nodes in self._domains(room, gang, pods, least):
                choices, taken = list[int](), list[HeldPod]()
                for _, alike in groupby(pods):
                    choices += _fill(room, gang, list(alike), first, nodes, taken)
                if len(taken) >= least:
                    return choices, taken
                room.vacate(taken)
        return [], []

    def _domains(self, room: ResidualCapacity, gang: Gang, pods: list[_Types], least: int) -> Iterator[Flags]:
        """Those of its required level that may hold it, with the most of its first variants first."""
        tree, largest = room.tree, max(gang.roles, key=lambda role: role.replicas)
        levels = (gang.topology.required, largest.topology.required, self._round.boundary)
        depth = max(map(tree.depth, levels))
        distinct = dict.fromkeys(pods)
        slots = {
            pod_type: tree.total(np.minimum(room.slots(pod_type), len(pods)), depth)
            for types in distinct
            for pod_type in types
        }
        able = np.sum(list(slots.values()), axis=0) >= least
        numbers = self._builder.cluster.number
        if held := [numbers[pod.node] for pod in gang.placement if pod.node in numbers]:
            able &= np.isin(np.arange(len(able)), tree.domain[depth][held])
        firsts = np.minimum(np.sum([slots[types[0]] for types in distinct], axis=0), len(pods))
        for domain in np.flatnonzero(able)[np.argsort(-firsts[able], kind="stable")][:_MOST_DOMAINS]:
            yield tree.domain[depth] == domain


def _fill(
    room: ResidualCapacity, gang: Gang, alike: list[_Types], first: int, nodes: Flags, taken: list[HeldPod]
) -> list[int]:
    """The variant of each of some alike pods. Those that find no room get that of the last that did."""
    types, pods = alike[0], len(alike)
    is_apart = any(rule.required and rule.level == NODE and not rule.selector for rule in gang.anti_affinity)
    choices, first = list[int](), min(first, len(types) - 1)
    for number, pod_type in enumerate(types[first:], first):
        able = np.flatnonzero(nodes & (room.slots(pod_type) > 0))
        if is_apart:
            able = np.setdiff1d(able, [one.node for one in taken])
        for node in able[np.argsort(room.free_count[able], kind="stable")][: pods - len(choices)].tolist():
            while len(choices) < pods and room.slots_at(pod_type, node):
                request = pod_type.requests[room.layout[node]]
                if not (choice := free_devices.take(room.free_devices(node), request, 1)):
                    break
                amounts = pod_type.share, pod_type.milli, pod_type.needs
                taken.append(HeldPod(0, 0, node, choice.gpus[0], *amounts, (), True, draws=pod_type.draws))
                room.vacate(taken[-1:], -1)
                choices.append(number)
                if is_apart:
                    break
    return choices + [choices[-1] if choices else first] * (pods - len(choices))
