"""Lose the fewest locality points, then pair the most NICs, then take the earliest alternatives."""

from functools import partial

from closeknit.models.steps import Measure
from closeknit.solver.objectives.objective import Objective, any_spec
from closeknit.solver.problem.data import GangData, ProblemData
from closeknit.solver.problem.devices.answers import answer_of
from closeknit.solver.problem.specs import Change, GangSpec, PodType
from closeknit.solver.rules.devices import has_details


def _loss(problem: ProblemData, pod_type: PodType, node: int, devices: int) -> int:
    return max(0, pod_type.best - problem.layout_of(node).points(devices))


def _unpaired(problem: ProblemData, pod_type: PodType, node: int, devices: int) -> int:
    return problem.layout_of(node).unpaired(devices)


def _later(problem: ProblemData, pod_type: PodType, node: int, devices: int) -> int:
    layout = problem.layout.item(node)
    details = pod_type.requests[layout].details
    answer = answer_of(problem.layouts[layout], details, devices) if details and details.requests else None
    return sum(position for position, _ in answer or ())


_OF_POD = {Measure.LOCALITY_LOSS: _loss, Measure.UNPAIRED_NICS: _unpaired, Measure.LATER_ALTERNATIVES: _later}


def concerns(measure: Measure, spec: GangSpec) -> bool:
    if measure == Measure.LOCALITY_LOSS:
        return any(pod_set.pod_type.best for pod_set in spec.pod_sets)
    return has_details(spec)


def _held(measure: Measure, problem: ProblemData, gang: GangData) -> int:
    """What a move wins back."""
    if not gang.full_spec:
        return 0
    if measure == Measure.LATER_ALTERNATIVES:
        return sum(held_pod.later for held_pod in gang.held)
    of_pod, types = _OF_POD[measure], {pod_set.role: pod_set.pod_type for pod_set in gang.full_spec.pod_sets}
    named = (pod for pod in gang.held if pod.named)
    return sum(of_pod(problem, types[pod.role], pod.node, pod.devices & ~pod.assumed) for pod in named)


def _cost(measure: Measure, problem: ProblemData, gang: GangData, spec: GangSpec, change: Change) -> int:
    of_pod, pod_sets = _OF_POD[measure], spec.pod_sets
    return sum([of_pod(problem, pod_sets[at].pod_type, node, devices) for at, node, devices in change.pods])


OBJECTIVES = [
    Objective(one, any_spec(partial(concerns, one)), partial(_cost, one), held=partial(_held, one))
    for one in _OF_POD
]
