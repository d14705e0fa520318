"""Break the fewest stated preferences: levels, slices, soft taints, affinities and spreads."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING

from closeknit.models.steps import Measure
from closeknit.solver.objectives.objective import Objective, placed_as, shapes_of
from closeknit.solver.rules import anti_affinity, evictions, slices, spread, ties, watches

if TYPE_CHECKING:
    from collections.abc import Iterator

    from ortools.sat.python.cp_model import IntVar

    from closeknit.models.steps import Stage
    from closeknit.solver.cpsat.model import RoundModel
    from closeknit.solver.index import Index, Member
    from closeknit.solver.ledger import Ledger
    from closeknit.solver.shapes import Change, Pods, Shape
    from closeknit.solver.tree import Tree


def broken(tree: Tree, shape: Shape, pods: Pods) -> int:
    """Leaving out those about other gangs."""
    failed = {run.wish for run in shape.runs if run.wish is not None and slices.cut(tree, run, pods)}
    graded = sum(one.weight * anti_affinity.clashes(tree, one, pods) for one in shape.aparts if not one.hard)
    for tie in shape.ties:
        if tie.graded:
            graded += tie.graded * ties.beyond(tree, tie, pods)
        elif tie.wish is not None and ties.beyond(tree, tie, pods):
            failed.add(tie.wish)
    for avoid in shape.avoids:
        nodes = [node for part, node, _ in pods if part in avoid.parts]
        if avoid.costs is not None:
            graded += int(avoid.costs[nodes].sum())
        elif not avoid.welcome[nodes].all():
            failed.add(avoid.wish)
    return len(failed) + graded


def _cost(index: Index, member: Member, change: Change) -> int:
    shape = placed_as(member, change)
    return (
        broken(index.tree, shape, change.pods) - bool(change.stopped) * member.broken_preferences
        if shape
        else 0
    )


def _total(ledger: Ledger) -> Iterator[tuple[Stage, int]]:
    for gang in ledger.watchers:
        change = ledger.draft[gang]
        for watch in ledger.shape(gang, change).watches:
            if not watch.hard and watch.sort != "spread":
                cost = watch.weight * watches.failures(ledger, gang, watch)
                yield evictions.stage_of(ledger.index, gang, change), cost
    for gang, _, pods in spread.failures(ledger, hard=False):
        yield evictions.stage_of(ledger.index, gang, ledger.draft[gang]), pods


def _post(model: RoundModel) -> None:
    skews = spread.post(model, hard=False)
    for gang in model.gangs:
        if not _concerns(model.index, gang.member):
            continue
        shape, failed = gang.shape, defaultdict[int, "IntVar"](model.flag)
        costs = [
            one.weight * anti_affinity.modelled(model, gang, one) for one in shape.aparts if not one.hard
        ]
        costs += skews.get(gang, ())
        for watch in shape.watches:
            if not watch.hard and watch.sort != "spread":
                costs.append(watch.weight * model.sum(watches.modelled(model, gang, watch)))
        for tie in shape.ties:
            if tie.graded:
                beyond = model.count(model.index.tree.size)
                model.cp.add(beyond >= ties.modelled(model, gang, tie))
                costs.append(tie.graded * beyond)
            elif tie.wish is not None:
                model.cp.add(model.sum([ties.modelled(model, gang, tie)]) <= 0).only_enforce_if(
                    ~failed[tie.wish]
                )
        for run in shape.runs:
            for remainder in slices.remainders(model, gang, run) if run.wish is not None else ():
                model.cp.add(remainder == 0).only_enforce_if(~failed[run.wish or 0])
        for avoid in shape.avoids:
            counts = [(site.nodes[0], n) for part in avoid.parts for site, n in gang.counts[part].items()]
            if avoid.costs is not None:
                costs += [avoid.costs.item(node) * n for node, n in counts]
            else:
                shunned = model.sum(n for node, n in counts if not avoid.welcome[node])
                model.cp.add(shunned == 0).only_enforce_if(~failed[avoid.wish])
        held = gang.whole * gang.member.broken_preferences * gang.started
        model.charge(gang, Measure.BROKEN_PREFERENCES, model.sum([*costs, *failed.values()]) - held)


def has_wishes(shape: Shape) -> bool:
    soft = any(rule.wish is not None for rules in (shape.ties, shape.runs) for rule in rules)
    return (
        soft
        or bool(shape.avoids)
        or not all(rule.hard for rules in (shape.aparts, shape.watches) for rule in rules)
    )


def _concerns(index: Index, member: Member) -> bool:
    return any(map(has_wishes, shapes_of(member)))


OBJECTIVES = (
    Objective(
        Measure.BROKEN_PREFERENCES,
        _concerns,
        _post,
        cost=_cost,
        total=_total,
        least=lambda index, member: -member.broken_preferences,
    ),
)
