"""Some pods keep out of the domains of each other, or of the matching pods of other gangs."""

from __future__ import annotations

from collections import Counter, defaultdict
from functools import partial
from typing import TYPE_CHECKING

from closeknit.solver.rules import watches
from closeknit.solver.rules.rule import Rule

if TYPE_CHECKING:
    from closeknit.solver.cpsat.model import RoundModel
    from closeknit.solver.cpsat.terms import Amount
    from closeknit.solver.cpsat.variables import Candidate
    from closeknit.solver.ledger import Ledger
    from closeknit.solver.shapes import Apart, Pods, Shape
    from closeknit.solver.tree import Tree


def _domains(tree: Tree, apart: Apart, pods: Pods) -> list[list[int]]:
    return [
        [tree.path[apart.depth][node] for part, node, _ in pods if part in group] for group in apart.groups
    ]


def clashes(tree: Tree, apart: Apart, pods: Pods) -> int:
    """What the new pods add to its cost. If it is hard, joining a clash of held pods counts too."""
    new = _domains(tree, apart, pods)
    if len(new) == 1:
        loads = Counter(new[0]).items()
        return sum(load if domain in apart.held[0] else max(0, load - apart.most) for domain, load in loads)
    before = Counter(domain for held in apart.held for domain in held)
    after = Counter(domain for held, more in zip(apart.held, new, strict=True) for domain in held.union(more))
    return sum(after[domain] > 1 and (apart.hard or before[domain] < 2) for domain in set().union(*new))


def modelled(model: RoundModel, gang: Candidate, apart: Apart) -> Amount:
    """At least `clashes`."""
    costs = []
    present: dict[int, list[tuple[int, Amount]]] = defaultdict(list)
    for group, (parts, held) in enumerate(zip(apart.groups, apart.held, strict=True)):
        for domain, (pods, most) in model.held(gang, apart.depth, parts).items():
            if len(apart.groups) > 1:
                present[domain].append((group, model.any(pods, most)))
            elif most > apart.most or domain in held:
                costs.append(model.count(most))
                model.cp.add(costs[-1] >= pods - apart.most * (domain not in held))
    for domain, flags in present.items():
        holders = {group for group, held in enumerate(apart.held) if domain in held}
        if len(holders) < 2 or apart.hard:
            costs.append(model.flag())
            strangers = model.sum(flag for group, flag in flags if len(holders) > 1 or group not in holders)
            model.cp.add(strangers <= (not holders)).only_enforce_if(~costs[-1])
    return model.sum(costs)


def _refuse(ledger: Ledger, shape: Shape, pods: Pods) -> str | None:
    for apart in shape.aparts:
        if apart.hard and clashes(ledger.tree, apart, pods):
            return f"pods that must keep apart would share a {ledger.tree.levels[apart.depth]}"
    return None


def _post(model: RoundModel) -> None:
    watches.post("anti_affinity", model)
    for gang in model.gangs:
        for apart in gang.shape.aparts:
            if apart.hard:
                model.cp.add(model.sum([modelled(model, gang, apart)]) == 0)


RULE = Rule(
    "anti_affinity",
    "relaxed",
    refuse=_refuse,
    audit=partial(watches.audit, "anti_affinity"),
    closes=partial(watches.closes, "anti_affinity"),
    post=_post,
    in_shape=lambda shape: shape.aparts,
    in_round=lambda index: index.tallies,
)
