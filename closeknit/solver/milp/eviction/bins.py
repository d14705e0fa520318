"""What all eviction models of one round share: who may be evicted, and which nodes are alike."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from closeknit.numerics.arrays import Flags, Ints, numbered
from closeknit.solver.objectives.objective import specs_of
from closeknit.solver.problem.data import GangData
from closeknit.solver.problem.specs import PodType
from closeknit.solver.solution.relaxed import without_evictable
from closeknit.solver.solution.solution import Solution


class Holder(NamedTuple):
    """A pod of an evictable gang."""

    gang: int
    position: int
    milli: int
    """The GPUs that stopping it frees."""


class Bins:
    """A bin is the nodes of one leaf that pods which take a whole node cannot tell apart."""

    def __init__(self, empty: Solution) -> None:
        problem, tree = empty.problem, empty.tree
        self._tree = tree
        self.roomiest = without_evictable(empty)
        self.evictable = sorted(self.roomiest.evicted)
        self.holders: dict[int, list[Holder]] = defaultdict(list)
        """By node."""
        for gang in self.evictable:
            for position, pod in enumerate(problem.gangs[gang].held):
                gpus = (pod.devices & empty.wiring[pod.node].full).bit_count()
                self.holders[pod.node].append(Holder(gang, position, gpus * (pod.share or 1000)))
        self.rank: list[int] = numbered(gang.rank for gang in problem.gangs)[0].tolist()
        specs = dict.fromkeys(spec for gang in problem.gangs for spec in specs_of(gang))
        self._hosts = dict(self._whole_node_types(one.pod_type for spec in specs for one in spec.pod_sets))
        flags = [*self._hosts.values(), *(one.nodes for one in problem.reservations)]
        facts = [
            tree.domain[tree.leaf],
            problem.layout,
            problem.model,
            *{f.tobytes(): f for f in flags}.values(),
        ]
        of, self.samples = numbered(zip(*(fact.tolist() for fact in facts), strict=True))
        self.of: list[int] = of.tolist()
        """The bin of each node. `samples` has a node of each bin."""

    def _whole_node_types(self, pod_types: Iterable[PodType]) -> Iterable[tuple[PodType, Flags]]:
        for pod_type in dict.fromkeys(pod_types):
            if pod_type.gpus and not pod_type.share:
                hosts = self.roomiest.slots(pod_type) > 0
                if (self.gpus[hosts] == pod_type.gpus).all():
                    yield pod_type, hosts

    @cached_property
    def gpus(self) -> Ints:
        """Of each node."""
        return self._tree.gpus[self._tree.node]

    def is_whole(self, pod_type: PodType) -> bool:
        """Such a pod takes all GPUs of any node that it fits."""
        return pod_type in self._hosts

    def can_seat(self, gang: GangData) -> bool:
        """Whether the model's answer says where a gang goes. Of other gangs it gives only bounds."""
        if gang.state != "waiting" or gang.spec is None or not gang.spec.need:
            return False
        return all(self.is_whole(one.pod_type) or not one.pod_type.gpus for one in gang.spec.pod_sets)

    def takes(self, bin: int, pod_type: PodType) -> bool:
        return bool(self._hosts[pod_type][self.samples[bin]])

    def domain(self, bin: int, depth: int) -> int:
        return self._tree.path[depth][self.samples[bin]]

    def leaf(self, bin: int) -> int:
        return self.domain(bin, self._tree.leaf)

    @cached_property
    def of_leaves(self) -> list[int]:
        """One bin for each leaf."""
        return [self.of[node] for node in self._tree.edges[self._tree.leaf][:-1]]
