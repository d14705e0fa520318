"""The binder's life: stand for election, lead, and outlast whatever goes wrong."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from closeknit.binder.actuate.live import LiveActuator
from closeknit.binder.context import LeaderContext
from closeknit.binder.control_loop import ControlLoop
from closeknit.binder.journal.records import Flags
from closeknit.binder.journal.store import FencedJournal
from closeknit.binder.policy import RoundPolicy
from closeknit.binder.reconcile import Reconciler
from closeknit.binder.registry import Registry
from closeknit.binder.settings import BinderSettings
from closeknit.kube.client.connection import Api
from closeknit.kube.client.errors import ApiError
from closeknit.kube.election import LeaderElector, LeaseLostError
from closeknit.models import InputError, Plan, Round

log = logging.getLogger(__name__)

LEASE = "closeknit-binder"


class Binder:
    def __init__(
        self,
        connect: Callable[[], Api],
        settings: BinderSettings,
        loop: ControlLoop,
        actuator: Callable[[LeaderContext], LiveActuator],
        policy: Callable[[LeaderContext], RoundPolicy] | None,
    ) -> None:
        """The actuator and the policy are made anew each time that this binder becomes the leader."""
        self._connect, self._settings, self._loop = connect, settings, loop
        self._actuator, self._policy = actuator, policy
        api = connect()
        self._registry = Registry(api, settings.namespace, settings.translation.schedulers or ())
        self._election = LeaderElector(api, settings.namespace, LEASE, settings.lease, self._registry)

    def run(self) -> None:
        holder = None
        while not self._loop.stopping():
            try:
                if self._election.try_acquire():
                    with self._leading() as (leader, _, reconciler):
                        self._loop.repeat(reconciler.step, leader.view, leader.watches, self._election.check)
                elif holder != (holder := self._election.holder):
                    log.info("standing by", extra={"leader": holder})
                self._loop.metrics.ready, self._loop.metrics.board.leader = True, self._election.holder
            except LeaseLostError:
                log.warning("lost the lease")
            except ApiError as error:
                self._loop.metrics.errors.inc()
                log.warning("cannot lead", extra={"error": str(error)})
            self._loop.sleep(self._election.period)

    def run_once(self) -> tuple[Round, Plan]:
        """What an earlier run left unfinished is finished first."""
        election, deadline = self._election, time.monotonic() + 1.5 * self._settings.lease
        while not election.try_acquire():
            if time.monotonic() > deadline or self._loop.stopping():
                raise InputError(f"the binder {election.holder} is at work in this cluster. Try --dry-run.")
            self._loop.sleep(election.period)
        try:
            with self._leading() as (leader, actuator, reconciler):
                self._loop.await_current(leader.watches, election.check)
                solved = reconciler.once()
                actuator.statuses.write(at_once=True)
                actuator.owners.write(at_once=True)
                return solved
        except LeaseLostError:
            cause = "the lease was lost on the way. The next run finishes what this began."
            raise InputError(cause) from None

    @contextmanager
    def _leading(self) -> Iterator[tuple[LeaderContext, LiveActuator, Reconciler]]:
        settings, election, metrics = self._settings, self._election, self._loop.metrics
        log.info("leading", extra={"identity": election.identity})
        with election.leading(), closing(self._connect()) as api, self._loop.cutting_off(api):
            api.before_write = lambda path: None if path.endswith("/events") else election.check()
            journal = FencedJournal(api, settings.namespace, election.identity)
            journal.adopt(self._registry.rivals())
            journal.remember(flags=Flags.of(settings))
            journal.save()  # before the lists, so that they hold all that the last leader had recorded
            metrics.leader.set(1)
            try:
                leader = LeaderContext(settings, api, journal, metrics)
                leader.stopping = self._loop.stopping
                with leader.writers, closing(leader.events):
                    actuator, policy = self._actuator(leader), self._policy(leader) if self._policy else None
                    yield leader, actuator, Reconciler(leader, actuator, policy)
            finally:
                metrics.leader.set(0)
                metrics.broken.set(0)
                metrics.board.overview = None
