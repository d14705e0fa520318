"""Write the arc-flow model for other solvers."""

from pathlib import Path

from closeknit.models import InputError
from closeknit.solver.milp.arcflow.costs import NUDGE
from closeknit.solver.milp.arcflow.levels import build, depths
from closeknit.solver.milp.external import write
from closeknit.solver.problem.data import ProblemData
from closeknit.solver.solution.objective import LexicographicObjective
from closeknit.solver.solution.solution import Solution


def export(problem: ProblemData, path: Path) -> None:
    """One model for all stages, on the room that is free without evictions."""
    solution, gangs = Solution(problem), LexicographicObjective(problem).gangs
    model = next(filter(None, (build(solution, gangs, depth) for depth in depths(solution, gangs))), None)
    if model is None:
        cause = "this round has no MILP: no waiting gang with GPUs fits, or its nodes are too varied"
        raise InputError(cause, file=str(path))
    write(model.program, model.costs[:, :NUDGE] @ model.weights[:NUDGE], path)
