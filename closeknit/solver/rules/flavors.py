"""The roles of each choice get one flavor together, and keep to its nodes."""

from itertools import islice, product

from closeknit.solver.rules import limits
from closeknit.solver.rules.rule import Rule
from closeknit.solver.shapes import Change, Pods, Shape
from closeknit.solver.state.bookkeeping import State

_COMBINATIONS = 256


def _suited(shape: Shape, pods: Pods) -> list[list[str]]:
    """For each choice, the flavors that have the nodes of all its pods."""
    found = []
    for choice in shape.choices:
        nodes = [node for part, node, _ in pods if shape.parts[part].role in choice.roles]
        found.append([name for name, pool in choice.pools.items() if pool.nodes[nodes].all()])
    return found


def chosen(state: State, shape: Shape, change: Change) -> tuple[str, ...]:
    """Those that the change names, if they suit it. Otherwise the first that do and that have quota left."""
    suited = _suited(shape, change.pods)
    if len(change.flavors) == len(suited) and all(map(list.__contains__, suited, change.flavors)):
        return change.flavors
    within = (
        flavors
        for flavors in islice(product(*suited), _COMBINATIONS)
        if limits.admits(state, shape, change._replace(flavors=flavors))
    )
    return next(within, tuple(names[0] for names in suited))


def _refuse(state: State, shape: Shape, pods: Pods) -> str | None:
    return None if all(_suited(shape, pods)) else "pods that must have one flavor would lie in several"


RULE = Rule("flavors", refuse=_refuse, in_shape=lambda shape: shape.choices)
