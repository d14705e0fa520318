"""The sizes that a shape may take, and the ways to place each."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import product

import numpy as np

from closeknit.solver.shapes import Avoid, Kind, Lot, Part, Pool, Shape, Way
from closeknit.solver.tree import Tree

_MODEL_CHOICES = 30
_FLAVOR_CHOICES = 64
_TIERS = 6


def ways(tree: Tree, shape: Shape, counts: tuple[int, ...] | None = None) -> list[Way]:
    """Of one size, by default the least. The fastest and then the strictest come first."""
    counts = counts or shape.least
    if counts not in shape.ways:
        found = _by_flavor(shape, list(_ways(tree, shape, counts)))
        shape.ways[counts] = sorted(found, key=lambda way: (way.slowdown, way.broken))
    return shape.ways[counts]


def loosest(tree: Tree, shape: Shape, counts: tuple[int, ...] | None = None) -> Way:
    """The way that admits every valid placement of a size."""
    return next(
        way
        for way in sorted(ways(tree, shape, counts), key=lambda way: -way.broken)
        if all(lot.kind is shape.parts[lot.part].kind for lot in way.lots)
        and way.flavors == shape.open_flavors
    )


def larger(shape: Shape, counts: tuple[int, ...], role: int) -> list[tuple[int, ...]]:
    """Every larger size that differs in one role, the smallest first."""
    sizes, parts = [], [at for at, part in enumerate(shape.parts) if part.role == role]
    grown = list(counts)
    for at in parts:
        grown[at] = shape.parts[at].most if shape.parts[at].pinned else grown[at]
    if tuple(grown) != counts:
        sizes.append(tuple(grown))
    for at in parts:
        while grown[at] < shape.parts[at].most:
            grown[at] += shape.parts[at].unit
            sizes.append(tuple(grown))
    return sizes


@lru_cache(1024)
def _welcomed(kind: Kind, avoid: Avoid, tier: int) -> Kind:
    """Each tier after 0 adds the nodes of the next higher cost."""
    if avoid.costs is None:
        return replace(kind, eligible=kind.eligible & avoid.welcome)
    return replace(kind, eligible=kind.eligible & (avoid.costs <= np.unique(avoid.costs)[: tier + 1].max()))


def _tiers(shape: Shape) -> list[int | None]:
    """How far a way may stray from the preferred nodes. None is anywhere."""
    graded = [len(np.unique(avoid.costs)) - 1 for avoid in shape.avoids if avoid.costs is not None]
    return [*range(min(_TIERS, max([1, *graded]))), None] if shape.avoids else [None]


@lru_cache(4096)
def in_pool(kind: Kind, pool: Pool) -> Kind:
    eligible = kind.eligible & pool.nodes
    return kind if (eligible == kind.eligible).all() else replace(kind, eligible=eligible)


def has_every_flavor(shape: Shape) -> bool:
    """Whether it has a way for each combination of flavors."""
    return math.prod(len(choice.pools) for choice in shape.choices) <= _FLAVOR_CHOICES


def _by_flavor(shape: Shape, found: list[Way]) -> Iterator[Way]:
    """The ways in each combination of flavors, in the order of the flavors, and then with those left open."""
    offered = [list(choice.pools) for choice in shape.choices]
    combinations = (
        list(product(*offered))
        if has_every_flavor(shape)
        else [
            tuple(names[min(at, len(names) - 1)] for names in offered) for at in range(max(map(len, offered)))
        ]
    )
    for flavors, way in product(combinations, found) if "" in shape.open_flavors else ():
        lots = way.lots
        for choice, name in zip(shape.choices, flavors, strict=True):
            lots = tuple(
                lot._replace(kind=in_pool(lot.kind, choice.pools[name]))
                if shape.parts[lot.part].role in choice.roles
                else lot
                for lot in lots
            )
        if all(lot.kind.eligible.any() for lot in lots):
            yield replace(way, lots=lots, flavors=flavors)
    yield from found


def _slowdown(shape: Shape, part: Part, kind: Kind, pods: int) -> int:
    """At least."""
    if not shape.slowdown or not part.by_model:
        return 0
    models = [kind.model] if kind.model is not None else [one.model for one in part.by_model]
    lost = min(shape.slowdown[model] for model in models if model is not None)
    return pods * kind.gpus * round(lost * kind.each)


def _kinds(parts: list[Part], fast: bool) -> Iterator[tuple[Kind, ...]]:
    """Where speed is no concern, any model is tried first: it is right whenever the pods stay close."""
    options = [[*part.by_model, part.kind] if fast else [part.kind, *part.by_model] for part in parts]
    if math.prod(map(len, options)) <= _MODEL_CHOICES:
        yield from product(*options)
        return
    yield tuple(part.kind for part in parts)
    for model in {kind.model for part in parts for kind in part.by_model}:
        yield tuple(
            next((k for k in (*p.by_model, p.kind) if k.model == model), (*p.by_model, p.kind)[0])
            for p in parts
        )


def _ways(tree: Tree, shape: Shape, counts: tuple[int, ...]) -> Iterator[Way]:
    """One for each choice of models, and of the sorts of preference to keep: levels, slices, nodes."""
    used = [at for at, count in enumerate(counts) if count]
    ties = [t for t in shape.ties if t.parts.issuperset(used) and t.depth <= tree.node and len(t.anchors) < 2]
    runs = [run for run in shape.runs if run.depth <= tree.node]
    required = max((tie.depth for tie in ties if tie.wish is None), default=0)
    preferred = max((tie.depth for tie in ties), default=0)
    stated = (preferred > required, any(run.wish is not None for run in runs), bool(shape.avoids))
    levels, slices = ([True, False] if sort else [False] for sort in stated[:2])
    for level, sliced, tier in product(levels, slices, _tiers(shape)):
        steps = {at: [1] * (tree.node + 1) for at in used}
        for run in runs:
            if run.part in steps and (sliced or run.wish is None):
                above = steps[run.part][: run.depth + 1]
                steps[run.part][: run.depth + 1] = (math.lcm(run.size, size) for size in above)
        for kinds in _kinds([shape.parts[at] for at in used], bool(shape.slowdown)):
            lots = []
            for at, kind in zip(used, kinds, strict=True):
                for avoid in shape.avoids:
                    if tier is not None and at in avoid.parts:
                        kind = _welcomed(kind, avoid, tier)
                lots.append(Lot(at, kind, counts[at], tuple(steps[at])))
            yield Way(
                tuple(lots),
                walked=sum(at in shape.walked for at in used),
                within=preferred if level else required,
                broken=sum(stated) - sum((level, sliced, tier == 0)),
                slowdown=sum(_slowdown(shape, shape.parts[lot.part], lot.kind, lot.pods) for lot in lots),
                flavors=shape.open_flavors,
            )
