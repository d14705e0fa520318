"""Lose the fewest locality points, then pair the most NICs, then take the earliest alternatives."""

from __future__ import annotations

from typing import TYPE_CHECKING

from closeknit.models.steps import Measure
from closeknit.solver.devices.answers import answer_of
from closeknit.solver.objectives.objective import Objective, placed_as, shapes_of
from closeknit.solver.rules.requests import has_extras

if TYPE_CHECKING:
    from collections.abc import Callable

    from closeknit.solver.cpsat.model import RoundModel
    from closeknit.solver.cpsat.terms import Amount
    from closeknit.solver.cpsat.variables import Candidate
    from closeknit.solver.index import Index, Member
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


def _of(
    measure: Measure,
    of_pod: Callable[[Index, Kind, int, int], int],
    concerns: Callable[[Shape], bool],
    modelled: Callable[[RoundModel, Candidate], Amount],
) -> Objective:
    def held(index: Index, member: Member) -> int:
        if not member.whole:
            return 0
        if measure == Measure.LATER_ALTERNATIVES:
            return sum(holding.later for holding in member.held)
        kinds = {part.role: part.kind for part in member.whole.parts}
        return sum(
            of_pod(index, kinds[one.role], one.node, one.devices & ~one.assumed)
            for one in member.held
            if one.named
        )

    def cost(index: Index, member: Member, change: Change) -> int:
        shape = placed_as(member, change)
        if not shape:
            return 0
        new = sum(
            [of_pod(index, shape.parts[part].kind, node, devices) for part, node, devices in change.pods]
        )
        return new - held(index, member) if change.stopped else new

    def post(model: RoundModel) -> None:
        for gang in model.gangs:
            if concerns(gang.shape):
                model.charge(
                    gang,
                    measure,
                    modelled(model, gang) - gang.whole * held(model.index, gang.member) * gang.started,
                )

    return Objective(
        measure,
        lambda index, member: any(map(concerns, shapes_of(member))),
        post,
        cost=cost,
        least=lambda index, member: -held(index, member),
    )


def _modelled_loss(model: RoundModel, gang: Candidate) -> Amount:
    """Draws serve all gangs of a stage together, so the first of them is credited with the points."""
    best = (part.kind.best * size for part, size in zip(gang.shape.parts, gang.sizes, strict=True))
    scored = [draw.points * draw.pods for draw in gang.draws] + [seat.points for seat in gang.seats]
    return model.sum(best) - model.sum(scored)


OBJECTIVES = (
    _of(
        Measure.LOCALITY_LOSS,
        _loss,
        lambda shape: any(part.kind.best for part in shape.parts),
        _modelled_loss,
    ),
    _of(
        Measure.UNPAIRED_NICS,
        _unpaired,
        has_extras,
        lambda model, gang: model.sum(s.unpaired for s in gang.seats),
    ),
    _of(
        Measure.LATER_ALTERNATIVES,
        _later,
        has_extras,
        lambda model, gang: model.sum(s.later for s in gang.seats),
    ),
)
