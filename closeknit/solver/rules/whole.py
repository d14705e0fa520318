"""A gang gets at least its minimum, in whole slices, on nodes that it may use. Or it gets nothing."""

from closeknit.solver.rules.rule import Rule
from closeknit.solver.shapes import Pods, Shape
from closeknit.solver.state.bookkeeping import State


def _refuse(state: State, shape: Shape, pods: Pods) -> str | None:
    counts = [0] * len(shape.parts)
    for part, node, _ in pods:
        counts[part] += 1
        if not shape.parts[part].kind.eligible[node]:
            return "a pod is on a node that it may not use"
    for own, count in zip(shape.parts, counts, strict=True):
        grows = own.pinned and any(
            n for other, n in zip(shape.parts, counts, strict=True) if other.role == own.role
        )
        if not own.count <= count <= own.most or count % own.unit or (grows and not count):
            return f"it cannot run with {counts} pods"
    return None


RULE = Rule("whole", refuse=_refuse)
