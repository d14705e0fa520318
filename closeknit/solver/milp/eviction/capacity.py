"""Pods fit in the room that is idle, or freed for their stage or an earlier one."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator

import numpy as np

from closeknit.models.steps import Stage
from closeknit.numerics.arrays import Flags
from closeknit.numerics.integer_program import Terms, minus, times, total
from closeknit.solver.milp.eviction.model import EvictionModel
from closeknit.solver.milp.eviction.variables import SmallPod

_GRAINS = 4
_CLOSINGS = 6


def small_pods(model: EvictionModel) -> Iterator[tuple[Stage, SmallPod, Terms]]:
    """The new pods that take part of a node's GPUs."""
    for gang in model.gangs.values():
        for pod_set, size in zip(gang.spec.pod_sets, gang.sizes, strict=True):
            if pod_set.pod_type.gpus and not model.bins.is_whole(pod_set.pod_type):
                yield gang.data.stage, SmallPod(pod_set.pod_type, frozenset()), size
    yield from small_movers(model)


def small_movers(model: EvictionModel) -> Iterator[tuple[Stage, SmallPod, Terms]]:
    for move in model.moves():
        for pod_set in model.problem.spec_of(move.victim, moved=True).pod_sets:
            if pod_set.pod_type.gpus and not model.bins.is_whole(pod_set.pod_type):
                yield (
                    move.stage,
                    SmallPod(pod_set.pod_type, move.reservations),
                    [(move.column, pod_set.count)],
                )


def idle_at(model: EvictionModel, bin: int, stage: Stage) -> int:
    return sum(since <= stage for since, _ in model.idle[bin])


def has_one_holder(model: EvictionModel, node: int) -> bool:
    """It is empty as soon as one pod is stopped."""
    holders = model.holders.get(node, ())
    return len(holders) == 1 and model.free.item(node) + holders[0].milli >= 1000 * model.bins.gpus.item(node)


def taken(model: EvictionModel) -> dict[tuple[int, Stage], Terms]:
    """The whole nodes of each bin that each stage takes."""
    found: dict[tuple[int, Stage], Terms] = defaultdict(list)
    for gang in model.gangs.values():
        for pod_set, pods in zip(gang.spec.pod_sets, gang.pods, strict=True):
            for bin, column in pods.items() if model.bins.is_whole(pod_set.pod_type) else ():
                found[bin, gang.data.stage].append((column, 1))
    for landing in model.landings:
        for bin, column in landing.pods.items():
            found[bin, landing.stage].append((column, 1))
    for key, column in model.opened.items():
        found[key].append((column, 1))
    return found


def fit_whole_nodes(model: EvictionModel) -> None:
    """The sum over the stages so far is the capacity, and also keeps each from a later one's room."""
    program = model.program
    for stage in sorted({stage for stage, _, _ in small_pods(model)}):
        for bin, nodes in model.room.items():
            model.opened[bin, stage] = program.column(("open", bin, stage), nodes)
    takers = taken(model)
    for bin, nodes in model.room.items():
        emptied, used, freed = _emptied(model, bin), Terms(), Terms()
        for stage in model.stages:
            if emptied[stage]:
                column = program.column(("freed", bin, stage), nodes - len(model.idle[bin]))
                program.equal([(column, -1), *freed, *emptied[stage]])
                freed = [(column, 1)]
            model.freed[bin, stage] = freed
            if takers[bin, stage]:
                used += takers[bin, stage]
                program.at_most([*used, *minus(freed)], idle_at(model, bin, stage))


def _emptied(model: EvictionModel, bin: int) -> dict[Stage, Terms]:
    program, emptied = model.program, defaultdict[Stage, Terms](list)
    for node in model.clearable[bin]:
        stopping = [model.stopping(holder) for holder in model.holders[node]]
        if len(stopping) == 1:
            for one in stopping[0]:
                emptied[one.stage].append((one.column, 1))
        elif all(stopping):
            flags = model.cleared[node] = {}
            for stage in sorted({one.stage for own in stopping for one in own}):
                flags[stage] = program.column(("clear", node, stage))
                emptied[stage].append((flags[stage], 1))
                # A holder that goes earlier needs a taker of its own, which `SeatChart` would seldom find.
                since = model.stages[0] if model.scope.proves else stage
                for own in stopping:
                    gone = [(one.column, -1) for one in own if since <= one.stage <= stage]
                    program.at_most([*((flag, 1) for at, flag in flags.items() if since <= at), *gone], 0)
    return emptied


def fit_small_pods(model: EvictionModel) -> None:
    """In slots of one grain at a time, over the cluster: f GPUs offer f // grain, or take as many.

    Those that the same reservations keep out must also fit beside these, unless a holder may start.
    """
    pods = list(small_pods(model))
    sizes = Counter(pod.pod_type.milli for _, pod, _ in pods)
    grains = sorted({math.gcd(*sizes), *dict(sizes.most_common(_GRAINS))}) if pods else []
    lasting = {at for at, held in enumerate(model.reservations) if held.gang not in model.gangs}
    closings = Counter(pod.reservations & lasting for _, pod, _ in pods)
    for closed in dict.fromkeys([frozenset[int](), *dict(closings.most_common(_CLOSINGS))]):
        nodes = np.ones(model.tree.size, bool)
        for at in closed:
            nodes &= ~model.reservations[at].nodes
        for grain in grains:
            _fit_slots(model, [one for one in pods if one[1].reservations >= closed], nodes, grain)


def _fit_slots(
    model: EvictionModel, pods: list[tuple[Stage, SmallPod, Terms]], nodes: Flags, grain: int
) -> None:
    bins, needs = model.bins, defaultdict[Stage, Terms](list)
    for stage, pod, size in pods:
        needs[stage] += times(pod.pod_type.milli // grain, size)
    for (bin, stage), column in model.opened.items():
        if nodes[bins.samples[bin]]:
            needs[stage].append((column, -(1000 * bins.gpus.item(bins.samples[bin]) // grain)))
    slots, used = model.free // grain * (model.free < 1000 * bins.gpus) * nodes, Terms()
    for node, holders in model.holders.items():
        if slots[node]:
            used += times(slots.item(node), emptying(model, node))
        for holder in holders if model.scope.proves and not has_one_holder(model, node) else ():
            gain = -(-holder.milli // grain)
            for one in model.stopping(holder):
                needs[one.stage].append((one.column, -gain))
            for stage, flag in model.cleared.get(node, {}).items():
                needs[stage].append((flag, gain))
    for stage in model.stages:
        used += needs[stage]
        model.program.at_most(used, int(slots.sum()))


def emptying(model: EvictionModel, node: int) -> Terms:
    """1 if a node is emptied in any stage. What was free on it is then part of a whole node."""
    if has_one_holder(model, node):
        return total(one.column for one in model.stopping(model.holders[node][0]))
    return total(model.cleared.get(node, {}).values())


def keep_off_reserved_nodes(model: EvictionModel) -> None:
    placed = [(landing.shape.reservations, landing.pods) for landing in model.landings]
    for gang in model.gangs.values():
        for pod_set, pods in zip(gang.spec.pod_sets, gang.pods, strict=True):
            if model.bins.is_whole(pod_set.pod_type):
                placed.append((model.closed_to(gang.number, [gang]), pods))
    for closed, pods in placed:
        keep_out(model, closed, {column: model.bins.samples[bin] for bin, column in pods.items()})


def keep_out(model: EvictionModel, reservations: frozenset[int], columns: dict[int, int]) -> None:
    """Each column has a node. One that is reserved is 0, unless the holder starts."""
    for held in map(model.reservations.__getitem__, sorted(reservations)):
        holder = model.gangs.get(held.gang)
        for column in (column for column, node in columns.items() if held.nodes[node]):
            lapsed = [(holder.started, -model.program.limits[column])] if holder else []
            model.program.at_most([(column, 1), *lapsed], 0)


ROWS: list[Callable[[EvictionModel], None]] = [fit_whole_nodes, fit_small_pods, keep_off_reserved_nodes]
