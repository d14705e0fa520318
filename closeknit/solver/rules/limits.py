"""A queue holds no more than its limit, and its gangs that are not preemptible no more than its quota."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING

from closeknit.models.units import from_thousandths
from closeknit.solver.rules.rule import Rule

if TYPE_CHECKING:
    from collections.abc import Collection, Iterable

    from closeknit.solver.cpsat.model import RoundModel
    from closeknit.solver.index import Cap, Holding, Index
    from closeknit.solver.ledger import Ledger
    from closeknit.solver.shapes import Pods, Shape, Way


def held_toward(index: Index, cap: Cap, holdings: Iterable[Holding]) -> int:
    if cap.model is None:
        return sum(holding.milli for holding in holdings)
    return sum(
        index.models_of(held.node, held.devices).count(cap.model) * (held.share or 1000)
        if held.named and index.layouts[index.layout[held.node]].mixed
        else held.milli * (index.model.item(held.node) == cap.model)
        for held in holdings
    )


def placed_toward(index: Index, cap: Cap, shape: Shape, pods: Pods) -> int:
    if cap.model is None:
        return sum(shape.parts[part].kind.milli for part, _, _ in pods)
    return sum(
        index.models_of(node, devices).count(cap.model) * shape.parts[part].kind.each
        for part, node, devices in pods
    )


def describe(index: Index, cap: Cap, left: int) -> str:
    gpus = (
        f"{from_thousandths(max(0, left)):,} {index.models[cap.model] if cap.model is not None else 'GPUs'}"
    )
    whom = " for gangs that are not preemptible" if cap.name == "quota" else ""
    return f"the {cap.name} of queue {index.queues[cap.queue].name} leaves {gpus}{whom}"


def exceeded(ledger: Ledger, shape: Shape, way: Way) -> int | None:
    """A cap that a way is sure to exceed."""
    for number in shape.caps:
        cap = ledger.index.caps[number]
        asked = sum(lot.pods * lot.kind.milli for lot in way.lots if cap.model in (None, lot.kind.model))
        if asked and ledger.cap_used[number] + asked > cap.room:
            return number
    return None


def _rules_out(ledger: Ledger, shape: Shape, way: Way) -> str | None:
    number = exceeded(ledger, shape, way)
    if number is None:
        return None
    cap = ledger.index.caps[number]
    return describe(ledger.index, cap, cap.room - ledger.cap_used[number])


def _audit(ledger: Ledger, gangs: Collection[int]) -> str | None:
    for cap, used, placed in zip(ledger.index.caps, ledger.cap_used, ledger.cap_placed, strict=True):
        if placed and used > cap.room:
            return f"it would exceed the {cap.name} of queue {ledger.index.queues[cap.queue].name}"
    return None


def _post(model: RoundModel) -> None:
    index, ledger = model.index, model.ledger
    placed, freed = defaultdict(list), defaultdict(list)
    for gang in model.gangs:
        for cap in gang.shape.caps:
            which = index.caps[cap].model
            for number, part in enumerate(gang.shape.parts):
                gpus = (
                    part.kind.gpus * gang.sizes[number]
                    if which is None
                    else model.gpus_by_model(gang, number).get(which, 0)
                )
                placed[cap].append(part.kind.each * gpus)
    for victim in model.victims:
        for cap in victim.member.caps:
            for holding, stopped in zip(victim.member.held, victim.stopped, strict=True):
                freed[cap].append(held_toward(index, index.caps[cap], [holding]) * stopped)
    for cap in sorted(placed.keys() | freed.keys()):
        new, left = model.sum(placed[cap]), index.caps[cap].room - ledger.cap_used[cap]
        fits = model.cp.add(new - model.sum(freed[cap]) <= left)
        if left < 0 and not ledger.cap_placed[cap]:
            fits.only_enforce_if(model.positive(new))


RULE = Rule(
    "limits", "relaxed", audit=_audit, rules_out=_rules_out, post=_post, in_round=lambda index: index.caps
)
