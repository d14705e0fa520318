"""Gangs of several nodes book their places in the calendar, the longest waiting first. The rest backfill."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from itertools import islice

import numpy as np

from closeknit.models.steps import Stage
from closeknit.solver.construct.ahead.calendar import Booking, Calendar, FutureRoom
from closeknit.solver.construct.ahead.pricing import (
    best_offer,
    booking_for,
    booking_of,
    is_worth_waiting,
    price_of,
)
from closeknit.solver.construct.place import place
from closeknit.solver.problem import spans
from closeknit.solver.problem.data import ProblemData, ReservationData
from closeknit.solver.rules.reservations import keeps_out
from closeknit.solver.solution.solution import Solution

MOST_BOOKINGS = 12
TURNS = 32
"""The gangs of a round that go by their waits. The others go in the order that packs best."""
PAIRS = 12
"""Of a round's neighbours in the queue, so many are also tried the other way round."""
_CLEAR_GAIN = 0.85
"""Two gangs change places only if their cost falls to this share."""
_AGEING = 3600
"""A gang's seconds count once more for each such wait, and by the root of its GPUs."""
_LET_IN = 8
"""The gangs of one node that a round tries to let in."""
_GRACE, _PER_SECOND_WAITED = 900, 2
"""A booking gives way to a gang of one node, if that costs it no more seconds than these."""


def spans_nodes(problem: ProblemData, gang: int) -> bool:
    return problem.spec_of(gang).need > 1000 * problem.tree.widest[problem.tree.node]


class Booker:
    """It adds tentative reservations to a solution. `start` and `tighten` are greedy's."""

    def __init__(
        self, solution: Solution, start: Callable[[int], bool], tighten: Callable[[int], None]
    ) -> None:
        self._solution, self._problem, self._start, self._tighten = solution, solution.problem, start, tighten
        self._room = FutureRoom(solution)
        self._bookings: dict[int, Booking] = {}
        self._turns, self._pairs, self._tries = TURNS, PAIRS, _LET_IN
        self._today: tuple[int, Calendar] | None = None
        """Before any booking, with the solution's clock at which it holds."""

    def _calendar(self, bookings: int) -> Calendar:
        """After so many."""
        solution = self._solution
        if self._today is None or self._today[0] != solution.clock:
            assert solution.ends is not None
            self._today = solution.clock, Calendar(self._room, solution.ends.nodes.copy())
        return reduce(Calendar.after, islice(self._bookings.values(), bookings), self._today[1])

    def in_order(self, gangs: Sequence[int]) -> Iterator[int]:
        """Those of several nodes, while bookings are left. Start or book each before asking for the next."""
        data, done = self._problem.gangs, self._solution.decisions.keys() | self._bookings.keys()
        wide = (gang for gang in gangs if gang not in done and spans_nodes(self._problem, gang))
        queue = sorted(wide, key=lambda gang: -data[gang].waited)
        for at in range(len(queue)):
            if len(self._bookings) >= MOST_BOOKINGS or not self._turns:
                return
            self._turns -= 1
            if self._pairs and at + 1 < len(queue) and self._is_better_reversed(*queue[at : at + 2]):
                queue[at : at + 2] = queue[at + 1], queue[at]
            yield queue[at]

    def _is_better_reversed(self, first: int, second: int) -> bool:
        self._pairs -= 1
        calendar, problem = self._calendar(len(self._bookings)), self._problem
        a, b = problem.gangs[first], problem.gangs[second]
        if (a.spec, a.remaining, a.slowdown) == (b.spec, b.remaining, b.slowdown):
            return False

        def weighed(gang: int, calendar: Calendar) -> float:
            weight = math.sqrt(problem.spec_of(gang).need) * (1 + problem.gangs[gang].waited / _AGEING)
            return weight * best_offer(calendar, problem, gang).cost

        def cost(one: int, other: int) -> float:
            booking = booking_for(calendar, problem, one, best_offer(calendar, problem, one))
            return weighed(one, calendar) + weighed(other, calendar.after(booking)) if booking else math.inf

        to_beat = _CLEAR_GAIN * cost(first, second)
        at_least = weighed(first, calendar) + weighed(second, calendar)
        return at_least < to_beat < math.inf and cost(second, first) < to_beat

    def start_or_book(self, gang: int) -> bool:
        """Says whether it starts. One that could may book a tighter place, if that is worth the wait."""
        solution, problem = self._solution, self._problem
        may_hold_out = not self._has_a_reservation(gang) and self._may_book(gang)
        calendar = self._calendar(len(self._bookings)) if may_hold_out else None
        checkpoint, evicted = solution.checkpoint(), set(solution.evicted)
        if not self._start(gang):
            self.book(gang)
            return False
        if calendar is None or not self._price_now(gang):
            return True
        self._tighten(gang)
        if any(not solution.evicted[victim].pods for victim in solution.evicted.keys() - evicted):
            return True  # its victims make room for it now
        booking = booking_for(calendar, problem, gang, best_offer(calendar, problem, gang))
        if not (booking and booking.start and is_worth_waiting(problem, booking, self._price_now(gang))):
            return True
        solution.rollback(checkpoint)
        self._keep(booking, holds_out=True)
        return False

    def book(self, gang: int) -> None:
        """For a gang that waits."""
        solution, problem = self._solution, self._problem
        if gang in self._bookings:
            return
        for at, held in enumerate(solution.reservations):
            if held.gang == gang and held.kind == "firm":
                nodes = np.flatnonzero(held.nodes).tolist()
                firm = booking_of(self._calendar(len(self._bookings)), problem, gang, nodes)
                self._bookings[gang], solution.reservations[at] = firm, held._replace(start=firm.start)
                return
        if self._may_book(gang) and not solution.rules_out(problem.spec_of(gang), self._room.mode(gang)):
            calendar = self._calendar(len(self._bookings))
            booking = booking_for(calendar, problem, gang, best_offer(calendar, problem, gang))
            if booking and booking.start:  # or else it is not room that it lacks
                self._keep(booking, holds_out=False)

    def let_in(self, gangs: Sequence[int]) -> None:
        """Start gangs of one node on nodes that their own stage has booked, where that costs it little."""
        solution, data = self._solution, self._problem.gangs
        stage = data[gangs[0]].stage if gangs else None
        if not any(
            held.kind == "tentative" and data[held.gang].stage == stage for held in solution.reservations
        ):
            return
        left = (
            gang for gang in gangs if gang not in solution.decisions and not spans_nodes(self._problem, gang)
        )
        refused = set()
        for gang in sorted(left, key=lambda gang: -data[gang].waited):
            if self._tries and data[gang].spec not in refused and not self._let_in(gang):
                refused.add(data[gang].spec)

    def _let_in(self, gang: int) -> bool:
        solution, problem, data = self._solution, self._problem, self._problem.gangs[gang]
        before, bookings, checkpoint = solution.reservations, dict(self._bookings), solution.checkpoint()
        own = (
            held
            for held in before
            if held.kind == "tentative" and problem.gangs[held.gang].stage == data.stage
        )
        barring = [held for held in own if keeps_out(problem, held, gang, gang)]
        main, needed_in = self._room.mode(gang).demands[0], np.zeros(problem.tree.size)
        for held in sorted(barring, key=lambda held: -held.start):
            needed_in[held.nodes] = held.start
        if not (latest := (needed_in * (solution.slots(main.pod_type) >= main.pods)).max(initial=0)):
            return False
        self._tries -= 1
        lifted = {held.gang for held in barring}
        costs = {
            one: self._cost(one) for one in {h.gang for h in barring if h.nodes[needed_in == latest].any()}
        }
        solution.reservations = [
            held for held in before if held.gang not in lifted or held.kind != "tentative"
        ]
        is_placed = place(solution, gang, inside=needed_in == latest)
        solution.reservations = list(before)
        hit = [held for held in barring if is_placed and held.nodes[solution.decisions[gang].nodes].any()]
        most = _GRACE + _PER_SECOND_WAITED * data.waited
        if is_placed and all(self._book_again(held, costs[held.gang] + most) for held in hit):
            return True
        solution.rollback(checkpoint)
        solution.reservations, self._bookings = before, bookings
        return False

    def keep_fallbacks(self, stage: Stage) -> None:
        """Before later stages come: the room that this one's gangs pass up, to wait for a tighter place."""
        solution, fallbacks, checkpoint = self._solution, [], self._solution.checkpoint()
        for held in solution.reservations:
            holds_out = held.max_excess is not None and self._problem.gangs[held.gang].stage == stage
            if holds_out and place(solution, held.gang):
                nodes = solution.tree.mask(solution.decisions[held.gang].nodes)
                fallbacks.append(ReservationData(held.gang, nodes, held.start, "fallback"))
        solution.rollback(checkpoint)
        solution.reservations += fallbacks

    def _calendar_before(self, gang: int) -> Calendar:
        return self._calendar(list(self._bookings).index(gang))

    def _cost(self, gang: int) -> float:
        return best_offer(self._calendar_before(gang), self._problem, gang).cost

    def _book_again(self, held: ReservationData, most: float) -> bool:
        calendar, problem = self._calendar_before(held.gang), self._problem
        offer = best_offer(calendar, problem, held.gang)
        booking = booking_for(calendar, problem, held.gang, offer) if offer.cost <= most else None
        if booking is None or not booking.start:
            return False
        self._solution.reservations[:] = (one for one in self._solution.reservations if one is not held)
        self._keep(booking, holds_out=held.max_excess is not None)
        return True

    def _has_a_reservation(self, gang: int) -> bool:
        return any(held.gang == gang for held in self._solution.reservations)

    def _may_book(self, gang: int) -> bool:
        is_due = spans_nodes(self._problem, gang) and self._problem.gangs[gang].state == "waiting"
        return is_due and len(self._bookings) < MOST_BOOKINGS

    def _price_now(self, gang: int) -> float:
        nodes, _ = spans.footprint(self._problem.spec_of(gang), self._solution.decisions[gang].pods)
        return price_of(self._problem, gang, nodes)

    def _keep(self, booking: Booking, holds_out: bool) -> None:
        tree, need = self._problem.tree, self._problem.spec_of(booking.gang).need
        excess = 2 * sum(spans.beyond_fewest(tree, booking.nodes, need)) if holds_out else None
        self._bookings[booking.gang] = booking
        held = ReservationData(
            booking.gang, tree.mask(booking.nodes), booking.start, "tentative", booking.start, excess
        )
        self._solution.reservations.append(held)
