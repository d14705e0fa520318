"""A patient gang takes only its preferred level, or else the fewest hops that the empty cluster allows."""

from closeknit.solver import spans
from closeknit.solver.rules import ties
from closeknit.solver.rules.rule import Rule
from closeknit.solver.shapes import Pods, Shape
from closeknit.solver.state.bookkeeping import State


def _refuse(state: State, shape: Shape, pods: Pods) -> str | None:
    if shape.most_excess is None:
        return ties.refuse("patience", state, shape, pods)
    excess = 2 * sum(spans.beyond_fewest(state.tree, *spans.walk(shape, pods)))
    return (
        f"it would have {excess} excess hops, and waits for {shape.most_excess}"
        if excess > shape.most_excess
        else None
    )


def _in_shape(shape: Shape) -> bool:
    return shape.most_excess is not None or bool(ties.hard(shape, "patience"))


RULE = Rule("patience", refuse=_refuse, in_shape=_in_shape)
