"""Rounds that leave no choice: greedy settles them, on a state that is kept from one to the next.

Building and verifying a round takes time for every running pod, and most rounds of a replay are of this kind.
So these are not verified one by one. A test holds them to the verifier, and to the whole solver's score.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from closeknit.models import Pod, Reservation
from closeknit.numerics.arrays import Flags
from closeknit.solver.construct.ahead.booker import MOST_BOOKINGS, spans_nodes
from closeknit.solver.construct.insertion import GreedyInsertion
from closeknit.solver.construct.patience import exposed
from closeknit.solver.output.reservations import documents
from closeknit.solver.probe.occupancy import Occupancy, WaitingJob
from closeknit.solver.problem.data import ReservationData
from closeknit.solver.problem.specs import Decisions
from closeknit.solver.rules.reservations import in_force, keeps_out, reservation_of

WHEN_FULL = 300
"""Seconds for which a full calendar stands, unless a gang of several nodes might start."""


class QuickPlan(NamedTuple):
    starts: dict[int, tuple[Pod, ...]]
    reservations: list[Reservation] | None = None
    """None if the last ones stand."""


class FastPath:
    """Serves for one round. It takes no room."""

    def __init__(
        self, occupancy: Occupancy, waiting: Sequence[WaitingJob], throttled: Callable[[int, bool], bool]
    ) -> None:
        """`throttled` says of a job, patient or not, that no evictions are to be sought for it now."""
        self._occupancy, self._jobs, self._throttled = occupancy, waiting, throttled
        self._solution = occupancy.with_waiting(waiting)
        self._problem, self._gangs = self._solution.problem, range(len(waiting))
        self._possible = [gang for gang in self._gangs if occupancy.most_starts(waiting[gang].asks)]
        self._fits: dict[tuple[object, ...], bool] = {}

    def settle(
        self, reservations: Sequence[Reservation], age: float, anew: bool, may_start: bool
    ) -> QuickPlan | None:
        """What the solver would do, or None if it takes a solve to tell.

        The reservations are `age` seconds old. Unless `anew`, they stand while only gangs of one node start.
        """
        held = self._carried(reservations, age)
        firm = [one for one in held if one.kind == "firm"]
        if not may_start:
            wakes = any(self._might_start(gang, firm if anew else held, True) for gang in self._possible)
            return None if wakes else QuickPlan({})
        is_full = len(held) >= MOST_BOOKINGS and age < WHEN_FULL
        anew = anew and not is_full
        small = [gang for gang in self._possible if not spans_nodes(self._problem, gang)]
        wide = (gang for gang in self._possible if gang not in small and self._is_worth_a_look(gang, held))
        if not anew and not any(self._might_start(gang, held) for gang in wide):
            decisions, _ = self._greedy(small, held, reserves=False)
            newcomers = (gang for gang in small if gang not in decisions and self._jobs[gang].waited < age)
            is_kept_out = (
                not is_full
                and len(held) > len(firm)
                and any(self._might_start(gang, firm) for gang in newcomers)
            )
            if not is_kept_out and not any(one.gang in decisions for one in held):
                return self._unless_a_choice(decisions, held, None)
        decisions, held = self._greedy(self._gangs, firm, reserves=True)
        return self._unless_a_choice(decisions, held, documents(self._occupancy.cluster, self._problem, held))

    def _is_worth_a_look(self, gang: int, held: list[ReservationData]) -> bool:
        """Beside a full calendar, one without a booking waits for the next."""
        return len(held) < MOST_BOOKINGS or any(one.gang == gang for one in held)

    def _carried(self, reservations: Sequence[Reservation], age: float) -> list[ReservationData]:
        number, held = {str(one.job): gang for gang, one in enumerate(self._jobs)}, []
        for one in reservations:
            gang, nodes = number[one.gang], self._occupancy.nodes(one.nodes)
            if one.lasts:
                held.append(reservation_of(self._problem, gang, nodes))
            elif one.nodes:
                start = (one.starts_in or 0) - age
                held.append(ReservationData(gang, nodes, start, "tentative", start, one.excess_hops))
        return held

    def _greedy(
        self, gangs: Sequence[int], held: list[ReservationData], reserves: bool
    ) -> tuple[Decisions, list[ReservationData]]:
        solution = self._solution
        solution.reservations, solution.wasted, checkpoint = list(held), 0, solution.checkpoint()
        if gangs:
            GreedyInsertion(solution, evicts=False, reserves=reserves).fill(gangs, extras=False)
        found = dict(solution.decisions), in_force(solution)
        solution.rollback(checkpoint)
        return found

    def _unless_a_choice(
        self, decisions: Decisions, held: list[ReservationData], stated: list[Reservation] | None
    ) -> QuickPlan | None:
        occupancy, jobs = self._occupancy, self._jobs
        left = [gang for gang in self._possible if gang not in decisions]
        if any((one.nodes > occupancy.up).any() for one in held if one.kind == "firm"):
            return None
        if occupancy.may_evict and any(self._might_start(gang, held, True, only=True) for gang in left):
            return None
        if decisions and (self._might_be_tighter(decisions, held) or self._crowds_out(decisions, left, held)):
            return None
        starts = {jobs[gang].job: occupancy.pods(jobs[gang].asks, one) for gang, one in decisions.items()}
        return QuickPlan(starts, stated)

    def _might_be_tighter(self, decisions: Decisions, held: list[ReservationData]) -> bool:
        """Unless others might move aside, greedy's hops stand for one gang, or beside a full calendar."""
        occupancy, jobs = self._occupancy, self._jobs
        are_several = sum(len(change.pods) > 1 for change in decisions.values()) > 1
        minds_hops = occupancy.may_evict or (are_several and len(held) < MOST_BOOKINGS)
        return not all(
            occupancy.is_flawless(jobs[gang].asks, one, minds_hops) for gang, one in decisions.items()
        )

    def _crowds_out(self, decisions: Decisions, left: list[int], held: list[ReservationData]) -> bool:
        """Whether another choice among equals might start more, or a patient gang's room is at stake."""
        data, jobs = self._problem.gangs, self._jobs
        last = max(data[gang].stage for gang in decisions)
        holding_out = {one.gang for one in held if one.max_excess is not None}
        patient = {*exposed(self._problem, self._gangs), *holding_out}.intersection(left)
        if any(data[gang].stage < last for gang in patient):
            return True
        if len(held) >= MOST_BOOKINGS:  # in so long a queue, a GPU that is left over is soon taken
            return False
        if self._problem.looks_ahead:  # those of several nodes keep their turns
            decisions = {gang: one for gang, one in decisions.items() if not spans_nodes(self._problem, gang)}
            left = [gang for gang in left if not spans_nodes(self._problem, gang)]
        started = {(data[gang].turn, id(jobs[gang].asks)) for gang in decisions}
        rivals = [
            gang
            for gang in left
            if any(turn == data[gang].turn and asks != id(jobs[gang].asks) for turn, asks in started)
            if self._might_start(gang, held)
        ]
        if not rivals:
            return False
        free = self._occupancy.free
        useful = [
            self._open(self._barring(gang, held)) & (free >= jobs[gang].asks.roles[0].milli_gpus)
            for gang in rivals
        ]
        room = np.logical_or.reduce(useful)
        pods = ((gang, node) for gang, change in decisions.items() for node in change.nodes if room[node])
        return bool(free @ room > sum(jobs[gang].asks.roles[0].milli_gpus for gang, _ in pods))

    def _barring(self, gang: int, held: list[ReservationData]) -> list[ReservationData]:
        """Of those made before its own. With queues, turns rest on quotas, so no firm one is sure to."""
        barring = []
        for one in held:
            if one.gang == gang:
                break
            is_sure = one.kind != "firm" or not self._occupancy.round.queues
            if is_sure and keeps_out(self._problem, one, gang, gang):
                barring.append(one)
        return barring

    def _open(self, barring: list[ReservationData]) -> Flags:
        nodes = self._occupancy.up
        for one in barring:
            nodes = nodes > one.nodes
        return nodes

    def _might_start(
        self, gang: int, held: list[ReservationData], evicts: bool = False, only: bool = False
    ) -> bool:
        """With `only`, a gang for which no evictions are sought does not count."""
        occupancy, (job, asks, *_) = self._occupancy, self._jobs[gang]
        own = next((one.max_excess for one in held if one.gang == gang), None)
        most = self._problem.spec_of(gang).max_excess if own is None else own
        evicts = evicts and occupancy.may_evict and not self._throttled(job, most is not None)
        if only and not evicts:
            return False
        barring = self._barring(gang, held)
        if (key := (id(asks), most, evicts, *(one.gang for one in barring))) not in self._fits:
            preempts = evicts and own is None and bool(occupancy.preemptible_for(asks))
            self._fits[key] = preempts or occupancy.might_fit(asks, self._open(barring), most, evicts)
        return self._fits[key]
