"""Run CP-SAT within a budget, from a hint."""

from collections import Counter, defaultdict
from collections.abc import Hashable

from ortools.sat.python import cp_model

from closeknit.solver.cpsat.model import RoundModel
from closeknit.solver.cpsat.variables import GangVariables
from closeknit.solver.problem.specs import Change, Decisions
from closeknit.solver.solution.budget import Budget

WORK_PER_SECOND = 0.5
"""CP-SAT's deterministic time that stands for one counted second."""


def solver_for(budget: Budget, seconds: float, seed: int, workers: int) -> cp_model.CpSolver:
    """The time may have run out while the model was built, and CP-SAT refuses a limit below 0."""
    solver, seconds = cp_model.CpSolver(), max(0.0, seconds)
    solver.parameters.random_seed = seed % 2**31
    solver.parameters.catch_sigint_signal = False
    solver.parameters.num_workers = 1 if budget.counted else workers
    if budget.counted:
        solver.parameters.max_deterministic_time = seconds * WORK_PER_SECOND
    else:
        solver.parameters.max_time_in_seconds = seconds
    return solver


def solve(solver: cp_model.CpSolver, model: RoundModel) -> cp_model.CpSolverStatus:
    """CP-SAT reports an invalid model as one more status, which would pass for a timeout."""
    status = solver.solve(model.cp)
    if status == cp_model.MODEL_INVALID:
        cause = model.cp.validate() or solver.solution_info()
        raise RuntimeError(f"CP-SAT refused its model: {cause.partition(chr(10))[0][:200]}")
    return status


def charge(budget: Budget, model: RoundModel, solver: cp_model.CpSolver) -> None:
    budget.spend(2 + model.size / 50 + 1000 * solver.deterministic_time / WORK_PER_SECOND)


def hint(model: RoundModel, decisions: Decisions) -> None:
    """Alike gangs swap places if need be, because the model starts the first of them first."""
    model.cp.clear_hints()  # type: ignore[no-untyped-call]

    def likeness(gang: GangVariables) -> Hashable:
        alike = gang.data.state == "waiting" and not model.victims and not model.solution.reservations
        return (gang.spec, gang.data.waited, gang.data.duration) if alike else gang

    placements = defaultdict(list)
    for gang in reversed(model.gangs):
        if (change := decisions.get(gang.number)) and bool(change.stopped) == gang.replaces:
            placements[likeness(gang)].append(change.pods)
    for gang in model.gangs:
        pods = placements[likeness(gang)].pop() if placements[likeness(gang)] else ()
        held = Counter((pod_set, model.group_of.get(node)) for pod_set, node, _ in pods)
        model.cp.add_hint(gang.started, bool(pods))
        for pod_set, counts in enumerate(gang.counts):
            for group, count in counts.items():
                model.cp.add_hint(count, held[pod_set, group])
    for victim in model.victims:
        change = decisions.get(victim.number, Change())
        for moves, flags in ((False, victim.preempted_for), (True, victim.moved_for)):
            for cause, flag in flags.items():
                model.cp.add_hint(flag, change.cause == cause and bool(change.pods) == moves)
