"""What one spell as the leader works with. Nothing outlives it but the journal."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from typing import TypeVar

from closeknit.binder.journal.backoff import Backoff
from closeknit.binder.journal.store import Journal
from closeknit.binder.metrics import Metrics
from closeknit.binder.settings import BinderSettings
from closeknit.kube.cache import Cache
from closeknit.kube.client.connection import Api
from closeknit.kube.client.events import EventRecorder

Item = TypeVar("Item")
Result = TypeVar("Result")

_WRITERS = 16


@dataclass
class LeaderContext:
    settings: BinderSettings
    api: Api
    cache: Cache
    journal: Journal
    events: EventRecorder
    metrics: Metrics
    is_swept: bool = False
    """Nothing is left of the writes for pods that were not bound."""
    backoff: Backoff = field(default_factory=Backoff)
    undecided: dict[str, float] = field(default_factory=dict)
    """By uid, since when another scheduler has seemed to be deciding on a pod or a claim."""
    writers: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(_WRITERS, "writer"))

    def each(self, write: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """In parallel. When it returns or raises, no write is still running."""
        futures = [self.writers.submit(write, item) for item in items]
        for future in futures:
            future.add_done_callback(lambda _: self.metrics.beat())
        wait(futures)
        return [future.result() for future in futures]

    def tell(self, uids: Iterable[str | None], reason: str, message: str, warning: bool = True) -> None:
        """An Event on each of these objects that still exists."""
        for object in filter(None, map(self.cache.get, filter(None, uids))):
            self.events.record(object, reason, message, warning)
