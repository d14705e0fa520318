"""A queue holds no more than its limits, and its gangs that are not preemptible no more than its quotas.

What a queue is guaranteed counts toward the limits above it, used or not.
"""

from __future__ import annotations

import math
from collections import defaultdict
from typing import TYPE_CHECKING

from closeknit.check.caps import spell
from closeknit.models.flavor import GPUS
from closeknit.solver.rules.rule import Rule

if TYPE_CHECKING:
    from collections.abc import Collection, Iterable, Iterator, Mapping

    from closeknit.solver.cpsat.model import RoundModel
    from closeknit.solver.cpsat.terms import Amount
    from closeknit.solver.cpsat.variables import Candidate
    from closeknit.solver.index import Cap, Holding, Index, Member
    from closeknit.solver.ledger import Ledger
    from closeknit.solver.shapes import Change, Kind, Shape, Way

    Terms = list[tuple[int, Amount]]
    """A sum of (what one counts for, how many)."""

_NOTHING: Mapping[int, int] = {}
_LARGEST = 1 << 61


def each(cap: Cap, pod: Kind | Holding) -> int:
    """What one pod has of the cap's resource."""
    if cap.resource is None:
        return pod.milli
    return next((amount for resource, amount in pod.needs if resource == cap.resource), 0)


def _counts(cap: Cap, shape: Shape, flavors: tuple[str, ...], part: int) -> bool:
    """Whether a part has the cap's flavor."""
    return cap.flavor is None or any(
        name == cap.flavor and (shape.parts[part].role, cap.resource) in choice.charged
        for choice, name in zip(shape.choices, flavors, strict=False)
    )


def held_toward(index: Index, cap: Cap, member: Member, holdings: Iterable[Holding]) -> int:
    if cap.flavor is not None:
        charged = member.flavors.get(cap.flavor, ())
        holdings = [held for held in holdings if (held.role, cap.resource) in charged]
    if cap.model is None:
        return sum(each(cap, holding) for holding in holdings)
    return sum(
        index.models_of(held.node, held.devices).count(cap.model) * (held.share or 1000)
        if held.named and index.layouts[index.layout[held.node]].mixed
        else held.milli * (index.model.item(held.node) == cap.model)
        for held in holdings
    )


def placed_toward(index: Index, cap: Cap, shape: Shape, change: Change) -> int:
    if cap.model is None:
        amounts = [
            each(cap, part.kind) * _counts(cap, shape, change.flavors, at)
            for at, part in enumerate(shape.parts)
        ]
        return sum([amounts[part] for part, _, _ in change.pods])
    return sum(
        index.models_of(node, devices).count(cap.model) * shape.parts[part].kind.each
        for part, node, devices in change.pods
    )


def asked(cap: Cap, shape: Shape, way: Way) -> int:
    """What a way is sure to place toward a cap."""
    return sum(
        lot.pods * each(cap, lot.kind)
        for lot in way.lots
        if cap.model in (None, lot.kind.model) and _counts(cap, shape, way.flavors, lot.part)
    )


def _kept(ledger: Ledger, cap: Cap, more: Mapping[int, int]) -> int:
    """What the queues below a cap are guaranteed and do not use, once `more` is placed."""
    caps, idle = ledger.index.caps, dict[int, int]()
    for number in cap.guarantees:
        unused = caps[number].room - ledger.cap_used[number] - more.get(number, 0)
        idle[number] = max(0, unused - sum(idle[below] for below in caps[number].guarantees))
    return sum(idle.values())


def left(ledger: Ledger, number: int, more: Mapping[int, int] = _NOTHING) -> int:
    """Of a limit or a quota, once `more` is placed."""
    cap = ledger.index.caps[number]
    free = cap.room - ledger.cap_used[number] - more.get(number, 0)
    return min(free, free + cap.overdrawn - _kept(ledger, cap, more)) if cap.guarantees else free


def _first_exceeded(ledger: Ledger, more: Mapping[int, int]) -> int | None:
    for number, amount in more.items():
        if amount and ledger.index.caps[number].binds and left(ledger, number, more) < 0:
            return number
    return None


def admits(ledger: Ledger, shape: Shape, change: Change) -> bool:
    index = ledger.index
    more = {number: placed_toward(index, index.caps[number], shape, change) for number in shape.caps}
    return _first_exceeded(ledger, more) is None


def _asked_of_all(ledger: Ledger, shape: Shape, way: Way) -> dict[int, int]:
    return {number: asked(ledger.index.caps[number], shape, way) for number in shape.caps}


def exceeded(ledger: Ledger, shape: Shape, way: Way) -> int | None:
    """A cap that a way is sure to exceed."""
    return _first_exceeded(ledger, _asked_of_all(ledger, shape, way)) if shape.caps else None


def _spell(index: Index, cap: Cap, amount: int) -> str:
    resource = GPUS if cap.resource is None else index.resources[cap.resource]
    return spell(amount, resource, cap.flavor, None if cap.model is None else index.models[cap.model] or "")


def _shortfall(ledger: Ledger, shape: Shape, way: Way) -> str | None:
    index, more = ledger.index, _asked_of_all(ledger, shape, way)
    if (number := _first_exceeded(ledger, more)) is None:
        return None
    cap = index.caps[number]
    rest = _spell(index, cap, max(0, left(ledger, number, more) + more[number]))
    whose = "the cluster" if cap.queue < 0 else f"the {cap.name} of queue {index.queues[cap.queue].name}"
    why = " for gangs that are not preemptible" if cap.name == "quota" else ""
    why = " beside the guarantees of other queues" if _kept(ledger, cap, more) else why
    return f"needs {_spell(index, cap._replace(flavor=None), more[number])}, and {whose} leaves {rest}{why}"


def _rules_out(ledger: Ledger, shape: Shape, way: Way) -> str | None:
    """Where the way leaves a flavor open, one of them must have quota left."""
    if not shape.caps:
        return None
    if found := _shortfall(ledger, shape, way):
        return found
    for at, choice in enumerate(shape.choices):
        each_flavor = (_shortfall(ledger, shape, way.with_flavor(at, name)) for name in choice.pools)
        if not way.flavors[at] and all(causes := list(each_flavor)):
            return "; or it ".join(map(str, causes[:3])) + "; and so in its other flavors" * (len(causes) > 3)
    return None


def _audit(ledger: Ledger, gangs: Collection[int]) -> str | None:
    index = ledger.index
    for number, placed in enumerate(ledger.cap_placed):
        if placed and (cap := index.caps[number]).binds and left(ledger, number) < 0:
            if cap.queue < 0:
                return "it would take what another queue is guaranteed"
            return f"it would exceed the {cap.name} of queue {index.queues[cap.queue].name}"
    return None


def _placed_terms(model: RoundModel, gang: Candidate, cap: Cap) -> Iterator[tuple[int, Amount]]:
    for number, part in enumerate(gang.shape.parts):
        if not (amount := each(cap, part.kind)):
            continue
        if cap.model is not None:
            yield part.kind.each, model.gpus_by_model(gang, number).get(cap.model, 0)
        elif cap.flavor is None:
            yield amount, gang.sizes[number]
        else:
            for choice, flags in zip(gang.shape.choices, gang.flavors, strict=True):
                if cap.flavor in flags and (part.role, cap.resource) in choice.charged:
                    flag, fixed = flags[cap.flavor], part.count == part.most
                    yield (
                        amount,
                        part.most * flag if fixed else model.when(flag, gang.sizes[number], part.most),
                    )


def _post(model: RoundModel) -> None:
    index, ledger = model.index, model.ledger
    placed: dict[int, Terms] = defaultdict(list)
    freed: dict[int, Terms] = defaultdict(list)
    for gang in model.gangs:
        for number in gang.shape.caps:
            placed[number] += _placed_terms(model, gang, index.caps[number])
    for victim in model.victims:
        for number in victim.member.caps:
            for holding, stopped in zip(victim.member.held, victim.stopped, strict=True):
                freed[number].append(
                    (held_toward(index, index.caps[number], victim.member, [holding]), stopped)
                )
    for number in sorted(placed.keys() | freed.keys()):
        cap = index.caps[number]
        if not cap.binds or not (placed[number] or ledger.cap_placed[number]):
            continue
        rooms = {at: index.caps[at].room - ledger.cap_used[at] for at in (number, *cap.guarantees)}
        # Bytes in thousandths would overflow. The guarantees are exact multiples of the unit, too.
        amounts = [amount for amount, _ in (*placed[number], *freed[number])]
        unit = math.gcd(*amounts, *(rooms[at] for at in cap.guarantees)) or 1
        new, net = {}, {}
        for at in rooms:
            new[at] = model.sum(amount // unit * count for amount, count in placed[at])
            net[at] = new[at] - model.sum(amount // unit * count for amount, count in freed[at])
        idle: dict[int, Amount] = {}
        for at in cap.guarantees:
            idle[at] = model.count(max(0, rooms[at] + sum(amount for amount, _ in freed[at])) // unit)
            below = model.sum(idle[other] for other in index.caps[at].guarantees)
            model.cp.add(idle[at] + below + net[at] >= rooms[at] // unit)
        sides = [(net[number], rooms[number])]
        sides += [(net[number] + model.sum(idle.values()), rooms[number] + cap.overdrawn)] * bool(idle)
        for total, room in sides:
            fits = model.cp.add(total <= max(-_LARGEST, min(room // unit, _LARGEST)))
            if left(ledger, number) < 0 and not ledger.cap_placed[number]:
                fits.only_enforce_if(model.positive(new[number]))


RULE = Rule(
    "limits", "relaxed", audit=_audit, rules_out=_rules_out, post=_post, in_round=lambda index: index.caps
)
