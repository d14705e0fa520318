"""Room for pods that do not exist yet: under exclusive placement they are made once their leader has a node.

Under `exclusive-topology`, the other pods are made only once their leader has a node. So the leader is placed
by itself, in a domain that has GPUs enough for them, and by preference where those are free. The tightest
domain, which it would take otherwise, might never fit them.
"""

from collections import Counter
from collections.abc import Collection, Sequence

from closeknit.adapters.kubernetes.drafts.tracker import Followers
from closeknit.adapters.kubernetes.objects.edits import Hardware, altered, on_hold, preferring, with_nodes
from closeknit.adapters.kubernetes.objects.origins import Origins
from closeknit.models import NODE, Gang, Node, Role
from closeknit.state.cluster.selection import HARD, mismatch, untolerated


def with_room_for(
    needs: Collection[object], gangs: tuple[Gang, ...], origins: Origins, hardware: Hardware
) -> tuple[Gang, ...]:
    """A leader keeps to domains with GPUs enough for its followers, and prefers those where they are free."""
    machines, nodes = hardware
    led = {(one.namespace, name): one for one in needs if isinstance(one, Followers) for name in one.leaders}
    levels = {NODE}.union(*(node.topology for node in nodes)) if led else set()
    led = {name: one for name, one in led.items() if one.level in levels}
    if not led or not any(node.machine for node in nodes):  # other files may give levels and machines
        return gangs
    there = {node.name: len(machines[node.machine].gpus) if node.machine else 0 for node in nodes}
    free = dict(there)
    for gang in gangs:
        whole = {role.name: role.gpus for role in gang.roles if not role.gpu_share}
        for pod in gang.placement:
            free[pod.node] = max(0, free.get(pod.node, 0) - whole.get(pod.role, 0))

    def amended(gang: Gang) -> Gang:
        pods = origins[gang.name].pods.items()
        own = {role: one for (role, _), pod in pods if (one := led.get((pod.namespace, pod.name)))}
        if not own or gang.hold:
            return gang
        roles = list(gang.roles)
        for at, role in enumerate(roles):
            if (one := own.get(role.name)) and (one.gpus or role.gpus) and not role.gpu_share:
                if not (large := _with_room(one, role, nodes, there)):
                    cause = f"no {one.level} has GPUs for a leader and the {one.pods:,} that will follow it"
                    return on_hold(gang, cause)
                role = with_nodes(role, "NotIn", there.keys() - large)
                roomy = _with_room(one, role, nodes, free)
                roles[at] = role if roomy == large else preferring(role, roomy)
        return altered(gang, {"roles": tuple(roles)})

    return tuple(map(amended, gangs))


def _with_room(followers: Followers, leader: Role, nodes: Sequence[Node], gpus: dict[str, int]) -> set[str]:
    """The nodes on which the leader leaves its followers enough of these GPUs in its domain."""
    each, level = followers.gpus or leader.gpus, followers.level
    domains = {node.name: node.name if level == NODE else node.topology.get(level) for node in nodes}
    slots, total = Counter[str](), Counter[str | None]()
    for node in nodes:
        is_closed = followers.gpus is None and (mismatch(leader, node) or untolerated(leader, node, HARD))
        if not is_closed and not node.unschedulable:
            slots[node.name] = gpus[node.name] // each
            total[domains[node.name]] += slots[node.name]

    def room_beside(name: str) -> int:
        return total[domains[name]] - slots[name] + min(slots[name], (gpus[name] - leader.gpus) // each)

    return {name for name in domains if gpus[name] >= leader.gpus and room_beside(name) >= followers.pods}
