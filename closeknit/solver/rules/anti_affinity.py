"""Some pods keep out of the domains of each other, or of the matching pods of other gangs."""

from collections import Counter
from functools import partial

from closeknit.solver.rules import watches
from closeknit.solver.rules.rule import Rule
from closeknit.solver.shapes import Apart, Pods, Shape
from closeknit.solver.state.bookkeeping import State
from closeknit.solver.tree import Tree


def _domains(tree: Tree, apart: Apart, pods: Pods) -> list[list[int]]:
    return [
        [tree.path[apart.depth][node] for part, node, _ in pods if part in group] for group in apart.groups
    ]


def clashes(tree: Tree, apart: Apart, pods: Pods) -> int:
    """What the new pods add to its cost. If it is hard, joining a clash of held pods counts too."""
    new = _domains(tree, apart, pods)
    if len(new) == 1:
        loads = Counter(new[0]).items()
        return sum(load if domain in apart.held[0] else max(0, load - apart.most) for domain, load in loads)
    before = Counter(domain for held in apart.held for domain in held)
    after = Counter(domain for held, more in zip(apart.held, new, strict=True) for domain in held.union(more))
    return sum(after[domain] > 1 and (apart.hard or before[domain] < 2) for domain in set().union(*new))


def _refuse(state: State, shape: Shape, pods: Pods) -> str | None:
    for apart in shape.aparts:
        if apart.hard and clashes(state.tree, apart, pods):
            return f"pods that must keep apart would share a {state.tree.levels[apart.depth]}"
    return None


RULE = Rule(
    "anti_affinity",
    refuse=_refuse,
    audit=partial(watches.audit, "anti_affinity"),
    closes=partial(watches.closes, "anti_affinity"),
    in_shape=lambda shape: shape.aparts,
    in_round=lambda index: index.tallies,
)
