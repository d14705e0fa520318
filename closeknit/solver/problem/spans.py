"""How many domains a gang spans."""

from collections.abc import Sequence

from closeknit.solver.problem.data import GangData
from closeknit.solver.problem.specs import GangSpec, Pods
from closeknit.solver.problem.tree import Tree

Walk = tuple[Sequence[int], int]
"""The node of each pod that counts for hops, and their GPUs in thousandths."""


def walk(spec: GangSpec, pods: Pods) -> Walk:
    """With the held pods that stay."""
    nodes = [node for pod_set, node, _ in pods if pod_set in spec.walked]
    return [*spec.anchors, *nodes], spec.held_milli + sum(
        [spec.pod_sets[pod_set].pod_type.milli for pod_set, _, _ in pods]
    )


def held_walk(data: GangData) -> Walk:
    if data.whole is None:
        return walk(data.spec, ()) if data.spec else ((), 0)
    if data.spec and data.state == "running":
        return walk(data.spec, ())
    has_gpus = any(pod_set.pod_type.gpus for pod_set in data.whole.pod_sets)
    return [held_pod.node for held_pod in data.held if held_pod.milli or not has_gpus], data.milli


def beyond_fewest(tree: Tree, nodes: Sequence[int], milli: int) -> list[int]:
    """At each depth, the domains spanned beyond those that so many GPUs need in any case."""
    distinct = set(nodes)
    if len(distinct) < 2:
        return []
    return [
        max(0, tree.spanned(distinct, depth) - tree.fewest(milli, depth)) for depth in range(tree.node + 1)
    ]
