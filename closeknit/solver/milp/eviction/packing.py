"""The node of each mover that takes part of one, and the locality that it gets there.

Slots of one grain at a time do for every other step, so only a scope that `packs` has these columns.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from itertools import chain

import numpy as np

from closeknit.models.steps import EVICTED, Measure, Stage
from closeknit.numerics.integer_program import Terms, minus, times, total
from closeknit.solver.milp.eviction.capacity import emptying, has_one_holder, keep_out, small_movers
from closeknit.solver.milp.eviction.model import EvictionModel
from closeknit.solver.milp.eviction.variables import DrawColumn, SmallPod

_Moved = dict[SmallPod, dict[Stage, Terms]]


def pack_small_movers(model: EvictionModel) -> None:
    """A pod draws its GPUs from one scope: of a node that is partly in use, or of those that are opened."""
    moved: _Moved = defaultdict(lambda: defaultdict(list))
    for stage, pod, pods in small_movers(model) if model.scope.packs else ():
        if not pod.pod_type.share:
            moved[pod][stage] += pods
    if not moved:
        return
    _draw_on_nodes_in_use(model, moved)
    _draw_on_opened_nodes(model, moved)
    for pod, by_stage in moved.items():
        own = [draw for draw in model.draws if draw.pod == pod]
        model.program.equal([*minus(total(draw.column for draw in own)), *chain(*by_stage.values())])
        for stage, pods in by_stage.items():
            model.program.at_most(
                [*total(draw.column for draw in own if draw.stage == stage), *minus(pods)], 0
            )
        keep_out(model, pod.reservations, {draw.column: draw.node for draw in own})


def _draw_on_nodes_in_use(model: EvictionModel, moved: _Moved) -> None:
    """Several holders of one node count as gone."""
    for node in np.flatnonzero(model.free < 1000 * model.bins.gpus).tolist():
        free = (model.solution if has_one_holder(model, node) else model.bins.roomiest).free_gpus(node)
        pods = (pod for pod in moved if pod.pod_type.eligible[node])
        draws = [draw for pod in pods for draw in _draws(model, pod, node, free, None)]
        _fit(model, draws, 1, minus(emptying(model, node)))


def _draw_on_opened_nodes(model: EvictionModel, moved: _Moved) -> None:
    opened: dict[int, dict[Stage, Terms]] = defaultdict(lambda: defaultdict(list))
    alike: dict[Hashable, int] = {}
    for (bin, stage), column in model.opened.items():
        node = model.bins.samples[bin]
        key = model.solution.layout[node], *(held.nodes.item(node) for held in model.reservations)
        opened[alike.setdefault(key, node)][stage].append((column, 1))
    for node, by_stage in opened.items():
        draws, nodes, gpus = list[DrawColumn](), Terms(), model.solution.wiring[node].full
        for stage in sorted(by_stage):
            pods = (pod for pod in moved if stage in moved[pod])
            draws += (draw for pod in pods for draw in _draws(model, pod, node, gpus, stage))
            nodes += by_stage[stage]
            _fit(model, draws, 0, nodes)


def _draws(
    model: EvictionModel, pod: SmallPod, node: int, free: int, stage: Stage | None
) -> Iterator[DrawColumn]:
    pod_type, scopes = pod.pod_type, dict[int, int]()
    for points, scope in model.solution.wiring[node].scopes(pod_type.requests[model.solution.layout[node]]):
        if (scope & free).bit_count() >= pod_type.gpus:
            scopes.setdefault(scope & free, points)
    for scope, points in scopes.items():
        most = model.move_budget // pod_type.milli if stage else scope.bit_count() // pod_type.gpus
        column = model.program.column(("draw", len(model.draws)), most)
        model.draws.append(DrawColumn(column, pod, node, scope, stage))
        model.charge(EVICTED, Measure.LOCALITY_LOSS, [(column, max(0, pod_type.best - points))])
        yield model.draws[-1]


def _fit(model: EvictionModel, draws: list[DrawColumn], nodes: int, more: Terms) -> None:
    """On so many alike nodes, and `more`. The pods that draw on a scope or on a part of it fit in it."""
    for scope in dict.fromkeys(draw.scope for draw in draws):
        inside = [(draw.column, draw.pod.pod_type.gpus) for draw in draws if draw.scope & scope == draw.scope]
        model.program.at_most([*inside, *times(-scope.bit_count(), more)], scope.bit_count() * nodes)


ROWS: list[Callable[[EvictionModel], None]] = [pack_small_movers]
