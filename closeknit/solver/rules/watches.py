"""What the rules about the pods of other gangs have in common."""

from collections.abc import Collection

import numpy as np

from closeknit.solver.shapes import Shape, Watch
from closeknit.solver.state.bookkeeping import State
from closeknit.solver.tree import Flags, Ints


def others(state: State, gang: int, tally: int) -> Ints:
    """A tally without the gang's own pods."""
    counts, path = state.tallies[tally].copy(), state.tree.path[state.index.tally_depth[tally]]
    change = state.draft.get(gang)
    for position, holding in enumerate(state.index.gangs[gang].held):
        if tally in holding.marks and not (change and position in change.stopped):
            counts[path[holding.node]] -= 1
    for part, node, _ in change.pods if change else ():
        counts[path[node]] -= change is not None and tally in state.shape(gang, change).parts[part].marks
    return counts


def _heeded(watch: Watch, counts: Ints) -> Ints:
    return counts if watch.domains is None else counts * watch.domains


def failing(state: State, gang: int, watch: Watch) -> Ints:
    """How often a pod would fail an affinity or an anti-affinity in each domain, before any weight."""
    if watch.sort == "away":
        counts = _heeded(watch, others(state, gang, watch.tally))
        return counts if watch.by_pod else np.minimum(counts, 1)
    counts = _heeded(watch, state.tallies[watch.tally] if watch.by_pod else others(state, gang, watch.tally))
    followers = _heeded(watch, state.tallies[watch.followers]) if watch.followers >= 0 else 0 * counts
    leaders = counts - followers
    lonely: Flags = followers < followers.sum() if watch.matches and not leaders.any() else leaders == 0
    return lonely.astype(np.int64)


def entered(state: State, gang: int, watch: Watch) -> list[int]:
    """The domains in which a gang in the ledger gets a pod that the watch covers."""
    path = state.tree.path[watch.depth]
    return list({path[node] for part, node, _ in state.draft[gang].pods if part in watch.parts})


def failures(state: State, gang: int, watch: Watch) -> int:
    return int(failing(state, gang, watch)[entered(state, gang, watch)].sum())


def hard(shape: Shape, rule: str) -> list[Watch]:
    return [watch for watch in shape.watches if watch.hard and watch.rule == rule]


def audit(rule: str, state: State, gangs: Collection[int]) -> str | None:
    for gang in state.watchers.intersection(gangs):
        for watch in hard(state.shape(gang, state.draft[gang]), rule):
            if failures(state, gang, watch):
                level = state.tree.levels[watch.depth]
                company = "that must be kept apart from it" if watch.sort == "away" else "that it must join"
                return f"its {level} would hold {'a' if watch.sort == 'away' else 'no'} pod {company}"
    return None


def closes(rule: str, state: State, gang: int, moved_for: int) -> Flags | None:
    shape = state.index.shape_of(gang, moved_for >= 0)
    closed = [
        failing(state, gang, watch)[state.tree.domain[watch.depth]] > 0
        for watch in hard(shape, rule)
        if len(watch.parts) == len(shape.parts)
    ]
    return np.logical_or.reduce(closed) if closed else None
