"""Nodes that are set aside. Those that the round alone decides are folded into the pod types."""

from collections.abc import Collection, Iterator

import numpy as np

from closeknit.numerics.arrays import Flags
from closeknit.solver.problem.spare_nodes import SpareNodes
from closeknit.solver.rules.rule import Rule
from closeknit.solver.state.bookkeeping import Bookkeeping


def _gpu_nodes(state: Bookkeeping, gang: int) -> list[int]:
    if not (change := state.decisions.get(gang)) or not change.pods:
        return []
    pod_sets = state.spec(gang, change).pod_sets
    return [node for pod_set, node, _ in change.pods if pod_sets[pod_set].pod_type.gpus]


def _beside(state: Bookkeeping, spares: SpareNodes, nodes: list[int]) -> Flags:
    return state.tree.inside(spares.depth, (state.tree.path[spares.depth][node] for node in nodes))


def _taken(state: Bookkeeping, spares: SpareNodes) -> Iterator[int]:
    """Those of them on which the solution has put a gang that would not leave."""
    for gang in state.decisions.keys() - spares.exempt - {spares.gang}:
        yield from filter(spares.nodes.item, _gpu_nodes(state, gang))


def _audit(state: Bookkeeping, gangs: Collection[int]) -> str | None:
    for spares in state.problem.spare_nodes:
        if own := _gpu_nodes(state, spares.gang):
            near = _beside(state, spares, own)
            others = state.decisions.keys() if spares.gang in gangs else gangs
            for gang in set(others) - spares.exempt - {spares.gang}:
                if any(spares.nodes[node] and near[node] for node in _gpu_nodes(state, gang)):
                    return f"{state.problem.gangs[spares.gang].name} would be left without its spares"
    return None


def _closes(state: Bookkeeping, gang: int, moved_for: int) -> Flags | None:
    closed = []
    for spares in state.problem.spare_nodes:
        if spares.gang == gang:
            closed.append(_beside(state, spares, list(_taken(state, spares))))
        elif gang not in spares.exempt and (own := _gpu_nodes(state, spares.gang)):
            closed.append(spares.nodes & _beside(state, spares, own))
    return np.logical_or.reduce(closed) if closed else None


RULES = [
    # A node that is held for a gang that restarts takes no GPU pod of another.
    Rule("restarts"),
    # Nor does a spare, unless the gang borrows it or needs it. A gang that starts brings its own spares.
    Rule("spares", audit=_audit, closes=_closes, in_round=lambda problem: problem.spare_nodes),
]
