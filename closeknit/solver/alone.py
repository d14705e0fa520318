"""Bounds from what each gang could get if no other were waiting."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from closeknit.models.steps import LAST, Measure, Step
from closeknit.solver.goal import Bound, Costs, Goal
from closeknit.solver.index import Index
from closeknit.solver.ledger import Ledger
from closeknit.solver.relaxed import without_evictable
from closeknit.solver.shapes import Draft, Kind, Shape
from closeknit.solver.state.fits import fewest, may_fit
from closeknit.solver.ways import larger, loosest

_FEW_KINDS = 8


def _might_start(room: Ledger, shape: Shape) -> bool:
    roles = {part.role for part in shape.parts}
    sizes = [shape.least] if any(shape.least) else [larger(shape, shape.least, role)[0] for role in roles]
    found = (loosest(room.tree, shape, size) for size in sizes)
    return any(may_fit(room, way) and not room.rules_out(shape, way) for way in found)


class Outlook(NamedTuple):
    """Bounds that cost next to nothing."""

    hopeful: list[int]
    """The gangs that some plan might change."""
    bounds: list[Bound]
    most_gpus: int


def outlook(empty: Ledger, goal: Goal, draft: Draft, costs: Costs) -> Outlook:
    """The gangs that the draft places surely fit, and need no test."""
    index = empty.index
    fits = {index.gangs[gang].shape: True for gang, change in draft.items() if not change.stopped}
    room: Ledger | None = None
    for shape in {index.asks(gang) for gang in goal.gangs} - fits.keys():
        room = room or without_evictable(empty)
        fits[shape] = _might_start(room, shape)
    asking = {
        gang for gang in goal.gangs if fits[index.gangs[gang].shape] or index.gangs[gang].state == "overdue"
    }
    evicts = any(index.gangs[gang].state != "running" for gang in asking)
    hopeful = [gang for gang, member in enumerate(index.gangs) if gang in asking or (evicts and member.whole)]
    least = goal.least(index, hopeful)
    free = int(without_evictable(empty, moves=False).free_milli().sum())
    live, gpuless = {index.gangs[gang].stage for gang in asking}, _gpuless(empty, asking)
    bounds = []
    for position, step in enumerate(goal.steps):
        floor = least.get(position, 0) if step.stage in live or position >= goal.provable else 0
        if step.measure == Measure.WORK:
            floor = max(floor, -free - gpuless)
        bounds.append(Bound(position, floor))
    bounds += _without_moves(index, goal, asking) if len(hopeful) > len(asking) else ()
    if asking <= draft.keys() and not any(change.stopped for change in draft.values()):
        bounds += _fewest_opened(empty, goal, costs, asking)
    wanted = sum(part.most * part.kind.milli for gang in asking for part in index.asks(gang).parts)
    return Outlook(hopeful, bounds, min(free, wanted))


def _without_moves(index: Index, goal: Goal, asking: set[int]) -> Iterator[Bound]:
    """In a stage that moves nothing, no running gang gains on the measures after that."""
    least = goal.least(index, asking)
    for position, step in enumerate(goal.steps[: goal.provable]):
        moved = goal.position.get(Step(step.stage, Measure.MOVED), position)
        if moved < position:
            yield Bound(position, least.get(position, 0), (*[1 << 62] * moved, 0))


def _fewest_opened(empty: Ledger, goal: Goal, costs: Costs, asking: set[int]) -> Iterator[Bound]:
    """The draft starts every gang that can start, and evicts none. So does any plan that is as good."""
    position, index, tree = goal.position.get(Step(LAST, Measure.OPENED)), empty.index, empty.tree
    if position is None or any(index.gangs[gang].state == "overdue" for gang in asking):
        return
    pods: Counter[Kind] = Counter()
    for shape in map(index.asks, asking):
        for part in shape.parts:
            pods[part.kind] += part.count if part.kind.gpus else 0
    least = 0
    for depth in {tree.node, tree.leaf or tree.node}:
        idle = (tree.total(index.idle, depth) == tree.gpus[depth]) & (tree.gpus[depth] > 0)
        opened = 0
        for kind, count in pods.items() if len(pods) <= _FEW_KINDS else ():
            room = tree.total(empty.slots(kind), depth)
            if (beyond := count - int(room[~idle].sum())) > 0:
                domains = fewest(room[idle], beyond)
                opened = max(opened, int(np.sort(tree.gpus[depth][idle & (room > 0)])[:domains].sum()))
        least += opened
    if least:
        yield Bound(position, least, costs[: goal.provable])


def _gpuless(ledger: Ledger, gangs: Iterable[int]) -> int:
    """The work of the gangs that count as one GPU and take none."""
    return sum(shape.work for shape in map(ledger.index.asks, gangs) if not shape.need)
