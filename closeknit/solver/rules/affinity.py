"""Pods join other pods, or keep away from them: those of their own gang, or of others."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from functools import partial

import numpy as np

from closeknit.numerics.arrays import Flags, Ints
from closeknit.solver.problem.specs import AntiAffinity, GangSpec, InterGangConstraint, Pods
from closeknit.solver.problem.tree import Tree
from closeknit.solver.rules.network import refuse_extra_domains, required_domains
from closeknit.solver.rules.rule import InSpec, Refuse, Rule
from closeknit.solver.state.bookkeeping import Bookkeeping


def _others(state: Bookkeeping, gang: int, tally: int) -> Ints:
    """A tally without the gang's own pods."""
    counts, path = state.tallies[tally].copy(), state.tree.path[state.problem.tally_depth[tally]]
    change = state.decisions.get(gang)
    for position, held_pod in enumerate(state.problem.gangs[gang].held):
        if tally in held_pod.tallies and not (change and position in change.stopped):
            counts[path[held_pod.node]] -= 1
    if change and change.pods:
        pod_sets = state.spec(gang, change).pod_sets
        for pod_set, node, _ in change.pods:
            counts[path[node]] -= tally in pod_sets[pod_set].tallies
    return counts


def _heeded(constraint: InterGangConstraint, counts: Ints) -> Ints:
    return counts if constraint.domains is None else counts * constraint.domains


def failures_by_domain(state: Bookkeeping, gang: int, constraint: InterGangConstraint) -> Ints:
    """How often a pod would fail an affinity or an anti-affinity in each domain, before any weight."""
    if constraint.kind == "away":
        counts = _heeded(constraint, _others(state, gang, constraint.tally))
        return counts if constraint.by_pod else np.minimum(counts, 1)
    pods = state.tallies[constraint.tally] if constraint.by_pod else _others(state, gang, constraint.tally)
    counts, followers = _heeded(constraint, pods), 0 * pods
    if constraint.followers >= 0:
        followers = _heeded(constraint, state.tallies[constraint.followers])
    leaders = counts - followers
    lonely: Flags = followers < followers.sum() if constraint.matches and not leaders.any() else leaders == 0
    return lonely.astype(np.int64)


def entered(state: Bookkeeping, gang: int, constraint: InterGangConstraint) -> list[int]:
    """The domains in which a placed gang gets a pod that the constraint covers."""
    path, pods = state.tree.path[constraint.depth], state.decisions[gang].pods
    return list({path[node] for pod_set, node, _ in pods if pod_set in constraint.pod_sets})


def affinity_failures(state: Bookkeeping, gang: int, constraint: InterGangConstraint) -> int:
    return int(failures_by_domain(state, gang, constraint)[entered(state, gang, constraint)].sum())


def hard_constraints(spec: GangSpec, rule: str) -> list[InterGangConstraint]:
    return [constraint for constraint in spec.inter_gang if constraint.hard and constraint.rule == rule]


def _audit(rule: str, state: Bookkeeping, gangs: Collection[int]) -> str | None:
    """Any change may take a gang's company away, or end its being the first that matches."""
    concerned = state.constrained_gangs if rule == "affinity" else gangs
    for gang in state.constrained_gangs.intersection(concerned):
        for constraint in hard_constraints(state.spec(gang, state.decisions[gang]), rule):
            if affinity_failures(state, gang, constraint):
                level = state.tree.levels[constraint.depth]
                if constraint.kind == "away":
                    return f"its {level} would hold a pod that must be kept apart from it"
                return f"its {level} would hold no pod that it must join"
    return None


def _closes(rule: str, state: Bookkeeping, gang: int, moved_for: int) -> Flags | None:
    spec = state.problem.spec_of(gang, moved_for >= 0)
    closed = [
        failures_by_domain(state, gang, constraint)[state.tree.domain[constraint.depth]] > 0
        for constraint in hard_constraints(spec, rule)
        if len(constraint.pod_sets) == len(spec.pod_sets)
    ]
    return np.logical_or.reduce(closed) if closed else None


MOST_PODS = 1 << 20
"""In one domain."""


def clashes(tree: Tree, rule: AntiAffinity, pods: Pods) -> int:
    """What the new pods add to its cost. If it is hard, joining a clash of held pods counts too."""
    path = tree.path[rule.depth]
    new = [[path[node] for pod_set, node, _ in pods if pod_set in group] for group in rule.groups]
    if len(new) == 1:
        loads = Counter(new[0]).items()
        return sum(load if domain in rule.held[0] else max(0, load - rule.most) for domain, load in loads)
    before = Counter(domain for held in rule.held for domain in held)
    after = Counter(domain for held, more in zip(rule.held, new, strict=True) for domain in held.union(more))
    return sum(after[domain] > 1 and (rule.hard or before[domain] < 2) for domain in set().union(*new))


def _refuse_clashes(state: Bookkeeping, spec: GangSpec, pods: Pods) -> str | None:
    for anti_affinity in spec.anti_affinities:
        if anti_affinity.hard and clashes(state.tree, anti_affinity, pods):
            return f"pods that must keep apart would share a {state.tree.levels[anti_affinity.depth]}"
    return None


def _rule(name: str, refuse: Refuse | None = None, in_spec: InSpec | None = None) -> Rule:
    """`refuse` and `in_spec` are for the gang's own pods. The rest is about other gangs."""
    own, audit = Rule(name, refuse=refuse, in_spec=in_spec), partial(_audit, name)
    return replace(own, audit=audit, closes=partial(_closes, name), in_round=lambda problem: problem.tallies)


RULES = [
    # Some pods lie in one domain, or each beside a pod that matches.
    _rule("affinity", partial(refuse_extra_domains, "affinity"), partial(required_domains, rule="affinity")),
    # Some pods keep out of the domains of each other, or of the matching pods of other gangs.
    _rule("anti_affinity", _refuse_clashes, lambda spec: spec.anti_affinities),
    # An exclusive gang has its domains to itself: an anti-affinity against every other gang.
    _rule("exclusive"),
]
