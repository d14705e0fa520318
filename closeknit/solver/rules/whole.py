"""A gang gets at least its minimum, in whole slices, on nodes that it may use. Or it gets nothing."""

from __future__ import annotations

from typing import TYPE_CHECKING

from closeknit.solver.rules.rule import Rule

if TYPE_CHECKING:
    from closeknit.solver.cpsat.model import RoundModel
    from closeknit.solver.ledger import Ledger
    from closeknit.solver.shapes import Pods, Shape


def _refuse(ledger: Ledger, shape: Shape, pods: Pods) -> str | None:
    counts = [0] * len(shape.parts)
    for part, node, _ in pods:
        counts[part] += 1
        if not shape.parts[part].kind.eligible[node]:
            return "a pod is on a node that it may not use"
    for own, count in zip(shape.parts, counts, strict=True):
        grows = own.pinned and any(
            n for other, n in zip(shape.parts, counts, strict=True) if other.role == own.role
        )
        if not own.count <= count <= own.most or count % own.unit or (grows and not count):
            return f"it cannot run with {counts} pods"
    return None


def _post(model: RoundModel) -> None:
    for gang in model.gangs:
        parts = gang.shape.parts
        for part, size in zip(parts, gang.sizes, strict=True):
            model.cp.add(size >= part.count * gang.started)
            model.cp.add(size <= part.most * gang.started)
            if part.count < part.most and part.unit > 1:
                model.cp.add(size == part.unit * model.count(part.most // part.unit))
            if part.pinned and not part.count:
                for other, more in zip(parts, gang.sizes, strict=True):
                    if other.role == part.role:
                        model.cp.add(more * part.most <= size * other.most)
        model.cp.add(model.sum(gang.sizes) >= gang.started)


RULE = Rule("whole", "exact", refuse=_refuse, post=_post)
