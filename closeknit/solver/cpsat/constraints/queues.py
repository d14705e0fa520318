"""Queues stay within their limits, in all and by flavor."""

import math
from collections import defaultdict
from collections.abc import Iterator

from closeknit.solver.cpsat.model import RoundModel
from closeknit.solver.cpsat.terms import Amount
from closeknit.solver.cpsat.variables import Candidate
from closeknit.solver.index import Cap
from closeknit.solver.rules.limits import left
from closeknit.solver.state.usage import held_toward, of_one_pod


def choose_one_flavor(model: RoundModel) -> None:
    for gang in model.gangs:
        for choice in gang.shape.choices:
            flags = {name: model.flag() for name in choice.pools}
            gang.flavors.append(flags)
            model.cp.add(model.sum(flags.values()) == gang.started)
            parts = [at for at, part in enumerate(gang.shape.parts) if part.role in choice.roles]
            for name, pool in choice.pools.items():
                counts = (entry for part in parts for entry in gang.counts[part].items())
                if outside := [count for site, count in counts if not pool.nodes[site.nodes[0]]]:
                    model.cp.add(model.sum(outside) == 0).only_enforce_if(flags[name])


_LARGEST = 1 << 61


_Weighted = list[tuple[int, Amount]]
"""A sum of (what one counts for, how many)."""


def _placed_terms(model: RoundModel, gang: Candidate, cap: Cap) -> Iterator[tuple[int, Amount]]:
    for number, part in enumerate(gang.shape.parts):
        if not (amount := of_one_pod(cap, part.kind)):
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


def keep_within_limits(model: RoundModel) -> None:
    index, ledger = model.index, model.ledger
    placed: dict[int, _Weighted] = defaultdict(list)
    freed: dict[int, _Weighted] = defaultdict(list)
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
