"""Strand the least GPU memory, keep whole nodes and leaves free, and favour who has waited longest."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING

import numpy as np

from closeknit.models.steps import LAST, Measure
from closeknit.solver.devices.layout import bits
from closeknit.solver.objectives.objective import Objective, placed_as, shapes_of

if TYPE_CHECKING:
    from closeknit.models.steps import Stage
    from closeknit.solver.cpsat.model import RoundModel
    from closeknit.solver.index import Index, Member
    from closeknit.solver.ledger import Ledger
    from closeknit.solver.shapes import Change, Kind
    from closeknit.solver.tree import Ints


_GI = 2**30


def _stranded(index: Index, member: Member, kind: Kind, node: int, gpu: int) -> int:
    if not kind.memory or kind.share:
        return 0
    return int((index.memory_of(node, gpu) - kind.memory) // _GI) * index.queues[member.queue].tier_weight


def _cost_stranded(index: Index, member: Member, change: Change) -> int:
    shape = placed_as(member, change)
    return sum(
        _stranded(index, member, shape.parts[part].kind, node, gpu)
        for part, node, devices in change.pods
        if shape
        for gpu in bits(devices & index.layouts[index.layout.item(node)].full)
    )


def _post_stranded(model: RoundModel) -> None:
    index = model.index
    for gang in model.gangs:
        for number, part in enumerate(gang.shape.parts):
            for node, gpu, count in model.gpus(gang, number) if part.kind.memory else ():
                model.add_cost(
                    OBJECTIVES[0].step(LAST), _stranded(index, gang.member, part.kind, node, gpu) * count
                )


def _closed(ledger: Ledger) -> tuple[Ints, Ints]:
    """The GPUs of each node and leaf that was idle at the start, and that the ledger has not opened."""
    tree, nodes = ledger.tree, ledger.index.idle.copy()
    for change in ledger.draft.values():
        for _, node, devices in change.pods:
            if devices & ledger.wiring[node].full:
                nodes[node] = 0
    leaves = tree.total(nodes, tree.leaf)
    return nodes, np.where(leaves == tree.gpus[tree.leaf], leaves, 0) * bool(tree.leaf)


def _total_opened(ledger: Ledger) -> list[tuple[Stage, int]]:
    tree, idle = ledger.tree, ledger.index.idle
    leaves = tree.total(idle, tree.leaf)
    at_first = idle.sum() + (leaves[leaves == tree.gpus[tree.leaf]].sum() if tree.leaf else 0)
    return [(LAST, int(at_first - sum(closed.sum() for closed in _closed(ledger))))]


def _post_opened(model: RoundModel) -> None:
    tree, step, by_leaf = model.index.tree, OBJECTIVES[1].step(LAST), defaultdict(list)
    nodes, leaves = _closed(model.ledger)
    for site in model.sites:
        counts = [count for kind, counts in site.pods.items() if kind.gpus for count in counts]
        if counts and (gpus := nodes.item(site.nodes[0])):
            most = max(site.slots[kind] for kind in site.pods if kind.gpus) * len(counts)
            used = model.sum(counts) if site.exclusive else model.any(model.sum(counts), most)
            model.add_cost(step, gpus * used)
            by_leaf[tree.path[tree.leaf][site.nodes[0]]].append(used)
    for leaf, opened in by_leaf.items():
        if gpus := leaves.item(leaf):
            model.add_cost(step, gpus * model.any(model.sum(opened), len(tree.nodes(tree.leaf, leaf))))


def _waited(index: Index, member: Member) -> int:
    return -int(member.waited) if member.state != "running" else 0


def _post_waited(model: RoundModel) -> None:
    for gang in model.gangs:
        if waited := _waited(model.index, gang.member):
            model.add_cost(OBJECTIVES[2].step(LAST), waited * gang.started)


def _states_memory(index: Index, member: Member) -> bool:
    return any(part.kind.memory for shape in shapes_of(member) for part in shape.parts)


OBJECTIVES = (
    Objective(Measure.STRANDED, _states_memory, _post_stranded, cost=_cost_stranded),
    Objective(Measure.OPENED, lambda index, member: True, _post_opened, total=_total_opened),
    Objective(
        Measure.WAITED,
        _waited,
        _post_waited,
        cost=lambda index, member, change: _waited(index, member) if change.pods else 0,
        least=_waited,
    ),
)
