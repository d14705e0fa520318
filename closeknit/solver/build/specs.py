"""Work out each spec once."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Literal, NamedTuple, Self

import numpy as np

from closeknit.models import Gang, Role
from closeknit.models.document import once_each
from closeknit.solver.build.census import PodCensus
from closeknit.solver.build.constraints import GangConstraints, SetOfRoles
from closeknit.solver.build.flavors import FlavorTable
from closeknit.solver.build.inter_gang import InterGangRules
from closeknit.solver.build.missing_pods import MissingPods, missing_pods
from closeknit.solver.build.pod_types import PodTypes
from closeknit.solver.build.queues import QueueTable
from closeknit.solver.problem.cluster import ClusterData
from closeknit.solver.problem.data import HeldPod
from closeknit.solver.problem.devices.layout import bits
from closeknit.solver.problem.modes import in_pool
from closeknit.solver.problem.specs import FlavorChoiceData, GangSpec, InterGangConstraint, PodSet
from closeknit.solver.rules.nodes import closing_windows, preferred_weight_lost
from closeknit.state.gangs.standing import GangStanding
from closeknit.state.standing import Standing

Ranks = tuple[tuple[tuple[int, Sequence[int]], ...], ...]
"""For each pod set, (role, ranks) in the order in which its pods fill them."""
Purpose = Literal["new", "beside", "afresh", "moved"]
"""The first pods of a gang, more beside its held pods, a new start after its timeout, or a move."""
_ANY_MODEL = frozenset[int]()


class BuiltSpec(NamedTuple):
    spec: GangSpec
    ranks: Ranks


def _in_flavors(pod_set: PodSet, choices: tuple[FlavorChoiceData, ...]) -> PodSet:
    for pool in (choice.any for choice in choices if pod_set.role in choice.roles):
        by_model = tuple(in_pool(pod_type, pool) for pod_type in pod_set.by_model)
        pod_set = replace(pod_set, pod_type=in_pool(pod_set.pod_type, pool), by_model=by_model)
    return pod_set


def _roles_key(pod_types: PodTypes, roles: tuple[Role, ...]) -> list[Hashable]:
    key: list[Hashable] = []
    for role in roles:
        key += pod_types.of(role), role.replicas, role.min_replicas, role.slices, role.mix_models
        key += role.topology.required, role.topology.preferred
    return key


class GangSpecs:
    def __init__(
        self, standing: Standing, cluster: ClusterData, resources: list[str], earlier: Self | None
    ) -> None:
        """It takes over what was worked out for an earlier round, if their numbers mean the same."""
        self._round = round = standing.round
        self._standing, self._cluster = standing, cluster
        self.census = census = PodCensus(round, cluster.tree)
        self.queues = queues = QueueTable(standing, cluster, resources)
        self._windows = [cluster.named(window.nodes) for window in round.maintenance]
        self._numbering: tuple[object, ...] = (
            *(cluster, resources, list(census.numbers), [window.nodes for window in round.maintenance]),
            [(queue.name, queue.line) for queue in queues.queues],
            [(cap.queue, cap.name, cap.model, cap.resource, cap.flavor) for cap in queues.caps],
        )
        earlier = earlier if earlier and earlier._numbering == self._numbering else None
        self.pod_types: PodTypes = earlier.pod_types if earlier else PodTypes(cluster, resources)
        self._flavors: FlavorTable = earlier._flavors if earlier else FlavorTable(cluster, resources)
        self._known: dict[Hashable, BuiltSpec] = earlier._known if earlier else {}
        self._inter_gang = InterGangRules(cluster, census, self.pod_types)
        self._roles_key = once_each(partial(_roles_key, self.pod_types))

    def quota_models(self, gang: Gang) -> frozenset[int]:
        """Of a running gang, the models that a move must keep it on, for its quota's sake."""
        if not self._standing.counts_models:
            return _ANY_MODEL
        return frozenset(
            map(self._cluster.models.index, self._standing.protections.models.get(gang.name, ()))
        )

    def broken_by(self, gang: Gang, held: Sequence[HeldPod]) -> int:
        """The preferences that held pods break."""
        return self._constraints(gang, [], held, False).broken

    def of(self, gang: Gang, purpose: Purpose, held: Sequence[HeldPod] = ()) -> BuiltSpec:
        """Alike gangs share it, unless they hold only some of their pods."""
        barred = self._standing.aside.barred(gang.name)
        if held and len(held) < sum(role.replicas for role in gang.roles):
            return self._new(gang, held, purpose, barred)
        own = self._standing.gangs[gang.name]
        key: list[Hashable] = [purpose, own.stage, own.queue, own.patient, own.need, gang.preemptible]
        key += gang.preempts, own.backs_off, self.quota_models(gang), self._max_excess(gang, own)
        key += barred, gang.spares and gang.name, *vars(gang.topology).values()
        key += self._roles_key(gang.roles)
        if self._windows or self.census.depths or gang.affinity or gang.anti_affinity or gang.throughput:
            key.append(closing_windows(self._round, gang))
            key.append(repr((gang.affinity, gang.anti_affinity, gang.spread, gang.throughput)))
            for role in gang.roles:
                key += role.name, self.census.repelling(gang, role)
                key.append(self.census.tallies_of(gang, role, new=True))
        if gang.flavors:
            key += repr(gang.flavors), *(role.name for role in gang.roles)
        if (rules := self._standing.user_rules).caps or rules.gang_rules:
            key += bool(rules.gang_rules) and gang.name, *(rules.loads(gang, role) for role in gang.roles)
        built = self._known.get(fixed := tuple(key))
        if built is None:
            built = self._known[fixed] = self._new(gang, held, purpose, barred)
        return built

    def unbarred(self, gang: Gang, held: Sequence[HeldPod]) -> GangSpec:
        return self._new(gang, held, "beside" if held else "new", frozenset()).spec

    def _constraints(
        self, gang: Gang, sets: list[SetOfRoles], held: Sequence[HeldPod], fixed: bool
    ) -> GangConstraints:
        found = GangConstraints(self._cluster.tree, gang, sets, held, fixed)
        welcomes = [self.pod_types.nodes(role)[1] for role in gang.roles]
        found.add_all(self._round.boundary, self._standing.gangs[gang.name].patient, welcomes)
        for number, role in enumerate(gang.roles):
            if (affinity := role.node_affinity) and affinity.preferred:
                costs = preferred_weight_lost(self._cluster, affinity, self.pod_types.nodes(role)[0])
                if costs.any():
                    found.prefer(number, costs)
        return found

    def _new(
        self, gang: Gang, held: Sequence[HeldPod], purpose: Purpose, barred: frozenset[str]
    ) -> BuiltSpec:
        own, stay = self._standing.gangs[gang.name], held if purpose == "beside" else ()
        choices = self._flavors.choices(gang, self._standing.flavors(gang.name) if stay else None)
        listed: list[SetOfRoles] = []
        base = 0
        for number, role in enumerate(gang.roles):
            mine = [pod for pod in held if pod.role == number]
            kept = mine if stay else []
            split = missing_pods(role, {pod.rank: pod.node for pod in kept})
            lack = max(0, role.minimum - len(kept))
            if purpose == "moved":
                split, lack = [MissingPods(sorted(pod.rank for pod in mine))] if mine else [], len(mine)
            base += lack * (role.milli_gpus or 1)
            pinned = sum(len(missing.ranks) for missing in split if missing.around)
            for missing in split:
                count = (len(missing.ranks) if missing.around else max(0, lack - pinned)) if lack else 0
                pod_set = self._pod_set(gang, number, kept, missing, count, purpose == "moved", barred)
                listed.append(SetOfRoles([number], missing, _in_flavors(pod_set, choices)))
        fixed = not stay and purpose != "moved" and all(one.count == one.most for _, _, one in listed)
        if fixed and purpose == "new" and not self._names_roles(gang):
            listed = self._merged(gang, listed)
        listed.sort(key=lambda one: (-one.pod_set.pod_type.milli, -one.pod_set.most))
        pod_sets = tuple(one.pod_set for one in listed)
        found = self._constraints(gang, listed, stay, fixed)
        has_gpus = any(role.gpus for role in gang.roles)
        inter_gang = tuple(self._inter_gang.inter_gang(gang, found)) if self.census.depths else ()
        spec = GangSpec(
            pod_sets,
            networked=frozenset(at for at, one in enumerate(pod_sets) if one.pod_type.gpus or not has_gpus),
            anchors=tuple(pod.node for pod in stay if pod.milli or not has_gpus),
            held_milli=sum(pod.milli for pod in stay),
            base=base,
            same_domains=tuple(found.same_domains),
            slices=tuple(found.slices),
            node_preferences=tuple(found.node_preferences),
            anti_affinities=tuple(found.anti_affinities),
            inter_gang=inter_gang,
            max_excess=self._max_excess(gang, own),
            balance=gang.topology.balance,
            slowdown=self._slowdown(gang),
            caps=self.queues.caps_of(gang),
            choices=choices,
            stage=own.stage,
            queue=self.queues.number[own.queue],
            work=0 if own.state == "running" else own.need or 1000,
            need=own.need,
            plain=not stay and self._plain(pod_sets, found, inter_gang),
        )
        ranks = tuple(
            ((roles[0], missing.ranks), *((role, range(gang.roles[role].replicas)) for role in roles[1:]))
            for roles, missing, _ in listed
        )
        return BuiltSpec(spec, ranks)

    def _names_roles(self, gang: Gang) -> bool:
        """Whether some rule may treat its roles differently, however alike their pods are."""
        by_role = gang.affinity or gang.anti_affinity or any(rule.roles for rule in gang.spread)
        labelled = self.census.depths and any(role.labels for role in gang.roles)
        return bool(by_role or labelled or any(choice.roles for choice in gang.flavors))

    def _pod_set(
        self,
        gang: Gang,
        number: int,
        kept: list[HeldPod],
        missing: MissingPods,
        count: int,
        moves: bool,
        barred: frozenset[str],
    ) -> PodSet:
        role, cluster, pod_types, caps = gang.roles[number], self._cluster, self.pod_types, self.queues.caps
        pod_type = pod_types.of(role)
        if loads := self._standing.user_rules.loads(gang, role):
            pod_type = pod_types.loading(pod_type, loads)
        one_model = bool(role.gpus) and not role.mix_models and len(cluster.models) > 1
        if windows := closing_windows(self._round, gang):
            closed = np.logical_or.reduce([self._windows[at] for at in windows])
            pod_type = pod_types.outside(pod_type, windows, closed)
        if barred and role.gpus:
            pod_type = pod_types.barred_from(pod_type, barred)
        models = self._models_of(kept) if one_model else None
        if models := models or (self.quota_models(gang) if role.gpus and moves else None):
            pod_type, one_model = pod_types.of_models(pod_type, models), False
        one_rail = role.locality.rail == "required"
        if one_rail and (rails := self._rails_of(gang, role)) is not None and kept:
            pod_type, one_rail = pod_types.on_rails(pod_type, rails), False
        one_model &= role.replicas * role.gpus > 1
        by_model = gang.throughput or any(caps[at].model is not None for at in self.queues.caps_of(gang))
        variants = pod_types.by_model(pod_type) if role.gpus and (one_model or by_model) else ()
        most, pinned = len(missing.ranks), bool(missing.around)
        unit = most if pinned else role.slices[0].size if role.slices else 1
        tallies = self.census.tallies_of(gang, role, new=True)
        return PodSet(pod_type, count, most, unit, number, pinned, variants, one_model, one_rail, tallies)

    def _models_of(self, held: list[HeldPod]) -> frozenset[int]:
        cluster, models = self._cluster, set()
        for held_pod in held:
            layout = cluster.layouts[cluster.layout[held_pod.node]]
            for gpu in bits(held_pod.devices & layout.full) if held_pod.named else ():
                own = cluster.models.index(layout.models[gpu.bit_length() - 1]) if layout.mixed else None
                models.add(int(cluster.model[held_pod.node]) if own is None else own)
        return frozenset(models)

    def _rails_of(self, gang: Gang, role: Role) -> frozenset[str] | None:
        cluster = self._cluster
        for pod in sorted(self._standing.gangs[gang.name].held, key=lambda pod: pod.index):
            if pod.role == role.name and pod.nics:
                layout: int = cluster.layout.item(cluster.number[pod.node])
                return cluster.layouts[layout].rails(sum(cluster.bits[layout][nic] for nic in pod.nics))
        return None

    def _merged(self, gang: Gang, listed: list[SetOfRoles]) -> list[SetOfRoles]:
        """Roles that nothing tells apart are one pod set, so a master and its workers are placed as one."""
        merged: dict[Hashable, SetOfRoles] = {}
        for roles, missing, pod_set in listed:
            role = gang.roles[roles[0]]
            has_levels = role.slices or role.topology.required or role.topology.preferred
            prefers_nodes = role.node_affinity and role.node_affinity.preferred
            is_apart = has_levels or prefers_nodes or pod_set.one_rail or pod_set.by_model
            key = roles[0] if is_apart or self.pod_types.nodes(role)[1] is not None else pod_set.pod_type
            if key in merged:
                earlier, missing, first = merged[key]
                total = first.count + pod_set.count
                roles, pod_set = earlier + roles, replace(first, count=total, most=total)
            merged[key] = SetOfRoles(roles, missing, pod_set)
        return list(merged.values())

    def _plain(
        self, pod_sets: Sequence[PodSet], own: GangConstraints, others: Iterable[InterGangConstraint]
    ) -> bool:
        node, every = self._cluster.tree.node, len(pod_sets)
        return (
            not own.anti_affinities
            and not any(pod_set.one_rail for pod_set in pod_sets)
            and all(len(rule.pod_sets) == every and rule.depth <= node for rule in own.same_domains)
            and all(rule.depth <= node for rule in own.slices)
            and all(rule.hard and rule.kind != "spread" and len(rule.pod_sets) == every for rule in others)
        )

    def _max_excess(self, gang: Gang, own: GangStanding) -> int | None:
        return self._standing.patient_excess(gang) if own.patient and not gang.topology.preferred else None

    def _slowdown(self, gang: Gang) -> tuple[Fraction, ...]:
        best = max(gang.throughput.values(), default=0)
        speeds = (gang.throughput.get(model or "", 0) for model in self._cluster.models)
        return tuple(1 - Fraction(str(speed)) / Fraction(str(best)) for speed in speeds) if best else ()
