"""What the rules about the pods of other gangs have in common."""

from collections.abc import Collection

import numpy as np

from closeknit.numerics.arrays import Flags, Ints
from closeknit.solver.problem.specs import GangSpec, InterGangConstraint
from closeknit.solver.state.bookkeeping import Bookkeeping


def others(state: Bookkeeping, gang: int, tally: int) -> Ints:
    """A tally without the gang's own pods."""
    counts, path = state.tallies[tally].copy(), state.tree.path[state.problem.tally_depth[tally]]
    change = state.decisions.get(gang)
    for position, held_pod in enumerate(state.problem.gangs[gang].held):
        if tally in held_pod.marks and not (change and position in change.stopped):
            counts[path[held_pod.node]] -= 1
    for pod_set, node, _ in change.pods if change else ():
        counts[path[node]] -= change is not None and tally in state.spec(gang, change).pod_sets[pod_set].marks
    return counts


def _heeded(constraint: InterGangConstraint, counts: Ints) -> Ints:
    return counts if constraint.domains is None else counts * constraint.domains


def failing(state: Bookkeeping, gang: int, constraint: InterGangConstraint) -> Ints:
    """How often a pod would fail an affinity or an anti-affinity in each domain, before any weight."""
    if constraint.sort == "away":
        counts = _heeded(constraint, others(state, gang, constraint.tally))
        return counts if constraint.by_pod else np.minimum(counts, 1)
    counts = _heeded(
        constraint,
        state.tallies[constraint.tally] if constraint.by_pod else others(state, gang, constraint.tally),
    )
    followers = (
        _heeded(constraint, state.tallies[constraint.followers]) if constraint.followers >= 0 else 0 * counts
    )
    leaders = counts - followers
    lonely: Flags = followers < followers.sum() if constraint.matches and not leaders.any() else leaders == 0
    return lonely.astype(np.int64)


def entered(state: Bookkeeping, gang: int, constraint: InterGangConstraint) -> list[int]:
    """The domains in which a gang in the ledger gets a pod that the watch covers."""
    path = state.tree.path[constraint.depth]
    return list(
        {path[node] for pod_set, node, _ in state.decisions[gang].pods if pod_set in constraint.pod_sets}
    )


def failures(state: Bookkeeping, gang: int, constraint: InterGangConstraint) -> int:
    return int(failing(state, gang, constraint)[entered(state, gang, constraint)].sum())


def hard(spec: GangSpec, rule: str) -> list[InterGangConstraint]:
    return [constraint for constraint in spec.inter_gang if constraint.hard and constraint.rule == rule]


def audit(rule: str, state: Bookkeeping, gangs: Collection[int]) -> str | None:
    for gang in state.constrained_gangs.intersection(gangs):
        for constraint in hard(state.spec(gang, state.decisions[gang]), rule):
            if failures(state, gang, constraint):
                level = state.tree.levels[constraint.depth]
                company = (
                    "that must be kept apart from it" if constraint.sort == "away" else "that it must join"
                )
                return f"its {level} would hold {'a' if constraint.sort == 'away' else 'no'} pod {company}"
    return None


def closes(rule: str, state: Bookkeeping, gang: int, moved_for: int) -> Flags | None:
    spec = state.problem.spec_of(gang, moved_for >= 0)
    closed = [
        failing(state, gang, constraint)[state.tree.domain[constraint.depth]] > 0
        for constraint in hard(spec, rule)
        if len(constraint.pod_sets) == len(spec.pod_sets)
    ]
    return np.logical_or.reduce(closed) if closed else None


MOST_PODS = 1 << 20
"""In one domain."""
