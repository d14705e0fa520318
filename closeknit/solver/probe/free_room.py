"""What is free in one round, and what each waiting gang could have of it by itself."""

from collections.abc import Mapping
from functools import cache

import numpy as np

from closeknit.solver.build.builder import ProblemBuilder
from closeknit.solver.problem.modes import loosest
from closeknit.solver.problem.specs import PodType
from closeknit.solver.state.capacity import ResidualCapacity

PodNeed = tuple[frozenset[str], int, int]
"""The nodes that some alike pods may use, the GPUs of one, and how many they are."""


class FreeRoom:
    """Gangs and nodes go by name, and GPUs are in thousandths."""

    def __init__(self, builder: ProblemBuilder) -> None:
        self._problem, self._capacity = builder.problem, ResidualCapacity(builder.problem)
        self._nodes = [node.name for node in builder.cluster.nodes]
        self._specs = {gang.name: gang.spec for gang in self._problem.gangs if gang.spec}

    def gpus(self) -> dict[str, int]:
        return dict(zip(self._nodes, self._capacity.free_milli().tolist(), strict=True))

    def slots(self, gang: str) -> dict[str, int]:
        """For a gang of one role, how many of its pods each node has room for. It leaves out 0."""
        slots = self._capacity.slots(self._specs[gang].pod_sets[0].pod_type).tolist()
        return {node: count for node, count in zip(self._nodes, slots, strict=True) if count}

    def most_pods(self, gang: str, level: str | None) -> int:
        """No more pods of a gang of one role fit in one domain of the level that it requires."""
        tree, mode = self._problem.tree, loosest(self._problem.tree, self._specs[gang])
        if not tree.size:
            return 0
        by_domain = tree.total(self._capacity.slots(mode.demands[0].pod_type), tree.depth(level))
        return int(min(by_domain.max(), self._capacity.room(mode.demands[0])[mode.within].max()))

    def exceeds_a_limit(self, gang: str) -> bool:
        """Of its queues, whatever model of GPU it gets."""
        spec = self._specs[gang]
        limits = map(self._problem.caps.__getitem__, spec.caps)
        return any(limit.model is None and spec.need > max(0, limit.room) for limit in limits)

    def needs(self, gpus: Mapping[str, int]) -> dict[str, list[PodNeed]]:
        """Of these gangs, but for those whose queues are past a limit once each has so many GPUs."""
        problem, needs = self._problem, {}
        gangs = [gang for gang in problem.gangs if gang.name in gpus]
        left = [limit.room for limit in problem.caps]
        for gang in gangs:
            for limit in gang.caps:
                left[limit] -= gpus[gang.name]

        @cache
        def hosts(pod_type: PodType) -> frozenset[str]:
            usable = pod_type.eligible & (problem.tree.gpus[problem.tree.node] >= pod_type.gpus)
            return frozenset(self._nodes[node] for node in np.flatnonzero(usable))

        for gang in gangs:
            pod_sets = [one for one in gang.spec.pod_sets if one.pod_type.gpus] if gang.spec else []
            if not pod_sets or not any(left[at] < 0 and problem.caps[at].on_all_gpus for at in gang.caps):
                needs[gang.name] = [(hosts(one.pod_type), one.pod_type.milli, one.count) for one in pod_sets]
        return needs
