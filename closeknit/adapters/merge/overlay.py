"""Fabrics laid over the nodes that the other parts list, before all of them merge."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from closeknit.adapters.core.source import Part, SourceLocation
from closeknit.adapters.fabric import names
from closeknit.adapters.fabric.part import FabricPart
from closeknit.adapters.fabric.tree import FabricTree, lay_over
from closeknit.adapters.merge.values import SourcedValue
from closeknit.models import Node
from closeknit.models.errors import Place
from closeknit.models.gang import stated_levels
from closeknit.models.limits import MAX_LEVELS

Levels = tuple[str, ...]


def lay(
    fabrics: Sequence[FabricPart], others: list[SourcedValue], nodes: Collection[str]
) -> tuple[list[Part], list[SourcedValue]]:
    """The fabrics as plain parts, and the other parts once a cluster's own levels have made way for them."""
    is_closed = any(other.part.is_cluster for other in others)
    has_switches = not all(part.is_blocks for part in fabrics)
    # With a default machine, a host that no file lists takes pods as well.
    workers = () if any(other.value.default_machine for other in others) else nodes
    known, parts = list(nodes), []
    for part in fabrics:
        tree = lay_over(part.fabric, nodes) if is_closed else _with_every_host(part, known, workers)
        for warning in tree.warnings:
            part.locate(()).warn(warning)
        is_side = part.is_blocks and has_switches
        if tree.levels and is_closed and not is_side:
            try:
                others = [_made_way(one, tree, others) if one.part.is_cluster else one for one in others]
            except _ThirdTreeError:
                part.locate(()).warn(
                    "the fabric is not used: a round has two trees, and the gangs name levels of two others"
                )
                continue
        if tree.levels:
            parts.append(_plain(part, tree, is_side))
            known = list(dict.fromkeys([*known, *tree.hosts]))
    return parts, others


def _with_every_host(part: FabricPart, known: list[str], workers: Collection[str]) -> FabricTree:
    node_of = names.match(part.fabric.hosts, known)
    tree = part.fabric.tree([host for host, node in node_of.items() if node in workers])
    return replace(tree, hosts={node_of.get(host, host): path for host, path in tree.hosts.items()})


def _plain(part: FabricPart, tree: FabricTree, is_side: bool) -> Part:
    def locate(place: Place) -> SourceLocation:
        if len(place) < 2 or place[0] != "nodes":
            return part.locate(())
        node = list(tree.hosts)[int(place[1])]
        host = names.match([node], part.fabric.hosts).get(node)
        return part.where(host) if host else part.locate(())

    fields: dict[str, Any] = {
        "sideLevels" if is_side else "levels": tree.levels,
        "boundary": tree.boundary,
        "levelCosts": tree.costs or None,
        "nodes": [{"name": node, "topology": path} for node, path in tree.hosts.items()],
    }
    return Part(fields, locate, is_fabric=not is_side)


class _ThirdTreeError(Exception):
    pass


def _made_way(cluster: SourcedValue, tree: FabricTree, everything: list[SourcedValue]) -> SourcedValue:
    """The cables say what a hop is. The cluster's levels become side levels, which gangs can still name."""
    outline = cluster.value
    main = tuple(level for level in outline.levels if level not in tree.levels)
    side = tuple(level for level in outline.side_levels if level not in tree.levels)
    named = {level for one in everything for gang in one.value.gangs for level, _ in stated_levels(gang)}
    kept = _one_tree(outline.nodes, main, side, named)
    nodes = tuple(
        node.replace(topology={at: node.topology[at] for at in kept if at in node.topology})
        for node in outline.nodes
    )
    stated = outline.model_fields_set - {"levels", "side_levels", "boundary", "level_costs"}
    fields = {name: getattr(outline, name) for name in stated} | {"nodes": nodes}
    fields |= {"side_levels": kept} if kept else {}
    return replace(cluster, value=outline.model_construct(**fields))


def _one_tree(nodes: Sequence[Node], main: Levels, side: Levels, named: Collection[str | None]) -> Levels:
    """As many of both trees' levels as stack without splitting a domain: at least those that are named."""

    def needed(levels: Levels) -> Levels:
        return levels[: max((depth for depth, level in enumerate(levels, 1) if level in named), default=0)]

    def count(levels: Levels) -> int:
        paths = (tuple(map(node.topology.get, levels)) for node in nodes)
        return len({number if None in path else path for number, path in enumerate(paths)})

    for other, one in product((side, needed(side)), (main, needed(main))):
        for upper, lower in ((one, other), (other, one)):
            if not upper or not lower:
                return upper + lower
            if len(upper + lower) <= MAX_LEVELS and count(upper + lower[:1]) == count(lower[:1]):
                return upper + lower
    raise _ThirdTreeError
