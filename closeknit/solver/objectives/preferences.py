"""Break the fewest stated preferences: levels, slices, soft taints, affinities and spreads."""

from collections.abc import Iterator

from closeknit.models.steps import Measure, Stage
from closeknit.solver.objectives.objective import Objective, placed_as, specs_of
from closeknit.solver.problem.data import GangData, ProblemData
from closeknit.solver.problem.specs import Change, GangSpec, Pods
from closeknit.solver.problem.tree import Tree
from closeknit.solver.rules import anti_affinity, inter_gang, same_domains, slices, spread
from closeknit.solver.state.bookkeeping import Bookkeeping
from closeknit.solver.state.losses import stage_of


def broken(tree: Tree, spec: GangSpec, pods: Pods) -> int:
    """Leaving out those about other gangs."""
    failed = {
        run.preference_id
        for run in spec.runs
        if run.preference_id is not None and slices.cut(tree, run, pods)
    }
    graded = sum(
        one.weight * anti_affinity.clashes(tree, one, pods) for one in spec.anti_affinities if not one.hard
    )
    for same_domain in spec.same_domains:
        if same_domain.graded:
            graded += same_domain.graded * same_domains.beyond(tree, same_domain, pods)
        elif same_domain.preference_id is not None and same_domains.beyond(tree, same_domain, pods):
            failed.add(same_domain.preference_id)
    for preference in spec.node_preferences:
        nodes = [node for pod_set, node, _ in pods if pod_set in preference.pod_sets]
        if preference.costs is not None:
            graded += int(preference.costs[nodes].sum())
        elif not preference.welcome[nodes].all():
            failed.add(preference.preference_id)
    return len(failed) + graded


def _cost(problem: ProblemData, data: GangData, change: Change) -> int:
    spec = placed_as(data, change)
    return (
        broken(problem.tree, spec, change.pods) - bool(change.stopped) * data.broken_preferences
        if spec
        else 0
    )


def _total(state: Bookkeeping) -> Iterator[tuple[Stage, int]]:
    for gang in state.constrained_gangs:
        change = state.decisions[gang]
        for constraint in state.spec(gang, change).inter_gang:
            if not constraint.hard and constraint.sort != "spread":
                cost = constraint.weight * inter_gang.failures(state, gang, constraint)
                yield stage_of(state.problem, gang, change), cost
    for gang, _, pods in spread.failures(state, hard=False):
        yield stage_of(state.problem, gang, state.decisions[gang]), pods


def has_preferences(spec: GangSpec) -> bool:
    soft = any(rule.preference_id is not None for rules in (spec.same_domains, spec.runs) for rule in rules)
    return (
        soft
        or bool(spec.node_preferences)
        or not all(rule.hard for rules in (spec.anti_affinities, spec.inter_gang) for rule in rules)
    )


def states_preferences(problem: ProblemData, data: GangData) -> bool:
    return any(map(has_preferences, specs_of(data)))


OBJECTIVES = (
    Objective(
        Measure.BROKEN_PREFERENCES,
        states_preferences,
        cost=_cost,
        total=_total,
        least=lambda problem, data: -data.broken_preferences,
    ),
)
