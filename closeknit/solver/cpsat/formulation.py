"""A whole CP-SAT model: its variables, then each rule, then what it minimises."""

from collections.abc import Collection, Hashable, Iterable

from ortools.sat.python.cp_model import IntVar, LinearExpr

from closeknit.models.steps import IN_GPUS, LAST, Measure, Step
from closeknit.solver.cpsat.builder import Amount
from closeknit.solver.cpsat.constraints import CONSTRAINTS
from closeknit.solver.cpsat.constraints.user import keep_under_domain_caps
from closeknit.solver.cpsat.model import RoundModel
from closeknit.solver.cpsat.objectives import CHARGES
from closeknit.solver.problem.specs import GangSpec
from closeknit.solver.solution.objective import LexicographicObjective
from closeknit.solver.solution.solution import Solution


def formulate(
    solution: Solution, pending: dict[int, GangSpec], victims: Collection[int], nodes: Iterable[int]
) -> RoundModel:
    model = RoundModel(solution, pending, victims, nodes)
    for rule, constrain in CONSTRAINTS.items():
        model.begin(rule)
        constrain(model)
    model.begin("domain_caps")
    keep_under_domain_caps(model)
    model.begin("symmetry")
    _break_symmetry(model)
    return model


def step_costs(model: RoundModel, measures: Iterable[Measure]) -> dict[Step, LinearExpr]:
    """What the changes add at each step. Ask once."""
    for measure in measures:
        model.begin(measure.name.lower())
        CHARGES[measure](model)
    return {step: model.sum(terms) for step, terms in model.charges.items()}


def _break_symmetry(model: RoundModel) -> None:
    """Alike gangs start in their order."""
    last: dict[Hashable, IntVar] = {}
    holders = {held.gang for held in model.solution.reservations}
    for gang in model.gangs:
        key = gang.spec, gang.data.waited, gang.data.duration, gang.data.remaining, gang.data.quota
        if gang.data.state == "waiting" and gang.number not in holders:
            if key in last:
                model.cp.add_implication(gang.started, last[key])
            last[key] = gang.started


_PER_GPU = {
    **dict.fromkeys([Measure.MENDED, Measure.STARVING, Measure.FAIRNESS, Measure.WORK], 8),
    **dict.fromkeys([Measure.PREEMPTED_OWNERS, Measure.PREEMPTED], 4),
    Measure.EXTRAS: 2,
    Measure.SLOWDOWN: 2,
    Measure.LOST_WORK: 0,
    Measure.MOVED: 0,
}
_WEIGHTS = {Measure.BROKEN_PREFERENCES: 4000, Measure.EXCESS_HOPS: 200, Measure.IMBALANCE: 50}


def seek_improvement(model: RoundModel, goal: LexicographicObjective, now: list[int], gap: int) -> None:
    """`now` is what the model's gangs cost today. The steps before `gap` are proven, and only held.

    No weights can keep the order of so many steps. So a constraint lets a step get worse only after an
    earlier one has got better, and the weights merely steer.
    """
    polishing = gap >= goal.provable
    measures = [measure for measure in goal.measures if polishing or measure < Measure.STRANDED]
    costs = step_costs(model, measures)
    stages = sorted({step.stage for step in costs}, reverse=True)
    gained: list[IntVar] = []
    steering: list[Amount] = []
    for position, step in enumerate(goal.steps):
        if step not in costs:
            continue
        no_worse = model.cp.add(costs[step] <= now[position])
        if position < gap:
            continue
        if gained:
            no_worse.only_enforce_if(~gained[-1])
        better, so_far = model.flag(), model.flag()
        model.cp.add(costs[step] < now[position]).only_enforce_if(better)
        model.cp.add(so_far <= better + model.sum(gained[-1:]))
        gained.append(so_far)
        weight = _PER_GPU[step.measure] if step.measure in IN_GPUS else _WEIGHTS.get(step.measure, 1)
        scale = 1 if step.stage == LAST else 4 ** min(4, stages.index(step.stage))
        reward = -(1 << 16) * scale * better if len(stages) > 1 else 0
        steering.append(weight * scale * costs[step] + reward)
    model.cp.minimize(model.sum(steering))
