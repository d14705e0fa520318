"""Tell the gangs that only `minRuntime` holds back, and until when.

A gang is told so only if greedy then starts it: beside all that the plan does, under every other rule, and
by evicting a gang that is still too young. Each keeps the room that it would get, so none is promised twice.
"""

from bisect import bisect_left
from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property
from itertools import islice

import numpy as np

from closeknit.models.reasons import Cause, cause, in_seconds
from closeknit.solver.build.builder import ProblemBuilder
from closeknit.solver.construct.evict import Evictor
from closeknit.solver.solution.solution import Solution

_MOST_TRIED = 32
"""Gangs, from the head of the queue. A longer one would cost a second greedy, for turns that are far off."""


class YoungVictims:
    def __init__(self, builder: ProblemBuilder, after: Solution) -> None:
        self._builder, self._after, standings = builder, after, builder.standing.gangs
        self._young = [
            gang
            for gang in builder.round.gangs
            if (gang.preemptible or gang.movable) and standings[gang.name].min_runtime_left
        ]
        self._in_vain: set[Hashable] = set()

    def holding_back(self, waiting: Iterable[int]) -> dict[int, list[Cause]]:
        """Of gangs that the plan leaves as they are."""
        if not self._young or not self._builder.round.allows_evictions():
            return {}
        gangs = self._after.problem.gangs
        in_turn = sorted(waiting, key=lambda gang: (gangs[gang].turn, -gangs[gang].waited))
        tried = islice(self._worth_a_try(in_turn), _MOST_TRIED)
        return {gang: self._causes(victims) for gang in tried if (victims := self._start_soonest(gang))}

    def _worth_a_try(self, waiting: list[int]) -> Iterator[int]:
        standing, gangs = self._builder.standing, self._after.problem.gangs
        some_move = bool(standing.round.move_budget()) and any(gang.movable for gang in self._young)
        preemptible = (gang for gang in self._young if gang.preemptible)
        samples = {(one.priority, one.queue, standing.models(one.name)): one.name for one in preemptible}
        for gang in waiting:
            if gangs[gang].backs_off or self._kind(gang) in self._in_vain:
                continue
            if some_move or any(standing.could_preempt(gangs[gang].name, one) for one in samples.values()):
                yield gang

    def _kind(self, gang: int) -> Hashable:
        data = self._after.problem.gangs[gang]
        return data.spec, data.rank, data.turn, data.duration

    @cached_property
    def _trial(self) -> Solution:
        after = self._after
        problem = after.problem.replace(reservations=tuple(after.reservations))
        return Solution(self._builder.once_old_enough(self._young, problem), after.decisions)

    @cached_property
    def _evictor(self) -> Evictor:
        return Evictor(self._trial)

    @cached_property
    def _waits(self) -> list[float]:
        """By gang, the seconds until it may be evicted."""
        standings = self._builder.standing.gangs
        return [standings[gang.name].min_runtime_left for gang in self._trial.problem.gangs]

    def _start_soonest(self, gang: int) -> list[int]:
        """Starts it at the first moment at which it can, if that is not now. Gives its young victims."""
        trial, waits = self._trial, self._waits
        has_the_plan = trial.decisions.keys() >= self._after.decisions.keys()
        if has_the_plan and (latest := self._wait(gang, max(waits))):
            sooner = sorted({wait for wait in waits if wait < latest} | {0})
            first = bisect_left(sooner, True, key=lambda moment: self._wait(gang, moment) is not None)
            if first and self._start(gang, [*sooner, max(waits)][first]):
                return [victim for victim in self._victims(gang) if waits[victim]]
        self._in_vain.add(self._kind(gang))
        return []

    def _wait(self, gang: int, moment: float) -> float | None:
        """For the youngest of the victims that it would take at that moment. None if it would not start."""
        checkpoint = self._trial.checkpoint()
        starts = self._start(gang, moment)
        wait = max((self._waits[victim] for victim in self._victims(gang)), default=0)
        self._trial.rollback(checkpoint)
        return wait if starts and wait <= moment else None

    def _start(self, gang: int, moment: float) -> bool:
        self._evictor.spare(np.array(self._waits) > moment)
        return self._evictor.start(gang)

    def _victims(self, gang: int) -> list[int]:
        """Its own, and those of an earlier gang that leave room which it takes."""
        trial = self._trial
        own = {victim for victim, change in trial.evicted.items() if change.cause == gang}
        changes = (trial.decisions[one] for one in (gang, *own) if one in trial.decisions)
        nodes = (node for change in changes for _, node, _ in change.pods)
        return sorted(own.union(*(trial.departures.get(node, ()) for node in nodes)))

    def _causes(self, victims: list[int]) -> list[Cause]:
        names = tuple(self._trial.problem.gangs[victim].name for victim in victims)
        when = in_seconds(max(self._waits[victim] for victim in victims), self._builder.round.now)
        ageless = tuple(name for name in names if self._builder.standing.known[name].ran_for is None)
        unknown = [cause("ageUnknown", gangs=ageless)] if ageless else []
        return [cause("onlyMinRuntime", gangs=names, **when), *unknown]
