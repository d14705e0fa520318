"""One sum in place of the lexicographic order.

Each step weighs more than all later ones can differ by, so the weights grow fast, and a solver's tolerances
would drown the last steps. Where they grow too large, the first steps are pinned at their proven optimum.
Where too few are proven, the last steps are left out.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ortools.sat.python.cp_model import FlatIntExpr, LinearExpr

from closeknit.models.steps import EVICTED, WITHIN_QUOTA, Measure, Step
from closeknit.solver.export.names import Names
from closeknit.solver.export.program import NamedProgram, NamedRow
from closeknit.solver.problem.data import ProblemData
from closeknit.solver.solution.objective import LexicographicObjective

_HEAVIEST = 10**6
"""That one unit of any column may weigh. Solvers take a column as whole when it is off by a millionth."""


class StepColumn(NamedTuple):
    position: int
    """Among the round's steps."""
    name: str
    column: int
    unit: int
    """The column is the cost divided by this."""
    spread: int
    steepest: int
    """The most that it changes with one unit of another column."""


class Weighing(NamedTuple):
    pinned: Sequence[StepColumn]
    weights: Mapping[StepColumn, int]
    left_out: Sequence[StepColumn]


def step_columns(
    program: NamedProgram,
    names: Names,
    problem: ProblemData,
    goal: LexicographicObjective,
    costs: Mapping[Step, LinearExpr],
) -> Iterator[StepColumn]:
    """Add a column for each step at which plans can differ, in order."""
    floors = goal.least(problem, range(len(problem.gangs)))
    for position, step in enumerate(goal.steps):
        if step not in costs:
            continue
        cost = FlatIntExpr(costs[step])
        unit = math.gcd(cost.offset, *cost.coeffs) or 1
        terms = {one.index: factor // unit for one, factor in zip(cost.vars, cost.coeffs, strict=True)}
        least, most = (bound + cost.offset // unit for bound in program.reach(terms))
        least = max(least, floors.get(position, 0) // unit)
        if least < most:
            name = names.unique(f"cost.{_spelt(step)}")
            column = program.column(name, least, most)
            row = names.unique(f"sum.{_spelt(step)}")
            for other in terms:
                if not program.columns[other].name:  # no rule has it
                    program.columns[other] = program.columns[other]._replace(name=names.unique(f"aux.{row}"))
            program.rows.append(NamedRow(row, terms | {column: -1}, -cost.offset // unit, is_equation=True))
            yield StepColumn(position, name, column, unit, most - least, max(map(abs, terms.values())))


def weigh(steps: Sequence[StepColumn], proven: int, wanted: int) -> Weighing:
    """The steps before the position `proven` may be pinned. As few are as lets the sum reach `wanted`."""
    pinnable, needed = (sum(step.position < end for step in steps) for end in (proven, wanted))
    first = next((at for at in range(pinnable) if _weights(steps[at:needed]) is not None), pinnable)
    end, weights = first, dict[StepColumn, int]()
    while end < len(steps) and (more := _weights(steps[first : end + 1])) is not None:
        end, weights = end + 1, more
    return Weighing(steps[:first], weights, steps[end:])


def _weights(steps: Sequence[StepColumn]) -> dict[StepColumn, int] | None:
    """None if they would be too heavy, which one step alone never is."""
    weights, weight = {}, 1
    for step in reversed(steps):
        if weight > 1 and weight * step.steepest > _HEAVIEST:
            return None
        weights[step] = weight
        weight *= step.spread + 1
    return dict(reversed(weights.items()))


def _spelt(step: Step) -> str:
    """Such as `work.p9`, or `preempted.in_quota.p9.of_p_1` for victims of priority -1."""
    stage, measure, detail = step
    words = [measure.name.lower()]
    if stage < EVICTED:
        words += ["in_quota"] * (stage.group == WITHIN_QUOTA) + [f"p{-stage.urgency}"]
    elif stage == EVICTED and measure not in (Measure.LOST_WORK, Measure.MOVED):
        words.append("of_movers")
    if measure == Measure.PREEMPTED:
        words.append(f"of_p{-int(detail)}")
    elif measure in (Measure.MENDED, Measure.STARVING):
        words.append(f"waited{-int(detail)}s")
    return ".".join(words).replace("-", "_")
