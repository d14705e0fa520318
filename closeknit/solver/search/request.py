"""What the parent process asks of a search."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from closeknit.solver.construct.ahead.booker import spans_nodes
from closeknit.solver.construct.patience import exposed
from closeknit.solver.problem.data import ProblemData
from closeknit.solver.problem.specs import Decisions
from closeknit.solver.solution.objective import Bound, LexicographicObjective


@dataclass(frozen=True)
class SearchRequest:
    problem: ProblemData
    goal: LexicographicObjective
    seed: int
    milp_solver: str | None = None
    """PuLP's name for a solver of the arc-flow model, in place of HiGHS."""
    is_sequel: bool = False
    """The cluster's rounds follow each other quickly, and an earlier one's search has seen its backlog."""

    @property
    def follows_greedy(self) -> bool:
        """A reservation that greedy may make binds the search too. Otherwise both start at once."""
        problem, gangs = self.problem, self.goal.gangs
        books = problem.looks_ahead and any(spans_nodes(problem, gang) for gang in gangs)
        return books or any(gang.starving for gang in problem.gangs) or bool(exposed(problem, gangs))


class InitialSolution(NamedTuple):
    """Greedy's plan and the cheap bounds. They follow the request, so that both processes start at once."""

    decisions: Decisions
    bounds: list[Bound]
    candidates: list[int]
    lull: float = math.inf
    """See `stopping.lull`."""
