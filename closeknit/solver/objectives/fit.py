"""Strand the least GPU memory, keep whole nodes and leaves free, and favour who has waited longest."""

import numpy as np

from closeknit.models.steps import LAST, Measure, Stage
from closeknit.solver.devices.layout import bits
from closeknit.solver.index import Index, Member
from closeknit.solver.objectives.objective import Objective, placed_as, shapes_of
from closeknit.solver.shapes import Change, Kind
from closeknit.solver.state.bookkeeping import State
from closeknit.solver.tree import Ints

_GI = 2**30


def stranded(index: Index, member: Member, kind: Kind, node: int, gpu: int) -> int:
    if not kind.memory or kind.share:
        return 0
    return int((index.memory_of(node, gpu) - kind.memory) // _GI) * index.queues[member.queue].tier_weight


def _cost_stranded(index: Index, member: Member, change: Change) -> int:
    shape = placed_as(member, change)
    return sum(
        stranded(index, member, shape.parts[part].kind, node, gpu)
        for part, node, devices in change.pods
        if shape
        for gpu in bits(devices & index.layouts[index.layout.item(node)].full)
    )


def still_idle(state: State) -> tuple[Ints, Ints]:
    """The GPUs of each node and leaf that was idle at the start, and that the ledger has not opened."""
    tree, nodes = state.tree, state.index.idle.copy()
    for change in state.draft.values():
        for _, node, devices in change.pods:
            if devices & state.wiring[node].full:
                nodes[node] = 0
    leaves = tree.total(nodes, tree.leaf)
    return nodes, np.where(leaves == tree.gpus[tree.leaf], leaves, 0) * bool(tree.leaf)


def _total_opened(state: State) -> list[tuple[Stage, int]]:
    tree, idle = state.tree, state.index.idle
    leaves = tree.total(idle, tree.leaf)
    at_first = idle.sum() + (leaves[leaves == tree.gpus[tree.leaf]].sum() if tree.leaf else 0)
    return [(LAST, int(at_first - sum(closed.sum() for closed in still_idle(state))))]


def wait_ended(index: Index, member: Member) -> int:
    return -int(member.waited) if member.state != "running" else 0


def _states_memory(index: Index, member: Member) -> bool:
    return any(part.kind.memory for shape in shapes_of(member) for part in shape.parts)


OBJECTIVES = (
    Objective(Measure.STRANDED, _states_memory, cost=_cost_stranded),
    Objective(Measure.OPENED, lambda index, member: True, total=_total_opened),
    Objective(
        Measure.WAITED,
        wait_ended,
        cost=lambda index, member, change: wait_ended(index, member) if change.pods else 0,
        least=wait_ended,
    ),
)
