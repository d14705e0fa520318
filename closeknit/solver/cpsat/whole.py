"""Solve a small round whole, one step after another, and prove each."""

import math
from collections.abc import Iterable, Sequence

from ortools.sat.python import cp_model

from closeknit.solver.construct.best_fit import complete
from closeknit.solver.cpsat.formulation import formulate, step_costs
from closeknit.solver.cpsat.node_groups import node_groups
from closeknit.solver.cpsat.reading import read
from closeknit.solver.cpsat.solving import charge, hint, solve, solver_for
from closeknit.solver.cpsat.variables import NodeGroup
from closeknit.solver.problem.data import ProblemData
from closeknit.solver.problem.modes import modes
from closeknit.solver.problem.specs import GangSpec
from closeknit.solver.solution.incumbent import Incumbent
from closeknit.solver.solution.objective import Bound, LexicographicObjective
from closeknit.solver.solution.solution import Solution

_COUNTS_PER_SECOND = 1200
"""The size of model, in pod sets times node groups, that is worth a try for each second that is left."""


def everyone(problem: ProblemData, goal: LexicographicObjective) -> tuple[dict[int, GangSpec], list[int]]:
    """The pending gangs and the victims of a whole round's model."""
    return {gang: problem.spec_of(gang) for gang in goal.gangs}, problem.evictable


def counts_in(specs: Iterable[GangSpec], groups: Sequence[NodeGroup]) -> float:
    """Roughly the variables for the new pods of these gangs."""
    pods = sum(min(8, max(one.slots.values())) * len(one.layout.devices) for one in groups if one.by_pod)
    return sum(len(spec.pod_sets) for spec in specs) * (len(groups) + pods / 4)


def is_small(best: Incumbent) -> bool:
    (pending, victims), tree = everyone(best.problem, best.goal), best.problem.tree
    specs = [*pending.values(), *(spec for gang in victims if (spec := best.problem.gangs[gang].full_spec))]
    pod_sets, most = sum(len(spec.pod_sets) for spec in specs), _COUNTS_PER_SECOND * min(8, best.budget.left)
    if pod_sets * tree.count[tree.leaf] > most or tree.size > 4000:
        return False
    found = node_groups(best.empty, specs, victims, range(tree.size))
    return counts_in(specs, found) + len(victims) * len(pending) <= most


def solve_whole(best: Incumbent, seconds: float, seed: int, workers: int) -> None:
    budget, goal = best.budget, best.goal
    end = budget.now() + seconds
    model = formulate(best.empty, *everyone(best.problem, best.goal), range(best.problem.tree.size))
    costs = step_costs(model, goal.measures)
    for position, step in enumerate(goal.steps):
        cost = costs.get(step, model.sum([]))
        model.cp.add(cost >= best.lower_bounds()[position])
        if best.gap() == position:
            if budget.now() >= end:
                return
            model.cp.minimize(cost)
            hint(model, best.decisions)
            given = best.costs[:position]
            solver = solver_for(budget, end - budget.now(), seed, workers)
            status = solve(solver, model)
            charge(budget, model, solver)
            if status not in (cp_model.OPTIMAL, cp_model.FEASIBLE):
                return
            best.prove([Bound(position, math.ceil(solver.best_objective_bound - 1e-6), given)])
            if (decisions := read(model, solver)) is not None:
                best.offer(gathered(Solution(best.problem, decisions), best))
        if best.gap() <= position:
            return
        model.cp.add(cost <= best.costs[position])


def gathered(solution: Solution, best: Incumbent) -> Solution:
    """Pods without GPUs cost no hops wherever they are. Bring them to their gang, where that is no worse."""
    for gang, change in list(solution.decisions.items()):
        spec = solution.spec(gang, change) if change.pods else None
        core = tuple(pod for pod in change.pods if spec and pod[0] in spec.networked)
        if spec and 0 < len(core) < len(change.pods):
            before, checkpoint = best.goal.costs(solution), solution.checkpoint()
            mode = modes(solution.tree, spec, spec.counts_of(change.pods))[-1]
            solution.unplace(gang)
            rest = range(mode.networked, len(mode.demands))
            pods = complete(solution, spec, mode, core, rest, (0, core[0][1]))
            valid = pods and not solution.place(gang, pods) and not solution.audit(solution.decisions)
            if not valid or best.goal.costs(solution) > before:
                solution.rollback(checkpoint)
    return solution
