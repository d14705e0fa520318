"""Strand the least GPU memory, keep nodes and leaves free now and later, and favour the longest wait."""

import numpy as np

from closeknit.models.steps import LAST, Measure, Stage
from closeknit.numerics.arrays import Ints
from closeknit.solver.objectives.objective import Objective, any_spec
from closeknit.solver.problem.data import GangData, ProblemData
from closeknit.solver.problem.devices.layout import bits
from closeknit.solver.problem.specs import Change, GangSpec, PodType
from closeknit.solver.state.bookkeeping import Bookkeeping
from closeknit.state.forecast import HORIZON

_GI = 2**30


def stranded(problem: ProblemData, gang: GangData, pod_type: PodType, node: int, gpu: int) -> int:
    if not pod_type.memory or pod_type.share:
        return 0
    unused = int((problem.memory_of(node, gpu) - pod_type.memory) // _GI)
    return unused * problem.queues[gang.queue].tier_weight


def _cost_stranded(problem: ProblemData, gang: GangData, spec: GangSpec, change: Change) -> int:
    return sum(
        stranded(problem, gang, spec.pod_sets[pod_set].pod_type, node, gpu)
        for pod_set, node, devices in change.pods
        for gpu in bits(devices & problem.layout_of(node).full)
    )


def still_idle(state: Bookkeeping) -> tuple[Ints, Ints]:
    """The GPUs of each node and leaf that was idle at the start, and that the solution has not opened."""
    tree, nodes = state.tree, state.problem.idle.copy()
    for change in state.decisions.values():
        for _, node, devices in change.pods:
            if devices & state.wiring[node].full:
                nodes[node] = 0
    leaves = tree.total(nodes, tree.leaf)
    return nodes, np.where(leaves == tree.gpus[tree.leaf], leaves, 0) * bool(tree.leaf)


def _total_opened(state: Bookkeeping) -> list[tuple[Stage, int]]:
    tree, idle = state.tree, state.problem.idle
    leaves = tree.total(idle, tree.leaf)
    at_first = idle.sum() + (leaves[leaves == tree.gpus[tree.leaf]].sum() if tree.leaf else 0)
    return [(LAST, int(at_first - sum(closed.sum() for closed in still_idle(state))))]


def _total_postponed(state: Bookkeeping) -> list[tuple[Stage, int]]:
    tree, problem = state.tree, state.problem
    before = np.minimum(problem.busy_until, HORIZON)
    after = before.copy()
    for gang, change in state.decisions.items():
        end = min(problem.gangs[gang].remaining, HORIZON)
        for _, node, devices in change.pods:
            if end > after.item(node) and devices & state.wiring[node].full:
                after[node] = end
    total = tree.gpus[tree.node] @ (after - before)
    if tree.leaf and tree.size:
        first, last = (np.maximum.reduceat(ends, tree.starts[tree.leaf]) for ends in (before, after))
        total += tree.gpus[tree.leaf] @ (last - first)
    return [(LAST, int(total))]


def wait_ended(problem: ProblemData, gang: GangData) -> int:
    return -int(gang.waited) if gang.state != "running" else 0


def _states_memory(spec: GangSpec) -> bool:
    return any(pod_set.pod_type.memory for pod_set in spec.pod_sets)


def _cost_waited(problem: ProblemData, gang: GangData, spec: GangSpec, change: Change) -> int:
    return wait_ended(problem, gang)


OBJECTIVES = [
    Objective(Measure.STRANDED, any_spec(_states_memory), _cost_stranded),
    Objective(Measure.OPENED, lambda problem, gang: True, total=_total_opened),
    Objective(Measure.WAITED, wait_ended, _cost_waited, least=wait_ended),
    Objective(Measure.POSTPONED, lambda problem, gang: problem.looks_ahead, total=_total_postponed),
]
