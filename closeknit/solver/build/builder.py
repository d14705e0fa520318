"""Build the problem, and keep the names that lead back from it to the round."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import replace
from typing import Self

import numpy as np

from closeknit.models import Gang, Role
from closeknit.models.document import once_each
from closeknit.solver.build.flavors import held_flavors
from closeknit.solver.build.missing_pods import spares
from closeknit.solver.build.quota_status import QuotaStatuses
from closeknit.solver.build.running import HeldPods
from closeknit.solver.build.spare_nodes import spare_nodes
from closeknit.solver.build.specs import GangSpecs, Purpose, Ranks
from closeknit.solver.build.user_rules import domain_caps
from closeknit.solver.problem.cluster import ClusterData
from closeknit.solver.problem.data import GangData, HeldPod, ProblemData, ReservationData
from closeknit.solver.problem.specs import GangSpec
from closeknit.solver.problem.user_rules import GangRuleData
from closeknit.solver.rules import reservations
from closeknit.solver.rules.nodes import clear_for, closes_in
from closeknit.state.standing import Standing


def _pods(roles: tuple[Role, ...]) -> int:
    return sum(role.replicas for role in roles)


def _most_milli(roles: tuple[Role, ...]) -> int:
    return max(1000, sum(role.replicas * role.milli_gpus for role in roles))


class ProblemBuilder:
    def __init__(
        self, standing: Standing, cluster: ClusterData, earlier: Self | None = None, more: Iterable[str] = ()
    ) -> None:
        """`more` are resources to count though no role asks for them."""
        round = standing.round
        self.round, self.cluster, self.standing = round, cluster, standing
        self.gangs: list[Gang] = []
        """Those that a plan may change, by number."""
        self.ranks: dict[tuple[int, bool], Ranks] = {}
        """By gang, and by whether it is placed from scratch in place of its held pods."""
        occupants = standing.known.values()
        self._pods, self._slowdown = once_each(_pods), round.slowdown_of()
        asked = {name for gang in occupants for role in gang.roles for name in role.resources}
        self._resources = resources = sorted(asked.union(more))
        self._specs: GangSpecs = GangSpecs(standing, cluster, resources, earlier._specs if earlier else None)
        census, self._queues = self._specs.census, self._specs.queues
        self._quotas = QuotaStatuses(standing, self._queues.number)
        self.pod_types = self._specs.pod_types
        running = HeldPods(cluster, self.pod_types, census, resources, standing.user_rules)
        self._held = held = {
            gang.name: running.add(gang, standing.gangs[gang.name].held)
            for gang in occupants
            if gang.placement
        }
        shares = running.settle(held.values())
        if standing.forecast or round.reservations or any(own.starving for own in standing.gangs.values()):
            for name, pods in held.items():
                running.note_end(
                    pods, standing.known[name].duration, standing.remaining(standing.known[name])
                )
        starting = [gang for gang in round.gangs if standing.gangs[gang.name].state != "running"]
        self._evicts = bool(starting)
        # No more GPUs move than start.
        most = sum(map(once_each(_most_milli), [gang.roles for gang in starting]))
        self._move_budget = min(1000 * round.move_budget(), most)
        self._budgets = round.eviction_budgets()
        gangs = [data for gang in round.gangs if (data := self._data(gang, held.get(gang.name)))]
        problem = ProblemData(
            tree=cluster.tree,
            layouts=cluster.layouts,
            layout=cluster.layout,
            models=cluster.models,
            model=cluster.model,
            memory=cluster.gpu_memory,
            resources=resources,
            capacity=[cluster.capacity(name) for name in resources],
            spare=[np.array(left, np.int64) for left in running.spare],
            free=running.free,
            shares=shares,
            idle=running.idle(),
            tallies=census.tallies,
            tally_depth=census.depths,
            gangs=gangs,
            queues=self._queues.queues,
            fairness=standing.fairness,
            caps=self._queues.caps,
            budgets=[budget.pods for budget in self._budgets],
            move_budget=self._move_budget,
            busy_until=np.array(running.busy_until, float),
            known_until=np.array(running.known_until, float),
            closes_in=closes_in(round, cluster),
            looks_ahead=standing.forecast is not None,
            follows_others=round.history is not None or any(one.tentative for one in round.reservations),
            protections=tuple(self._quotas.protections),
            spare_nodes=spare_nodes(standing.aside, cluster, self.gangs),
            domain_caps=tuple(domain_caps(standing.user_rules, cluster, held.values())),
            gang_rules=self._gang_rules(),
        )
        self.problem = replace(problem, reservations=self._reservations(problem))

    def with_nothing_aside(self, number: int) -> GangSpec:
        """A gang's spec, if no node were set aside from it."""
        return self._specs.unbarred(self.gangs[number], self.problem.gangs[number].held)

    def once_old_enough(self, young: Iterable[Gang], problem: ProblemData) -> ProblemData:
        """Its problem, were these running gangs past `minRuntime`. Each gang keeps its number."""
        other, gangs = copy(self), list(problem.gangs)
        other.gangs, other.ranks = list(self.gangs), {}
        numbers = {data.name: number for number, data in enumerate(gangs)}
        for gang in young:
            if data := other._data(gang, self._held[gang.name], is_old_enough=True):
                gangs.append(data)
                if gang.name in numbers:  # it was there already, since it may grow
                    gangs[numbers[gang.name]] = gangs.pop()
                    other.gangs.pop()
        protections = tuple(self._quotas.protections)
        return replace(problem, gangs=gangs, protections=protections, gang_rules=other._gang_rules())

    def _gang_rules(self) -> tuple[GangRuleData, ...]:
        rules = self.standing.user_rules.gang_rules
        return tuple(GangRuleData(one, self.gangs, self.cluster.nodes) for one in rules)

    def _data(self, gang: Gang, held: list[HeldPod] | None, is_old_enough: bool = False) -> GangData | None:
        own, number = self.standing.gangs[gang.name], len(self.gangs)
        lacks, evictable = self._pods(gang.roles) > len(own.held), False
        if own.held:
            light = gang.movable and (own.held_gpus or 1000) <= self._move_budget
            is_old_enough = is_old_enough or own.past_min_runtime
            evictable = self._evicts and is_old_enough and (gang.preemptible or light)
            if not held:  # all its pods are on nodes without a machine
                return None
            if len(held) == self._pods(gang.roles) and not evictable:
                return None
        if gang.hold and not (own.state == "running" and evictable and gang.preemptible):
            return None
        data = GangData(
            *(gang.name, None, own.stage, own.turn, self._queues.number[own.queue], own.state, own.starving),
            *(gang.waited, gang.duration, gang.preemptible and self.round.allows_evictions()),
            preempts=gang.preempts and not own.backs_off,
            backs_off=own.backs_off,
            patience=self.standing.patience_left(gang) if own.patient else 0,
            remaining=self.standing.remaining(gang),
        )
        if self.standing.forecast and own.state == "waiting":
            data.slowdown, data.clear_for = self.priced_slowdown(gang), clear_for(self.round, gang)
        if self.round.queues:
            data.quota = self._quotas.of(gang, evictable and gang.preemptible)
        if self._queues.caps:
            data.caps = self._queues.caps_of(gang)
        if gang.flavors and held:
            data.flavors = held_flavors(gang, self.standing.flavors(gang.name), self._resources)
        if lacks and not gang.hold:
            purpose: Purpose = "beside" if held else "new"
            data.spec, self.ranks[number, False] = self._specs.of(gang, purpose, held or ())
        if held:
            self._add_held(data, number, gang, held, evictable)
        self.gangs.append(gang)
        return data

    def priced_slowdown(self, gang: Gang) -> Sequence[float]:
        """A patience that is stated stands in place of the price, and a starving gang takes any place."""
        if gang.waited >= self.round.options.starvation_after or self.round.options.has_patience_stated(gang):
            return ()
        return self._slowdown if gang.slowdown is None else self.round.slowdown_of(gang)

    def _add_held(
        self, data: GangData, number: int, gang: Gang, held: list[HeldPod], evictable: bool
    ) -> None:
        data.held, data.preemptible = tuple(held), evictable and gang.preemptible
        data.unsaved_minutes = gang.unsaved_minutes if data.preemptible else 0
        for at, budget in enumerate(self._budgets):
            if names := gang.matching(budget.selector):
                roles = frozenset(n for n, role in enumerate(gang.roles) if role.name in names)
                data.budgets += ((at, roles),)
        for at, role in enumerate(gang.roles) if data.preemptible else ():
            positions = {one.rank: position for position, one in enumerate(held) if one.role == at}
            data.minimum += min(len(positions), role.minimum) * role.milli_gpus
            if data.state == "running" and len(positions) > role.minimum:
                data.spares += (spares(role, positions),)
        if data.state == "overdue":
            data.full_spec, self.ranks[number, True] = self._specs.of(gang, "afresh")
        elif evictable and gang.movable and data.state == "running" and self._may_move(gang, data):
            data.full_spec, self.ranks[number, True] = self._specs.of(gang, "moved", held)
        whole = data.full_spec
        if whole and (whole.same_domains or whole.slices or whole.node_preferences or whole.anti_affinities):
            data.broken_preferences = self._specs.broken_by(gang, held)

    def _may_move(self, gang: Gang, data: GangData) -> bool:
        if gang.hold or len(self._specs.quota_models(gang)) > 1:
            return False
        for number, role in enumerate(gang.roles):
            ranks = [pod.rank for pod in data.held if pod.role == number] if role.slices else []
            size = role.slices[0].size if ranks else 1
            if len({rank // size for rank in ranks}) * size > len(ranks):  # one of its slices is incomplete
                return False
        return (data.milli or 1000) <= self._move_budget

    def _reservations(self, problem: ProblemData) -> tuple[ReservationData, ...]:
        if not self.round.reservations:
            return ()
        waiting = {gang.name: at for at, gang in enumerate(problem.gangs) if gang.state != "running"}
        return tuple(
            reservations.reservation_of(problem, waiting[stated.gang], self.cluster.named(stated.nodes))
            for stated in self.round.reservations
            if stated.gang in waiting and stated.lasts and self.cluster.named(stated.nodes).any()
        )
