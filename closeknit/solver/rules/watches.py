"""What the rules about the pods of other gangs have in common."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from collections.abc import Collection

    from ortools.sat.python.cp_model import IntVar

    from closeknit.solver.cpsat.model import RoundModel
    from closeknit.solver.cpsat.variables import Candidate
    from closeknit.solver.ledger import Ledger
    from closeknit.solver.shapes import Shape, Watch
    from closeknit.solver.tree import Flags, Ints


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


def counted(shape: Shape, watch: Watch) -> bool:
    """Whether the gang matches its own selector."""
    return watch.tally in shape.parts[0].marks


def failing(ledger: Ledger, gang: int, shape: Shape, watch: Watch) -> Flags:
    """The domains in which a pod would fail an affinity or an anti-affinity."""
    counts = others(ledger, gang, watch.tally)
    if watch.sort == "away":
        return counts > 0
    return np.zeros(len(counts), bool) if counted(shape, watch) and not counts.any() else counts == 0


def failures(ledger: Ledger, gang: int, watch: Watch) -> int:
    """Of a gang in the ledger."""
    change, path = ledger.draft[gang], ledger.tree.path[ledger.index.tally_depth[watch.tally]]
    domains = list({path[node] for part, node, _ in change.pods if part in watch.parts})
    return int(failing(ledger, gang, ledger.shape(gang, change), watch)[domains].sum())


def hard(shape: Shape, rule: str) -> list[Watch]:
    return [watch for watch in shape.watches if watch.hard and watch.rule == rule]


def audit(rule: str, ledger: Ledger, gangs: Collection[int]) -> str | None:
    for gang in ledger.watchers.intersection(gangs):
        for watch in hard(ledger.shape(gang, ledger.draft[gang]), rule):
            if failures(ledger, gang, watch):
                level = ledger.tree.levels[ledger.index.tally_depth[watch.tally]]
                company = "that must be kept apart from it" if watch.sort == "away" else "that it must join"
                return f"its {level} would hold {'a' if watch.sort == 'away' else 'no'} gang {company}"
    return None


def closes(rule: str, ledger: Ledger, gang: int, moved_for: int) -> Flags | None:
    shape, index = ledger.index.shape_of(gang, moved_for >= 0), ledger.index
    closed = [
        failing(ledger, gang, shape, watch)[ledger.tree.domain[index.tally_depth[watch.tally]]]
        for watch in hard(shape, rule)
        if len(watch.parts) == len(shape.parts)
    ]
    return np.logical_or.reduce(closed) if closed else None


def modelled(model: RoundModel, gang: Candidate, watch: Watch) -> list[IntVar]:
    """A flag for each domain, which is set if the watch fails there."""
    counts = model.tally(watch.tally, but=gang.number)
    excused = []
    if watch.sort == "near" and counted(gang.shape, watch):
        excused.append(model.positive(model.sum(counts)))
    fails = []
    for domain, (pods, _) in model.held(gang, model.index.tally_depth[watch.tally], watch.parts).items():
        fails.append(model.flag())
        holds = counts[domain] == 0 if watch.sort == "away" else counts[domain] >= 1
        model.cp.add(holds).only_enforce_if(model.positive(pods), ~fails[-1], *excused)
    return fails


def post(rule: str, model: RoundModel) -> None:
    for gang in model.gangs:
        for watch in hard(gang.shape, rule):
            model.cp.add(model.sum(modelled(model, gang, watch)) == 0)
