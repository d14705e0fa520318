"""Whose turn it is: the policy picks who runs on which type, and the solver says where."""

import logging
from collections import Counter
from collections.abc import Callable, Collection, Mapping

from closeknit.binder.timeshare.gpus import by_type
from closeknit.binder.timeshare.placing import place
from closeknit.binder.timeshare.settings import TimeShareSettings
from closeknit.binder.timeshare.shared_gangs import SharedGang, SharedGangs
from closeknit.binder.timeshare.state import Tenant
from closeknit.models import Gang, Round
from closeknit.policies.jobs import GpuPool
from closeknit.policies.rounds.mechanism import TimeSharing
from closeknit.solver.api import Solver
from closeknit.state.gangs.minimum import has_minimum

log = logging.getLogger(__name__)


class TurnScheduler:
    def __init__(self, tenants: dict[str, Tenant], sharing: TimeSharing, settings: TimeShareSettings) -> None:
        self._tenants, self._sharing, self._settings = tenants, sharing, settings
        self._jobs, self._solver = sharing.history.jobs, Solver(Round())
        self._shapes: dict[str, Gang] = {}
        """Each job as it was when it last had all of its pods."""

    def follow(self, shared: SharedGangs) -> None:
        whole = {name: one.gang for name, one in shared.sharers.items() if not one.gang.hold}
        self._shapes = {name: gang for name, gang in (self._shapes | whole).items() if name in self._jobs}

    def assign(
        self, shared: SharedGangs, must_stay: Callable[[SharedGang], bool], busy: Collection[str]
    ) -> set[str]:
        """Give out a round's turns. Gives the gangs that keep their leases. `busy` ones are being bound."""
        self._count_gpus(shared)
        turns = self._picked(shared.now)
        running = {name: one for name, one in shared.sharers.items() if one.bound and name in self._jobs}
        keepers = {name for name, one in running.items() if self._can_keep(one, turns.get(name), shared)}
        fixed = {name for name, one in running.items() if name not in keepers and must_stay(one)}
        while True:
            able = [name for name in turns if name not in fixed and self._can_start(name, shared, busy)]
            gangs = [shared.gpus.confined(self._shapes[n], turns[n]) for n in able if n in self._shapes]
            others = self._others(shared, self._jobs.keys() - fixed - set(busy))
            to_place = [gang for gang in gangs if gang.name not in busy]
            places = place(self._solver, shared.round, others, to_place, keepers)
            if not (stuck := {name for name in keepers - fixed - places.kept if must_stay(running[name])}):
                break
            fixed |= stuck
        placed = {*places.kept, *places.nodes, *(n for n in able if n in busy or n not in self._shapes)}
        for name, tenant in self._tenants.items():
            tenant.turn = tenant.holds if name in fixed else turns[name] if name in placed else None
            tenant.nodes = places.nodes.get(name, [])
            tenant.passed_over = [turns[name]] if name in turns and not tenant.turn else []
        kept = fixed | places.kept | (keepers & set(busy))
        return kept | self._extended({n: one for n, one in running.items() if n not in kept}, shared)

    def _extended(self, leavers: Mapping[str, SharedGang], shared: SharedGangs) -> set[str]:
        """Those who would leave for a turn that found no place, only to get their own GPUs back."""
        tenants, policy = self._tenants, self._sharing.policy
        unused = {model for tenant in tenants.values() for model in tenant.passed_over}
        planned = {node for tenant in tenants.values() for node in tenant.nodes}
        extended = set()
        for name, sharer in leavers.items():
            tenant, in_the_way = tenants[name], any(pod.node in planned for pod in sharer.gang.placement)
            is_idle = not tenant.turn and tenant.holds in unused and not in_the_way
            may_stay = policy.built_in or self._sharing.may_start(name, str(tenant.holds), shared.now)
            if is_idle and may_stay and self._can_keep(sharer, tenant.holds, shared):
                tenant.turn = tenant.holds
                extended.add(name)
        return extended

    def fill(self, shared: SharedGangs) -> None:
        """Within a round, GPUs that stand idle go to those who have waited longest."""
        sharing, tenants, jobs = self._sharing, self._tenants, self._jobs
        present = (one for name in jobs if not tenants[name].turn and (one := shared.sharers.get(name)))
        waiting = [one.gang.name for one in present if not (one.bound or one.gang.hold)]
        if not waiting:
            return
        self._count_gpus(shared)
        idle = Counter(sharing.pool.gpus)
        for name, job in jobs.items():
            if gpu_type := tenants[name].turn or tenants[name].holds:
                idle[gpu_type] -= job.gpus

        def choices(name: str) -> list[str]:
            job, tried = jobs[name], tenants[name].passed_over
            return [model for model in job.rates if job.gpus <= idle[model] and model not in tried]

        if not sharing.policy.fills and sharing.history.changed and any(map(choices, waiting)):
            self._ask(lambda: sharing.solve(shared.now))  # or nobody has a share of the idle GPUs
        for name in sorted(waiting, key=lambda name: tenants[name].charged):
            allowed = [model for model in choices(name) if sharing.may_start(name, model, shared.now)]
            if allowed:
                tenants[name].turn = model = max(allowed, key=jobs[name].rates.__getitem__)
                idle[model] -= jobs[name].gpus
                log.info("idle GPUs given", extra={"gang": name, "type": model})

    def _picked(self, now: float) -> dict[str, str]:
        """If the policy fails, all stay as they are."""
        turns: dict[str, str] = {}
        if self._ask(lambda: turns.update({one.row[0]: one.gpu_type for one in self._sharing.plan(now)})):
            return turns
        return {name: holds for name in self._jobs if (holds := self._tenants[name].holds)}

    def _ask(self, call: Callable[[], None]) -> bool:
        sharing, name = self._sharing, self._settings.name
        solves = sharing.history.solves
        try:
            call()
        except Exception:  # it may be anybody's, and the other gangs must still be scheduled
            log.exception("the policy failed", extra={"policy": name})
            return False
        finally:
            if fault := sharing.history.memory_fault():  # a journal that cannot be written stops all binding
                log.error("the policy forgets all, since %s", fault, extra={"policy": name})
                sharing.history.memory.clear()
        if sharing.history.solves > solves:
            shares: dict[str, dict[str, float]] = {gang: {} for gang in self._jobs}
            for (row, gpu_type), share in sharing.shares().items():
                shares[row[0]][gpu_type] = share
            rates = {gang: job.rates for gang, job in self._jobs.items()}
            log.info("allocated", extra={"shares": shares, "rates": rates, "gpus": sharing.pool.gpus})
            for note in (*sharing.notes, *sharing.policy.overlooks(list(self._jobs.values()), name)):
                log.warning("%s", note)
        return True

    def _count_gpus(self, shared: SharedGangs) -> None:
        if self._shapes:
            gpus = shared.gpus.pool(self._shapes.values(), self._others(shared, self._jobs))
            gpus = {model: gpus[model] for model in self._in_order(gpus)}
            if list(gpus.items()) != list(self._sharing.pool.gpus.items()):
                self._sharing.reconsider(pool := GpuPool(gpus, by_type(self._settings.prices, gpus)))
                if pool.prices.keys() != gpus.keys() and self._settings.prices:
                    log.warning("no price", extra={"types": sorted(gpus.keys() - pool.prices.keys())})

    def _in_order(self, gpus: Mapping[str, int]) -> list[str]:
        """That in which a round fills the types, where it does so one by one.

        With room for all, the fastest goes first, or a slow one's spare GPUs would take jobs from it. With
        too little, the slowest does, which keeps the turns closer to the shares.
        """
        speeds = dict.fromkeys(gpus, 0.0)
        for job in self._jobs.values():
            for model in job.rates.keys() & speeds.keys():
                speeds[model] += job.rates[model] / max(job.rates.values())
        crowded = sum(job.gpus for job in self._jobs.values() if job.rates) > sum(gpus.values())
        return sorted(gpus, key=speeds.__getitem__, reverse=not crowded)

    def _others(self, shared: SharedGangs, but: Collection[str]) -> list[Gang]:
        return shared.others(but, {uid for tenant in self._tenants.values() for uid in tenant.pods})

    def _can_keep(self, sharer: SharedGang, gpu_type: str | None, shared: SharedGangs) -> bool:
        gang = sharer.gang
        sound = not gang.hold and not self._tenants[gang.name].ending and has_minimum(gang, shared.gpus.sites)
        return sound and list(shared.gpus.held(gang)) == [gpu_type]

    def _can_start(self, name: str, shared: SharedGangs, busy: Collection[str]) -> bool:
        """Its pods are there, or on their way."""
        there = name in shared.sharers and not shared.sharers[name].gang.hold
        return there or name in busy or shared.now < self._tenants[name].awaited_until
