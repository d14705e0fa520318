"""How many domains a gang spans."""

from collections.abc import Sequence

from closeknit.solver.index import Member
from closeknit.solver.shapes import Pods, Shape
from closeknit.solver.tree import Tree

Walk = tuple[Sequence[int], int]
"""The node of each pod that counts for hops, and their GPUs in thousandths."""


def walk(shape: Shape, pods: Pods) -> Walk:
    """With the held pods that stay."""
    nodes = [node for part, node, _ in pods if part in shape.walked]
    return [*shape.anchors, *nodes], shape.held_milli + sum(
        [shape.parts[part].kind.milli for part, _, _ in pods]
    )


def held_walk(member: Member) -> Walk:
    if member.whole is None:
        return walk(member.shape, ()) if member.shape else ((), 0)
    if member.shape and member.state == "running":
        return walk(member.shape, ())
    has_gpus = any(part.kind.gpus for part in member.whole.parts)
    return [holding.node for holding in member.held if holding.milli or not has_gpus], member.milli


def beyond_fewest(tree: Tree, nodes: Sequence[int], milli: int) -> list[int]:
    """At each depth, the domains spanned beyond those that so many GPUs need in any case."""
    distinct = set(nodes)
    if len(distinct) < 2:
        return []
    return [
        max(0, tree.spanned(distinct, depth) - tree.fewest(milli, depth)) for depth in range(tree.node + 1)
    ]
