"""Gangs start whole, and their pods fit their nodes."""

import math

from closeknit.solver.cpsat.model import RoundModel


def start_whole_or_not_at_all(model: RoundModel) -> None:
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


def keep_within_resources(model: RoundModel) -> None:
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
