"""A queue holds no more than its limits, and its gangs that are not preemptible no more than its quotas.

What a queue is guaranteed counts toward the limits above it, used or not.
"""

from collections.abc import Collection, Mapping

from closeknit.models.flavor import GPUS
from closeknit.solver.problem.data import ProblemData, QueueLimit
from closeknit.solver.problem.specs import Change, GangSpec, Mode
from closeknit.solver.rules.rule import Rule
from closeknit.solver.state.bookkeeping import Bookkeeping
from closeknit.solver.state.usage import has_flavor, of_one_pod, placed_toward
from closeknit.state.queues.limits import spell

_NOTHING: Mapping[int, int] = {}


def asked(cap: QueueLimit, spec: GangSpec, mode: Mode) -> int:
    """What a mode is sure to place toward a cap."""
    return sum(
        demand.pods * of_one_pod(cap, demand.pod_type)
        for demand in mode.demands
        if cap.model in (None, demand.pod_type.model) and has_flavor(cap, spec, mode.flavors, demand.pod_set)
    )


def _kept(state: Bookkeeping, cap: QueueLimit, more: Mapping[int, int]) -> int:
    """What the queues below a cap are guaranteed and do not use, once `more` is placed."""
    caps, idle = state.problem.caps, dict[int, int]()
    for number in cap.guarantees:
        unused = caps[number].room - state.cap_used[number] - more.get(number, 0)
        idle[number] = max(0, unused - sum(idle[below] for below in caps[number].guarantees))
    return sum(idle.values())


def left(state: Bookkeeping, number: int, more: Mapping[int, int] = _NOTHING) -> int:
    """Of a limit or a quota, once `more` is placed."""
    cap = state.problem.caps[number]
    free = cap.room - state.cap_used[number] - more.get(number, 0)
    return min(free, free + cap.overdrawn - _kept(state, cap, more)) if cap.guarantees else free


def _first_exceeded(state: Bookkeeping, more: Mapping[int, int]) -> int | None:
    for number, amount in more.items():
        if amount and state.problem.caps[number].binds and left(state, number, more) < 0:
            return number
    return None


def admits(state: Bookkeeping, spec: GangSpec, change: Change) -> bool:
    problem = state.problem
    more = {number: placed_toward(problem, problem.caps[number], spec, change) for number in spec.caps}
    return _first_exceeded(state, more) is None


def _asked_of_all(state: Bookkeeping, spec: GangSpec, mode: Mode) -> dict[int, int]:
    return {number: asked(state.problem.caps[number], spec, mode) for number in spec.caps}


def exceeded(state: Bookkeeping, spec: GangSpec, mode: Mode) -> int | None:
    """A cap that a mode is sure to exceed."""
    return _first_exceeded(state, _asked_of_all(state, spec, mode)) if spec.caps else None


def _spell(problem: ProblemData, cap: QueueLimit, amount: int) -> str:
    resource = GPUS if cap.resource is None else problem.resources[cap.resource]
    return spell(amount, resource, cap.flavor, None if cap.model is None else problem.models[cap.model] or "")


def _shortfall(state: Bookkeeping, spec: GangSpec, mode: Mode) -> str | None:
    problem, more = state.problem, _asked_of_all(state, spec, mode)
    if (number := _first_exceeded(state, more)) is None:
        return None
    cap = problem.caps[number]
    rest = _spell(problem, cap, max(0, left(state, number, more) + more[number]))
    whose = "the cluster" if cap.queue < 0 else f"the {cap.name} of queue {problem.queues[cap.queue].name}"
    why = " for gangs that are not preemptible" if cap.name == "quota" else ""
    why = " beside the guarantees of other queues" if _kept(state, cap, more) else why
    return f"needs {_spell(problem, cap._replace(flavor=None), more[number])}, and {whose} leaves {rest}{why}"


def _rules_out(state: Bookkeeping, spec: GangSpec, mode: Mode) -> str | None:
    """Where the mode leaves a flavor open, one of them must have quota left."""
    if not spec.caps:
        return None
    if found := _shortfall(state, spec, mode):
        return found
    for at, choice in enumerate(spec.choices):
        each_flavor = (_shortfall(state, spec, mode.with_flavor(at, name)) for name in choice.pools)
        if not mode.flavors[at] and all(causes := list(each_flavor)):
            return "; or it ".join(map(str, causes[:3])) + "; and so in its other flavors" * (len(causes) > 3)
    return None


def _audit(state: Bookkeeping, gangs: Collection[int]) -> str | None:
    problem = state.problem
    for number, placed in enumerate(state.cap_placed):
        if placed and (cap := problem.caps[number]).binds and left(state, number) < 0:
            if cap.queue < 0:
                return "it would take what another queue is guaranteed"
            return f"it would exceed the {cap.name} of queue {problem.queues[cap.queue].name}"
    return None


RULES = [Rule("limits", audit=_audit, rules_out=_rules_out, in_round=lambda problem: problem.caps)]
