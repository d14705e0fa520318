"""Each domain of a slice's level holds a whole number of slices, and a mended slice stays where it is.

Ranks are laid out domain by domain afterwards, so whole numbers are all that it takes.
"""

from collections import Counter

from closeknit.solver.rules import ties
from closeknit.solver.rules.rule import Rule
from closeknit.solver.shapes import Pods, Run, Shape
from closeknit.solver.state.bookkeeping import State
from closeknit.solver.tree import Tree


def cut(tree: Tree, run: Run, pods: Pods) -> bool:
    """Whether some domain holds a number of the part's pods that the size does not divide."""
    held = Counter(tree.path[run.depth][node] for part, node, _ in pods if part == run.part)
    return any(count % run.size for count in held.values())


def _refuse(state: State, shape: Shape, pods: Pods) -> str | None:
    for run in shape.runs:
        if run.wish is None and cut(state.tree, run, pods):
            return f"a slice of {run.size} would span more than one {state.tree.levels[run.depth]}"
    return ties.refuse("slices", state, shape, pods)


RULE = Rule(
    "slices",
    refuse=_refuse,
    in_shape=lambda shape: shape.runs or ties.hard(shape, "slices"),
)
