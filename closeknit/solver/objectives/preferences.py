"""Break the fewest stated preferences: levels, slices, soft taints, affinities and spreads."""

from collections.abc import Iterator

from closeknit.models.steps import Measure, Stage
from closeknit.solver.objectives.objective import Objective, any_spec, charged_to
from closeknit.solver.problem.data import GangData, ProblemData
from closeknit.solver.problem.specs import Change, GangSpec, Pods
from closeknit.solver.problem.tree import Tree
from closeknit.solver.rules import spread
from closeknit.solver.rules.affinity import affinity_failures, clashes
from closeknit.solver.rules.network import cuts_a_slice, extra_domains
from closeknit.solver.state.bookkeeping import Bookkeeping


def broken(tree: Tree, spec: GangSpec, pods: Pods) -> int:
    """Leaving out those about other gangs."""
    preferred = (one for one in spec.slices if one.preference_id is not None)
    failed = {one.preference_id for one in preferred if cuts_a_slice(tree, one, pods)}
    soft = (one for one in spec.anti_affinities if not one.hard)
    graded = sum(one.weight * clashes(tree, one, pods) for one in soft)
    for same_domain in spec.same_domains:
        if same_domain.graded:
            graded += same_domain.graded * extra_domains(tree, same_domain, pods)
        elif same_domain.preference_id is not None and extra_domains(tree, same_domain, pods):
            failed.add(same_domain.preference_id)
    for preference in spec.node_preferences:
        nodes = [node for pod_set, node, _ in pods if pod_set in preference.pod_sets]
        if preference.costs is not None:
            graded += int(preference.costs[nodes].sum())
        elif not preference.welcome[nodes].all():
            failed.add(preference.preference_id)
    return len(failed) + graded


def _cost(problem: ProblemData, gang: GangData, spec: GangSpec, change: Change) -> int:
    return broken(problem.tree, spec, change.pods)


def _total(state: Bookkeeping) -> Iterator[tuple[Stage, int]]:
    for gang in state.constrained_gangs:
        change = state.decisions[gang]
        for constraint in state.spec(gang, change).inter_gang:
            if not constraint.hard and constraint.kind != "spread":
                cost = constraint.weight * affinity_failures(state, gang, constraint)
                yield charged_to(state.problem, gang, change), cost
    for gang, _, pods in spread.failures(state, hard=False):
        yield charged_to(state.problem, gang, state.decisions[gang]), pods


def _prefers(spec: GangSpec) -> bool:
    soft = any(rule.preference_id is not None for rules in (spec.same_domains, spec.slices) for rule in rules)
    all_hard = all(rule.hard for rules in (spec.anti_affinities, spec.inter_gang) for rule in rules)
    return soft or bool(spec.node_preferences) or not all_hard


def _held(problem: ProblemData, gang: GangData) -> int:
    return gang.broken_preferences


OBJECTIVES = [Objective(Measure.BROKEN_PREFERENCES, any_spec(_prefers), _cost, total=_total, held=_held)]
