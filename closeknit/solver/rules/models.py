"""A role's GPUs are of one model, unless it says otherwise."""

from collections import defaultdict

from closeknit.solver.rules.rule import Rule
from closeknit.solver.shapes import Pods, Shape
from closeknit.solver.state.bookkeeping import State


def _refuse(state: State, shape: Shape, pods: Pods) -> str | None:
    used: dict[int, set[int]] = defaultdict(set)
    for part, node, devices in pods:
        if shape.parts[part].one_model:
            used[shape.parts[part].role].update(state.index.models_of(node, devices))
    return "a role would mix GPU models" if any(len(models) > 1 for models in used.values()) else None


RULE = Rule(
    "models",
    refuse=_refuse,
    in_shape=lambda shape: any(p.one_model for p in shape.parts),
)
