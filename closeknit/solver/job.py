"""What the parent process asks of a search."""

from dataclasses import dataclass
from typing import NamedTuple

from closeknit.solver.goal import Bound, Goal
from closeknit.solver.greedy.patience import exposed
from closeknit.solver.index import Index
from closeknit.solver.shapes import Draft


@dataclass(frozen=True)
class Job:
    index: Index
    goal: Goal
    seed: int
    milp_solver: str | None = None
    """PuLP's name for a solver of the flow model, in place of HiGHS."""

    @property
    def follows_greedy(self) -> bool:
        """A reservation that greedy may make binds the search too. Otherwise both start at once."""
        starves = any(member.starving for member in self.index.gangs)
        return starves or bool(exposed(self.index, self.goal.gangs))


class Floor(NamedTuple):
    """Greedy's plan and the cheap bounds. They follow the job, so that both processes start at once."""

    draft: Draft
    bounds: list[Bound]
    hopeful: list[int]
