"""The sizes that a spec may take, and the modes in which each may be placed."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import product

import numpy as np

from closeknit.solver.problem.specs import (
    FlavorNodes,
    GangSpec,
    Mode,
    NodePreference,
    PodDemand,
    PodSet,
    PodType,
)
from closeknit.solver.problem.tree import Tree

_MODEL_CHOICES = 30
_FLAVOR_CHOICES = 64
_TIERS = 6


def modes(tree: Tree, spec: GangSpec, counts: tuple[int, ...] | None = None) -> list[Mode]:
    """Of one size, by default the least. The fastest and then the strictest come first."""
    counts = counts or spec.least
    if counts not in spec.modes:
        found = _by_flavor(spec, list(_modes(tree, spec, counts)))
        spec.modes[counts] = sorted(found, key=lambda mode: (mode.slowdown, mode.broken))
    return spec.modes[counts]


def loosest(tree: Tree, spec: GangSpec, counts: tuple[int, ...] | None = None) -> Mode:
    """The mode that admits every valid placement of a size."""
    return next(
        mode
        for mode in sorted(modes(tree, spec, counts), key=lambda mode: -mode.broken)
        if all(demand.pod_type is spec.pod_sets[demand.pod_set].pod_type for demand in mode.demands)
        and mode.flavors == spec.open_flavors
    )


def larger(spec: GangSpec, counts: tuple[int, ...], role: int) -> list[tuple[int, ...]]:
    """Every larger size that differs in one role, the smallest first."""
    sizes, pod_sets = [], [at for at, pod_set in enumerate(spec.pod_sets) if pod_set.role == role]
    grown = list(counts)
    for at in pod_sets:
        grown[at] = spec.pod_sets[at].most if spec.pod_sets[at].pinned else grown[at]
    if tuple(grown) != counts:
        sizes.append(tuple(grown))
    for at in pod_sets:
        while grown[at] < spec.pod_sets[at].most:
            grown[at] += spec.pod_sets[at].unit
            sizes.append(tuple(grown))
    return sizes


@lru_cache(1024)
def _welcomed(pod_type: PodType, preference: NodePreference, tier: int) -> PodType:
    """Each tier after 0 adds the nodes of the next higher cost."""
    costs = preference.costs
    welcome = preference.welcome if costs is None else costs <= np.unique(costs)[: tier + 1].max()
    return replace(pod_type, eligible=pod_type.eligible & welcome)


def _tiers(spec: GangSpec) -> list[int | None]:
    """How far a mode may stray from the preferred nodes. None is anywhere."""
    graded = [len(np.unique(one.costs)) - 1 for one in spec.node_preferences if one.costs is not None]
    return [*range(min(_TIERS, max([1, *graded]))), None] if spec.node_preferences else [None]


@lru_cache(4096)
def in_pool(pod_type: PodType, pool: FlavorNodes) -> PodType:
    eligible = pod_type.eligible & pool.nodes
    return pod_type if (eligible == pod_type.eligible).all() else replace(pod_type, eligible=eligible)


def has_every_flavor(spec: GangSpec) -> bool:
    """Whether it has a mode for each combination of flavors."""
    return math.prod(len(choice.pools) for choice in spec.choices) <= _FLAVOR_CHOICES


def _by_flavor(spec: GangSpec, found: list[Mode]) -> Iterator[Mode]:
    """The modes in each combination of flavors, in the flavors' order, and then with those left open."""
    offered = [list(choice.pools) for choice in spec.choices]
    if has_every_flavor(spec):
        combinations = list(product(*offered))
    else:
        longest = max(map(len, offered))
        combinations = [tuple(names[min(at, len(names) - 1)] for names in offered) for at in range(longest)]
    for flavors, mode in product(combinations, found) if "" in spec.open_flavors else ():
        demands = mode.demands
        for choice, name in zip(spec.choices, flavors, strict=True):
            demands = tuple(
                demand._replace(pod_type=in_pool(demand.pod_type, choice.pools[name]))
                if spec.pod_sets[demand.pod_set].role in choice.roles
                else demand
                for demand in demands
            )
        if all(demand.pod_type.eligible.any() for demand in demands):
            yield replace(mode, demands=demands, flavors=flavors)
    yield from found


def _slowdown(spec: GangSpec, demand: PodDemand) -> int:
    """At least."""
    pod_set, pod_type, pods = spec.pod_sets[demand.pod_set], demand.pod_type, demand.pods
    if not spec.slowdown or not pod_set.by_model:
        return 0
    models = [pod_type.model] if pod_type.model is not None else [one.model for one in pod_set.by_model]
    lost = min(spec.slowdown[model] for model in models if model is not None)
    return pods * pod_type.gpus * round(lost * pod_type.each)


def _pod_types(pod_sets: list[PodSet], fast: bool) -> Iterator[tuple[PodType, ...]]:
    """Where speed is no concern, any model is tried first: it is right whenever the pods stay close."""
    options = [[*one.by_model, one.pod_type] if fast else [one.pod_type, *one.by_model] for one in pod_sets]
    if math.prod(map(len, options)) <= _MODEL_CHOICES:
        yield from product(*options)
        return
    yield tuple(pod_set.pod_type for pod_set in pod_sets)
    for model in {pod_type.model for pod_set in pod_sets for pod_type in pod_set.by_model}:
        choices = ((*pod_set.by_model, pod_set.pod_type) for pod_set in pod_sets)
        yield tuple(next((one for one in types if one.model == model), types[0]) for types in choices)


def _modes(tree: Tree, spec: GangSpec, counts: tuple[int, ...]) -> Iterator[Mode]:
    """One for each choice of models, and of the kinds of preference to keep: levels, slices, nodes."""
    used = [at for at, count in enumerate(counts) if count]
    of_all = (rule for rule in spec.same_domains if rule.pod_sets.issuperset(used))
    same_domains = [rule for rule in of_all if rule.depth <= tree.node and len(rule.anchors) < 2]
    slicings = [slicing for slicing in spec.slices if slicing.depth <= tree.node]
    required = max((rule.depth for rule in same_domains if rule.preference_id is None), default=0)
    preferred = max((rule.depth for rule in same_domains), default=0)
    prefers_slices = any(slicing.preference_id is not None for slicing in slicings)
    stated = preferred > required, prefers_slices, bool(spec.node_preferences)
    levels, slices = ([True, False] if is_stated else [False] for is_stated in stated[:2])
    for level, sliced, tier in product(levels, slices, _tiers(spec)):
        steps = {at: [1] * (tree.node + 1) for at in used}
        for slicing in slicings:
            if slicing.pod_set in steps and (sliced or slicing.preference_id is None):
                above = steps[slicing.pod_set][: slicing.depth + 1]
                steps[slicing.pod_set][: slicing.depth + 1] = (math.lcm(slicing.size, size) for size in above)
        for pod_types in _pod_types([spec.pod_sets[at] for at in used], bool(spec.slowdown)):
            demands = []
            for at, pod_type in zip(used, pod_types, strict=True):
                for preference in spec.node_preferences:
                    if tier is not None and at in preference.pod_sets:
                        pod_type = _welcomed(pod_type, preference, tier)
                demands.append(PodDemand(at, pod_type, counts[at], tuple(steps[at])))
            yield Mode(
                counts,
                tuple(demands),
                networked=sum(at in spec.networked for at in used),
                within=preferred if level else required,
                broken=sum(stated) - sum((level, sliced, tier == 0)),
                slowdown=sum(_slowdown(spec, demand) for demand in demands),
                flavors=spec.open_flavors,
            )
