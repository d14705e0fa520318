"""Group the nodes of a model, so that alike ones share their variables."""

from collections.abc import Collection, Hashable, Iterable

from closeknit.solver.cpsat.variables import NodeGroup
from closeknit.solver.problem.specs import GangSpec
from closeknit.solver.solution.solution import Solution


def node_groups(
    solution: Solution, specs: Collection[GangSpec], victims: Iterable[int], nodes: Iterable[int]
) -> list[NodeGroup]:
    checkpoint, problem = solution.checkpoint(), solution.problem
    for victim in victims:
        solution.stop(victim, problem.gangs[victim].every_position, victim)
    pod_types = list(dict.fromkeys(pod_set.pod_type for spec in specs for pod_set in spec.pod_sets))
    preferences = (one for spec in specs for one in spec.node_preferences)
    masks = [one.welcome if one.costs is None else one.costs for one in preferences]
    masks += [reservation.nodes for reservation in solution.reservations]
    masks += [mask for one in problem.spare_nodes for mask in (one.nodes, solution.tree.domain[one.depth])]
    masks += [pool.nodes for pool in {p for s in specs for c in s.choices for p in c.pools.values()}]
    masks += [mask for cap in problem.domain_caps for mask in (cap.factor, solution.tree.domain[cap.depth])]
    groupable = all(spec.plain and not spec.inter_gang for spec in specs) and not problem.tallies
    found: dict[Hashable, NodeGroup] = {}
    for node in nodes:
        slots = {pod_type: solution.slots_at(pod_type, node) for pod_type in pod_types}
        fitting = [pod_type for pod_type, fit in slots.items() if fit]
        if not fitting:
            continue
        free_devices, layout = solution.free_devices(node), solution.layout[node]
        by_pod = free_devices.layout.mixed or any(pod_type.requests[layout].details for pod_type in fitting)
        crowded = 2 * min(pod_type.gpus for pod_type in fitting) > solution.free_count[node]
        exclusive = bool(groupable and crowded and not by_pod and not solution.departures.get(node))
        key: Hashable = node
        if exclusive:
            facts = (fact[node] for fact in (problem.model, problem.memory, problem.idle, *masks))
            key = (solution.tree.path[solution.tree.leaf][node], free_devices, *facts, *slots.values())
        if key not in found:
            spare = [left.item(node) for left in solution.spare]
            found[key] = NodeGroup([], exclusive, by_pod, free_devices, spare, dict.fromkeys(pod_types, 0))
        found[key].nodes.append(node)
        for pod_type, fit in slots.items():
            found[key].slots[pod_type] += fit
    solution.rollback(checkpoint)
    return list(found.values())
