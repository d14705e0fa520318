"""A whole CP-SAT model: its variables, then each rule, then each objective."""

from collections.abc import Collection, Hashable, Iterable

from ortools.sat.python.cp_model import IntVar, LinearExpr

from closeknit.models.steps import Measure, Step
from closeknit.solver.cpsat.constraints import CONSTRAINTS
from closeknit.solver.cpsat.model import RoundModel
from closeknit.solver.cpsat.objectives import CHARGES
from closeknit.solver.problem.specs import GangSpec
from closeknit.solver.solution.solution import Solution


def formulate(
    solution: Solution, asks: dict[int, GangSpec], victims: Collection[int], nodes: Iterable[int]
) -> RoundModel:
    model = RoundModel(solution, asks, victims, nodes)
    for constrain in CONSTRAINTS.values():
        constrain(model)
    _break_symmetry(model)
    return model


def step_costs(model: RoundModel, measures: Iterable[Measure]) -> dict[Step, LinearExpr]:
    """What the changes add at each step. Ask once."""
    for measure in measures:
        CHARGES[measure](model)
    return {step: model.sum(terms) for step, terms in model.charges.items()}


def _break_symmetry(model: RoundModel) -> None:
    """Alike gangs start in their order."""
    last: dict[Hashable, IntVar] = {}
    holders = {held.gang for held in model.solution.reservations}
    for gang in model.gangs:
        key = gang.spec, gang.data.waited, gang.data.duration, gang.data.quota
        if gang.data.state == "waiting" and gang.number not in holders:
            if key in last:
                model.cp.add_implication(gang.started, last[key])
            last[key] = gang.started
