"""What a start costs a gang, in seconds of waiting: the wait itself, and the slowdown of its place."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from closeknit.solver.construct.ahead.calendar import Booking, Calendar
from closeknit.solver.problem import spans
from closeknit.solver.problem.data import GangData, ProblemData

WAIT_PER_SECOND_LOST = 7
"""The seconds that a gang waits to save one of its run. A slow gang also keeps others from its GPUs, and a
spread one leaves scraps in several domains."""
_SUNK = 0.5
"""What it has waited already counts against waiting on by this share, so that wrong forecasts end."""
_UNKNOWN = 2 * 3600
"""The run time that is priced for a gang of which nothing is known."""


class Offer(NamedTuple):
    cost: float
    time: float


def run_time(gang: GangData) -> float:
    return gang.remaining if gang.remaining < math.inf else _UNKNOWN


def _price(gang: GangData, slowdown: float) -> float:
    return WAIT_PER_SECOND_LOST * slowdown * run_time(gang)


def price_of(problem: ProblemData, gang: int, nodes: Sequence[int]) -> float:
    """Of the slowdown on these nodes."""
    data, beyond = problem.gangs[gang], spans.beyond_fewest(problem.tree, nodes, problem.spec_of(gang).need)
    return _price(data, sum(share for share, more in zip(data.slowdown, beyond[1:], strict=False) if more))


def is_worth_waiting(problem: ProblemData, booking: Booking, price_now: float) -> bool:
    sunk = _SUNK * problem.gangs[booking.gang].waited
    return booking.start + sunk + price_of(problem, booking.gang, booking.nodes) < price_now


def best_offer(calendar: Calendar, problem: ProblemData, gang: int) -> Offer:
    """Its cost is infinite if there is no place. A patient gang takes no loose one before its time."""
    data, times = problem.gangs[gang], calendar.earliest(gang)
    tightest = sum(time < math.inf for time in times) - 1
    offers = [Offer(math.inf, math.inf)]
    for depth, time in enumerate(times[: tightest + 1]):
        if data.patience:
            offers.append(Offer(time if depth == tightest else max(time, data.patience), time))
        else:
            sunk = _SUNK * data.waited * (time > times[0])
            offers.append(Offer(time + sunk + _price(data, sum(data.slowdown[depth:-1])), time))
    return min(offers)


def booking_for(calendar: Calendar, problem: ProblemData, gang: int, offer: Offer) -> Booking | None:
    """Where maintenance would bar it by then, it books the best of the other nodes."""
    while offer.time < math.inf and (nodes := calendar.place(gang, offer.time)):
        booking = booking_of(calendar, problem, gang, nodes)
        if problem.closes_in is None:
            return booking
        barred = problem.closes_in < booking.start + problem.gangs[gang].clear_for
        if not barred[nodes].any():
            return booking
        calendar = calendar.without(barred)
        offer = best_offer(calendar, problem, gang)
    return None


def booking_of(calendar: Calendar, problem: ProblemData, gang: int, nodes: list[int]) -> Booking:
    start = calendar.free_in[nodes].max().item()
    return Booking(gang, nodes, start, start + run_time(problem.gangs[gang]))
