"""Work out each shape once."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple, Self

import numpy as np

from closeknit.check.standing import GangStanding, Standing
from closeknit.models import Gang, Role, Round
from closeknit.solver.devices.layout import bits
from closeknit.solver.index import Holding
from closeknit.solver.indexing.census import Census
from closeknit.solver.indexing.cluster import Cluster
from closeknit.solver.indexing.constraints import Constraints
from closeknit.solver.indexing.flavors import Flavors
from closeknit.solver.indexing.kinds import Kinds
from closeknit.solver.indexing.pieces import Piece, pieces
from closeknit.solver.indexing.queues import Queues
from closeknit.solver.indexing.watching import Watching
from closeknit.solver.rules import selectors
from closeknit.solver.rules.maintenance import closing
from closeknit.solver.shapes import Choice, Part, Shape, Watch
from closeknit.solver.ways import in_pool

Ranks = tuple[tuple[tuple[int, Sequence[int]], ...], ...]
"""For each part, (role, ranks) in the order in which its pods fill them."""


class Shaped(NamedTuple):
    shape: Shape
    ranks: Ranks
    broken: int


def _in_flavors(part: Part, choices: tuple[Choice, ...]) -> Part:
    for pool in (choice.any for choice in choices if part.role in choice.roles):
        by_model = tuple(in_pool(kind, pool) for kind in part.by_model)
        part = replace(part, kind=in_pool(part.kind, pool), by_model=by_model)
    return part


class Shapes:
    def __init__(
        self,
        round: Round,
        standing: Standing,
        cluster: Cluster,
        resources: list[str],
        census: Census,
        queues: Queues,
        earlier: Self | None,
    ) -> None:
        """It takes over what was worked out for an earlier round, if their numbers mean the same."""
        self._round, self._standing, self._cluster = round, standing, cluster
        self._census, self._queues = census, queues
        self._windows = [cluster.named(window.nodes) for window in round.maintenance]
        self._numbering: tuple[object, ...] = (
            *(cluster, resources, list(census.numbers), [window.nodes for window in round.maintenance]),
            [(share.name, share.line) for share in queues.shares],
            [(cap.queue, cap.name, cap.model, cap.resource, cap.flavor) for cap in queues.caps],
        )
        earlier = earlier if earlier and earlier._numbering == self._numbering else None
        self.kinds: Kinds = earlier.kinds if earlier else Kinds(cluster, resources)
        self._flavors: Flavors = earlier._flavors if earlier else Flavors(cluster, resources)
        self._known: dict[Hashable, Shaped] = earlier._known if earlier else {}
        self._watching = Watching(cluster, census, self.kinds)

    def asked(self, gang: Gang, held: Sequence[Holding] = ()) -> Shaped:
        """The pods that a gang lacks."""
        return self._new(gang, held, "beside") if held else self._cached(gang, "new")

    def afresh(self, gang: Gang) -> Shaped:
        return self._cached(gang, "afresh")

    def moved(self, gang: Gang, held: Sequence[Holding]) -> Shaped:
        if len(held) < sum(role.replicas for role in gang.roles):
            return self._new(gang, held, "moved")
        return self._cached(gang, "moved", held)

    def quota_models(self, gang: Gang) -> frozenset[int]:
        """Of a running gang, the models that a move must keep it on, for its quota's sake."""
        names = self._standing.guarantees.models.get(gang.name, ()) if self._standing.counts_models else ()
        return frozenset(map(self._cluster.models.index, names))

    def broken_by(self, gang: Gang, held: Sequence[Holding]) -> int:
        """The preferences that held pods break."""
        return self._constraints(gang, [], held, False).broken

    def _cached(self, gang: Gang, mode: str, held: Sequence[Holding] = ()) -> Shaped:
        own = self._standing.gangs[gang.name]
        key: list[Hashable] = [mode, own.stage, own.queue, own.patient, own.need, gang.preemptible]
        key += gang.preempts, own.backs_off, self.quota_models(gang), self._most_excess(gang, own)
        key += vars(gang.topology).values()
        for role in gang.roles:
            topology = role.topology
            key += self.kinds.of(role), role.replicas, role.min_replicas, role.slices, role.mix_models
            key += topology.required, topology.preferred
        if self._windows or self._census.depths or gang.affinity or gang.anti_affinity or gang.throughput:
            key += (
                closing(self._round, gang),
                repr((gang.affinity, gang.anti_affinity, gang.spread, gang.throughput)),
            )
            for role in gang.roles:
                key += role.name, self._census.repelling(gang, role), self._census.marks(gang, role, new=True)
        if gang.flavors:
            key += repr(gang.flavors), *(role.name for role in gang.roles)
        shaped = self._known.get(fixed := tuple(key))
        if shaped is None:
            shaped = self._known[fixed] = self._new(gang, held, mode)
        return shaped

    def _constraints(
        self, gang: Gang, parts: list[tuple[list[int], Piece]], held: Sequence[Holding], fixed: bool
    ) -> Constraints:
        found = Constraints(self._cluster.tree, gang, parts, held, fixed)
        welcomes = [self.kinds.nodes(role)[1] for role in gang.roles]
        found.add_all(self._round.boundary, self._standing.gangs[gang.name].patient, welcomes)
        for number, role in enumerate(gang.roles):
            if (affinity := role.node_affinity) and affinity.preferred:
                costs = selectors.shortfall(self._cluster, affinity, self.kinds.nodes(role)[0])
                if costs.any():
                    found.prefer(number, costs)
        return found

    def _new(self, gang: Gang, held: Sequence[Holding], mode: str) -> Shaped:
        own, stay = self._standing.gangs[gang.name], held if mode == "beside" else ()
        caps = self._queues.caps_of(gang)
        choices = self._flavors.choices(gang, self._standing.flavors(gang.name) if stay else None)
        by_model = bool(gang.throughput) or any(self._queues.caps[cap].model is not None for cap in caps)
        listed: list[tuple[list[int], Piece, Part]] = []
        base = 0
        for number, role in enumerate(gang.roles):
            mine = [holding for holding in held if holding.role == number]
            kept = mine if stay else []
            split = pieces(role, {holding.rank: holding.node for holding in kept})
            lack = max(0, role.minimum - len(kept))
            if mode == "moved":
                split, lack = [Piece(sorted(holding.rank for holding in mine))] if mine else [], len(mine)
            base += lack * (role.milli_gpus or 1)
            pinned = sum(len(piece.ranks) for piece in split if piece.around)
            for piece in split:
                count = (len(piece.ranks) if piece.around else max(0, lack - pinned)) if lack else 0
                part = self._part(gang, number, kept, piece, count, by_model, mode == "moved")
                listed.append(([number], piece, _in_flavors(part, choices)))
        fixed = not stay and mode != "moved" and all(part.count == part.most for _, _, part in listed)
        by_role = gang.affinity or gang.anti_affinity or any(rule.roles for rule in gang.spread)
        labelled = self._census.depths and any(role.labels for role in gang.roles)
        if (
            fixed
            and mode == "new"
            and not by_role
            and not any(one.roles for one in gang.flavors)
            and not labelled
        ):
            listed = self._merged(gang, listed)
        listed.sort(key=lambda entry: (-entry[2].kind.milli, -entry[2].most))
        parts = tuple(part for _, _, part in listed)
        found = self._constraints(gang, [(roles, piece) for roles, piece, _ in listed], stay, fixed)
        has_gpus = any(role.gpus for role in gang.roles)
        watches = tuple(self._watching.watches(gang, found)) if self._census.depths else ()
        shape = Shape(
            parts,
            walked=frozenset(number for number, part in enumerate(parts) if part.kind.gpus or not has_gpus),
            anchors=tuple(holding.node for holding in stay if holding.milli or not has_gpus),
            held_milli=sum(holding.milli for holding in stay),
            base=base,
            ties=tuple(found.ties),
            runs=tuple(found.runs),
            avoids=tuple(found.avoids),
            aparts=tuple(found.aparts),
            watches=watches,
            most_excess=self._most_excess(gang, own),
            balance=gang.topology.balance,
            slowdown=self._slowdown(gang),
            caps=caps,
            choices=choices,
            stage=own.stage,
            queue=self._queues.number[own.queue],
            work=0 if own.state == "running" else own.need or 1000,
            need=own.need,
            plain=not stay and self._plain(parts, found, watches),
        )
        ranks = tuple(
            ((roles[0], piece.ranks), *((role, range(gang.roles[role].replicas)) for role in roles[1:]))
            for roles, piece, _ in listed
        )
        return Shaped(shape, ranks, found.broken)

    def _part(
        self,
        gang: Gang,
        number: int,
        kept: list[Holding],
        piece: Piece,
        count: int,
        by_model: bool,
        moves: bool,
    ) -> Part:
        role, cluster, kinds = gang.roles[number], self._cluster, self.kinds
        kind, one_model = kinds.of(role), bool(role.gpus) and not role.mix_models and len(cluster.models) > 1
        if windows := closing(self._round, gang):
            kind = kinds.outside(kind, windows, np.logical_or.reduce([self._windows[at] for at in windows]))
        if (one_model and (models := self._models_of(kept))) or (
            role.gpus and moves and (models := self.quota_models(gang))
        ):
            kind, one_model = kinds.of_models(kind, models), False
        one_rail = role.locality.rail == "required"
        if one_rail and (rails := self._rails_of(gang, role)) is not None and kept:
            kind, one_rail = kinds.on_rails(kind, rails), False
        one_model &= role.replicas * role.gpus > 1
        variants = kinds.by_model(kind) if role.gpus and (one_model or by_model) else ()
        most, unit = len(piece.ranks), role.slices[0].size if role.slices else 1
        marks = self._census.marks(gang, role, new=True)
        pinned = bool(piece.around)
        return Part(
            kind, count, most, most if pinned else unit, number, pinned, variants, one_model, one_rail, marks
        )

    def _models_of(self, held: list[Holding]) -> frozenset[int]:
        cluster, models = self._cluster, set()
        for holding in held:
            layout = cluster.layouts[cluster.layout[holding.node]]
            for gpu in bits(holding.devices & layout.full) if holding.named else ():
                own = cluster.models.index(layout.models[gpu.bit_length() - 1]) if layout.mixed else None
                models.add(int(cluster.model[holding.node]) if own is None else own)
        return frozenset(models)

    def _rails_of(self, gang: Gang, role: Role) -> frozenset[str] | None:
        cluster = self._cluster
        for pod in sorted(self._standing.gangs[gang.name].held, key=lambda pod: pod.index):
            if pod.role == role.name and pod.nics:
                layout: int = cluster.layout.item(cluster.number[pod.node])
                return cluster.layouts[layout].rails(sum(cluster.bits[layout][nic] for nic in pod.nics))
        return None

    def _merged(
        self, gang: Gang, listed: list[tuple[list[int], Piece, Part]]
    ) -> list[tuple[list[int], Piece, Part]]:
        """Roles that nothing tells apart are one part, so that a master and its workers are placed as one."""
        merged: dict[Hashable, tuple[list[int], Piece, Part]] = {}
        for roles, piece, part in listed:
            role = gang.roles[roles[0]]
            wishes = role.node_affinity and role.node_affinity.preferred
            own = role.slices or role.topology.required or role.topology.preferred or part.one_rail or wishes
            key = roles[0] if own or part.by_model or self.kinds.nodes(role)[1] is not None else part.kind
            if key in merged:
                earlier, piece, first = merged[key]
                total = first.count + part.count
                roles, part = earlier + roles, replace(first, count=total, most=total)
            merged[key] = roles, piece, part
        return list(merged.values())

    def _plain(self, parts: tuple[Part, ...], found: Constraints, watches: tuple[Watch, ...]) -> bool:
        node = self._cluster.tree.node
        return (
            not found.aparts
            and not any(part.one_rail for part in parts)
            and all(len(tie.parts) == len(parts) and tie.depth <= node for tie in found.ties)
            and all(run.depth <= node for run in found.runs)
            and all(
                watch.hard and watch.sort != "spread" and len(watch.parts) == len(parts) for watch in watches
            )
        )

    def _most_excess(self, gang: Gang, own: GangStanding) -> int | None:
        return self._standing.patient_excess(gang) if own.patient and not gang.topology.preferred else None

    def _slowdown(self, gang: Gang) -> tuple[Fraction, ...]:
        best = max(gang.throughput.values(), default=0)
        speeds = (gang.throughput.get(model or "", 0) for model in self._cluster.models)
        return tuple(1 - Fraction(str(speed)) / Fraction(str(best)) for speed in speeds) if best else ()
