"""What the rules about the pods of other gangs have in common."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from collections.abc import Collection

    from ortools.sat.python.cp_model import IntVar

    from closeknit.solver.cpsat.model import RoundModel
    from closeknit.solver.cpsat.terms import Amount
    from closeknit.solver.cpsat.variables import Candidate
    from closeknit.solver.ledger import Ledger
    from closeknit.solver.shapes import Shape, Watch
    from closeknit.solver.tree import Flags, Ints

MOST_PODS = 1 << 20
"""In one domain."""


def others(ledger: Ledger, gang: int, tally: int) -> Ints:
    """A tally without the gang's own pods."""
    counts, path = ledger.tallies[tally].copy(), ledger.tree.path[ledger.index.tally_depth[tally]]
    change = ledger.draft.get(gang)
    for position, holding in enumerate(ledger.index.gangs[gang].held):
        if tally in holding.marks and not (change and position in change.stopped):
            counts[path[holding.node]] -= 1
    for part, node, _ in change.pods if change else ():
        counts[path[node]] -= change is not None and tally in ledger.shape(gang, change).parts[part].marks
    return counts


def _heeded(watch: Watch, counts: Ints) -> Ints:
    return counts if watch.domains is None else counts * watch.domains


def failing(ledger: Ledger, gang: int, watch: Watch) -> Ints:
    """How often a pod would fail an affinity or an anti-affinity in each domain, before any weight."""
    if watch.sort == "away":
        counts = _heeded(watch, others(ledger, gang, watch.tally))
        return counts if watch.by_pod else np.minimum(counts, 1)
    counts = _heeded(
        watch, ledger.tallies[watch.tally] if watch.by_pod else others(ledger, gang, watch.tally)
    )
    followers = _heeded(watch, ledger.tallies[watch.followers]) if watch.followers >= 0 else 0 * counts
    leaders = counts - followers
    lonely: Flags = followers < followers.sum() if watch.matches and not leaders.any() else leaders == 0
    return lonely.astype(np.int64)


def entered(ledger: Ledger, gang: int, watch: Watch) -> list[int]:
    """The domains in which a gang in the ledger gets a pod that the watch covers."""
    path = ledger.tree.path[watch.depth]
    return list({path[node] for part, node, _ in ledger.draft[gang].pods if part in watch.parts})


def failures(ledger: Ledger, gang: int, watch: Watch) -> int:
    return int(failing(ledger, gang, watch)[entered(ledger, gang, watch)].sum())


def hard(shape: Shape, rule: str) -> list[Watch]:
    return [watch for watch in shape.watches if watch.hard and watch.rule == rule]


def audit(rule: str, ledger: Ledger, gangs: Collection[int]) -> str | None:
    for gang in ledger.watchers.intersection(gangs):
        for watch in hard(ledger.shape(gang, ledger.draft[gang]), rule):
            if failures(ledger, gang, watch):
                level = ledger.tree.levels[watch.depth]
                company = "that must be kept apart from it" if watch.sort == "away" else "that it must join"
                return f"its {level} would hold {'a' if watch.sort == 'away' else 'no'} pod {company}"
    return None


def closes(rule: str, ledger: Ledger, gang: int, moved_for: int) -> Flags | None:
    shape = ledger.index.shape_of(gang, moved_for >= 0)
    closed = [
        failing(ledger, gang, watch)[ledger.tree.domain[watch.depth]] > 0
        for watch in hard(shape, rule)
        if len(watch.parts) == len(shape.parts)
    ]
    return np.logical_or.reduce(closed) if closed else None


def _counted(model: RoundModel, watch: Watch, tally: int, but: int = -1) -> list[Amount]:
    counts = enumerate(model.tally(tally, but))
    return [count if watch.domains is None or watch.domains[domain] else 0 for domain, count in counts]


def modelled(model: RoundModel, gang: Candidate, watch: Watch) -> list[IntVar]:
    """For each domain, at least what `failures` counts there."""
    near, fails = watch.sort == "near", []
    counts = _counted(model, watch, watch.tally, -1 if near and watch.by_pod else gang.number)
    followers = _counted(model, watch, watch.followers) if watch.followers >= 0 else [0] * len(counts)
    following = model.sum(followers)
    led = [model.positive(model.sum(counts) - following)] if near and watch.matches else []
    for domain, (pods, _) in model.held(gang, watch.depth, watch.parts).items():
        there, count = model.positive(pods), model.sum([counts[domain]])
        if not near and watch.by_pod:
            fails.append(model.count(MOST_PODS))
            model.cp.add(fails[-1] >= count).only_enforce_if(there)
            continue
        fails.append(model.flag())
        holds = count - followers[domain] >= 1 if near else count == 0
        model.cp.add(holds).only_enforce_if(there, ~fails[-1], *led)
        if watch.followers >= 0:
            model.cp.add(following <= followers[domain]).only_enforce_if(there, ~fails[-1], ~led[0])
    return fails


def post(rule: str, model: RoundModel) -> None:
    for gang in model.gangs:
        for watch in hard(gang.shape, rule):
            model.cp.add(model.sum(modelled(model, gang, watch)) == 0)
