"""Some pods keep out of the domains of each other, or of the matching pods of other gangs."""

from collections import Counter
from functools import partial

from closeknit.solver.problem.specs import AntiAffinity, GangSpec, Pods
from closeknit.solver.problem.tree import Tree
from closeknit.solver.rules import inter_gang
from closeknit.solver.rules.rule import Rule
from closeknit.solver.state.bookkeeping import Bookkeeping


def _domains(tree: Tree, anti_affinity: AntiAffinity, pods: Pods) -> list[list[int]]:
    return [
        [tree.path[anti_affinity.depth][node] for pod_set, node, _ in pods if pod_set in group]
        for group in anti_affinity.groups
    ]


def clashes(tree: Tree, anti_affinity: AntiAffinity, pods: Pods) -> int:
    """What the new pods add to its cost. If it is hard, joining a clash of held pods counts too."""
    new = _domains(tree, anti_affinity, pods)
    if len(new) == 1:
        loads = Counter(new[0]).items()
        return sum(
            load if domain in anti_affinity.held[0] else max(0, load - anti_affinity.most)
            for domain, load in loads
        )
    before = Counter(domain for held in anti_affinity.held for domain in held)
    after = Counter(
        domain for held, more in zip(anti_affinity.held, new, strict=True) for domain in held.union(more)
    )
    return sum(
        after[domain] > 1 and (anti_affinity.hard or before[domain] < 2) for domain in set().union(*new)
    )


def _refuse(state: Bookkeeping, spec: GangSpec, pods: Pods) -> str | None:
    for anti_affinity in spec.anti_affinities:
        if anti_affinity.hard and clashes(state.tree, anti_affinity, pods):
            return f"pods that must keep apart would share a {state.tree.levels[anti_affinity.depth]}"
    return None


RULE = Rule(
    "anti_affinity",
    refuse=_refuse,
    audit=partial(inter_gang.audit, "anti_affinity"),
    closes=partial(inter_gang.closes, "anti_affinity"),
    in_spec=lambda spec: spec.anti_affinities,
    in_round=lambda problem: problem.tallies,
)
