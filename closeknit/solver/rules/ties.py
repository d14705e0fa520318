"""What the rules that keep pods in one domain have in common."""

from closeknit.solver.shapes import Pods, Shape, Tie
from closeknit.solver.state.bookkeeping import State
from closeknit.solver.tree import Tree


def beyond(tree: Tree, tie: Tie, pods: Pods) -> int:
    """The domains too many."""
    path = tree.path[tie.depth]
    domains = {path[node] for part, node, _ in pods if part in tie.parts}
    return len(domains - tie.anchors) if tie.anchors else max(0, len(domains) - 1)


def hard(shape: Shape, rule: str) -> list[Tie]:
    return [tie for tie in shape.ties if tie.rule == rule and tie.wish is None]


def refuse(rule: str, state: State, shape: Shape, pods: Pods) -> str | None:
    for tie in hard(shape, rule):
        if beyond(state.tree, tie, pods):
            return f"pods that must share one {state.tree.levels[tie.depth]} would not"
    return None
