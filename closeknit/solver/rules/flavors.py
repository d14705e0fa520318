"""The roles of each choice get one flavor together, and keep to its nodes."""

from itertools import islice, product

from closeknit.solver.problem.specs import Change, GangSpec, Pods
from closeknit.solver.rules import limits
from closeknit.solver.rules.rule import Rule
from closeknit.solver.state.bookkeeping import Bookkeeping

_COMBINATIONS = 256


def _suited(spec: GangSpec, pods: Pods) -> list[list[str]]:
    """For each choice, the flavors that have the nodes of all its pods."""
    found = []
    for choice in spec.choices:
        nodes = [node for pod_set, node, _ in pods if spec.pod_sets[pod_set].role in choice.roles]
        found.append([name for name, pool in choice.pools.items() if pool.nodes[nodes].all()])
    return found


def chosen(state: Bookkeeping, spec: GangSpec, change: Change) -> tuple[str, ...]:
    """Those that the change names, if they suit it. Otherwise the first that do and that have quota left."""
    suited = _suited(spec, change.pods)
    if len(change.flavors) == len(suited) and all(map(list.__contains__, suited, change.flavors)):
        return change.flavors
    combinations = islice(product(*suited), _COMBINATIONS)
    within = (one for one in combinations if limits.admits(state, spec, change._replace(flavors=one)))
    return next(within, tuple(names[0] for names in suited))


def _refuse(state: Bookkeeping, spec: GangSpec, pods: Pods) -> str | None:
    return None if all(_suited(spec, pods)) else "pods that must have one flavor would lie in several"


RULES = [Rule("flavors", refuse=_refuse, in_spec=lambda spec: spec.choices)]
