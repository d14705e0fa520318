"""How many domains a gang spans."""

from collections.abc import Sequence

from closeknit.solver.problem.data import GangData
from closeknit.solver.problem.specs import GangSpec, Pods
from closeknit.solver.problem.tree import Tree

Footprint = tuple[Sequence[int], int]
"""The node of each pod that counts for hops, and their GPUs in thousandths."""


def footprint(spec: GangSpec, pods: Pods) -> Footprint:
    """With the held pods that stay."""
    nodes = [node for pod_set, node, _ in pods if pod_set in spec.networked]
    milli = sum([spec.pod_sets[pod_set].pod_type.milli for pod_set, _, _ in pods])
    return [*spec.anchors, *nodes], spec.held_milli + milli


def held_footprint(gang: GangData) -> Footprint:
    if gang.full_spec is None:
        return footprint(gang.spec, ()) if gang.spec else ((), 0)
    if gang.spec and gang.state == "running":
        return footprint(gang.spec, ())
    has_gpus = any(pod_set.pod_type.gpus for pod_set in gang.full_spec.pod_sets)
    return [held_pod.node for held_pod in gang.held if held_pod.milli or not has_gpus], gang.milli


def beyond_fewest(tree: Tree, nodes: Sequence[int], milli: int) -> list[int]:
    """At each depth, the domains spanned beyond those that so many GPUs need in any case."""
    distinct = set(nodes)
    if len(distinct) < 2:
        return []
    depths = range(tree.node + 1)
    return [max(0, tree.spanned(distinct, depth) - tree.fewest(milli, depth)) for depth in depths]


def excess_hops(tree: Tree, spec: GangSpec, pods: Pods) -> int:
    """With every level at a cost of 1."""
    return 2 * sum(beyond_fewest(tree, *footprint(spec, pods)))
