"""The protected GPUs of each quota, among the gangs that run. All amounts are in thousandths of a GPU.

They are why evictions come to an end.

A quota is filled by the minimums of the running gangs under it: first those that are not preemptible, then
each priority from the top. A priority's **protected GPUs** are the largest sum of its gangs' minimums that
fits what is left. A quota by model is one quota for each model, and counts the gangs that hold their minimum
in it. A waiting or broken gang's **claim** is the narrowest quota in which its minimum, if it has GPUs, fits
beside the protected GPUs of its own priority and above.

**A preemption lowers protected GPUs only for a claim that goes before them:** one in a queue below, or in
the same queue at a higher priority. The gangs that are left must still sum to all the others. A gang that
preempts by a quota by model runs wholly on that model, and a moved gang stays on the model of its quota. A
gang on several models that loses extras counts as lost to those quotas.

Now list the protected GPUs by depth of queue, deepest first, then by priority. After them list the number of
running gangs of each priority, from the top. Every plan that starts a gang raises this list in dictionary
order:

1. Take the first place at which some quota's protected GPUs change. None falls there, since a fall needs a
   rise at an earlier place. So that place rises.
2. If none changes, no gang with a claim has started, so nobody has reclaimed. Each victim then has a lower
   priority than a gang that starts, and the count at the highest priority that starts rises.

The list has finitely many values, and every eviction but an overdue gang's is for a gang that starts. So
while no gang arrives or breaks, solving, carrying out the plan and solving again comes to rest, whatever
`minRuntime` is and whether or not the plans are optimal.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from closeknit.models import Gang
from closeknit.models.units import thousandths
from closeknit.state.cluster.tree import Site
from closeknit.state.gangs.minimum import lacking, minimum_gpus
from closeknit.state.gangs.standing import GangStanding
from closeknit.state.queues.subset_sum import largest_sum
from closeknit.state.queues.tree import QueueStanding, by_model

_Quota = tuple[str, str | None]
"""A queue, and a model if its quota is by model."""


@dataclass(frozen=True, eq=False)
class ProtectedGpus:
    """The most of a quota that the preemptible gangs of one priority fill, after all that come before."""

    queue: str
    model: str | None
    priority: int
    gpus: int
    sizes: tuple[int, ...]
    """The minimums of the gangs that could be part of it."""

    def survives(self, lost: Iterable[int]) -> bool:
        left = Counter(self.sizes) - Counter(lost)
        return largest_sum(left, self.gpus) == self.gpus


class QuotaClaim(NamedTuple):
    """The narrowest quota whose protected GPUs a gang would add to by starting."""

    queue: str
    models: frozenset[str] | None
    """Under a quota by model, it must run on one of these."""


def _rank(gang: Gang) -> float:
    return gang.priority if gang.preemptible else math.inf


class Protections:
    def __init__(
        self,
        gangs: Iterable[Gang],
        standings: Mapping[str, GangStanding],
        queues: Mapping[str, QueueStanding],
        sites: Mapping[str, Site],
    ) -> None:
        self._standings, self._queues, self._sites = standings, queues, sites
        self.of: dict[str, list[ProtectedGpus]] = defaultdict(list)
        """For each running gang, those that it could be part of."""
        self.models: dict[str, set[str]] = defaultdict(set)
        """For each running gang, the models of its quotas in which it holds its minimum."""
        self._filled: dict[_Quota, dict[float, int]] = defaultdict(dict)
        ranks: dict[_Quota, dict[float, dict[str, int]]] = defaultdict(lambda: defaultdict(dict))
        for gang in gangs:
            if standings[gang.name].state == "running" and (size := minimum_gpus(gang)):
                for queue, model in self._quotas(gang):
                    if model is None or self._has_minimum_in(gang, model):
                        ranks[queue, model][_rank(gang)][gang.name] = size
                        self.models[gang.name].update(filter(None, [model]))
        for (queue, model), by_rank in ranks.items():
            for rank in sorted(by_rank, reverse=True):
                self._fill(queue, model, rank, by_rank[rank])

    def claim(self, gang: Gang) -> QuotaClaim | None:
        """Of a gang that waits or is broken. One without GPUs has none."""
        size, held = minimum_gpus(gang), self._standings[gang.name].held
        accepted = [role.gpu_models for role in gang.roles if role.gpu_models]
        fitting: dict[str, list[str]] = defaultdict(list)
        for queue, model in self._quotas(gang) if size else ():
            if size > self._room(queue, model, _rank(gang)):
                continue
            if model is None:
                if not fitting:
                    return QuotaClaim(queue, None)
            elif all(model in some for some in accepted) and {*by_model(gang, held, self._sites)} <= {model}:
                fitting[queue].append(model)
        return next((QuotaClaim(queue, frozenset(models)) for queue, models in fitting.items()), None)

    def _quotas(self, gang: Gang) -> Iterator[_Quota]:
        """The narrowest first."""
        for name in self._queues[self._standings[gang.name].queue].line:
            quota = self._queues[name].queue.quota
            if isinstance(quota, dict):
                yield from ((name, model) for model, gpus in quota.items() if gpus)
            elif quota:
                yield name, None

    def _has_minimum_in(self, gang: Gang, model: str) -> bool:
        held = self._standings[gang.name].held
        pods = [pod for pod in held if {*by_model(gang, [pod], self._sites)} == {model}]
        return lacking(gang, pods).keys().isdisjoint(role.name for role in gang.roles if role.gpus)

    def _room(self, queue: str, model: str | None, rank: float) -> int:
        """What the gangs of this rank and above leave of a quota."""
        quota = self._queues[queue].queue.quota
        whole = thousandths(quota[model or ""] if isinstance(quota, dict) else quota or 0)
        return whole - sum(gpus for at, gpus in self._filled[queue, model].items() if at >= rank)

    def _fill(self, queue: str, model: str | None, rank: float, sizes: Mapping[str, int]) -> None:
        room = self._room(queue, model, rank)
        if rank == math.inf:  # nothing stops these, so what they borrow is gone from the quota too
            self._filled[queue, model][rank] = min(room, sum(sizes.values()))
        elif fitting := {name: size for name, size in sizes.items() if size <= room}:
            gpus = self._filled[queue, model][rank] = largest_sum(Counter(fitting.values()), room)
            protected = ProtectedGpus(queue, model, int(rank), gpus, tuple(fitting.values()))
            for name in fitting:
                self.of[name].append(protected)
