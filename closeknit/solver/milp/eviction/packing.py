"""The node of each mover that takes part of one, and the locality that it gets there.

Slots of one grain at a time do for every other step, so only a scope that `packs` has these columns.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np

from closeknit.models.steps import EVICTED, Measure, Stage
from closeknit.numerics.integer_program import Terms, minus, times
from closeknit.solver.milp.eviction.capacity import emptying, has_one_holder, small_movers
from closeknit.solver.milp.eviction.model import EvictionModel
from closeknit.solver.milp.eviction.variables import DrawColumn
from closeknit.solver.problem.specs import PodType


def pack_small_movers(model: EvictionModel) -> None:
    """A pod draws its GPUs from one scope: of a node that is partly in use, or of those that are opened."""
    program, solution = model.program, model.solution
    moved: dict[PodType, dict[Stage, Terms]] = defaultdict(lambda: defaultdict(list))
    for stage, pod_type, pods in small_movers(model) if model.scope.packs else ():
        if not pod_type.share:
            moved[pod_type][stage] += pods
    for node in np.flatnonzero(model.free < 1000 * model.bins.gpus).tolist() if moved else ():
        free = (solution if has_one_holder(model, node) else model.bins.roomiest).free_gpus(node)
        draws = [draw for pod_type in moved for draw in _draws(model, pod_type, node, free, None)]
        _fit(model, draws, 1, minus(emptying(model, node)))
    opened: dict[int, dict[Stage, Terms]] = defaultdict(lambda: defaultdict(list))
    samples: dict[int, int] = {}
    for (bin, stage), column in model.opened.items() if moved else ():
        node = model.bins.samples[bin]
        opened[samples.setdefault(solution.layout[node], node)][stage].append((column, 1))
    for node, by_stage in opened.items():
        draws, nodes = [], Terms()
        for stage in sorted(by_stage):
            types = (pod_type for pod_type in moved if stage in moved[pod_type])
            draws += [
                draw for one in types for draw in _draws(model, one, node, solution.wiring[node].full, stage)
            ]
            nodes += by_stage[stage]
            _fit(model, draws, 0, nodes)
    for pod_type, by_stage in moved.items():
        own = [draw for draw in model.draws if draw.pod_type is pod_type]
        program.equal(
            [*((draw.column, -1) for draw in own), *(term for pods in by_stage.values() for term in pods)]
        )
        for stage, pods in by_stage.items():
            program.at_most([*((draw.column, 1) for draw in own if draw.stage == stage), *minus(pods)], 0)


def _draws(
    model: EvictionModel, pod_type: PodType, node: int, free: int, stage: Stage | None
) -> Iterator[DrawColumn]:
    if stage is None and not pod_type.eligible[node]:
        return
    layout, scopes = model.solution.layout[node], dict[int, int]()
    for points, scope in model.solution.wiring[node].scopes(pod_type.requests[layout]):
        if (scope & free).bit_count() >= pod_type.gpus:
            scopes.setdefault(scope & free, points)
    for scope, points in scopes.items():
        most = model.move_budget // pod_type.milli if stage else scope.bit_count() // pod_type.gpus
        column = model.program.column(("draw", len(model.draws)), most)
        model.draws.append(DrawColumn(column, pod_type, node, scope, stage))
        model.charge(EVICTED, Measure.LOCALITY_LOSS, [(column, max(0, pod_type.best - points))])
        yield model.draws[-1]


def _fit(model: EvictionModel, draws: list[DrawColumn], nodes: int, more: Terms) -> None:
    """On so many alike nodes, and `more`. The pods that draw on a scope or on a part of it fit in it."""
    for scope in dict.fromkeys(draw.scope for draw in draws):
        inside = [(draw.column, draw.pod_type.gpus) for draw in draws if draw.scope & scope == draw.scope]
        model.program.at_most([*inside, *times(-scope.bit_count(), more)], scope.bit_count() * nodes)


ROWS: list[Callable[[EvictionModel], None]] = [pack_small_movers]
