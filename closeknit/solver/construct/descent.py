"""Best fit for one pod set: the narrowest domain that holds it, then that domain's fewest children."""

from itertools import chain

import numpy as np

from closeknit.numerics.arrays import Flags, Floats, Ints
from closeknit.solver.construct.shortlist import Shortlist
from closeknit.solver.problem.specs import PodDemand, PodType
from closeknit.solver.state.capacity import ResidualCapacity
from closeknit.solver.state.ends import Postponement

Counts = list[tuple[int, int]]
"""(node, pods)"""


def ranked(
    solution: ResidualCapacity,
    pod_type: PodType,
    pods: int,
    room: list[Ints],
    depth: int,
    fitting: Flags,
    late: Postponement | None = None,
) -> Ints:
    """Domains with room, best first.

    By the fewest children needed, the most locality, the least put off, and the least left over.
    """
    tree = solution.tree
    domains = np.flatnonzero(fitting)
    if len(domains) < 2:
        return domains
    if depth == tree.node:
        return domains[np.lexsort([solution.free_count[domains], -solution.points(pod_type, pods, domains)])]
    keys: list[Ints | Floats] = [room[depth][domains]]
    if late and depth == tree.leaf:
        keys.append(late.leaves[domains])
    if pod_type.memory:
        memory = np.where(room[tree.node] > 0, solution.problem.memory, np.inf)
        keys.append(np.minimum.reduceat(memory, tree.starts[depth])[domains].astype(np.int64))
    if pod_type.gpus > 1 and (len(solution.problem.layouts) > 1 or pod_type.gpus < tree.widest[tree.node]):
        points = solution.points(pod_type, 1, slice(None)) * (room[tree.node] > 0)
        keys.append(-np.maximum.reduceat(points, tree.starts[depth])[domains])
    if tree.children[depth].size and room[depth + 1].max() > 1:
        children = np.sort(np.append(room[depth + 1], 0)[tree.children[depth][domains]], axis=1)
        keys.append((np.cumsum(children[:, ::-1], axis=1) < pods).sum(axis=1))
    return domains[np.lexsort(keys)]


def spread(
    solution: ResidualCapacity,
    pod_type: PodType,
    pods: int,
    room: list[Ints],
    depth: int,
    domain: int,
    late: Postponement | None = None,
) -> Counts:
    """Fill the roomiest children of a domain until the rest fits in one, and give that the tightest."""
    tree = solution.tree
    if depth == tree.node:
        return [(domain, pods)]
    first, end = tree.child_edges[depth][domain : domain + 2]
    sizes = room[depth + 1][first:end].copy()
    if depth == tree.leaf:
        nodes = slice(first, end)
        order = np.lexsort([solution.free_count[nodes], -solution.points(pod_type, 1, nodes), -sizes])
    else:
        order = np.argsort(-sizes, kind="stable")
    full = int(np.searchsorted(np.cumsum(sizes[order]), pods))
    shares = list(zip((order[:full] + first).tolist(), sizes[order[:full]].tolist(), strict=True))
    rest = pods - sum(size for _, size in shares)
    others = order[full:]
    if depth < tree.leaf:
        others = others[sizes[others] >= rest]
        if late and depth + 1 == tree.leaf:
            others = others[late.leaves[others + first] == late.leaves[others + first].min()]
        shares.append((first + int(others[sizes[others].argmin()]), rest))
        below = (spread(solution, pod_type, size, room, depth + 1, child, late) for child, size in shares)
        return list(chain.from_iterable(below))
    if sizes[others[0]] == 1:
        return [*shares, (first + int(others[0]), 1)]
    return [*shares, (Shortlist(solution, pod_type, rest, others[sizes[others] >= rest] + first).node, rest)]


def balanced(solution: ResidualCapacity, demand: PodDemand, room: list[Ints], counts: Counts) -> Counts:
    """The same leaves, with as few pods as can be in the fullest."""
    tree, step = solution.tree, demand.steps[solution.tree.leaf]
    leaves = sorted({tree.path[tree.leaf][node] for node, _ in counts}, key=room[tree.leaf].item)
    if len(leaves) < 2 or demand.steps[1] > step:
        return counts
    even, left = [], demand.pods
    for position, leaf in enumerate(leaves):
        share = min(room[tree.leaf].item(leaf), left // step // (len(leaves) - position) * step)
        even += spread(solution, demand.pod_type, share, room, tree.leaf, leaf) if share else []
        left -= share
    return counts if left else even
