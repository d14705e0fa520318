"""The rows of the flow model that stand for queues: their caps and their fair shares."""

from collections.abc import Collection, Iterator

from closeknit.solver.flow.costs import costs
from closeknit.solver.index import Cap
from closeknit.solver.ledger import Ledger
from closeknit.solver.lp import Program
from closeknit.solver.objectives import fairness
from closeknit.solver.rules import limits
from closeknit.solver.shapes import Shape, Way
from closeknit.solver.state.usage import of_one_pod


def _unit(cap: Cap, shapes: Collection[Shape]) -> int:
    """A GPU, or the most that a pod asks for. Bytes are too small for the solver's tolerances."""
    if cap.resource is None:
        return 1000
    return max(of_one_pod(cap, part.kind) for shape in shapes for part in shape.parts) or max(1, cap.room)


class Shares:
    def __init__(self, program: Program, ledger: Ledger, shapes: Collection[Shape]) -> None:
        self._index = index = ledger.index
        self._stage = max((shape.stage for shape in shapes), default=None)
        numbers = sorted({cap for shape in shapes for cap in shape.caps if index.caps[cap].binds})
        self._caps = {cap: program.at_most(0) for cap in numbers}
        self._units = {cap: _unit(index.caps[cap], shapes) for cap in numbers}
        self._fair: dict[int, int] = {}
        self._room = fairness.rooms(ledger, self._stage) if index.fairness and self._stage else []
        for queue in sorted({shape.queue for shape in shapes}) if self._room else ():
            if self._room[queue] > 0:
                # One column counts the fair GPUs: no more than have started, and no more than the share.
                self._fair[queue] = program.at_most(0)
                share = program.at_most(self._room[queue] / 1000)
                program.column([(self._fair[queue], 1), (share, 1)], costs(fair=1000))
        self.rows = [*self._caps.values(), *self._fair.values()]
        for row, limit in zip(self.rows, self.limits(ledger), strict=True):
            program.upper[row] = limit

    def entries(self, shape: Shape, way: Way) -> Iterator[tuple[int, float]]:
        for cap in shape.caps:
            if cap in self._caps and (asked := limits.asked(self._index.caps[cap], shape, way)):
                yield self._caps[cap], asked / self._units[cap]
        if shape.queue in self._fair and shape.need <= self._room[shape.queue]:
            yield self._fair[shape.queue], -shape.need / 1000

    def limits(self, ledger: Ledger) -> list[float]:
        """The right side of each of `rows`, once the ledger has moved on."""
        left = [
            (self._index.caps[cap].room - ledger.cap_used[cap]) / unit for cap, unit in self._units.items()
        ]
        if self._fair and self._stage:
            rooms = fairness.rooms(ledger, self._stage)
            left += [(self._room[queue] - rooms[queue]) / 1000 for queue in self._fair]
        return [max(0, amount) for amount in left]
