"""What the arc-flow model proves about one stage."""

import math
from collections.abc import Iterator

import numpy as np

from closeknit.models.steps import Stage, Step
from closeknit.numerics.arrays import Floats
from closeknit.numerics.highs import Highs
from closeknit.solver.milp.arcflow.costs import FAIR, MEASURES, WORK
from closeknit.solver.milp.arcflow.model import ArcFlowModel
from closeknit.solver.solution.objective import Bound, Costs, LexicographicObjective

_SLACK = 1e-3
"""Far above the tolerances of HiGHS, so that rounding up never crosses the true optimum."""


Branched = tuple[list[Bound], Floats | None]


class DualBound:
    """The model must have all the room that evictions could make, and none taken by other stages.

    `outside` is, by position, the least that the gangs which the model leaves out can add.
    """

    def __init__(
        self, model: ArcFlowModel, goal: LexicographicObjective, stage: Stage, outside: dict[int, int]
    ) -> None:
        self.model, self._outside = model, outside
        steps = (Step(stage, measure) for measure in MEASURES)
        self.columns = {goal.position[step]: at for at, step in enumerate(steps) if step in goal.position}
        """The measure of the model for each position that it carries."""

    def _scaled(self, position: int) -> tuple[Floats, int]:
        """A measure in steps of 1, and the size of a step."""
        costs = self.model.costs[:, self.columns[position]]
        unit = int(np.gcd.reduce(costs.astype(np.int64))) or 1
        unit = self.model.work_unit if self.columns[position] in (FAIR, WORK) else unit
        return costs / unit, unit

    def _bound(self, costs: Costs, position: int, value: float) -> Bound:
        least = math.ceil(value - _SLACK) * self._scaled(position)[1] + self._outside.get(position, 0)
        return Bound(position, least, costs[:position] if position > min(self.columns) else ())

    def _hold(self, highs: Highs, costs: Costs, position: int) -> None:
        scaled, unit = self._scaled(position)
        highs.occupy(scaled, (costs[position] - self._outside.get(position, 0)) // unit)

    def relaxed(self, costs: Costs, lower_bounds: Costs) -> Iterator[Bound]:
        """Bound each step that is still open, among plans as good as `costs` on those before it."""
        highs = Highs.of(self.model.program, self.model.costs[:, WORK])
        for position in self.columns:
            if costs[position] > lower_bounds[position]:
                highs.minimise(scaled := self._scaled(position)[0])
                if result := highs.relax():
                    yield self._bound(costs, position, float(result.values @ scaled))
            self._hold(highs, costs, position)

    def whole(self, costs: Costs, position: int, seconds: float, nodes: int) -> Branched:
        """The same for one step by branch and bound, with the best whole flow that it found."""
        highs = Highs.of(self.model.program, self._scaled(position)[0])
        for earlier in self.columns:
            if earlier < position:
                self._hold(highs, costs, earlier)
        values, least = highs.branch(seconds, nodes, self.model.most)
        return [self._bound(costs, position, least)] if math.isfinite(least) else [], values
