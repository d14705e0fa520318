"""Ask one solve for a plan that is better in the order of the steps."""

from ortools.sat.python.cp_model import IntVar

from closeknit.models.steps import IN_GPUS, LAST, Measure
from closeknit.solver.cpsat.builder import Amount
from closeknit.solver.cpsat.formulation import step_costs
from closeknit.solver.cpsat.model import RoundModel
from closeknit.solver.solution.objective import LexicographicObjective

_PER_GPU = {
    **dict.fromkeys([Measure.MENDED, Measure.STARVING, Measure.FAIRNESS, Measure.WORK], 8),
    **dict.fromkeys([Measure.PREEMPTED_OWNERS, Measure.PREEMPTED], 4),
    Measure.EXTRAS: 2,
    Measure.SLOWDOWN: 2,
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
        reservations = model.cp.add(costs[step] <= now[position])
        if position < gap:
            continue
        if gained:
            reservations.only_enforce_if(~gained[-1])
        better, so_far = model.flag(), model.flag()
        model.cp.add(costs[step] < now[position]).only_enforce_if(better)
        model.cp.add(so_far <= better + model.sum(gained[-1:]))
        gained.append(so_far)
        weight = _PER_GPU[step.measure] if step.measure in IN_GPUS else _WEIGHTS.get(step.measure, 1)
        scale = 1 if step.stage == LAST else 4 ** min(4, stages.index(step.stage))
        steering.append(
            weight * scale * costs[step] + (-(1 << 16) * scale * better if len(stages) > 1 else 0)
        )
    model.cp.minimize(model.sum(steering))
