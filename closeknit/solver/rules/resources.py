"""The pods on a node ask for no more of a resource than it has left."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from closeknit.solver.rules.rule import Rule

if TYPE_CHECKING:
    from closeknit.solver.cpsat.model import RoundModel
    from closeknit.solver.ledger import Ledger
    from closeknit.solver.shapes import Pods, Shape


def _refuse(ledger: Ledger, shape: Shape, pods: Pods) -> str | None:
    asked: dict[tuple[int, int], int] = {}
    for part, node, _ in pods:
        for resource, amount in shape.parts[part].kind.needs:
            total = asked[resource, node] = asked.get((resource, node), 0) + amount
            if total > (left := ledger.spare[resource].item(node)):
                return f"a node has {left / 1000:g} {ledger.index.resources[resource]}, not {total / 1000:g}"
    return None


def _post(model: RoundModel) -> None:
    for site in model.sites:
        for resource, left in enumerate(site.spare) if not site.exclusive else ():
            users = [(kind, amount) for kind in site.pods for r, amount in kind.needs if r == resource]
            stays = [(stay, amount) for held, stay in site.stays for r, amount in held.needs if r == resource]
            gpus = (site.stock.free & site.stock.layout.full).bit_count()
            whole = all(
                kind.gpus and not kind.share and amount * gpus <= left * kind.gpus for kind, amount in users
            )
            if not users or (whole and not stays):
                continue  # the GPUs run out first
            unit = math.gcd(*(amount for _, amount in [*users, *stays]))
            new = model.sum(amount // unit * model.sum(site.pods[kind]) for kind, amount in users)
            fits = model.cp.add(
                new + model.sum(amount // unit * stay for stay, amount in stays) <= left // unit
            )
            if sum(amount for _, amount in stays) > left:  # running pods overfill it, which is no fault
                fits.only_enforce_if(model.positive(new))


RULE = Rule("resources", "relaxed", refuse=_refuse, post=_post)
