"""Put into words what a gang lacks: any node that suits it, or enough room."""

import numpy as np

from closeknit.models import Gang, Role
from closeknit.models.units import format_quantity, thousandths
from closeknit.numerics.arrays import Ints
from closeknit.solver.build.builder import ProblemBuilder
from closeknit.solver.problem.devices.free_devices import FreeDevices, slots
from closeknit.solver.problem.specs import GangSpec, Mode, PodDemand, PodType
from closeknit.solver.rules import RULES
from closeknit.solver.rules.devices import required_locality
from closeknit.solver.rules.nodes import taints_against
from closeknit.solver.state.capacity import ResidualCapacity

Reason = tuple[str, str]
"""A word for programs, and a message for people."""


def some(count: float, thing: str) -> str:
    return (
        f"{count:,g} {thing}{'' if count == 1 else 's'}"
        if count % 1
        else f"{int(count):,} {thing}{'' if count == 1 else 's'}"
    )


def span(seconds: float) -> str:
    unit, name = next(
        ((u, n) for u, n in ((3600, "h"), (60, "m")) if seconds >= 2 * u or seconds % u == 0 < seconds),
        (1, "s"),
    )
    return f"{seconds // unit:.0f}{name}"


class Shortage:
    def __init__(self, builder: ProblemBuilder) -> None:
        self._pod_types, self._cluster, self._tree = builder.pod_types, builder.cluster, builder.cluster.tree

    def no_node(self, gang: Gang, spec: GangSpec) -> Reason | None:
        """Why not even an empty node could take one pod of some role, if that is so."""
        for pod_set in spec.pod_sets:
            role = gang.roles[pod_set.role]
            if pod_set.count and (found := self._no_node(role, pod_set.pod_type)):
                return found[0], f"role {role.name} {found[1]}" if len(gang.roles) > 1 else found[1]
        return None

    def _no_node(self, role: Role, confined: PodType) -> Reason | None:
        cluster, pod_type, left = self._cluster, self._pod_types.of(role), np.ones(self._tree.size, bool)
        if not left.any():
            return "nodes", "has nowhere to run: the round has no node with a machine"
        excluded = []
        for rule in RULES:
            if rule.nodes and (out := left & ~rule.nodes(cluster, role)).any():
                which = f" ({taints_against(cluster, role, out)})" if rule.name == "taints" else ""
                excluded.append(f"{out.sum():,} {rule.excludes}{which}")
                left &= ~out
        if not left.any():
            return "nodes", f"may use none of the {some(len(left), 'node')}: {', '.join(excluded)}"
        fits = [
            slots(FreeDevices(at, at.every), asked) > 0
            for at, asked in zip(cluster.layouts, pod_type.requests, strict=True)
        ]
        left &= pod_type.eligible & np.array(fits)[cluster.layout]
        if not left.any():
            if role.gpu_models and not cluster.with_model(role.gpu_models).any():
                models = sorted(filter(None, cluster.models))
                there = ", ".join(models[:6]) + " and others" * (len(models) > 6)
                known = f"The models are {there}" if models else "No GPU states its model"
                return (
                    "devices",
                    f"needs GPUs of model {' or '.join(role.gpu_models)}, and no node has one. {known}",
                )
            if role.gpu_choice == "advice" and (required_locality(role) or role.min_nvlink_bandwidth):
                picks = "The node picks its GPUs, and on no node that it may use does every choice have that"
                return "devices", f"needs {_wanted(role)}. {picks}"
            return "devices", f"needs {_wanted(role)} in one node, and no node that it may use has that"
        for name, amount in role.resources.items():
            asked, most = format_quantity(amount), format_quantity(cluster.capacity(name)[left].max() / 1000)
            left &= cluster.capacity(name) >= thousandths(amount)
            if not left.any():
                return "resources", f"needs {asked} {name} a pod; the nodes that suit it have at most {most}"
        if confined.model is None and not (left & confined.eligible).any():
            return (
                "maintenance",
                f"the {some(int(left.sum()), 'node')} that suit it go into maintenance before it ends",
            )
        return None

    def no_room(self, room: ResidualCapacity, mode: Mode, when: str = "") -> Reason:
        tree = self._tree
        for demand in mode.demands:
            if found := self._lot_lacks(room, mode, demand):
                return found[0], found[1] + when
        where = f"one {tree.levels[mode.within]}" if mode.within else "the cluster"
        free = int(tree.total(room.free_milli(), mode.within).max())
        reason = "topology" if mode.within and room.free_milli().sum() >= mode.milli else "capacity"
        if free < mode.milli:
            return (
                reason,
                f"needs {some(mode.milli / 1000, 'GPU')} in {where}; at most {free / 1000:,g} are free{when}",
            )
        return (
            reason,
            f"each role has room in some {tree.levels[mode.within]}, but none has room for all{when}",
        )

    def no_room_aside(self, room: ResidualCapacity, spec: GangSpec, mode: Mode) -> str | None:
        """In the side levels, of which a way knows nothing."""
        tree = self._tree
        same_domains = [
            same_domain
            for same_domain in spec.same_domains
            if same_domain.depth > tree.node and same_domain.preference_id is None and not same_domain.anchors
        ]
        runs = [run for run in spec.slices if run.depth > tree.node and run.preference_id is None]
        for demand in mode.demands:
            for depth in (
                same_domain.depth for same_domain in same_domains if demand.pod_set in same_domain.pod_sets
            ):
                if (rooms := tree.total(room.slots(demand.pod_type), depth)).max() < demand.pods:
                    wanted = f"{some(demand.pods, 'pod')} in one {tree.levels[depth]}"
                    return f"needs {wanted}; {self._best(depth, rooms)}"
            for _, depth, size, _ in (run for run in runs if run.pod_set == demand.pod_set):
                rooms = tree.total(room.slots(demand.pod_type), depth)
                if (fit := int((rooms // size).sum())) < demand.pods // size:
                    wanted = f"{some(demand.pods // size, 'slice')} of {some(size, 'pod')}"
                    found = f"{fit:,} fit, and {self._best(depth, rooms)}"
                    return f"needs {wanted}, each in one {tree.levels[depth]}; {found}"
        return None

    def _lot_lacks(self, room: ResidualCapacity, mode: Mode, demand: PodDemand) -> Reason | None:
        tree, pod_type, fit = self._tree, demand.pod_type, room.slots(demand.pod_type)
        pods = some(demand.pods, "pod") + (
            f" of {some(pod_type.milli / 1000, 'GPU')}" if pod_type.gpus else " without GPUs"
        )
        rooms = room.room(demand)
        if (total := int(fit.sum())) < demand.pods:
            if (
                pod_type.needs
                and (room.device_slots(pod_type, slice(None)) * pod_type.eligible).sum() >= demand.pods
            ):
                short = [
                    r
                    for r, need in pod_type.needs
                    if (pod_type.eligible & (room.spare[r] // need <= fit)).any()
                ]
                names = " and ".join(room.problem.resources[resource] for resource in short)
                return "resources", f"needs {pods}; the free {names} leaves room for {total:,}"
            return "capacity", f"needs {pods}; the nodes that suit it have room for {total:,}"
        if rooms[0][0] < demand.pods:
            depth = next(at for at in range(tree.node, -1, -1) if rooms[at].sum() < demand.pods)
            size = demand.steps[depth]
            wanted = f"{some(demand.pods // size, 'slice')} of {some(size, 'pod')}"
            found = f"{rooms[depth].sum() // size:,} fit, and {self._best(depth, tree.total(fit, depth))}"
            return "topology", f"needs {wanted}, each in one {tree.levels[depth]}; {found}"
        if rooms[mode.within].max() < demand.pods:
            wider = next(at for at in range(mode.within, -1, -1) if rooms[at].max() >= demand.pods)
            remedy = (
                f"one {tree.levels[wider]} would hold it" if wider else f"the cluster has room for {total:,}"
            )
            found = self._best(mode.within, rooms[mode.within])
            return "topology", f"needs {pods} in one {tree.levels[mode.within]}; {found}, and {remedy}"
        return None

    def _best(self, depth: int, room: Ints) -> str:
        return (
            f"the best, {self._cluster.domain_name(depth, int(room.argmax()))}, has room for {room.max():,}"
        )


def _wanted(role: Role) -> str:
    words = [some(role.gpus, "GPU")] if role.gpus else []
    if role.gpu_models:
        words.append(f"of model {' or '.join(role.gpu_models)}")
    if role.gpu_memory:
        words.append(f"with {format_quantity(role.gpu_memory)} each")
    if shared := sorted(required_locality(role)):
        words.append(f"that share {' and '.join(shared)}")
    if role.min_nvlink_bandwidth:
        words.append(f"at {role.min_nvlink_bandwidth / 1e9:g} GB/s of NVLink")
    others = (
        [some(role.nics, "NIC") + " beside its GPUs" * (role.locality.nic == "required")] if role.nics else []
    )
    others += [f"devices for {request.name}" for request in role.device_requests]
    if role.device_matches:
        others.append(f"one value of {' and '.join(match.attribute for match in role.device_matches)}")
    return ", and ".join(filter(None, [" ".join(words), *others]))
