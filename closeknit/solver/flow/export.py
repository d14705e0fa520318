"""Write the flow model for other solvers."""

from pathlib import Path

from closeknit.models import InputError
from closeknit.solver.external import write
from closeknit.solver.flow.costs import NUDGE
from closeknit.solver.flow.levels import build, depths
from closeknit.solver.goal import Goal
from closeknit.solver.index import Index
from closeknit.solver.ledger import Ledger


def export(index: Index, path: Path) -> None:
    """One model for all stages, on the room that is free without evictions."""
    ledger, gangs = Ledger(index), Goal(index).gangs
    model = next(filter(None, (build(ledger, gangs, depth) for depth in depths(ledger, gangs))), None)
    if model is None:
        cause = "this round has no flow model: no waiting gang with GPUs fits, or its nodes are too varied"
        raise InputError(cause, file=str(path))
    write(model.program, model.costs[:, :NUDGE] @ model.weights[:NUDGE], path)
