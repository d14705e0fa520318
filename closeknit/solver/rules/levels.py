"""A gang's pods, or a role's, lie in one domain of its required level and of the round's boundary."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from closeknit.solver.rules import ties
from closeknit.solver.rules.rule import Rule

if TYPE_CHECKING:
    from closeknit.solver.shapes import Shape, Tie


def _in_shape(shape: Shape) -> list[Tie]:
    return ties.hard(shape, "levels")


RULE = Rule(
    "levels",
    "relaxed",
    refuse=partial(ties.refuse, "levels"),
    post=partial(ties.post, "levels"),
    in_shape=_in_shape,
)
