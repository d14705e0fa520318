"""From the solver's pods to a plan's. Ranks go domain by domain, so slices and rings stay together."""

from collections import defaultdict
from typing import Any

from closeknit.solver.build.builder import ProblemBuilder
from closeknit.solver.problem.devices.answers import answer_of
from closeknit.solver.problem.specs import Change, PodType
from closeknit.solver.problem.tree import Tree

Places = list[tuple[int, int]]
"""(node, devices)"""


def _walk(tree: Tree, places: Places, after: int | None, toward: set[int], side: bool) -> Places:
    """Tree order, but begin in the domains of the node `after`, and end in those of the nodes `toward`."""
    if after is None and not toward and not side:
        return sorted(places)
    paths = tree.path[tree.node + 1 :] * side + tree.path[1 : tree.node + 1]
    ahead = [{path[node] for node in toward} for path in paths]

    def key(place: tuple[int, int]) -> list[tuple[bool, bool, int]]:
        node = place[0]
        return [
            (after is None or path[node] != path[after], path[node] in later, path[node])
            for path, later in zip(paths, ahead, strict=True)
        ]

    return sorted(sorted(places), key=key)


def _devices(builder: ProblemBuilder, pod_type: PodType, node: int, devices: int) -> dict[str, Any]:
    cluster = builder.cluster
    number = cluster.layout.item(node)
    layout, details = cluster.layouts[number], pod_type.requests[number].details
    names: dict[str, Any] = {"gpus": cluster.device_names(node, devices & layout.full)}
    if details:
        names["nics"] = cluster.device_names(node, devices & layout.nics)
        answers = zip(details.requests, answer_of(layout, details, devices) or (), strict=True)
        names["devices"] = {
            options[at].name: cluster.device_names(node, given) for options, (at, given) in answers
        }
    return names


def ranked(builder: ProblemBuilder, number: int, change: Change) -> list[dict[str, Any]]:
    """The new pods of a change, as a plan has them."""
    cluster, gang, afresh = builder.cluster, builder.gangs[number], bool(change.stopped)
    tree, spec = cluster.tree, builder.problem.spec_of(number, afresh)
    ranks_of = builder.ranks[number, afresh]
    left: dict[int, Places] = defaultdict(list)
    for pod_set, node, devices in change.pods:
        left[pod_set].append((node, devices))
    turns = [(role, ranks, pod_set) for pod_set in left for role, ranks in ranks_of[pod_set]]
    turns.sort(key=lambda turn: (turn[0], turn[1][0]))
    pods, last = [], None
    for position, (role, ranks, pod_set) in enumerate(turns):
        following = next((other for _, _, other in turns[position + 1 :] if other in spec.networked), pod_set)
        toward = {node for node, _ in left[following]} if following != pod_set else set()
        side = any(slicing.pod_set == pod_set and slicing.depth > tree.node for slicing in spec.slices)
        order = _walk(tree, left[pod_set], last, toward, side)
        left[pod_set] = order[len(ranks) :]
        for rank, (node, devices) in zip(ranks, order, strict=False):
            place = _devices(builder, spec.pod_sets[pod_set].pod_type, node, devices)
            place |= {"role": gang.roles[role].name, "index": rank, "node": cluster.nodes[node].name}
            if change.flavors:
                given = zip(spec.choices, change.flavors, strict=True)
                place["flavors"] = [name for choice, name in given if role in choice.roles]
            pods.append(place)
            last = node if pod_set in spec.networked else last
    return pods
