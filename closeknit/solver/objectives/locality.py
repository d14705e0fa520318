"""Lose the fewest locality points, then pair the most NICs, then take the earliest alternatives."""

from functools import partial

from closeknit.models.steps import Measure
from closeknit.solver.devices.answers import answer_of
from closeknit.solver.index import Index, Member
from closeknit.solver.objectives.objective import Objective, placed_as, shapes_of
from closeknit.solver.rules.requests import has_extras
from closeknit.solver.shapes import Change, Kind, Shape


def _loss(index: Index, kind: Kind, node: int, devices: int) -> int:
    return max(0, kind.best - index.layouts[index.layout.item(node)].points(devices))


def _unpaired(index: Index, kind: Kind, node: int, devices: int) -> int:
    return index.layouts[index.layout.item(node)].unpaired(devices)


def _later(index: Index, kind: Kind, node: int, devices: int) -> int:
    layout = index.layout.item(node)
    extras = kind.requests[layout].extras
    answer = answer_of(index.layouts[layout], extras, devices) if extras and extras.requests else None
    return sum(position for position, _ in answer or ())


_OF_POD = {Measure.LOCALITY_LOSS: _loss, Measure.UNPAIRED_NICS: _unpaired, Measure.LATER_ALTERNATIVES: _later}


def concerns(measure: Measure, shape: Shape) -> bool:
    return (
        any(part.kind.best for part in shape.parts) if measure == Measure.LOCALITY_LOSS else has_extras(shape)
    )


def held_cost(measure: Measure, index: Index, member: Member) -> int:
    """What a move wins back."""
    if not member.whole:
        return 0
    if measure == Measure.LATER_ALTERNATIVES:
        return sum(holding.later for holding in member.held)
    kinds, named = (
        {part.role: part.kind for part in member.whole.parts},
        (pod for pod in member.held if pod.named),
    )
    return sum(
        _OF_POD[measure](index, kinds[pod.role], pod.node, pod.devices & ~pod.assumed) for pod in named
    )


def _cost(measure: Measure, index: Index, member: Member, change: Change) -> int:
    if not (shape := placed_as(member, change)):
        return 0
    of_pod = _OF_POD[measure]
    new = sum([of_pod(index, shape.parts[part].kind, node, devices) for part, node, devices in change.pods])
    return new - held_cost(measure, index, member) if change.stopped else new


def _of(measure: Measure) -> Objective:
    return Objective(
        measure,
        lambda index, member: any(concerns(measure, shape) for shape in shapes_of(member)),
        cost=partial(_cost, measure),
        least=lambda index, member: -held_cost(measure, index, member),
    )


OBJECTIVES = tuple(map(_of, _OF_POD))
