"""What preemptions and moves have in common."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from collections.abc import Collection, Iterator

    from ortools.sat.python.cp_model import IntVar

    from closeknit.models.steps import Stage
    from closeknit.solver.cpsat.model import RoundModel
    from closeknit.solver.cpsat.terms import Amount
    from closeknit.solver.cpsat.variables import Candidate, Victim
    from closeknit.solver.index import Index, Member
    from closeknit.solver.ledger import Ledger
    from closeknit.solver.shapes import Change
    from closeknit.solver.tree import Flags


def lost(member: Member, change: Change) -> int:
    return sum(member.held[position].milli for position in change.stopped)


def left_nodes(member: Member, change: Change) -> set[int]:
    return {member.held[position].node for position in change.stopped}


def caused(
    ledger: Ledger, moves: bool, near: Collection[int] | None = None
) -> Iterator[tuple[int, Member, Change]]:
    """The moves, or the preemptions, that are for another gang: all, or those that some gangs bear on."""
    touched = set(near or ())
    for gang in near or ():
        for _, node, _ in ledger.draft[gang].pods if gang in ledger.draft else ():
            touched.update(ledger.departures.get(node, ()))
    for gang, change in (ledger.moved if moves else ledger.evicted).items():
        concerned = near is None or gang in touched or change.cause in touched
        if concerned and change.cause != gang and bool(change.pods) == moves:
            yield gang, ledger.index.gangs[gang], change


def unfounded(ledger: Ledger, member: Member, change: Change) -> str | None:
    gangs, helped = ledger.index.gangs, ledger.draft.get(change.cause)
    if gangs[change.cause].state == "running" or not helped or helped.stopped:
        return f"{member.name} would be evicted for a gang that does not start"
    if gangs[change.cause].backs_off:
        return f"{member.name} would be evicted for a gang that has just been evicted itself"
    for node in left_nodes(member, change):
        for other in ledger.arrivals[node]:
            if stage_of(ledger.index, other, ledger.draft[other]) < gangs[change.cause].stage:
                return f"{gangs[other].name} would use room that is freed for a gang which comes after it"
    return None


def stage_of(index: Index, gang: int, change: Change) -> Stage:
    """Where the costs of a change fall."""
    return index.gangs[change.cause if change.stopped else gang].stage


def takes_later_room(ledger: Ledger, gang: int, change: Change) -> bool:
    """Whether a new pod is on a node that some gang leaves for a later stage."""
    index, stage = ledger.index, stage_of(ledger.index, gang, change)
    leavers = (other for _, node, _ in change.pods for other in ledger.departures.get(node, ()))
    causes = (ledger.draft[other].cause for other in leavers if ledger.draft[other].cause != other)
    return any(stage < index.gangs[cause].stage for cause in causes)


def closes(ledger: Ledger, gang: int, moved_for: int) -> Flags | None:
    gangs = ledger.index.gangs
    stage = gangs[moved_for if moved_for >= 0 else gang].stage
    if not any(count and stage < later for later, count in ledger.causes.items()):
        return None
    nodes = [
        node
        for other, change in ledger.evicted.items()
        if change.cause != other and stage < gangs[change.cause].stage
        for node in left_nodes(gangs[other], change)
    ]
    if not nodes:
        return None
    closed = np.zeros(ledger.tree.size, bool)
    closed[nodes] = True
    return closed


def post(model: RoundModel) -> None:
    """No gang takes room that is freed for a later stage."""
    ledger, index = model.ledger, model.index
    for site in model.sites:
        node = site.nodes[0]
        leaving: list[tuple[Stage, list[IntVar]]] = [
            (stage_of(index, g, ledger.draft[g]), [])
            for g in ledger.departures.get(node, ())
            if ledger.draft[g].cause != g
        ]
        leaving += [
            (stage, [victim.leaves[node], flag])
            for victim in site.victims
            for stage, flag in victim.stages.items()
        ]
        for gang in model.gangs if leaving else ():
            pods = model.pods_on(gang, [node])
            for own, whose in model.stages(gang).items() if pods is not None else ():
                for stage, literals in leaving:
                    if own < stage:
                        model.cp.add(pods == 0).only_enforce_if(*literals, whose)
    for victim in model.victims:
        for node, leaves in victim.leaves.items():
            there = [stage_of(index, other, ledger.draft[other]) for other in ledger.arrivals.get(node, ())]
            for stage, flag in victim.stages.items():
                if there and min(there) < stage:
                    model.cp.add_bool_or(~leaves, ~flag)


def reaches(model: RoundModel, gang: Candidate, victim: Victim) -> Amount:
    """Above 0 only if the gang gets a pod on a node that the victim leaves."""
    if not victim.member.spares:
        pods = model.pods_on(gang, victim.leaves)
        return 0 if pods is None else pods
    flags = []
    for node, leaves in victim.leaves.items():
        if (pods := model.pods_on(gang, [node])) is not None:
            flags.append(model.flag())
            model.cp.add(pods >= 1).only_enforce_if(flags[-1])
            model.cp.add_implication(flags[-1], leaves)
    return model.sum(flags)
