"""Break the fewest stated preferences: levels, slices, soft taints, affinities and spreads."""

from collections.abc import Iterator

from closeknit.models.steps import Measure, Stage
from closeknit.solver.index import Index, Member
from closeknit.solver.objectives.objective import Objective, placed_as, shapes_of
from closeknit.solver.rules import anti_affinity, slices, spread, ties, watches
from closeknit.solver.shapes import Change, Pods, Shape
from closeknit.solver.state.bookkeeping import State
from closeknit.solver.state.losses import stage_of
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


def _total(state: State) -> Iterator[tuple[Stage, int]]:
    for gang in state.watchers:
        change = state.draft[gang]
        for watch in state.shape(gang, change).watches:
            if not watch.hard and watch.sort != "spread":
                cost = watch.weight * watches.failures(state, gang, watch)
                yield stage_of(state.index, gang, change), cost
    for gang, _, pods in spread.failures(state, hard=False):
        yield stage_of(state.index, gang, state.draft[gang]), pods


def has_wishes(shape: Shape) -> bool:
    soft = any(rule.wish is not None for rules in (shape.ties, shape.runs) for rule in rules)
    return (
        soft
        or bool(shape.avoids)
        or not all(rule.hard for rules in (shape.aparts, shape.watches) for rule in rules)
    )


def states_preferences(index: Index, member: Member) -> bool:
    return any(map(has_wishes, shapes_of(member)))


OBJECTIVES = (
    Objective(
        Measure.BROKEN_PREFERENCES,
        states_preferences,
        cost=_cost,
        total=_total,
        least=lambda index, member: -member.broken_preferences,
    ),
)
