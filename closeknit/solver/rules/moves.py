"""A move makes room for a gang that starts, and a round moves no more than its budget or those gangs."""

from collections.abc import Collection

from closeknit.solver.rules import evictions
from closeknit.solver.rules.rule import Rule
from closeknit.solver.state.bookkeeping import State
from closeknit.solver.state.losses import left_nodes


def _started(state: State, gang: int) -> int:
    change = state.draft[gang]
    shape = state.shape(gang, change)
    return sum(shape.parts[part].kind.milli for part, _, _ in change.pods) or 1000


def moved_and_started(state: State) -> tuple[int, int]:
    """The GPUs moved, and those started by moves."""
    moves = list(evictions.caused(state, moves=True))
    causes = {change.cause for _, _, change in moves if change.cause in state.draft}
    return sum(member.milli or 1000 for _, member, _ in moves), sum(_started(state, gang) for gang in causes)


def allowance(state: State, milli: int) -> int:
    """What may still be moved for one more gang of so many GPUs."""
    moved, started = moved_and_started(state)
    return min(state.index.move_budget, started + (milli or 1000)) - moved


def _audit(state: State, gangs: Collection[int]) -> str | None:
    for gang, member, change in evictions.caused(state, moves=True):
        if fault := evictions.unfounded(state, member, change):
            return fault
        if member.state != "running" or len(change.stopped) < len(member.held):
            return f"{member.name} cannot be moved"
        takers = {other for node in left_nodes(member, change) for other in state.arrivals[node]} - {gang}
        if not any(state.cause_of(other, state.draft[other]) == change.cause for other in takers):
            return f"nothing would use the room of {member.name}"
    moved, started = moved_and_started(state)
    return (
        "more GPUs would move than the budget allows"
        if moved > min(state.index.move_budget, started)
        else None
    )


RULE = Rule(
    "moves",
    audit=_audit,
    in_round=lambda index: any(member.whole for member in index.gangs),
    on_evictions=True,
)
