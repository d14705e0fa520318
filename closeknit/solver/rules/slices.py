"""Each domain of a slice's level holds a whole number of slices, and a mended slice stays where it is.

Ranks are laid out domain by domain afterwards, so whole numbers are all that it takes.
"""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from closeknit.solver.rules import ties
from closeknit.solver.rules.rule import Rule

if TYPE_CHECKING:
    from collections.abc import Iterator

    from closeknit.solver.cpsat.model import RoundModel
    from closeknit.solver.cpsat.terms import Amount
    from closeknit.solver.cpsat.variables import Candidate
    from closeknit.solver.ledger import Ledger
    from closeknit.solver.shapes import Pods, Run, Shape
    from closeknit.solver.tree import Tree


def cut(tree: Tree, run: Run, pods: Pods) -> bool:
    """Whether some domain holds a number of the part's pods that the size does not divide."""
    held = Counter(tree.path[run.depth][node] for part, node, _ in pods if part == run.part)
    return any(count % run.size for count in held.values())


def remainders(model: RoundModel, gang: Candidate, run: Run) -> Iterator[Amount]:
    """Expressions that can all be 0 only if the run is not cut."""
    for pods, most in model.held(gang, run.depth, [run.part]).values():
        yield pods - run.size * model.count(most // run.size)


def _refuse(ledger: Ledger, shape: Shape, pods: Pods) -> str | None:
    for run in shape.runs:
        if run.wish is None and cut(ledger.tree, run, pods):
            return f"a slice of {run.size} would span more than one {ledger.tree.levels[run.depth]}"
    return ties.refuse("slices", ledger, shape, pods)


def _post(model: RoundModel) -> None:
    ties.post("slices", model)
    for gang in model.gangs:
        for run in gang.shape.runs:
            for remainder in remainders(model, gang, run) if run.wish is None else ():
                model.cp.add(remainder == 0)


RULE = Rule(
    "slices",
    "relaxed",
    refuse=_refuse,
    post=_post,
    in_shape=lambda shape: shape.runs or ties.hard(shape, "slices"),
)
