"""From the solver's pods to a plan's. Ranks go domain by domain, so slices and rings stay together."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from typing import Any

from closeknit.models import Pod
from closeknit.solver.build.builder import ProblemBuilder
from closeknit.solver.build.specs import Ranks
from closeknit.solver.objectives.preferences import given_up
from closeknit.solver.problem.devices.answers import answer_of
from closeknit.solver.problem.specs import Change, GangSpec, PodType
from closeknit.solver.problem.tree import Tree

Places = list[tuple[int, int]]
"""(node, devices)"""
_Ranked = tuple[int, int, int, int, int]
"""(role, rank, pod set, node, devices)"""


def _depths(tree: Tree, spec: GangSpec, pod_set: int, change: Change) -> list[int]:
    """The levels that order a pod set, if not those of the main tree: the largest slices' come first."""
    own = [one for one in spec.slices if one.pod_set == pod_set]
    if all(one.depth <= tree.node for one in own):
        return []
    broken = given_up(tree, spec, change.pods)
    main = range(1, tree.node)
    side = [depth for depth, (level, side_level) in enumerate(tree.parts) if side_level and not level]
    depths: list[int] = []
    for one in sorted(own, key=lambda one: (-one.size, one.depth)):
        if one.preference_id not in broken:
            levels = main if one.depth in main else side if one.depth in side else ()
            depths += (depth for depth in levels if depth <= one.depth)
    return list(dict.fromkeys([*depths, *side, *main, tree.node]))


def _walk(tree: Tree, places: Places, after: int | None, toward: set[int], depths: list[int]) -> Places:
    """Tree order, but begin in the domains of the node `after`, and end in those of the nodes `toward`."""
    if after is None and not toward and not depths:
        return sorted(places)
    paths = [tree.path[depth] for depth in depths or range(1, tree.node + 1)]
    ahead = [{path[node] for node in toward} for path in paths]

    def key(place: tuple[int, int]) -> list[tuple[bool, bool, int]]:
        node = place[0]
        return [
            (after is None or path[node] != path[after], path[node] in later, path[node])
            for path, later in zip(paths, ahead, strict=True)
        ]

    return sorted(sorted(places), key=key)


def _in_rank_order(tree: Tree, spec: GangSpec, ranks_of: Ranks, change: Change) -> Iterator[_Ranked]:
    left: dict[int, Places] = defaultdict(list)
    for pod_set, node, devices in change.pods:
        left[pod_set].append((node, devices))
    turns = [(role, ranks, pod_set) for pod_set in left for role, ranks in ranks_of[pod_set]]
    turns.sort(key=lambda turn: (turn[0], turn[1][0]))
    last = None
    for position, (role, ranks, pod_set) in enumerate(turns):
        following = next((other for _, _, other in turns[position + 1 :] if other in spec.networked), pod_set)
        toward = {node for node, _ in left[following]} if following != pod_set else set()
        order = _walk(tree, left[pod_set], last, toward, _depths(tree, spec, pod_set, change))
        left[pod_set] = order[len(ranks) :]
        for rank, (node, devices) in zip(ranks, order, strict=False):
            yield role, rank, pod_set, node, devices
            last = node if pod_set in spec.networked else last


class PlanPods:
    """Pods that differ only in rank and node are validated once, and share the names of their devices."""

    def __init__(self, builder: ProblemBuilder) -> None:
        self._builder, self._layout = builder, builder.problem.start.layout
        self._samples: dict[Hashable, Pod] = {}

    def of(self, number: int, change: Change) -> tuple[Pod, ...]:
        """The new pods of a change."""
        builder, afresh, pods = self._builder, bool(change.stopped), []
        spec, ranks_of = builder.problem.spec_of(number, afresh), builder.ranks[number, afresh]
        roles, nodes = builder.gangs[number].roles, builder.cluster.nodes
        ranked: Iterable[_Ranked]
        if len(change.pods) == 1:
            role, ranks = ranks_of[change.pods[0][0]][0]
            ranked = [(role, ranks[0], *change.pods[0])]
        else:
            ranked = _in_rank_order(builder.cluster.tree, spec, ranks_of, change)
        for role, rank, pod_set, node, devices in ranked:
            pod_type, name, flavors = spec.pod_sets[pod_set].pod_type, roles[role].name, change.flavors
            if flavors:
                given = zip(spec.choices, flavors, strict=True)
                flavors = tuple(flavor for choice, flavor in given if role in choice.roles)
            key = name, pod_type, self._layout[node], devices, flavors
            if (sample := self._samples.get(key)) is None:
                fields = self._devices(pod_type, node, devices) | ({"flavors": flavors} if flavors else {})
                sample = self._samples[key] = Pod(role=name, index=rank, node=nodes[node].name, **fields)
            pods.append(sample.replace(index=rank, node=nodes[node].name))
        return tuple(pods)

    def _devices(self, pod_type: PodType, node: int, devices: int) -> dict[str, Any]:
        cluster, number = self._builder.cluster, self._layout[node]
        layout, details = cluster.layouts[number], pod_type.requests[number].details
        names: dict[str, Any] = {"gpus": cluster.device_names(node, devices & layout.full)}
        if details:
            names["nics"] = cluster.device_names(node, devices & layout.nics)
            answers = zip(details.requests, answer_of(layout, details, devices) or (), strict=True)
            names["devices"] = {
                options[at].name: cluster.device_names(node, given) for options, (at, given) in answers
            }
        return names
