"""Solve a small round whole, one step after another, and prove each."""

import math

from ortools.sat.python import cp_model

from closeknit.solver.cpsat.formulation import formulate, step_costs
from closeknit.solver.cpsat.sites import sites
from closeknit.solver.cpsat.solution import charge, hint, read, solve, solver_for
from closeknit.solver.goal import Bound
from closeknit.solver.greedy.best_fit import complete
from closeknit.solver.greedy.place import counts_of
from closeknit.solver.incumbent import Incumbent
from closeknit.solver.ledger import Ledger
from closeknit.solver.shapes import Shape
from closeknit.solver.ways import ways

_COUNTS_PER_SECOND = 1200
"""The size of model, in parts times sites, that is worth a try for each second that is left."""


def _everyone(best: Incumbent) -> tuple[dict[int, Shape], list[int]]:
    victims = best.index.evictable
    return {gang: best.index.asks(gang) for gang in best.goal.gangs}, victims


def is_small(best: Incumbent) -> bool:
    (asks, victims), tree = _everyone(best), best.index.tree
    shapes = [*asks.values(), *(whole for gang in victims if (whole := best.index.gangs[gang].whole))]
    parts, most = sum(len(shape.parts) for shape in shapes), _COUNTS_PER_SECOND * min(8, best.budget.left)
    if parts * tree.count[tree.leaf] > most or tree.size > 4000:
        return False
    found = sites(best.empty, shapes, victims, range(tree.size))
    seats = sum(
        min(8, max(site.slots.values())) * len(site.stock.layout.devices) for site in found if site.seated
    )
    return parts * (len(found) + seats / 4) + len(victims) * len(asks) <= most


def solve_whole(best: Incumbent, seconds: float, seed: int, workers: int) -> None:
    budget, goal = best.budget, best.goal
    end = budget.now() + seconds
    model = formulate(best.empty, *_everyone(best), range(best.index.tree.size))
    costs = step_costs(model, goal.measures)
    for position, step in enumerate(goal.steps):
        cost = costs.get(step, model.sum([]))
        model.cp.add(cost >= best.floors()[position])
        if best.gap() == position:
            if budget.now() >= end:
                return
            model.cp.minimize(cost)
            hint(model, best.draft)
            given = best.costs[:position]
            solver = solver_for(budget, end - budget.now(), seed, workers)
            status = solve(solver, model)
            charge(budget, model, solver)
            if status not in (cp_model.OPTIMAL, cp_model.FEASIBLE):
                return
            best.prove([Bound(position, math.ceil(solver.best_objective_bound - 1e-6), given)])
            if (draft := read(model, solver)) is not None:
                best.offer(gathered(Ledger(best.index, draft), best))
        if best.gap() <= position:
            return
        model.cp.add(cost <= best.costs[position])


def gathered(ledger: Ledger, best: Incumbent) -> Ledger:
    """Pods without GPUs cost no hops wherever they are. Bring them to their gang, where that is no worse."""
    for gang, change in list(ledger.draft.items()):
        shape = ledger.shape(gang, change) if change.pods else None
        core = tuple(pod for pod in change.pods if shape and pod[0] in shape.walked)
        if shape and 0 < len(core) < len(change.pods):
            before, mark, way = (
                best.goal.costs(ledger),
                ledger.mark(),
                ways(ledger.tree, shape, counts_of(shape, change.pods))[-1],
            )
            ledger.unplace(gang)
            pods = complete(ledger, shape, way, core, range(way.walked, len(way.lots)), (0, core[0][1]))
            if (
                not pods
                or ledger.place(gang, pods)
                or ledger.audit(ledger.draft)
                or best.goal.costs(ledger) > before
            ):
                ledger.undo(mark)
    return ledger
