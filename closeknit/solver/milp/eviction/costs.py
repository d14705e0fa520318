"""What the columns cost at each step. For any valid plan, that is never more than its true cost."""

from collections import defaultdict
from collections.abc import Callable

from closeknit.models.steps import EVICTED, Measure, Stage
from closeknit.numerics.integer_program import times
from closeknit.solver.milp.eviction.evictions import is_whole, lost
from closeknit.solver.milp.eviction.model import EvictionModel
from closeknit.solver.objectives import OBJECTIVES
from closeknit.solver.problem.data import GangData
from closeknit.solver.problem.specs import Change, GangSpec


def credit_work(model: EvictionModel) -> None:
    """A gang that holds pods also wins back all that they cost."""
    for gang in model.gangs.values():
        data, spec = gang.data, gang.spec
        for position, least in model.goal.least(model.problem, [gang.number]).items():
            step = model.goal.steps[position]
            if step.stage == data.stage and step.measure not in (Measure.FAIRNESS, Measure.EXTRAS):
                model.costs[position].append((gang.started, least))
        extras = [(gang.started, spec.base)]
        for pod_set, size in zip(spec.pod_sets, gang.sizes, strict=True):
            extras += times(-(pod_set.pod_type.milli or 1), size)
        model.charge(data.stage, Measure.EXTRAS, extras)


def charge_evictions(model: EvictionModel) -> None:
    problem, goal = model.problem, model.goal
    for victim, own in model.evictions.items():
        data = problem.gangs[victim]
        least = goal.least(problem, [victim]).items() if any(one.moves for one in own) else ()
        won_back = [(position, cost) for position, cost in least if goal.steps[position].stage == EVICTED]
        for one in own:
            costs = won_back
            if one.moves:
                model.charge(EVICTED, Measure.MOVED, [(one.column, data.milli or 1000)])
            elif is_whole(model, one) or lost(model, one):
                costs = goal.costs_of(problem, victim, Change((), one.positions, one.causes[0].number))
            else:  # several runs without GPUs count as one
                continue
            for position, cost in costs:
                model.costs[position].append((one.column, cost))


def charge_whole_nodes(model: EvictionModel) -> None:
    for gang in model.gangs.values():
        for at, pods in enumerate(gang.pods):
            if model.bins.is_whole(gang.spec.pod_sets[at].pod_type):
                _charge_nodes(model, gang.data.stage, gang.data, gang.spec, at, pods)
    for landing in model.landings:
        move, at = landing.movers[0]
        data, spec = model.problem.gangs[move.victim], model.problem.spec_of(move.victim, moved=True)
        _charge_nodes(model, EVICTED, data, spec, at, landing.pods)


def _charge_nodes(
    model: EvictionModel, stage: Stage, gang: GangData, spec: GangSpec, at: int, pods: dict[int, int]
) -> None:
    problem, alike = model.problem, defaultdict(list)
    for bin in pods:
        node = model.bins.samples[bin]
        alike[problem.layout.item(node), problem.model.item(node)].append(bin)
    measures = [Measure.LOCALITY_LOSS, Measure.SLOWDOWN] if spec.slowdown else [Measure.LOCALITY_LOSS]
    for objective in map(OBJECTIVES.__getitem__, measures):
        for bins in alike.values():
            node = model.bins.samples[bins[0]]
            change = Change(((at, node, problem.layout_of(node).full),))
            if cost := objective.placed and objective.placed(problem, gang, spec, change):
                model.charge(stage, objective.measure, [(pods[bin], cost) for bin in bins])


ROWS: list[Callable[[EvictionModel], None]] = [credit_work, charge_evictions, charge_whole_nodes]
