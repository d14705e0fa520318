"""The roles of each choice get one flavor together, and keep to its nodes."""

from __future__ import annotations

from itertools import islice, product
from typing import TYPE_CHECKING

from closeknit.solver.rules import limits
from closeknit.solver.rules.rule import Rule

if TYPE_CHECKING:
    from closeknit.solver.cpsat.model import RoundModel
    from closeknit.solver.ledger import Ledger
    from closeknit.solver.shapes import Change, Pods, Shape

_COMBINATIONS = 256


def _suited(shape: Shape, pods: Pods) -> list[list[str]]:
    """For each choice, the flavors that have the nodes of all its pods."""
    found = []
    for choice in shape.choices:
        nodes = [node for part, node, _ in pods if shape.parts[part].role in choice.roles]
        found.append([name for name, pool in choice.pools.items() if pool.nodes[nodes].all()])
    return found


def chosen(ledger: Ledger, shape: Shape, change: Change) -> tuple[str, ...]:
    """Those that the change names, if they suit it. Otherwise the first that do and that have quota left."""
    suited = _suited(shape, change.pods)
    if len(change.flavors) == len(suited) and all(map(list.__contains__, suited, change.flavors)):
        return change.flavors
    within = (
        flavors
        for flavors in islice(product(*suited), _COMBINATIONS)
        if limits.admits(ledger, shape, change._replace(flavors=flavors))
    )
    return next(within, tuple(names[0] for names in suited))


def _refuse(ledger: Ledger, shape: Shape, pods: Pods) -> str | None:
    return None if all(_suited(shape, pods)) else "pods that must have one flavor would lie in several"


def _post(model: RoundModel) -> None:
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


RULE = Rule("flavors", "relaxed", refuse=_refuse, post=_post, in_shape=lambda shape: shape.choices)
