"""AlloX: the least total completion time, as a matching of jobs to places in the queues of free GPUs."""

import numpy as np

from closeknit.policies.builtin.integral_allocation import IntegralAllocation
from closeknit.policies.model import Model, Shares

_RESOLUTION = 1e12


def allox(model: Model, alpha: float = 1) -> Shares:
    """Running jobs stay. With `alpha` below 1, only that oldest part of the waiting jobs is considered."""
    allocation = IntegralAllocation.kept(model)
    if not any(allocation.free):
        return allocation.keep()
    waiting = [job for job in allocation.unassigned(range(len(model.jobs))) if allocation.choices(job)]
    waiting = waiting[: max(int(alpha * len(waiting)), sum(allocation.free))]
    if waiting:
        for column, queue in _queues(model, waiting, allocation.free).items():
            for job in queue[: allocation.free[column]]:
                allocation.assign(job, column)
    return allocation.keep()


def _queues(model: Model, waiting: list[int], free: list[int]) -> dict[int, list[int]]:
    """The jobs of each type, in the order in which they would start: at one depth, the oldest first.

    The job that is k-th from the end of a GPU's queue delays k jobs by its run time. The free GPUs of a type
    are alike, so each k of a type is one place with room for as many jobs as there are of them.
    """
    if len(waiting) == 1:
        return {int((model.rates * model.usable * np.sign(free))[waiting[0]].argmax()): waiting}
    from ortools.graph.python.min_cost_flow import SimpleMinCostFlow  # type: ignore[import-untyped]

    count = len(waiting)
    columns = np.repeat(range(len(free)), [-(-count // gpus) if gpus else 0 for gpus in free])
    depths = np.arange(len(columns)) - np.searchsorted(columns, columns) + 1
    jobs, places = np.nonzero(model.usable[waiting][:, columns])
    times = model.steps_left[waiting][jobs] / model.rates[waiting][jobs, columns[places]]
    costs = depths[places] * times
    flow, sink = SimpleMinCostFlow(), count + len(columns)
    arcs = flow.add_arcs_with_capacity_and_unit_cost(
        np.append(jobs, np.arange(count, sink)),
        np.append(count + places, np.full(len(columns), sink)),
        np.append(np.ones(len(jobs), int), np.array(free)[columns]),
        np.append(np.round(costs / costs.max() * _RESOLUTION), np.zeros(len(columns))).astype(np.int64),
    )
    flow.set_nodes_supplies(np.append(np.arange(count), sink), np.append(np.ones(count, int), -count))
    if (status := flow.solve()) != flow.OPTIMAL:
        raise RuntimeError(f"the matching ended as {status.name}")
    used = np.flatnonzero(flow.flows(arcs[: len(jobs)]))
    queues: dict[int, list[int]] = {}
    for arc in used[np.argsort(-depths[places[used]], kind="stable")].tolist():
        queues.setdefault(int(columns[places[arc]]), []).append(waiting[jobs[arc]])
    return queues
