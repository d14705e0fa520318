"""Keep a patient gang's room from the later stages, so that holding out never costs it its turn."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from closeknit.models.steps import Stage
from closeknit.solver.greedy.place import place
from closeknit.solver.index import Hold, Index
from closeknit.solver.ledger import Ledger
from closeknit.solver.shapes import Draft, Shape
from closeknit.solver.state.losses import stage_of
from closeknit.solver.tree import Flags


def exposed(index: Index, gangs: Sequence[int]) -> list[int]:
    """The patient gangs that a later stage could take room from, in their order."""
    members = index.gangs
    patient = [gang for gang in gangs if members[gang].patience]
    last = max(members[gang].stage for gang in gangs) if patient else None
    stated = {held.gang for held in index.holds if not held.patient}
    earlier = (gang for gang in patient if members[gang].stage != last and gang not in stated)
    return sorted(earlier, key=lambda gang: (members[gang].stage, -members[gang].waited, gang))


def reserve_for_the_patient(ledger: Ledger, gangs: Sequence[int]) -> list[Hold]:
    """Add to the ledger the reservations that they lack, and return those. Trespassers stay."""
    index, members = ledger.index, ledger.index.gangs
    waiting = [gang for gang in exposed(index, gangs) if gang not in ledger.draft]
    if not waiting:
        return []
    by_stage: dict[Stage, dict[int, Draft]] = defaultdict(lambda: defaultdict(dict))
    for gang, change in ledger.draft.items():
        by_stage[stage_of(index, gang, change)][ledger.cause_of(gang, change)][gang] = change
    trial, added = Ledger(_impatient(index, waiting)), []
    trial.holds, trial.wasted = list(ledger.holds), ledger.wasted
    for stage in sorted({*by_stage, *(members[gang].stage for gang in waiting)}):
        if stage > members[waiting[-1]].stage:
            break
        trial.apply_what_holds(
            {gang: one for draft in by_stage.pop(stage, {}).values() for gang, one in draft.items()}
        )
        drafts = (draft for later in by_stage.values() for draft in later.values())
        untouched = ~_nodes(
            index, (node for draft in drafts for one in draft.values() for _, node, _ in one.pods)
        )
        refused: set[Shape] = set()
        for gang in (gang for gang in waiting if members[gang].stage == stage):
            own = [held.nodes for held in ledger.holds if held.gang == gang]
            if index.asks(gang) in refused or (own and place(trial, gang, inside=np.logical_or.reduce(own))):
                continue
            if place(trial, gang, inside=untouched) or place(trial, gang):
                nodes = _nodes(index, (node for _, node, _ in trial.draft[gang].pods))
                added.append(Hold(gang, nodes, members[gang].patience, patient=True))
            else:
                refused.add(index.asks(gang))
    ledger.holds += added
    return added


def _nodes(index: Index, numbers: Iterable[int]) -> Flags:
    nodes = np.zeros(index.tree.size, bool)
    nodes[list(numbers)] = True
    return nodes


def _impatient(index: Index, gangs: Iterable[int]) -> Index:
    @cache
    def hasty(shape: Shape) -> Shape:
        ties = tuple(tie for tie in shape.ties if tie.rule != "patience")
        return replace(shape, most_excess=None, ties=ties, ways={})

    members = list(index.gangs)
    for gang in gangs:
        members[gang] = replace(members[gang], shape=hasty(index.asks(gang)))
    return replace(index, gangs=members)
