"""Bounds from what each gang could get if no other were waiting."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from closeknit.models.steps import EVICTED, LAST, Measure, Step
from closeknit.solver.problem.modes import larger, loosest
from closeknit.solver.problem.specs import Decisions, GangSpec, PodType
from closeknit.solver.solution.objective import UNBOUNDED, Bound, Costs, LexicographicObjective
from closeknit.solver.solution.relaxed import without_evictable
from closeknit.solver.solution.solution import Solution
from closeknit.solver.state.fits import fewest, may_fit

_FEW_POD_TYPES = 8


def _might_start(room: Solution, spec: GangSpec) -> bool:
    roles = {pod_set.role for pod_set in spec.pod_sets}
    sizes = [spec.least] if any(spec.least) else [larger(spec, spec.least, role)[0] for role in roles]
    found = (loosest(room.tree, spec, size) for size in sizes)
    return any(may_fit(room, mode) and not room.rules_out(spec, mode) for mode in found)


class QuickBounds(NamedTuple):
    """Bounds that cost next to nothing."""

    candidates: list[int]
    """The gangs that some plan might change."""
    bounds: list[Bound]
    most_gpus: int


def quick_bounds(
    empty: Solution, goal: LexicographicObjective, decisions: Decisions, costs: Costs
) -> QuickBounds:
    """The gangs that the decisions place surely fit, and need no test."""
    problem, gangs = empty.problem, empty.problem.gangs
    fits = {gangs[gang].spec: True for gang, change in decisions.items() if not change.stopped}
    room: Solution | None = None
    for spec in {problem.spec_of(gang) for gang in goal.gangs} - fits.keys():
        room = room or without_evictable(empty)
        fits[spec] = _might_start(room, spec)
    asking = {gang for gang in goal.gangs if fits[gangs[gang].spec] or gangs[gang].state == "overdue"}
    evicts = any(gangs[gang].state != "running" for gang in asking)
    candidates = [gang for gang, data in enumerate(gangs) if gang in asking or (evicts and data.full_spec)]
    least = goal.least(problem, candidates)
    free = int(without_evictable(empty, moves=False).free_milli().sum())
    specs = Counter(map(problem.spec_of, asking))
    live = {gangs[gang].stage for gang in asking}
    # A gang without GPUs counts as one, and takes none.
    gpuless = sum(count * spec.work for spec, count in specs.items() if not spec.need)
    bounds = []
    for position, step in enumerate(goal.steps):
        lower = least.get(position, 0) if step.stage in live or step.stage >= EVICTED else 0
        if step.measure == Measure.WORK:
            lower = max(lower, -free - gpuless)
        bounds.append(Bound(position, lower))
    bounds += _without_moves(goal) if len(candidates) > len(asking) else ()
    if asking <= decisions.keys() and not any(change.stopped for change in decisions.values()):
        bounds += _fewest_opened(empty, goal, costs, asking)
    return QuickBounds(candidates, bounds, min(free, sum(n * spec.most_milli for spec, n in specs.items())))


def _without_moves(goal: LexicographicObjective) -> Iterator[Bound]:
    """Where nothing moves, no running gang gains on the measures after that."""
    moved = goal.position.get(Step(EVICTED, Measure.MOVED), goal.provable)
    for position in range(moved + 1, goal.provable):
        yield Bound(position, 0, (*[UNBOUNDED] * moved, 0))


def _fewest_opened(
    empty: Solution, goal: LexicographicObjective, costs: Costs, asking: set[int]
) -> Iterator[Bound]:
    """The plan starts every gang that can start, and evicts none. So does any plan that is as good."""
    position, problem, tree = goal.position.get(Step(LAST, Measure.OPENED)), empty.problem, empty.tree
    if position is None or any(problem.gangs[gang].state == "overdue" for gang in asking):
        return
    pods: Counter[PodType] = Counter()
    for spec, count in Counter(map(problem.spec_of, asking)).items():
        for pod_set in spec.pod_sets:
            pods[pod_set.pod_type] += count * pod_set.count if pod_set.pod_type.gpus else 0
    least = 0
    for depth in {tree.node, tree.leaf or tree.node}:
        idle = (tree.total(problem.idle, depth) == tree.gpus[depth]) & (tree.gpus[depth] > 0)
        opened = 0
        for pod_type, count in pods.items() if len(pods) <= _FEW_POD_TYPES else ():
            room = tree.total(empty.slots(pod_type), depth)
            if (beyond := count - int(room[~idle].sum())) > 0:
                domains = fewest(room[idle], beyond)
                opened = max(opened, int(np.sort(tree.gpus[depth][idle & (room > 0)])[:domains].sum()))
        least += opened
    if least:
        yield Bound(position, least, costs[: goal.provable])
