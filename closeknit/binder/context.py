"""What the steps of a pass share. Nothing outlives it but a leader's journal."""

import math
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cached_property, partial
from typing import TypeVar

from closeknit.binder.journal.backoff import Backoff
from closeknit.binder.journal.store import Journal
from closeknit.binder.metrics import Metrics
from closeknit.binder.observed.departures import Departures
from closeknit.binder.observed.discretion import for_namespace
from closeknit.binder.observed.gpu_health import GpuHealth
from closeknit.binder.observed.history import GangHistory
from closeknit.binder.observed.restarts import Restarts
from closeknit.binder.observed.view import ClusterView
from closeknit.binder.settings import BinderSettings
from closeknit.kube.cache import Cache
from closeknit.kube.client.connection import Api
from closeknit.kube.client.events import EventRecorder
from closeknit.kube.watches import Watches
from closeknit.models import Round
from closeknit.solver.api import Solver

Item = TypeVar("Item")
Result = TypeVar("Result")

_WRITERS = 16


class PassContext:
    """It has no means to write to the cluster."""

    def __init__(self, settings: BinderSettings, cache: Cache, journal: Journal, metrics: Metrics) -> None:
        self.settings, self.cache, self.journal, self.metrics = settings, cache, journal, metrics
        self.view = ClusterView(cache, settings.translation, journal.memory.finished)
        self.history, self.backoff = GangHistory(cache, journal.memory), Backoff()
        self.restarts = Restarts(cache, journal.memory.seatings)
        self.health = GpuHealth(cache, journal.memory.gpu_faults)
        self.departures = Departures(journal.memory.history)
        self.solver = Solver(Round())
        self.stopping: Callable[[], bool] = lambda: False
        self.due = math.inf
        """The time of the next pass, if the cluster does not change sooner."""

    def requeue(self, *moments: float) -> None:
        self.due = min((self.due, *moments))


class LeaderContext(PassContext):
    """For one spell as the leader. `api` refuses to write once the lease may be lost."""

    def __init__(
        self,
        settings: BinderSettings,
        api: Api,
        journal: Journal,
        metrics: Metrics,
        cache: Cache | None = None,
    ) -> None:
        super().__init__(settings, cache or Cache(api), journal, metrics)
        self.api = api
        self.events = EventRecorder(api, "closeknit", partial(for_namespace, self.cache))
        self.writers = ThreadPoolExecutor(_WRITERS, "writer")

    @cached_property
    def watches(self) -> Watches:
        """They keep the cache filled, from their first use on."""
        return Watches(self.api, self.cache, self.settings.namespace)

    def each(self, write: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """In parallel. When it returns or raises, no write is still running."""
        futures = [self.writers.submit(write, item) for item in items]
        for future in futures:
            future.add_done_callback(lambda _: self.metrics.beat())
        wait(futures)
        return [future.result() for future in futures]

    def tell(self, uids: Iterable[str | None], reason: str, message: str, warning: bool = True) -> None:
        """An Event on each of these objects that still exists."""
        for object in self.cache.known(filter(None, uids)):
            self.events.record(object, reason, message, warning)
