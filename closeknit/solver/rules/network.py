"""Pods that belong together stay in one domain of the network."""

from collections import Counter
from functools import partial

import numpy as np

from closeknit.numerics.arrays import Ints
from closeknit.solver.problem import spans
from closeknit.solver.problem.specs import GangSpec, Pods, SameDomain, SliceConstraint
from closeknit.solver.problem.tree import Tree
from closeknit.solver.rules.rule import Rule
from closeknit.solver.state.bookkeeping import Bookkeeping


def extra_domains(tree: Tree, same_domain: SameDomain, pods: Pods) -> int:
    """The domains too many."""
    path = tree.path[same_domain.depth]
    domains = {path[node] for pod_set, node, _ in pods if pod_set in same_domain.pod_sets}
    return len(domains - same_domain.anchors) if same_domain.anchors else max(0, len(domains) - 1)


def required_domains(spec: GangSpec, rule: str) -> list[SameDomain]:
    return [one for one in spec.same_domains if one.rule == rule and one.preference_id is None]


def refuse_extra_domains(rule: str, state: Bookkeeping, spec: GangSpec, pods: Pods) -> str | None:
    for same_domain in required_domains(spec, rule):
        if extra_domains(state.tree, same_domain, pods):
            return f"pods that must share one {state.tree.levels[same_domain.depth]} would not"
    return None


def cuts_a_slice(tree: Tree, slicing: SliceConstraint, pods: Pods) -> bool:
    """Whether some domain holds a number of the pod set's pods that the size does not divide."""
    held = Counter(tree.path[slicing.depth][node] for pod_set, node, _ in pods if pod_set == slicing.pod_set)
    return any(count % slicing.size for count in held.values())


def room_in_slices(tree: Tree, spec: GangSpec, pod_set: int, slots: Ints, depth: int, pods: int) -> Ints:
    """Of so many pods that share a domain of this depth, the most that each holds in whole inner slices."""
    room = tree.total(slots, depth)
    for one in spec.slices:
        if one.pod_set == pod_set and one.preference_id is None and one.size <= pods:
            inner = tree.common(depth, one.depth)
            outer = np.zeros(tree.count[inner], np.int64)
            outer[tree.domain[inner]] = tree.domain[depth]
            whole = tree.total(slots, inner) // one.size * one.size
            room = np.minimum(room, np.bincount(outer, whole, len(room)).astype(np.int64))
    return room


def _refuse_slices(state: Bookkeeping, spec: GangSpec, pods: Pods) -> str | None:
    for slicing in spec.slices:
        if slicing.preference_id is None and cuts_a_slice(state.tree, slicing, pods):
            return f"a slice of {slicing.size} would span more than one {state.tree.levels[slicing.depth]}"
    return refuse_extra_domains("slices", state, spec, pods)


def _refuse_patience(state: Bookkeeping, spec: GangSpec, pods: Pods) -> str | None:
    if spec.max_excess is None:
        return refuse_extra_domains("patience", state, spec, pods)
    if (excess := spans.excess_hops(state.tree, spec, pods)) > spec.max_excess:
        return f"it would have {excess} excess hops, and waits for {spec.max_excess}"
    return None


def _is_patient(spec: GangSpec) -> bool:
    return spec.max_excess is not None or bool(required_domains(spec, "patience"))


RULES = [
    # A gang's pods, or a role's, lie in one domain of its required level and of the round's boundary.
    Rule(
        "levels",
        refuse=partial(refuse_extra_domains, "levels"),
        in_spec=lambda spec: required_domains(spec, "levels"),
    ),
    # Each domain of a slice's level holds a whole number of slices, and a mended slice stays where it is.
    # With levels of both trees, so does each crossing of two domains.
    # Ranks are laid out domain by domain afterwards, so whole numbers are all that it takes.
    Rule(
        "slices", refuse=_refuse_slices, in_spec=lambda spec: spec.slices or required_domains(spec, "slices")
    ),
    # A patient gang takes only its preferred level, or else the fewest hops that the empty cluster allows.
    Rule("patience", refuse=_refuse_patience, in_spec=_is_patient),
]
