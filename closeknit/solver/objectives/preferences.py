"""Break the fewest stated preferences: levels, slices, soft taints, affinities and spreads."""

from collections.abc import Iterator
from itertools import combinations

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
    soft = (one for one in spec.anti_affinities if not one.hard)
    cost = len(given_up(tree, spec, pods)) + sum(one.weight * clashes(tree, one, pods) for one in soft)
    cost += sum(one.graded * extra_domains(tree, one, pods) for one in spec.same_domains if one.graded)
    for preference in spec.node_preferences:
        nodes = [node for pod_set, node, _ in pods if pod_set in preference.pod_sets]
        if preference.costs is not None:
            cost += int(preference.costs[nodes].sum())
        else:
            cost += not preference.welcome[nodes].all()
    return cost


def given_up(tree: Tree, spec: GangSpec, pods: Pods) -> set[int]:
    """The fewest preferred levels and slices without which some order of ranks keeps all the others."""
    failed: set[int] = set()
    for same_domain in spec.same_domains:
        soft = same_domain.preference_id
        if soft is not None and not same_domain.graded and extra_domains(tree, same_domain, pods):
            failed.add(soft)
    rivals: dict[int, list[set[int]]] = {}
    for slicing in spec.slices:
        if slicing.preference_id is not None and cuts_a_slice(tree, slicing, pods):
            if slicing.rival_id is None:
                failed.add(slicing.preference_id)
            else:
                role = spec.pod_sets[slicing.pod_set].role
                rivals.setdefault(role, []).append({slicing.preference_id, slicing.rival_id})
    for pairs in rivals.values():
        failed |= _one_of_each([pair for pair in pairs if pair.isdisjoint(failed)])
    return failed


def _one_of_each(pairs: list[set[int]]) -> set[int]:
    """A least vertex cover. The slices of one role are few."""
    ids = sorted(set().union(*pairs))
    subsets = (set(some) for size in range(len(ids) + 1) for some in combinations(ids, size))
    return next(some for some in subsets if all(pair & some for pair in pairs))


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
