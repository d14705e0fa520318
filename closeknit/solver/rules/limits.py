"""A queue holds no more than its limits, and its gangs that are not preemptible no more than its quotas.

What a queue is guaranteed counts toward the limits above it, used or not.
"""

from collections.abc import Collection, Mapping

from closeknit.check.caps import spell
from closeknit.models.flavor import GPUS
from closeknit.solver.index import Cap, Index
from closeknit.solver.rules.rule import Rule
from closeknit.solver.shapes import Change, Shape, Way
from closeknit.solver.state.bookkeeping import State
from closeknit.solver.state.usage import has_flavor, of_one_pod, placed_toward

_NOTHING: Mapping[int, int] = {}


def asked(cap: Cap, shape: Shape, way: Way) -> int:
    """What a way is sure to place toward a cap."""
    return sum(
        lot.pods * of_one_pod(cap, lot.kind)
        for lot in way.lots
        if cap.model in (None, lot.kind.model) and has_flavor(cap, shape, way.flavors, lot.part)
    )


def _kept(state: State, cap: Cap, more: Mapping[int, int]) -> int:
    """What the queues below a cap are guaranteed and do not use, once `more` is placed."""
    caps, idle = state.index.caps, dict[int, int]()
    for number in cap.guarantees:
        unused = caps[number].room - state.cap_used[number] - more.get(number, 0)
        idle[number] = max(0, unused - sum(idle[below] for below in caps[number].guarantees))
    return sum(idle.values())


def left(state: State, number: int, more: Mapping[int, int] = _NOTHING) -> int:
    """Of a limit or a quota, once `more` is placed."""
    cap = state.index.caps[number]
    free = cap.room - state.cap_used[number] - more.get(number, 0)
    return min(free, free + cap.overdrawn - _kept(state, cap, more)) if cap.guarantees else free


def _first_exceeded(state: State, more: Mapping[int, int]) -> int | None:
    for number, amount in more.items():
        if amount and state.index.caps[number].binds and left(state, number, more) < 0:
            return number
    return None


def admits(state: State, shape: Shape, change: Change) -> bool:
    index = state.index
    more = {number: placed_toward(index, index.caps[number], shape, change) for number in shape.caps}
    return _first_exceeded(state, more) is None


def _asked_of_all(state: State, shape: Shape, way: Way) -> dict[int, int]:
    return {number: asked(state.index.caps[number], shape, way) for number in shape.caps}


def exceeded(state: State, shape: Shape, way: Way) -> int | None:
    """A cap that a way is sure to exceed."""
    return _first_exceeded(state, _asked_of_all(state, shape, way)) if shape.caps else None


def _spell(index: Index, cap: Cap, amount: int) -> str:
    resource = GPUS if cap.resource is None else index.resources[cap.resource]
    return spell(amount, resource, cap.flavor, None if cap.model is None else index.models[cap.model] or "")


def _shortfall(state: State, shape: Shape, way: Way) -> str | None:
    index, more = state.index, _asked_of_all(state, shape, way)
    if (number := _first_exceeded(state, more)) is None:
        return None
    cap = index.caps[number]
    rest = _spell(index, cap, max(0, left(state, number, more) + more[number]))
    whose = "the cluster" if cap.queue < 0 else f"the {cap.name} of queue {index.queues[cap.queue].name}"
    why = " for gangs that are not preemptible" if cap.name == "quota" else ""
    why = " beside the guarantees of other queues" if _kept(state, cap, more) else why
    return f"needs {_spell(index, cap._replace(flavor=None), more[number])}, and {whose} leaves {rest}{why}"


def _rules_out(state: State, shape: Shape, way: Way) -> str | None:
    """Where the way leaves a flavor open, one of them must have quota left."""
    if not shape.caps:
        return None
    if found := _shortfall(state, shape, way):
        return found
    for at, choice in enumerate(shape.choices):
        each_flavor = (_shortfall(state, shape, way.with_flavor(at, name)) for name in choice.pools)
        if not way.flavors[at] and all(causes := list(each_flavor)):
            return "; or it ".join(map(str, causes[:3])) + "; and so in its other flavors" * (len(causes) > 3)
    return None


def _audit(state: State, gangs: Collection[int]) -> str | None:
    index = state.index
    for number, placed in enumerate(state.cap_placed):
        if placed and (cap := index.caps[number]).binds and left(state, number) < 0:
            if cap.queue < 0:
                return "it would take what another queue is guaranteed"
            return f"it would exceed the {cap.name} of queue {index.queues[cap.queue].name}"
    return None


RULE = Rule("limits", audit=_audit, rules_out=_rules_out, in_round=lambda index: index.caps)
