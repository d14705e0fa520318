"""The binder's life: stand for election, lead, and outlast whatever goes wrong."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from closeknit.binder.context import LeaderContext
from closeknit.binder.control_loop import ControlLoop
from closeknit.binder.journal.records import Flags
from closeknit.binder.journal.store import Journal
from closeknit.binder.metrics import Metrics
from closeknit.binder.reconcile import Reconciler
from closeknit.binder.registry import Registry
from closeknit.binder.settings import BinderSettings
from closeknit.kube.cache import Cache
from closeknit.kube.client.connection import Api
from closeknit.kube.client.errors import ApiError
from closeknit.kube.client.events import EventRecorder
from closeknit.kube.election import LeaderElector, LeaseLostError
from closeknit.kube.watches import Watches
from closeknit.models import InputError, Plan, Round

log = logging.getLogger(__name__)

LEASE = "closeknit-binder"


class Binder:
    def __init__(
        self, connect: Callable[[], Api], settings: BinderSettings, metrics: Metrics, pace: ControlLoop
    ) -> None:
        self._connect, self._settings, self._metrics, self._pace = connect, settings, metrics, pace
        api = connect()
        self._registry = Registry(api, settings.namespace, settings.translation.schedulers or ())
        self._election = LeaderElector(api, settings.namespace, LEASE, settings.lease, self._registry)

    def run(self) -> None:
        leader = None
        while not self._pace.stopping():
            try:
                if self._election.try_acquire():
                    with self._leading() as (binder, watches):
                        self._pace.repeat(binder.step, binder.view, watches, self._election.check)
                elif leader != (leader := self._election.holder):
                    log.info("standing by", extra={"leader": leader})
                self._metrics.ready = True
            except LeaseLostError:
                log.warning("lost the lease")
            except ApiError as error:
                self._metrics.errors.inc()
                log.warning("cannot lead", extra={"error": str(error)})
            self._pace.sleep(self._election.period)

    def run_once(self) -> tuple[Round, Plan]:
        """What an earlier run left unfinished is finished first."""
        election, deadline = self._election, time.monotonic() + 1.5 * self._settings.lease
        while not election.try_acquire():
            if time.monotonic() > deadline or self._pace.stopping():
                raise InputError(f"the binder {election.holder} is at work in this cluster. Try --dry-run.")
            self._pace.sleep(election.period)
        try:
            with self._leading() as (binder, watches):
                self._pace.await_current(watches, election.check)
                return binder.once()
        except LeaseLostError:
            raise InputError(
                "the lease was lost on the way. The next run finishes what this began."
            ) from None

    @contextmanager
    def _leading(self) -> Iterator[tuple[Reconciler, Watches]]:
        settings, election, metrics = self._settings, self._election, self._metrics
        log.info("leading", extra={"identity": election.identity})
        with election.leading(), closing(self._connect()) as api, self._pace.cutting_off(api):
            api.before_write = lambda path: None if path.endswith("/events") else election.check()
            journal = Journal(api, settings.namespace, election.identity)
            journal.adopt(self._registry.rivals())
            journal.memory = journal.memory.model_copy(update={"flags": Flags.of(settings)})
            journal.save()  # before the lists, so that they hold all that the last leader had recorded
            term = LeaderContext(settings, api, Cache(api), journal, EventRecorder(api, "closeknit"), metrics)
            metrics.leader.set(1)
            try:
                watches = Watches(api, term.cache, settings.namespace)
                with term.writers, closing(term.events):
                    yield Reconciler(term, watches, self._pace.stopping), watches
            finally:
                metrics.leader.set(0)
