"""Give the fast GPUs to the gangs that gain most from them."""

from closeknit.models.steps import Measure
from closeknit.solver.objectives.objective import Objective, any_spec
from closeknit.solver.problem.data import GangData, ProblemData
from closeknit.solver.problem.specs import Change, GangSpec


def _held(problem: ProblemData, gang: GangData) -> int:
    """What the held pods lose, which a move wins back."""
    slowdown = gang.full_spec.slowdown if gang.full_spec else ()
    return sum(
        round(slowdown[model] * (held_pod.share or 1000))
        for held_pod in (gang.held if slowdown else ())
        if held_pod.named
        for model in problem.models_of(held_pod.node, held_pod.devices)
    )


def _cost(problem: ProblemData, gang: GangData, spec: GangSpec, change: Change) -> int:
    return sum(
        round(spec.slowdown[model] * spec.pod_sets[pod_set].pod_type.each)
        for pod_set, node, devices in change.pods
        for model in problem.models_of(node, devices)
    )


OBJECTIVES = [Objective(Measure.SLOWDOWN, any_spec(lambda spec: any(spec.slowdown)), _cost, held=_held)]
