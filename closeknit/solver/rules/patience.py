"""A patient gang takes only its preferred level, or else the fewest hops that the empty cluster allows."""

from __future__ import annotations

from typing import TYPE_CHECKING

from closeknit.solver import spans
from closeknit.solver.rules import ties
from closeknit.solver.rules.rule import Rule

if TYPE_CHECKING:
    from closeknit.solver.cpsat.model import RoundModel
    from closeknit.solver.ledger import Ledger
    from closeknit.solver.shapes import Pods, Shape


def _refuse(ledger: Ledger, shape: Shape, pods: Pods) -> str | None:
    if shape.most_excess is None:
        return ties.refuse("patience", ledger, shape, pods)
    excess = 2 * sum(spans.beyond_fewest(ledger.tree, *spans.walk(shape, pods)))
    return (
        f"it would have {excess} excess hops, and waits for {shape.most_excess}"
        if excess > shape.most_excess
        else None
    )


def _post(model: RoundModel) -> None:
    ties.post("patience", model)
    for gang in model.gangs:
        if gang.shape.most_excess is not None:
            model.cp.add(model.sum(model.beyond_fewest(gang)) <= min(1 << 30, gang.shape.most_excess // 2))


def _in_shape(shape: Shape) -> bool:
    return shape.most_excess is not None or bool(ties.hard(shape, "patience"))


RULE = Rule("patience", "relaxed", refuse=_refuse, post=_post, in_shape=_in_shape)
