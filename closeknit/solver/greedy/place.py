"""Find places for one whole gang, in the room that is free."""

from collections.abc import Iterator
from itertools import islice

from closeknit.solver.greedy.best_fit import best_fit
from closeknit.solver.greedy.stepwise import stepwise
from closeknit.solver.ledger import Ledger
from closeknit.solver.rules.requests import has_extras
from closeknit.solver.shapes import Pods, Shape, Way
from closeknit.solver.state.fits import may_fit
from closeknit.solver.tree import Flags
from closeknit.solver.ways import larger, ways

_A_LOOK = 40
"""Steps that it takes to see that a gang plainly does not fit. They are not waste."""
_REFUSALS = 24
"""Placements of one way that the ledger may refuse before the next way is tried."""


def proposals(ledger: Ledger, gang: int, shape: Shape, way: Way, allowed: Flags | None) -> Iterator[Pods]:
    if shape.plain and way.walked:
        yield from islice(best_fit(ledger, shape, way, allowed), 3 if ledger.weary else _REFUSALS)
        if len(way.lots) == 1 and not has_extras(shape):
            return
    loosest = way.broken == max(other.broken for other in ways(ledger.tree, shape, _counts(shape, way)))
    if loosest and may_fit(ledger, way):  # pod by pod, preferences are kept wherever they can be
        yield from islice(stepwise(ledger, gang, shape, way, allowed), _REFUSALS)


def _counts(shape: Shape, way: Way) -> tuple[int, ...]:
    pods = {lot.part: lot.pods for lot in way.lots}
    return tuple(pods.get(part, 0) for part in range(len(shape.parts)))


def counts_of(shape: Shape, pods: Pods) -> tuple[int, ...]:
    counts = [0] * len(shape.parts)
    for part, _, _ in pods:
        counts[part] += 1
    return tuple(counts)


def place(
    ledger: Ledger, gang: int, counts: tuple[int, ...] | None = None, inside: Flags | None = None
) -> bool:
    """In the best way that fits. A gang whose pods the ledger has stopped is placed from scratch."""
    stopped = ledger.draft.get(gang)
    shape = ledger.index.shape_of(gang, stopped is not None)
    allowed = ledger.open_to(gang, stopped.cause if stopped else -1)
    if inside is not None:
        allowed = inside if allowed is None else allowed & inside
    steps = ledger.steps
    for way in ways(ledger.tree, shape, counts):
        if not ledger.rules_out(shape, way):
            for pods in proposals(ledger, gang, shape, way, allowed):
                if ledger.place(gang, pods) is None:
                    return True
    ledger.wasted += max(0, ledger.steps - steps - _A_LOOK)
    return False


def resize(ledger: Ledger, gang: int, counts: tuple[int, ...]) -> bool:
    """Place a gang again at another size, or leave it as it is."""
    mark = ledger.mark()
    if gang in ledger.draft:
        ledger.unplace(gang)
    if place(ledger, gang, counts) and not ledger.audit([gang]):
        return True
    ledger.undo(mark)
    return False


def grow(ledger: Ledger, gang: int) -> None:
    """Give a gang that has its minimum as many extras as fit, role by role."""
    change = ledger.draft.get(gang)
    shape = ledger.index.shape_of(gang, bool(change and change.stopped))
    counts = counts_of(shape, change.pods if change else ())
    for role in dict.fromkeys(part.role for part in shape.parts):
        sizes = larger(shape, counts, role)
        low, high, middle = 0, len(sizes), 0  # most often there is no room at all, so the least comes first
        while low < high:
            if resize(ledger, gang, sizes[middle]):
                counts, low = sizes[middle], middle + 1
            else:
                high = middle
            middle = (low + high) // 2
