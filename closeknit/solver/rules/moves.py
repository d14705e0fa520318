"""A move makes room for a gang that starts, and a round moves no more than its budget or those gangs."""

from collections.abc import Collection

from closeknit.solver.problem.data import ProblemData
from closeknit.solver.rules import evictions
from closeknit.solver.rules.rule import Rule
from closeknit.solver.state.bookkeeping import Bookkeeping
from closeknit.solver.state.losses import left_nodes


def _started(state: Bookkeeping, gang: int) -> int:
    change = state.decisions[gang]
    spec = state.spec(gang, change)
    return sum(spec.pod_sets[pod_set].pod_type.milli for pod_set, _, _ in change.pods) or 1000


def moved_and_started(state: Bookkeeping) -> tuple[int, int]:
    """The GPUs moved, and those started by moves, which count only up to the move budget."""
    moves, started, budget = list(evictions.caused(state, moves=True)), 0, state.problem.move_budget
    for gang in {change.cause for _, _, change in moves if change.cause in state.decisions}:
        if (started := started + _started(state, gang)) >= budget:
            break
    return sum(data.milli or 1000 for _, data, _ in moves), min(started, budget)


def allowance(state: Bookkeeping, milli: int) -> int:
    """What may still be moved for one more gang of so many GPUs."""
    moved, started = moved_and_started(state)
    return min(state.problem.move_budget, started + (milli or 1000)) - moved


def _audit(state: Bookkeeping, gangs: Collection[int]) -> str | None:
    for gang, data, change in evictions.caused(state, moves=True):
        if fault := evictions.unfounded(state, data, change):
            return fault
        if data.state != "running" or len(change.stopped) < len(data.held):
            return f"{data.name} cannot be moved"
        takers = {other for node in left_nodes(data, change) for other in state.arrivals[node]} - {gang}
        if not any(state.cause_of(other, state.decisions[other]) == change.cause for other in takers):
            return f"nothing would use the room of {data.name}"
    moved, started = moved_and_started(state)
    if moved > min(state.problem.move_budget, started):
        return "more GPUs would move than the budget allows"
    return None


def _in_round(problem: ProblemData) -> bool:
    return any(gang.full_spec for gang in problem.gangs)


RULES = [Rule("moves", audit=_audit, in_round=_in_round, on_evictions=True)]
