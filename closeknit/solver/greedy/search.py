"""Greedy: fill the cluster in a few orders, and keep the best."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from closeknit.solver.goal import Costs, Goal
from closeknit.solver.greedy.filler import ORDERS, Filler, Order
from closeknit.solver.greedy.patience import reserve_for_the_patient
from closeknit.solver.greedy.reserve import oust
from closeknit.solver.index import Index
from closeknit.solver.ledger import Ledger
from closeknit.solver.shapes import Draft

_PLACEMENTS = 600
"""Further orders are tried while all of them together handle no more gangs than this."""


def _entwined(ledger: Ledger) -> bool:
    return bool(ledger.evicted or ledger.index.tallies or ledger.holds)


def _order_matters(index: Index, goal: Goal) -> bool:
    """An order sorts the different shapes of one turn."""
    waiting = {(index.gangs[gang].turn, index.asks(gang)) for gang in goal.gangs}
    return len(waiting) > len({turn for turn, _ in waiting})


def fill_up(ledger: Ledger, gangs: Iterable[int]) -> None:
    """Until nothing more fits. One gang's start or eviction may bring what another lacked."""
    members, before, filler = ledger.index.gangs, -1, Filler(ledger, evicts=False)
    while before < len(ledger.draft):
        before = len(ledger.draft)
        filler.fill([gang for gang in gangs if gang not in ledger.draft or members[gang].state == "overdue"])
        if not _entwined(ledger):
            return


def keep_room_of_the_patient(ledger: Ledger, gangs: Sequence[int], order: Order = ORDERS[0]) -> None:
    """A gang that is ousted may start elsewhere, on the room of a patient gang of a stage between."""
    while oust(ledger, reserve_for_the_patient(ledger, gangs)):
        Filler(ledger).fill([gang for gang in gangs if gang not in ledger.draft], order)
        fill_up(ledger, gangs)


def _adopts(ledger: Ledger, index: Index) -> bool:
    ledger.index, ledger.holds = index, list(index.holds)
    return ledger.audit(ledger.draft) is None


def greedy(index: Index, goal: Goal, hint: Draft | None = None) -> tuple[Costs, Ledger]:
    """The ledger's index has the reservation that greedy made. A hint is filled up, and wins a tie."""
    orders = ORDERS[: max(1, _PLACEMENTS // max(1, len(index.gangs)))]
    if not _order_matters(index, goal):
        orders = orders[:1]
    results: list[tuple[Costs, Ledger]] = []
    for start, order in [({}, order) for order in orders] + ([(hint, ORDERS[0])] if hint else []):
        if results and results[-1][1].weary and not start:
            continue
        ledger = Ledger(index, start)
        if start and not ledger.draft:  # nothing of the hint holds
            continue
        Filler(ledger, reserves=not results).fill(goal.gangs, order)
        if _entwined(ledger):
            fill_up(ledger, goal.gangs)
        keep_room_of_the_patient(ledger, goal.gangs, order)
        if [*map(id, ledger.holds)] != [*map(id, index.holds)]:
            index = ledger.index = replace(index, holds=tuple(ledger.holds))
        results.append((goal.costs(ledger), ledger))
    # A plan made before the last reservation may trespass on it.
    results = [(costs, one) for costs, one in results if one.index is index or _adopts(one, index)]
    best = min(results, key=lambda result: result[0])
    return results[-1] if hint and results[-1][0] == best[0] else best
