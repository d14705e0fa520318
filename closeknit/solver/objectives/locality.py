"""Lose the fewest locality points, then pair the most NICs, then take the earliest alternatives."""

from functools import partial

from closeknit.models.steps import Measure
from closeknit.solver.objectives.objective import Objective, placed_as, specs_of
from closeknit.solver.problem.data import GangData, ProblemData
from closeknit.solver.problem.devices.answers import answer_of
from closeknit.solver.problem.specs import Change, GangSpec, PodType
from closeknit.solver.rules.devices import has_details


def _loss(problem: ProblemData, pod_type: PodType, node: int, devices: int) -> int:
    return max(0, pod_type.best - problem.layouts[problem.layout.item(node)].points(devices))


def _unpaired(problem: ProblemData, pod_type: PodType, node: int, devices: int) -> int:
    return problem.layouts[problem.layout.item(node)].unpaired(devices)


def _later(problem: ProblemData, pod_type: PodType, node: int, devices: int) -> int:
    layout = problem.layout.item(node)
    details = pod_type.requests[layout].details
    answer = answer_of(problem.layouts[layout], details, devices) if details and details.requests else None
    return sum(position for position, _ in answer or ())


_OF_POD = {Measure.LOCALITY_LOSS: _loss, Measure.UNPAIRED_NICS: _unpaired, Measure.LATER_ALTERNATIVES: _later}


def concerns(measure: Measure, spec: GangSpec) -> bool:
    return (
        any(pod_set.pod_type.best for pod_set in spec.pod_sets)
        if measure == Measure.LOCALITY_LOSS
        else has_details(spec)
    )


def held_cost(measure: Measure, problem: ProblemData, gang: GangData) -> int:
    """What a move wins back."""
    if not gang.full_spec:
        return 0
    if measure == Measure.LATER_ALTERNATIVES:
        return sum(held_pod.later for held_pod in gang.held)
    pod_types, named = (
        {pod_set.role: pod_set.pod_type for pod_set in gang.full_spec.pod_sets},
        (pod for pod in gang.held if pod.named),
    )
    return sum(
        _OF_POD[measure](problem, pod_types[pod.role], pod.node, pod.devices & ~pod.assumed) for pod in named
    )


def _cost(measure: Measure, problem: ProblemData, gang: GangData, change: Change) -> int:
    if not (spec := placed_as(gang, change)):
        return 0
    of_pod = _OF_POD[measure]
    new = sum(
        [
            of_pod(problem, spec.pod_sets[pod_set].pod_type, node, devices)
            for pod_set, node, devices in change.pods
        ]
    )
    return new - held_cost(measure, problem, gang) if change.stopped else new


def _of(measure: Measure) -> Objective:
    return Objective(
        measure,
        lambda problem, gang: any(concerns(measure, spec) for spec in specs_of(gang)),
        cost=partial(_cost, measure),
        least=lambda problem, gang: -held_cost(measure, problem, gang),
    )


OBJECTIVES = tuple(map(_of, _OF_POD))
