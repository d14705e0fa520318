"""Each domain of a slice's level holds a whole number of slices, and a mended slice stays where it is.

Ranks are laid out domain by domain afterwards, so whole numbers are all that it takes.
"""

from collections import Counter

from closeknit.solver.problem.specs import GangSpec, Pods, SliceConstraint
from closeknit.solver.problem.tree import Tree
from closeknit.solver.rules import same_domains
from closeknit.solver.rules.rule import Rule
from closeknit.solver.state.bookkeeping import Bookkeeping


def cut(tree: Tree, run: SliceConstraint, pods: Pods) -> bool:
    """Whether some domain holds a number of the part's pods that the size does not divide."""
    held = Counter(tree.path[run.depth][node] for pod_set, node, _ in pods if pod_set == run.pod_set)
    return any(count % run.size for count in held.values())


def _refuse(state: Bookkeeping, spec: GangSpec, pods: Pods) -> str | None:
    for run in spec.runs:
        if run.preference_id is None and cut(state.tree, run, pods):
            return f"a slice of {run.size} would span more than one {state.tree.levels[run.depth]}"
    return same_domains.refuse("slices", state, spec, pods)


RULE = Rule(
    "slices",
    refuse=_refuse,
    in_spec=lambda spec: spec.runs or same_domains.hard(spec, "slices"),
)
