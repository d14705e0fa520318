"""What the rules that keep pods in one domain have in common."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from closeknit.solver.cpsat.model import RoundModel
    from closeknit.solver.cpsat.terms import Amount
    from closeknit.solver.cpsat.variables import Candidate
    from closeknit.solver.ledger import Ledger
    from closeknit.solver.shapes import Pods, Shape, Tie
    from closeknit.solver.tree import Tree


def beyond(tree: Tree, tie: Tie, pods: Pods) -> int:
    """The domains too many."""
    path = tree.path[tie.depth]
    domains = {path[node] for part, node, _ in pods if part in tie.parts}
    return len(domains - tie.anchors) if tie.anchors else max(0, len(domains) - 1)


def modelled(model: RoundModel, gang: Candidate, tie: Tie) -> Amount:
    """At least `beyond`, or below 0 with no pods."""
    if tie.anchors:
        return model.spanned(gang, tie.depth, tie.parts, but=tie.anchors)
    return model.spanned(gang, tie.depth, tie.parts) - gang.started


def hard(shape: Shape, rule: str) -> list[Tie]:
    return [tie for tie in shape.ties if tie.rule == rule and tie.wish is None]


def refuse(rule: str, ledger: Ledger, shape: Shape, pods: Pods) -> str | None:
    for tie in hard(shape, rule):
        if beyond(ledger.tree, tie, pods):
            return f"pods that must share one {ledger.tree.levels[tie.depth]} would not"
    return None


def post(rule: str, model: RoundModel) -> None:
    for gang in model.gangs:
        for tie in hard(gang.shape, rule):
            model.cp.add(model.sum([modelled(model, gang, tie)]) <= 0)
