"""Linear and integer programs over non-negative columns, and HiGHS to solve them."""

import math
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple, Self

import highspy
import numpy as np

from closeknit.numerics.arrays import Floats, Ints

Vector = Sequence[float] | Floats | Ints


class LinearProgram:
    def __init__(self) -> None:
        self.lower: list[float] = []
        self.upper: list[float] = []
        self.starts = [0]
        self.rows: list[int] = []
        self.values: list[float] = []
        self.costs: list[Sequence[float]] = []
        """Each column's cost on each of several objectives."""

    def at_most(self, limit: float) -> int:
        """Add a row."""
        self.lower.append(-math.inf)
        self.upper.append(limit)
        return len(self.upper) - 1

    def balanced(self) -> int:
        """Add a row that sums to zero."""
        row = self.at_most(0)
        self.lower[row] = 0
        return row

    def column(self, entries: Iterable[tuple[int, float]], costs: Sequence[float]) -> int:
        for row, value in entries:
            self.rows.append(row)
            self.values.append(value)
        self.starts.append(len(self.rows))
        self.costs.append(costs)
        return len(self.costs) - 1


class LpResult(NamedTuple):
    values: Floats
    prices: Floats
    """What one more unit on the right of each row would save."""


class Highs:
    """One program, solved again and again from the last basis as its limits and costs change."""

    def __init__(self, seed: int = 0) -> None:
        self._highs = highspy.Highs()  # type: ignore[no-untyped-call]
        self._highs.setOptionValue("output_flag", False)
        self._highs.setOptionValue("presolve", "off")
        self._highs.setOptionValue("mip_rel_gap", 0.0)
        self._highs.setOptionValue("random_seed", seed % 2**31)
        self._basis: highspy.HighsBasis | None = None

    @classmethod
    def of(cls, program: LinearProgram, costs: Floats, seed: int = 0) -> Self:
        highs = cls(seed)
        highs.load(costs, program.lower, program.upper, program.starts[:-1], program.rows, program.values)
        return highs

    def load(
        self, costs: Floats, lower: Vector, upper: Vector, starts: Vector, rows: Vector, values: Vector
    ) -> None:
        """In place of the program that it had. `starts` says where each column's entries begin."""
        width = len(costs)
        self._columns = np.arange(width, dtype=np.int32)
        self._highs.passModel(
            width,
            len(upper),
            len(rows),
            int(highspy.MatrixFormat.kColwise),
            int(highspy.ObjSense.kMinimize),
            0,
            costs,
            np.zeros(width),
            np.full(width, math.inf),
            np.asarray(lower, float),
            np.asarray(upper, float),
            np.asarray(starts, np.int32),
            np.asarray(rows, np.int32),
            np.asarray(values, float),
            np.zeros(width, np.int32),
        )

    def minimise(self, costs: Floats) -> None:
        self._highs.changeColsCost(len(costs), self._columns, costs)

    def limit(self, rows: Ints, upper: Floats | Ints) -> None:
        lower = np.full(len(rows), -math.inf)
        self._highs.changeRowsBounds(len(rows), rows.astype(np.int32), lower, upper.astype(float))  # type: ignore[attr-defined]

    def confine(self, column: int, lower: float, upper: float = math.inf) -> None:
        self._highs.changeColBounds(column, lower, upper)

    def occupy(self, costs: Floats, at_most: float) -> None:
        """Add a row that keeps an objective at a value, or better."""
        used = np.flatnonzero(costs).astype(np.int32)
        self._highs.addRow(-math.inf, at_most, len(used), used, costs[used])

    def relax(self) -> LpResult | None:
        """The optimum of the linear program, if HiGHS proves one."""
        self._highs.run()
        if self._highs.getModelStatus() != highspy.HighsModelStatus.kOptimal:
            return None
        result = self._highs.getSolution()
        return LpResult(np.array(result.col_value), -np.array(result.row_dual))

    def relax_by(self, method: Literal["simplex", "ipm"], crossover: bool) -> LpResult | None:
        """The simplex method starts from its last basis, also after a `load` of the same shape."""
        self._highs.setOptionValue("solver", method)
        self._highs.setOptionValue("run_crossover", "on" if crossover else "off")
        if method == "simplex" and self._basis:
            self._highs.setBasis(self._basis)
        result = self.relax()
        if method == "simplex":
            self._basis = self._highs.getBasis() if result else None
        return result

    def status(self) -> str:
        return self._highs.modelStatusToString(self._highs.getModelStatus())

    def branch(self, seconds: float, nodes: int, most: int) -> tuple[Floats | None, float]:
        """The best whole solution found, and a lower bound on any. Afterwards the program stays integer.

        Presolve stays off: with it, HiGHS has called a solution of this model optimal that was not.
        No column can exceed `most`. Without some such limit, HiGHS has spent 17 s on what then takes 0.2.
        """
        width = len(self._columns)
        self._highs.changeColsIntegrality(width, self._columns, np.ones(width, np.uint8))
        self._highs.changeColsBounds(width, self._columns, np.zeros(width), np.full(width, float(most)))
        self._highs.setOptionValue("time_limit", self._highs.getRunTime() + seconds)
        self._highs.setOptionValue("mip_max_nodes", nodes)
        self._highs.run()
        info = self._highs.getInfo()
        found = info.primal_solution_status == highspy.SolutionStatus.kSolutionStatusFeasible.value
        failed = self._highs.getModelStatus() in _UNTRUSTED
        values = np.round(self._highs.getSolution().col_value) if found else None
        return values, -math.inf if failed else info.mip_dual_bound


_UNTRUSTED = {
    highspy.HighsModelStatus.kInfeasible,
    highspy.HighsModelStatus.kSolveError,
    highspy.HighsModelStatus.kUnknown,
    highspy.HighsModelStatus.kNotset,
}
