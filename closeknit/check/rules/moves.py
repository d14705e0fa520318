"""A move restarts a running, movable gang to make room, within the round's budget.

The gang keeps its indexes and all its rules. It leaves a node on which the gang that it is for, or another
gang moved for that gang, gets a pod. A round moves at most `moveBudget` GPUs, and no more than the new GPUs
of the gangs that moves are for. A moved gang without GPUs counts as one, and so does such a gang that moves
are for.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from closeknit.check.context import Evicted, Faults, PlanContext
from closeknit.check.rules.evictions import EvictionTerms
from closeknit.models.units import from_thousandths
from closeknit.state.cluster.tree import Site
from closeknit.state.queues.tree import by_model


def moves(context: PlanContext) -> Faults:
    moves = [each for each in context.evicted.values() if each.entry.action == "move" and not each.own]
    if not moves:
        return
    terms = EvictionTerms(context)
    takers: dict[tuple[str, Site], set[str]] = defaultdict(set)
    for moved in moves:
        helped = moved.entry.for_
        for gang in (helped, moved.gang.name):
            for site in context.new_sites(gang):
                takers[helped, site].add(gang)
    for moved in moves:
        name, helped = moved.gang.name, moved.entry.for_
        faults = [*terms.faults(moved), *_restart(moved), *_quota_models(context, moved)]
        if terms.helped(moved) and not any(takers[helped, site] - {name} for site in moved.gone.sites):
            nobody = f"neither {helped} nor another gang moved for it"
            faults.append(f"{nobody} gets a pod on a node that it leaves")
        yield from ((name, fault) for fault in faults)
    yield from _budget(context, terms, moves)


def _restart(moved: Evicted) -> Iterator[str]:
    if not moved.gang.movable:
        yield "it is not movable"
    if moved.standing.state != "running":
        yield f"it is {moved.standing.state}, and only a running gang moves for another"
    elif {(p.role, p.index) for p in moved.entry.pods} != {(p.role, p.index) for p in moved.standing.held}:
        yield "it does not restart with the same indexes"


def _quota_models(context: PlanContext, moved: Evicted) -> Iterator[str]:
    standing, new = context.standing, context.placed[moved.gang.name].new
    kept = standing.protections.models.get(moved.gang.name, ()) if standing.counts_models else ()
    models = {*by_model(moved.gang, new.pods, context.cluster.sites)} if kept else set()
    for model in sorted(kept):
        if models != {model}:
            yield f"it holds its minimum on its quota of {model}, and is moved to other GPUs"


def _budget(context: PlanContext, terms: EvictionTerms, moves: Sequence[Evicted]) -> Faults:
    gpus = sum(moved.gone.gpus or 1000 for moved in moves)
    helped = {placed.gang.name: placed.new.gpus or 1000 for placed in map(terms.helped, moves) if placed}
    name, total = moves[-1].gang.name, f"the plan moves {from_thousandths(gpus)} GPUs"
    if gpus > 1000 * context.round.options.move_budget:
        yield name, f"{total}, and moveBudget is {context.round.options.move_budget}"
    if helped and gpus > sum(helped.values()):
        yield name, f"{total} for gangs that get {from_thousandths(sum(helped.values()))}"
