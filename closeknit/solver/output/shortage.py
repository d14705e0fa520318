"""What a gang lacks: any node that suits it, or enough room."""

import numpy as np

from closeknit.models import Gang, Role
from closeknit.models.reasons import Cause, cause
from closeknit.models.units import from_thousandths, thousandths
from closeknit.numerics.arrays import Ints
from closeknit.solver.build.builder import ProblemBuilder
from closeknit.solver.problem.devices.free_devices import FreeDevices, slots
from closeknit.solver.problem.specs import GangSpec, Mode, PodDemand, PodType
from closeknit.solver.rules import RULES
from closeknit.solver.rules.devices import required_locality
from closeknit.solver.rules.network import room_in_slices
from closeknit.solver.rules.nodes import taints_against
from closeknit.solver.state.capacity import ResidualCapacity

Reason = tuple[str, list[Cause]]
"""The `reason` and the `causes` of an `Unplaced`."""


class Shortage:
    def __init__(self, builder: ProblemBuilder) -> None:
        self._pod_types, self._cluster, self._tree = builder.pod_types, builder.cluster, builder.cluster.tree

    def no_node(self, gang: Gang, spec: GangSpec) -> Reason | None:
        """Why not even an empty node could take one pod of some role, if that is so."""
        for pod_set in spec.pod_sets:
            role = gang.roles[pod_set.role]
            if pod_set.count and (found := self._no_node(role, pod_set.pod_type)):
                return found[0], [cause("role", role=role.name)] * (len(gang.roles) > 1) + found[1]
        return None

    def _no_node(self, role: Role, confined: PodType) -> Reason | None:
        cluster, pod_type, left = self._cluster, self._pod_types.of(role), np.ones(self._tree.size, bool)
        if not left.any():
            return "nodes", [cause("noNodes")]
        excluded = []
        for rule in RULES:
            if rule.nodes and (out := left & ~rule.nodes(cluster, role)).any():
                which = f" ({taints_against(cluster, role, out)})" if rule.name == "taints" else ""
                detail = rule.excludes + which
                excluded.append(cause("excluded", rule=rule.name, nodes=int(out.sum()), detail=detail))
                left &= ~out
        if not left.any():
            return "nodes", [cause("noUsableNode", nodes=len(left)), *excluded]
        requests = zip(cluster.layouts, pod_type.requests, strict=True)
        fits = [slots(FreeDevices(at, at.every), asked) > 0 for at, asked in requests]
        left &= pod_type.eligible & np.array(fits)[cluster.layout]
        if not left.any():
            return "devices", self._no_devices(role)
        for name, amount in role.resources.items():
            most = from_thousandths(int(cluster.capacity(name)[left].max()))
            left &= cluster.capacity(name) >= thousandths(amount)
            if not left.any():
                return "resources", [cause("podTooLarge", resource=name, amount=amount, most=most)]
        if confined.model is None and not (left & confined.eligible).any():
            return "maintenance", [cause("maintenance", nodes=int(left.sum()))]
        return None

    def _no_devices(self, role: Role) -> list[Cause]:
        if role.gpu_models and not self._cluster.with_model(role.gpu_models).any():
            models = sorted(filter(None, self._cluster.models))
            known = cause("models", models=tuple(models[:6]), others=len(models[6:]))
            return [cause("noSuchModel", models=role.gpu_models), known if models else cause("noModels")]
        wanted = cause(
            "needsDevices",
            gpus=role.gpus,
            models=role.gpu_models,
            memory=role.gpu_memory or 0,
            locality=tuple(sorted(required_locality(role))),
            bandwidth=role.min_nvlink_bandwidth or 0,
            nics=role.nics,
            paired=int(role.locality.nic == "required"),
            requests=tuple(request.name for request in role.device_requests),
            attributes=tuple(match.attribute for match in role.device_matches),
        )
        by_chance = role.gpu_choice == "advice" and (required_locality(role) or role.min_nvlink_bandwidth)
        return [wanted, cause("leftToChance" if by_chance else "inNoNode")]

    def no_room(self, room: ResidualCapacity, mode: Mode) -> Reason:
        for demand in mode.demands:
            if found := self._no_room_for(room, mode, demand):
                return found
        level = self._tree.levels[mode.within]
        free = int(self._tree.total(room.free_milli(), mode.within).max())
        reason = "topology" if mode.within and room.free_milli().sum() >= mode.milli else "capacity"
        if free >= mode.milli:
            return reason, [cause("noCommonDomain", level=level)]
        gpus, level = from_thousandths(mode.milli), level if mode.within else ""
        return reason, [cause("tooFewGpus", gpus=gpus, level=level, free=from_thousandths(free))]

    def no_room_aside(self, room: ResidualCapacity, spec: GangSpec, mode: Mode) -> list[Cause]:
        """In the side levels, of which a mode knows nothing."""
        tree = self._tree
        together = [one for one in spec.same_domains if one.preference_id is None and not one.anchors]
        aside = [one for one in together if one.depth > tree.node]
        slices = [one for one in spec.slices if one.preference_id is None]
        slices = slices if any(one.depth > tree.node for one in slices) else []
        for demand in mode.demands:
            for depth in (one.depth for one in aside if demand.pod_set in one.pod_sets):
                if (rooms := tree.total(room.slots(demand.pod_type), depth)).max() < demand.pods:
                    short = cause("noSideDomain", pods=demand.pods, level=tree.levels[depth])
                    return [short, self._best(depth, rooms)]
            own = sorted((one.size, one.depth) for one in slices if one.pod_set == demand.pod_set)
            for size, depth in own:
                slots = room.slots(demand.pod_type)
                rooms = tree.total(slots, depth)
                if (rooms // size).sum() >= demand.pods // size:  # then it may lack room for the inner slices
                    rooms = room_in_slices(tree, spec, demand.pod_set, slots, depth, size - 1)
                if (fit := int((rooms // size).sum())) < demand.pods // size:
                    return self._too_few_slices(demand, size, depth, fit, rooms)
        return []

    def _no_room_for(self, room: ResidualCapacity, mode: Mode, demand: PodDemand) -> Reason | None:
        tree, pod_type, fit = self._tree, demand.pod_type, room.slots(demand.pod_type)
        needs = cause("needsPods", pods=demand.pods, gpus=from_thousandths(pod_type.milli))
        if (total := int(fit.sum())) < demand.pods:
            suited = pod_type.eligible
            if pod_type.needs and (room.device_slots(pod_type, slice(None)) * suited).sum() >= demand.pods:
                short = (r for r, need in pod_type.needs if (suited & (room.spare[r] // need <= fit)).any())
                names = tuple(room.problem.resources[resource] for resource in short)
                return "resources", [needs, cause("tooFewResources", resources=names, room=total)]
            return "capacity", [needs, cause("tooFewSlots", room=total)]
        rooms = room.room(demand)
        if rooms[0][0] < demand.pods:
            depth = next(at for at in range(tree.node, -1, -1) if rooms[at].sum() < demand.pods)
            size = demand.steps[depth]
            slices = int(rooms[depth].sum()) // size
            return "topology", self._too_few_slices(demand, size, depth, slices, tree.total(fit, depth))
        if rooms[depth := mode.within].max() < demand.pods:
            wider = next(at for at in range(depth, -1, -1) if rooms[at].max() >= demand.pods)
            level = tree.levels[wider]
            remedy = cause("widerLevel", level=level) if wider else cause("roomInCluster", room=total)
            within = cause("noDomain", level=tree.levels[depth])
            return "topology", [needs, within, self._best(depth, rooms[depth]), remedy]
        return None

    def _too_few_slices(self, demand: PodDemand, size: int, depth: int, fit: int, rooms: Ints) -> list[Cause]:
        level = self._tree.levels[depth]
        short = cause("tooFewSlices", slices=demand.pods // size, size=size, level=level, fit=fit)
        return [short, self._best(depth, rooms)]

    def _best(self, depth: int, rooms: Ints) -> Cause:
        domain = self._cluster.domain_name(depth, int(rooms.argmax()))
        return cause("bestDomain", domain=domain, room=int(rooms.max()))
