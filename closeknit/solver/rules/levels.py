"""A gang's pods, or a role's, lie in one domain of its required level and of the round's boundary."""

from functools import partial

from closeknit.solver.rules import ties
from closeknit.solver.rules.rule import Rule
from closeknit.solver.shapes import Shape, Tie


def _in_shape(shape: Shape) -> list[Tie]:
    return ties.hard(shape, "levels")


RULE = Rule(
    "levels",
    refuse=partial(ties.refuse, "levels"),
    in_shape=_in_shape,
)
