"""Between the solver's pods and a plan's. Ranks go domain by domain, so slices and rings stay together."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from closeknit.models import Eviction, Plan, Pod
from closeknit.solver.build.builder import ProblemBuilder
from closeknit.solver.problem.devices.answers import answer_of
from closeknit.solver.problem.specs import Change, Decisions, Pods, PodType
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
    layout, extras = cluster.layouts[number], pod_type.requests[number].extras
    names: dict[str, Any] = {"gpus": cluster.device_names(node, devices & layout.full)}
    if extras:
        names["nics"] = cluster.device_names(node, devices & layout.nics)
        answers = zip(extras.requests, answer_of(layout, extras, devices) or (), strict=True)
        names["devices"] = {
            options[at].name: cluster.device_names(node, given) for options, (at, given) in answers
        }
    return names


def ranked(builder: ProblemBuilder, number: int, change: Change) -> list[dict[str, Any]]:
    """The new pods of a change, as a plan has them."""
    tree, gang, spec = (
        builder.cluster.tree,
        builder.gangs[number],
        builder.problem.spec_of(number, bool(change.stopped)),
    )
    left: dict[int, Places] = defaultdict(list)
    for pod_set, node, devices in change.pods:
        left[pod_set].append((node, devices))
    turns = [
        (role, ranks, pod_set)
        for pod_set in left
        for role, ranks in builder.ranks[number, bool(change.stopped)][pod_set]
    ]
    turns.sort(key=lambda turn: (turn[0], turn[1][0]))
    pods, last = [], None
    for position, (role, ranks, pod_set) in enumerate(turns):
        following = next((other for _, _, other in turns[position + 1 :] if other in spec.walked), pod_set)
        toward = {node for node, _ in left[following]} if following != pod_set else set()
        side = any(run.pod_set == pod_set and run.depth > tree.node for run in spec.runs)
        order = _walk(tree, left[pod_set], last, toward, side)
        left[pod_set] = order[len(ranks) :]
        for rank, (node, devices) in zip(ranks, order, strict=False):
            place: dict[str, Any] = {
                "role": gang.roles[role].name,
                "index": rank,
                "node": builder.cluster.nodes[node].name,
            }
            if change.flavors:
                given = zip(spec.choices, change.flavors, strict=True)
                place["flavors"] = [name for choice, name in given if role in choice.roles]
            pods.append(place | _devices(builder, spec.pod_sets[pod_set].pod_type, node, devices))
            last = node if pod_set in spec.walked else last
    return pods


def _places(builder: ProblemBuilder, number: int, moved: bool, listed: Iterable[Pod]) -> Pods:
    """The reverse of `ranked`. Raises `KeyError` for a pod that the round no longer has room or use for."""
    cluster, roles = builder.cluster, builder.gangs[number].roles
    pod_sets = {
        (roles[role].name, rank): pod_set
        for pod_set, own in enumerate(builder.ranks[number, moved])
        for role, ranks in own
        for rank in ranks
    }
    pods = []
    for pod in listed:
        node, names = cluster.number[pod.node], {*pod.gpus, *pod.nics}.union(*pod.devices.values())
        bits = cluster.bits[cluster.layout[node]]
        pods.append((pod_sets[pod.role, pod.index], node, sum(bits[name] for name in names)))
    return tuple(pods)


def _stopped(builder: ProblemBuilder, number: int, eviction: Eviction) -> tuple[int, ...]:
    roles, held = builder.gangs[number].roles, builder.problem.gangs[number].held
    if eviction.action == "move" or not eviction.pods:
        return tuple(range(len(held)))
    positions = {(roles[one.role].name, one.rank): at for at, one in enumerate(held)}
    return tuple(sorted(positions[pod.role, pod.index] for pod in eviction.pods))


def decisions_of(builder: ProblemBuilder, plan: Plan) -> Decisions:
    """What a plan does to the gangs that may still be changed. The ledger refuses what is stale."""
    numbers, decisions = {gang.name: number for number, gang in enumerate(builder.gangs)}, {}
    for placement in plan.placements:
        with suppress(KeyError):
            number = numbers[placement.gang]
            decisions[number] = Change(_places(builder, number, False, placement.pods))
    for eviction in plan.evictions:
        with suppress(KeyError):
            number, cause = numbers[eviction.gang], numbers[eviction.for_]
            pods = _places(builder, number, True, eviction.pods) if eviction.action == "move" else ()
            victim, helped = builder.problem.gangs[number], builder.problem.gangs[cause]
            if cause == number:
                applies = victim.state == "overdue"
            else:
                applies = (
                    cause in decisions and helped.state != "running" and bool(pods or victim.preemptible)
                )
            if applies and (stopped := _stopped(builder, number, eviction)):
                decisions[number] = Change(pods, stopped, cause)
    return dict(sorted(decisions.items()))
