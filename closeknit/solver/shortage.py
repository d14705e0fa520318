"""Put into words what a gang lacks: any node that suits it, or enough room."""

import numpy as np

from closeknit.models import Gang, Role
from closeknit.models.units import format_quantity, thousandths
from closeknit.solver.devices.stock import Stock, slots
from closeknit.solver.indexing.indexer import Indexer
from closeknit.solver.room import Room
from closeknit.solver.rules import RULES, locality, taints
from closeknit.solver.shapes import Kind, Lot, Shape, Way
from closeknit.solver.tree import Ints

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
    def __init__(self, indexer: Indexer) -> None:
        self._kinds, self._cluster, self._tree = indexer.kinds, indexer.cluster, indexer.cluster.tree

    def no_node(self, gang: Gang, shape: Shape) -> Reason | None:
        """Why not even an empty node could take one pod of some role, if that is so."""
        for part in shape.parts:
            role = gang.roles[part.role]
            if part.count and (found := self._no_node(role, part.kind)):
                return found[0], f"role {role.name} {found[1]}" if len(gang.roles) > 1 else found[1]
        return None

    def _no_node(self, role: Role, confined: Kind) -> Reason | None:
        cluster, kind, left = self._cluster, self._kinds.of(role), np.ones(self._tree.size, bool)
        if not left.any():
            return "nodes", "has nowhere to run: the round has no node with a machine"
        excluded = []
        for rule in RULES:
            if rule.nodes and (out := left & ~rule.nodes(cluster, role)).any():
                which = f" ({taints.against(cluster, role, out)})" if rule is taints.RULE else ""
                excluded.append(f"{out.sum():,} {rule.excludes}{which}")
                left &= ~out
        if not left.any():
            return "nodes", f"may use none of the {some(len(left), 'node')}: {', '.join(excluded)}"
        fits = [
            slots(Stock(at, at.every), asked) > 0
            for at, asked in zip(cluster.layouts, kind.requests, strict=True)
        ]
        left &= kind.eligible & np.array(fits)[cluster.layout]
        if not left.any():
            if role.gpu_models and not cluster.with_model(role.gpu_models).any():
                models = sorted(filter(None, cluster.models))
                there = ", ".join(models[:6]) + " and others" * (len(models) > 6)
                known = f"The models are {there}" if models else "No GPU states its model"
                return (
                    "devices",
                    f"needs GPUs of model {' or '.join(role.gpu_models)}, and no node has one. {known}",
                )
            if role.gpu_choice == "advice" and (locality.required(role) or role.min_nvlink_bandwidth):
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

    def no_room(self, room: Room, way: Way, when: str = "") -> Reason:
        tree = self._tree
        for lot in way.lots:
            if found := self._lot_lacks(room, way, lot):
                return found[0], found[1] + when
        where = f"one {tree.levels[way.within]}" if way.within else "the cluster"
        free = int(tree.total(room.free_milli(), way.within).max())
        reason = "topology" if way.within and room.free_milli().sum() >= way.milli else "capacity"
        if free < way.milli:
            return (
                reason,
                f"needs {some(way.milli / 1000, 'GPU')} in {where}; at most {free / 1000:,g} are free{when}",
            )
        return (
            reason,
            f"each role has room in some {tree.levels[way.within]}, but none has room for all{when}",
        )

    def no_room_aside(self, room: Room, shape: Shape, way: Way) -> str | None:
        """In the side levels, of which a way knows nothing."""
        tree = self._tree
        ties = [tie for tie in shape.ties if tie.depth > tree.node and tie.wish is None and not tie.anchors]
        runs = [run for run in shape.runs if run.depth > tree.node and run.wish is None]
        for lot in way.lots:
            for depth in (tie.depth for tie in ties if lot.part in tie.parts):
                if (rooms := tree.total(room.slots(lot.kind), depth)).max() < lot.pods:
                    wanted = f"{some(lot.pods, 'pod')} in one {tree.levels[depth]}"
                    return f"needs {wanted}; {self._best(depth, rooms)}"
            for _, depth, size, _ in (run for run in runs if run.part == lot.part):
                rooms = tree.total(room.slots(lot.kind), depth)
                if (fit := int((rooms // size).sum())) < lot.pods // size:
                    wanted = f"{some(lot.pods // size, 'slice')} of {some(size, 'pod')}"
                    found = f"{fit:,} fit, and {self._best(depth, rooms)}"
                    return f"needs {wanted}, each in one {tree.levels[depth]}; {found}"
        return None

    def _lot_lacks(self, room: Room, way: Way, lot: Lot) -> Reason | None:
        tree, kind, fit = self._tree, lot.kind, room.slots(lot.kind)
        pods = some(lot.pods, "pod") + (
            f" of {some(kind.milli / 1000, 'GPU')}" if kind.gpus else " without GPUs"
        )
        rooms = room.room(lot)
        if (total := int(fit.sum())) < lot.pods:
            if kind.needs and (room.device_slots(kind, slice(None)) * kind.eligible).sum() >= lot.pods:
                short = [
                    r for r, need in kind.needs if (kind.eligible & (room.spare[r] // need <= fit)).any()
                ]
                names = " and ".join(room.index.resources[resource] for resource in short)
                return "resources", f"needs {pods}; the free {names} leaves room for {total:,}"
            return "capacity", f"needs {pods}; the nodes that suit it have room for {total:,}"
        if rooms[0][0] < lot.pods:
            depth = next(at for at in range(tree.node, -1, -1) if rooms[at].sum() < lot.pods)
            size = lot.steps[depth]
            wanted = f"{some(lot.pods // size, 'slice')} of {some(size, 'pod')}"
            found = f"{rooms[depth].sum() // size:,} fit, and {self._best(depth, tree.total(fit, depth))}"
            return "topology", f"needs {wanted}, each in one {tree.levels[depth]}; {found}"
        if rooms[way.within].max() < lot.pods:
            wider = next(at for at in range(way.within, -1, -1) if rooms[at].max() >= lot.pods)
            remedy = (
                f"one {tree.levels[wider]} would hold it" if wider else f"the cluster has room for {total:,}"
            )
            found = self._best(way.within, rooms[way.within])
            return "topology", f"needs {pods} in one {tree.levels[way.within]}; {found}, and {remedy}"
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
    if shared := sorted(locality.required(role)):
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
