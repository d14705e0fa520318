"""What preemptions and moves have in common."""

from collections.abc import Collection, Iterator

import numpy as np

from closeknit.solver.index import Member
from closeknit.solver.shapes import Change
from closeknit.solver.state.bookkeeping import State
from closeknit.solver.state.losses import left_nodes, stage_of
from closeknit.solver.tree import Flags


def caused(
    state: State, moves: bool, near: Collection[int] | None = None
) -> Iterator[tuple[int, Member, Change]]:
    """The moves, or the preemptions, that are for another gang: all, or those that some gangs bear on."""
    touched = set(near or ())
    for gang in near or ():
        for _, node, _ in state.draft[gang].pods if gang in state.draft else ():
            touched.update(state.departures.get(node, ()))
    for gang, change in (state.moved if moves else state.evicted).items():
        concerned = near is None or gang in touched or change.cause in touched
        if concerned and change.cause != gang and bool(change.pods) == moves:
            yield gang, state.index.gangs[gang], change


def unfounded(state: State, member: Member, change: Change) -> str | None:
    gangs, helped = state.index.gangs, state.draft.get(change.cause)
    if gangs[change.cause].state == "running" or not helped or helped.stopped:
        return f"{member.name} would be evicted for a gang that does not start"
    if gangs[change.cause].backs_off:
        return f"{member.name} would be evicted for a gang that has just been evicted itself"
    for node in left_nodes(member, change):
        for other in state.arrivals[node]:
            if stage_of(state.index, other, state.draft[other]) < gangs[change.cause].stage:
                return f"{gangs[other].name} would use room that is freed for a gang which comes after it"
    return None


def takes_later_room(state: State, gang: int, change: Change) -> bool:
    """Whether a new pod is on a node that some gang leaves for a later stage."""
    index, stage = state.index, stage_of(state.index, gang, change)
    leavers = (other for _, node, _ in change.pods for other in state.departures.get(node, ()))
    causes = (state.draft[other].cause for other in leavers if state.draft[other].cause != other)
    return any(stage < index.gangs[cause].stage for cause in causes)


def closes(state: State, gang: int, moved_for: int) -> Flags | None:
    gangs = state.index.gangs
    stage = gangs[moved_for if moved_for >= 0 else gang].stage
    if not any(count and stage < later for later, count in state.causes.items()):
        return None
    nodes = [
        node
        for other, change in state.evicted.items()
        if change.cause != other and stage < gangs[change.cause].stage
        for node in left_nodes(gangs[other], change)
    ]
    if not nodes:
        return None
    closed = np.zeros(state.tree.size, bool)
    closed[nodes] = True
    return closed
