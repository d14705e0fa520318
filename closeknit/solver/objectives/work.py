"""Mend the broken, then start the starving, then the most GPUs of minimums, then of extras."""

from collections.abc import Callable

from closeknit.models.steps import Measure
from closeknit.solver.objectives.objective import Objective, specs_of
from closeknit.solver.problem.data import GangData, ProblemData
from closeknit.solver.problem.specs import Change, GangSpec


def _work(gang: GangData) -> int:
    return gang.spec.work if gang.spec else 0


def _of(measure: Measure, concerns: Callable[[GangData], object], by_wait: bool) -> Objective:
    return Objective(
        measure,
        lambda problem, gang: concerns(gang),
        placed=lambda problem, gang, spec, change: -_work(gang),
        least=lambda problem, gang: -_work(gang),
        detail=(lambda gang: gang.turn[2]) if by_wait else None,
    )


def _cost_extras(problem: ProblemData, gang: GangData, spec: GangSpec, change: Change) -> int:
    return spec.base - sum(spec.pod_sets[pod_set].pod_type.milli or 1 for pod_set, _, _ in change.pods)


def _least_extras(problem: ProblemData, gang: GangData) -> int:
    return min(s.base - sum((p.pod_type.milli or 1) * p.most for p in s.pod_sets) for s in specs_of(gang))


def has_extra_pods(problem: ProblemData, gang: GangData) -> bool:
    return gang.spec is not None and _least_extras(problem, gang) < 0


OBJECTIVES = [
    _of(Measure.MENDED, lambda gang: gang.state in ("broken", "overdue"), by_wait=True),
    _of(Measure.STARVING, lambda gang: gang.starving, by_wait=True),
    _of(Measure.WORK, lambda gang: gang.state != "running", by_wait=False),
    Objective(Measure.EXTRAS, has_extra_pods, _cost_extras, least=_least_extras),
]
