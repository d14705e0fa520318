"""The facts of a round that no plan changes. GPUs are in thousandths."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property

from closeknit.models import Gang, Queue, Round
from closeknit.models.gang import Selector
from closeknit.models.steps import WITHIN_QUOTA
from closeknit.models.user_rules import UserRule
from closeknit.state.aside import SetAside
from closeknit.state.cluster.hardware import Hardware
from closeknit.state.cluster.selection import closed
from closeknit.state.forecast import forecast_of, gpus_of
from closeknit.state.gangs.flavors import Given, given
from closeknit.state.gangs.patience import BetterPlaces
from closeknit.state.gangs.standing import gang_standings
from closeknit.state.queues.fair_shares import share_out
from closeknit.state.queues.limits import Caps, Used
from closeknit.state.queues.preemption_policy import Contender, refusal
from closeknit.state.queues.protected_gpus import ProtectedGpus, Protections, QuotaClaim
from closeknit.state.queues.tree import BorrowedQuota, QueueStanding, borrowed_quota, by_model, queue_tree
from closeknit.state.queues.within_quota import within_quota
from closeknit.state.user_rules import UserRules


class Standing:
    def __init__(
        self, round: Round, hardware: Hardware | None = None, rules: Sequence[UserRule] = ()
    ) -> None:
        """`hardware` may be that of an earlier round with the same cluster."""
        self.round, self.hardware = round, hardware or Hardware(round)
        self.cluster, self.slots = self.hardware.cluster, self.hardware.slots
        self.user_rules = UserRules(rules, round)
        self.known = {gang.name: gang for gang in round.occupants()}
        self.gangs = gang_standings(round, self.known)
        self.forecast = forecast = forecast_of(round)
        for name, own in self.gangs.items() if round.history else ():
            if own.starving and forecast:
                gang = self.known[name]
                own.turn = *own.turn[:2], -forecast.seniority(gang.waited, forecast.of(gang), gpus_of(gang))
        self.used_queues = dict.fromkeys([standing.queue for standing in self.gangs.values()])
        self.fairness = len(self.used_queues) > 1
        """False if all gangs are in one queue."""
        stated = (amount for queue in round.queues for amount in (queue.quota, queue.limit))
        self.counts_models = any(isinstance(amount, dict) for amount in stated)
        for name, own in self.gangs.items():
            if own.patient:
                own.patient = self._better_places.can_come(self.known[name])
        if any(queue.quota is not None for queue in round.queues):
            for gang, models in within_quota(self._counted, self.gangs, self.queues):
                self.gangs[gang.name].put_within_quota(models)

    @cached_property
    def aside(self) -> SetAside:
        return SetAside(self.round, self.hardware, self.known, self.gangs)

    @cached_property
    def _counted(self) -> list[Gang]:
        """The gangs that wait or are broken, and might fit."""
        asking = (gang for gang in self.known.values() if self.gangs[gang.name].state != "running")
        return [gang for gang in asking if not self.slots.plainly_cannot_fit(gang)]

    @cached_property
    def least_needs(self) -> dict[str, int]:
        """For each queue, the smallest need of a gang under it that would reclaim if it were within quota."""
        least: dict[str, int] = {}
        for gang in self._counted:
            own = self.gangs[gang.name]
            for name in self.queues[own.queue].line if own.need and gang.preempts else ():
                least[name] = min(own.need, least.get(name, own.need))
        return least

    @cached_property
    def _by_model(self) -> dict[str, Counter[str | None]]:
        gangs = self.gangs.items() if self.counts_models else ()
        sites = self.cluster.sites
        return {name: by_model(self.known[name], own.held, sites) for name, own in gangs if own.held}

    @cached_property
    def caps(self) -> Caps:
        return Caps(self.round.queues, self.cluster.sites, self.known.values())

    @cached_property
    def used(self) -> Used:
        """Of each of the `caps`."""
        return self.caps.held_by(self.known.values())

    def flavors(self, gang: str) -> Given:
        """Those of the pods that it holds."""
        return given(self.known[gang], self.gangs[gang].held, self.cluster.sites)

    def models(self, gang: str) -> frozenset[str | None]:
        """Those of the GPUs that it holds, if some queue counts by model."""
        return frozenset(self._by_model.get(gang, ()))

    @cached_property
    def queues(self) -> dict[str, QueueStanding]:
        """Every queue that is listed or used. A round without queues seldom reads it."""
        queues = queue_tree(self.round.queues, self.used_queues)
        for gang in self.known.values():
            standing = self.gangs[gang.name]
            own = queues[standing.queue]
            own.own_held += standing.held_gpus
            wanted = sum([role.replicas * role.milli_gpus for role in gang.roles])
            in_vain = wanted > standing.held_gpus and self.slots.plainly_cannot_fit(gang)
            own.own_demand += standing.held_gpus if in_vain else wanted
            if models := self._by_model.get(gang.name):
                for name in own.line:
                    queues[name].held_by_model.update(models)
        for own in queues.values():
            for name in own.line:
                queues[name].held += own.own_held
        usable = sum([site.layout.count for site in self.cluster.sites.values() if not closed(site)])
        share_out(queues, 1000 * usable)
        return queues

    def matching(self, selector: Selector) -> list[str]:
        """The gangs of which some role has all these labels."""
        labelled = (self._labelled.get(label, []) for label in selector.items())
        fewest = min(labelled, key=len, default=self.known)
        return [name for name in fewest if self.known[name].matching(selector)]

    @cached_property
    def _labelled(self) -> dict[tuple[str, str], list[str]]:
        names = defaultdict(list)
        for gang in self.known.values():
            for label in set(gang.labels.items()).union(*(role.labels.items() for role in gang.roles)):
                names[label].append(gang.name)
        return names

    def remaining(self, gang: Gang) -> float:
        """The seconds for which it is expected to run from now. Infinite if nothing tells."""
        if self.forecast:
            return self.forecast.of(gang)
        return math.inf if gang.duration is None else gang.duration

    def patient_excess(self, gang: Gang) -> int:
        """The unweighted excess hops that a patient gang with no preferred level may have."""
        return self._better_places.least_excess(gang)

    def patience_left(self, gang: Gang) -> float:
        """Of a patient gang, in seconds."""
        return self.round.options.patient_until(gang) - gang.waited

    @cached_property
    def _better_places(self) -> BetterPlaces:
        return BetterPlaces(self.round, self.hardware, self.gangs)

    @cached_property
    def protections(self) -> Protections:
        gangs = self.known.values() if any(queue.quota for queue in self.round.queues) else ()
        return Protections(gangs, self.gangs, self.queues, self.cluster.sites)

    def claim(self, gang: str) -> QuotaClaim | None:
        return None if self.gangs[gang].state == "running" else self.protections.claim(self.known[gang])

    def outranks(self, gang: str, victim: str) -> bool:
        """It preempts at all, and has a higher priority or reclaims."""
        preempts = self.known[gang].preempts and not self.gangs[gang].backs_off
        return preempts and (self._is_higher(gang, victim) or self._reclaims(gang, victim))

    def _is_higher(self, gang: str, victim: str) -> bool:
        return self.gangs[gang].stage.urgency < self.gangs[victim].stage.urgency

    def _reclaims(self, gang: str, victim: str) -> bool:
        """It is within a quota that the victim does not lie under, in a model that the victim holds."""
        own, models = self.gangs[gang], self.models(victim)
        if own.stage.group != WITHIN_QUOTA or (claim := self.claim(gang)) is None:
            return False
        of_use = own.quota_models is None or not models or not models.isdisjoint(own.quota_models)
        return of_use and claim.queue not in self.queues[self.gangs[victim].queue].line

    def guarding(self, gang: str, victim: str) -> list[ProtectedGpus]:
        """The victim's protected GPUs that hold against the gang: those that its claim does not outrank."""
        own = self.protections.of.get(victim, []) if self.round.queues else []
        if not own or (claim := self.claim(gang)) is None:
            return own
        above, priority = self.queues[claim.queue].line[1:], self.known[gang].priority
        others = (one for one in own if one.queue not in above)
        return [one for one in others if one.queue != claim.queue or one.priority >= priority]

    def owed_models(self, gang: str, victim: str) -> frozenset[str] | None:
        """If it preempts by a quota by model: those of which all its GPUs must then be of one."""
        if not self.counts_models or (claim := self.claim(gang)) is None:
            return None
        if not self._is_higher(gang, victim):
            stated = [one for one in (claim.models, self.gangs[gang].quota_models) if one is not None]
            return frozenset.intersection(*stated) if stated else None
        is_used = len(self.guarding(gang, victim)) < len(self.protections.of.get(victim, ()))
        return claim.models if is_used else None

    def refusal(self, gang: str, victim: str) -> str | None:
        """Why their queues forbid the gang to preempt the victim."""
        if not self.round.queues:
            return None
        own, other = (
            Contender(self.line(self.gangs[one].queue), self.known[one].priority) for one in (gang, victim)
        )
        return refusal(own, other, self._reclaims(gang, victim))

    def line(self, queue: str) -> tuple[Queue, ...]:
        return tuple(self.queues[name].queue for name in self.queues[queue].line)

    def is_owner(self, gang: str) -> bool:
        """It lies under a quota, and none of its queues borrows."""
        borrowed_quotas = self.borrowed_quotas(gang) if self.round.queues else []
        return bool(borrowed_quotas) and not any(one.borrowed for one in borrowed_quotas)

    def borrowed_quotas(self, gang: str) -> list[BorrowedQuota]:
        """One for each queue with a quota that it lies under."""
        line, models = self.queues[self.gangs[gang].queue].line, self.models(gang)
        return [found for name in line if (found := borrowed_quota(self.queues[name], models))]

    def protectors(self, gang: str, victim: str) -> list[BorrowedQuota]:
        """What the victim's queues borrow, of those that the gang does not lie under."""
        if not self.round.queues:
            return []
        line = self.queues[self.gangs[gang].queue].line
        return [one for one in self.borrowed_quotas(victim) if one.queue not in line]

    def could_preempt(self, gang: str, victim: str) -> bool:
        """By `preemptible`, priority and quota standing. It heeds no `minRuntime`, amount or node."""
        return (
            self.known[victim].preemptible
            and self.outranks(gang, victim)
            and self.refusal(gang, victim) is None
            and all(one.borrowed for one in self.protectors(gang, victim))
        )
