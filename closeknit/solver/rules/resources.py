"""The pods on a node ask for no more of a resource than it has left."""

from closeknit.solver.rules.rule import Rule
from closeknit.solver.shapes import Pods, Shape
from closeknit.solver.state.bookkeeping import State


def _refuse(state: State, shape: Shape, pods: Pods) -> str | None:
    asked: dict[tuple[int, int], int] = {}
    for part, node, _ in pods:
        for resource, amount in shape.parts[part].kind.needs:
            total = asked[resource, node] = asked.get((resource, node), 0) + amount
            if total > (left := state.spare[resource].item(node)):
                return f"a node has {left / 1000:g} {state.index.resources[resource]}, not {total / 1000:g}"
    return None


RULE = Rule("resources", refuse=_refuse)
