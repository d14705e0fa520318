"""Build the index, and keep the names that lead back from it to the round."""

from dataclasses import replace
from typing import Self

import numpy as np

from closeknit.check.standing import Standing
from closeknit.models import Gang, Round
from closeknit.solver.index import Hold, Holding, Index, Member
from closeknit.solver.indexing.census import Census
from closeknit.solver.indexing.cluster import Cluster
from closeknit.solver.indexing.flavors import held_flavors
from closeknit.solver.indexing.pieces import spares
from closeknit.solver.indexing.queues import Queues
from closeknit.solver.indexing.running import Running
from closeknit.solver.indexing.shaping import Ranks, Shapes
from closeknit.solver.indexing.titles import Titles
from closeknit.solver.rules import reservations


class Indexer:
    def __init__(
        self, round: Round, cluster: Cluster, standing: Standing, earlier: Self | None = None
    ) -> None:
        self.round, self.cluster, self.standing = round, cluster, standing
        self.gangs: list[Gang] = []
        """Those that a plan may change, by number."""
        self.ranks: dict[tuple[int, bool], Ranks] = {}
        """By gang, and by whether it is placed from scratch in place of its held pods."""
        resources = sorted({name for gang in round.gangs for role in gang.roles for name in role.resources})
        self._resources = resources
        census = Census(round, cluster.tree)
        self._queues = Queues(round, standing, cluster, resources)
        self._titles = Titles(standing, self._queues.number)
        shapes = earlier._shapes if earlier else None
        self._shapes: Shapes = Shapes(round, standing, cluster, resources, census, self._queues, shapes)
        self.kinds = self._shapes.kinds
        running = Running(cluster, self.kinds, census, resources)
        timed = bool(round.reservations) or any(own.starving for own in standing.gangs.values())
        held = {gang.name: running.add(gang, gang.placement, timed) for gang in round.gangs if gang.placement}
        shares = running.settle(held.values())
        starting = [gang for gang in round.gangs if standing.gangs[gang.name].state != "running"]
        self._evicts = bool(starting)
        # No more GPUs move than start.
        most = sum(max(1000, sum(r.replicas * r.milli_gpus for r in gang.roles)) for gang in starting)
        self._move_budget = min(1000 * round.options.move_budget, most)
        members = [member for gang in round.gangs if (member := self._member(gang, held.get(gang.name)))]
        index = Index(
            *(
                cluster.tree,
                cluster.layouts,
                cluster.layout,
                cluster.models,
                cluster.model,
                cluster.gpu_memory,
            ),
            resources=resources,
            capacity=[cluster.capacity(name) for name in resources],
            spare=[np.array(left, np.int64) for left in running.spare],
            free=running.free,
            shares=shares,
            idle=running.idle(),
            tallies=census.tallies,
            tally_depth=census.depths,
            gangs=members,
            queues=self._queues.shares,
            fairness=standing.fairness,
            caps=self._queues.caps,
            budgets=[budget.pods for budget in round.disruption_budgets],
            move_budget=self._move_budget,
            busy_until=running.busy_until,
            known_until=running.known_until,
            guarantees=tuple(self._titles.guarantees),
        )
        self.index = replace(index, holds=self._holds(index))

    def _member(self, gang: Gang, held: list[Holding] | None) -> Member | None:
        own, number = self.standing.gangs[gang.name], len(self.gangs)
        light = gang.movable and (own.held_gpus or 1000) <= self._move_budget
        evictable = self._evicts and own.seasoned and (gang.preemptible or light)
        if held and len(held) == sum(role.replicas for role in gang.roles) and not evictable:
            return None
        if gang.hold and not (own.state == "running" and evictable and gang.preemptible):
            return None
        if not held and own.held:  # all its pods are on nodes without a machine
            return None
        member = Member(
            *(gang.name, None, own.stage, own.turn, self._queues.number[own.queue], own.state, own.starving),
            *(gang.waited, gang.duration, gang.preemptible),
            preempts=gang.preempts and not own.backs_off,
            backs_off=own.backs_off,
            patience=self.standing.patience_left(gang) if own.patient else 0,
        )
        if self.round.queues:
            member.title = self._titles.of(gang, evictable and gang.preemptible)
        if self._queues.caps:
            member.caps = self._queues.caps_of(gang)
        if gang.flavors and held:
            member.flavors = held_flavors(gang, self.standing.flavors(gang.name), self._resources)
        if not gang.hold and len(own.held) < sum(role.replicas for role in gang.roles):
            member.shape, self.ranks[number, False], _ = self._shapes.asked(gang, held or ())
        if held:
            self._add_held(member, number, gang, held, evictable)
        self.gangs.append(gang)
        return member

    def _add_held(
        self, member: Member, number: int, gang: Gang, held: list[Holding], evictable: bool
    ) -> None:
        member.held, member.preemptible = tuple(held), evictable and gang.preemptible
        for at, budget in enumerate(self.round.disruption_budgets):
            if names := gang.matching(budget.selector):
                member.budgets += (
                    (at, frozenset(n for n, role in enumerate(gang.roles) if role.name in names)),
                )
        for at, role in enumerate(gang.roles) if member.preemptible else ():
            positions = {one.rank: position for position, one in enumerate(held) if one.role == at}
            member.minimum += min(len(positions), role.minimum) * role.milli_gpus
            if member.state == "running" and len(positions) > role.minimum:
                member.spares += (spares(role, positions),)
        if member.state == "overdue":
            member.whole, self.ranks[number, True], _ = self._shapes.afresh(gang)
        elif evictable and gang.movable and member.state == "running" and self._may_move(gang, member):
            member.whole, self.ranks[number, True], _ = self._shapes.moved(gang, held)
        whole = member.whole
        if whole and (whole.ties or whole.runs or whole.avoids or whole.aparts):
            member.broken_preferences = self._shapes.broken_by(gang, held)

    def _may_move(self, gang: Gang, member: Member) -> bool:
        if gang.hold or len(self._shapes.quota_models(gang)) > 1:
            return False
        for number, role in enumerate(gang.roles):
            ranks = [holding.rank for holding in member.held if holding.role == number] if role.slices else []
            if ranks and len({rank // role.slices[0].size for rank in ranks}) * role.slices[0].size > len(
                ranks
            ):
                return False
        return (member.milli or 1000) <= self._move_budget

    def _holds(self, index: Index) -> tuple[Hold, ...]:
        if not self.round.reservations:
            return ()
        waiting = {member.name: at for at, member in enumerate(index.gangs) if member.state != "running"}
        return tuple(
            reservations.hold(index, waiting[stated.gang], self.cluster.named(stated.nodes))
            for stated in self.round.reservations
            if stated.gang in waiting and stated.lasts and self.cluster.named(stated.nodes).any()
        )
