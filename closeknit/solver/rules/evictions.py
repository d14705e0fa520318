"""What preemptions and moves have in common."""

from collections.abc import Collection, Iterator

from closeknit.numerics.arrays import Flags
from closeknit.solver.problem.data import GangData
from closeknit.solver.problem.specs import Change
from closeknit.solver.state.bookkeeping import Bookkeeping
from closeknit.solver.state.losses import left_nodes, stage_of


def caused(
    state: Bookkeeping, moves: bool, near: Collection[int] | None = None
) -> Iterator[tuple[int, GangData, Change]]:
    """The moves, or the preemptions, that are for another gang: all, or those that some gangs bear on."""
    touched = set(near or ())
    for gang in near or ():
        for _, node, _ in state.decisions[gang].pods if gang in state.decisions else ():
            touched.update(state.departures.get(node, ()))
    for gang, change in (state.moved if moves else state.evicted).items():
        concerned = near is None or gang in touched or change.cause in touched
        if concerned and change.cause != gang and bool(change.pods) == moves:
            yield gang, state.problem.gangs[gang], change


def unfounded(state: Bookkeeping, gang: GangData, change: Change) -> str | None:
    gangs, helped = state.problem.gangs, state.decisions.get(change.cause)
    if gangs[change.cause].state == "running" or not helped or helped.stopped:
        return f"{gang.name} would be evicted for a gang that does not start"
    if gangs[change.cause].backs_off:
        return f"{gang.name} would be evicted for a gang that has just been evicted itself"
    for node in left_nodes(gang, change):
        for other in state.arrivals[node]:
            if stage_of(state.problem, other, state.decisions[other]) < gangs[change.cause].stage:
                return f"{gangs[other].name} would use room that is freed for a gang which comes after it"
    return None


def takes_later_room(state: Bookkeeping, gang: int, change: Change) -> bool:
    """Whether a new pod is on a node that some gang leaves for a later stage."""
    problem, stage = state.problem, stage_of(state.problem, gang, change)
    leavers = (other for _, node, _ in change.pods for other in state.departures.get(node, ()))
    causes = (state.decisions[other].cause for other in leavers if state.decisions[other].cause != other)
    return any(stage < problem.gangs[cause].stage for cause in causes)


def closes(state: Bookkeeping, gang: int, moved_for: int) -> Flags | None:
    gangs = state.problem.gangs
    stage = gangs[moved_for if moved_for >= 0 else gang].stage
    if not any(count and stage < later for later, count in state.causes.items()):
        return None
    nodes = [
        node
        for other, change in state.evicted.items()
        if change.cause != other and stage < gangs[change.cause].stage
        for node in left_nodes(gangs[other], change)
    ]
    return state.tree.mask(nodes) if nodes else None
