"""Mend the broken, then start the starving, then the most GPUs of minimums, then of extras."""

from collections.abc import Callable, Iterable

from closeknit.models.steps import Measure
from closeknit.solver.objectives.objective import Objective, placed_as, specs_of
from closeknit.solver.problem.data import GangData, ProblemData
from closeknit.solver.problem.specs import Change, GangSpec


def _work(data: GangData) -> int:
    return data.spec.work if data.spec else 0


def _of(measure: Measure, concerns: Callable[[GangData], object], by_wait: bool) -> Objective:
    return Objective(
        measure,
        lambda problem, data: concerns(data),
        cost=lambda problem, data, change: -_work(data) if change.pods else 0,
        least=lambda problem, data: -_work(data),
        detail=(lambda data: -data.waited) if by_wait else None,
    )


def _extras(spec: GangSpec, sizes: Iterable[int]) -> int:
    return (
        sum((pod_set.pod_type.milli or 1) * size for pod_set, size in zip(spec.pod_sets, sizes, strict=True))
        - spec.base
    )


def _cost_extras(problem: ProblemData, data: GangData, change: Change) -> int:
    spec = placed_as(data, change)
    return (
        spec.base - sum(spec.pod_sets[pod_set].pod_type.milli or 1 for pod_set, _, _ in change.pods)
        if spec
        else 0
    )


def _least_extras(problem: ProblemData, data: GangData) -> int:
    return -max(_extras(spec, (pod_set.most for pod_set in spec.pod_sets)) for spec in specs_of(data))


def has_extra_pods(problem: ProblemData, data: GangData) -> bool:
    return data.spec is not None and _least_extras(problem, data) < 0


OBJECTIVES = (
    _of(Measure.MENDED, lambda data: data.state in ("broken", "overdue"), by_wait=True),
    _of(Measure.STARVING, lambda data: data.starving, by_wait=True),
    _of(Measure.WORK, lambda data: data.state != "running", by_wait=False),
    Objective(Measure.EXTRAS, has_extra_pods, cost=_cost_extras, least=_least_extras),
)
