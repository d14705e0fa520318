"""Events, written in the background and at a bounded rate, so that they never hold up or flood anything."""

import logging
import time
from collections import OrderedDict, deque
from collections.abc import Callable
from datetime import UTC, datetime
from threading import Condition, Thread

from closeknit.kube.client.connection import Api
from closeknit.kube.client.errors import ApiError
from closeknit.kube.client.resources import EVENTS, Object
from closeknit.kube.client.writing import create

log = logging.getLogger(__name__)

_PER_SECOND = 20
_BACKLOG = 2000
_REMEMBERED = 4096
_REPEAT_AFTER = 1800
"""Seconds. The API server forgets an Event after an hour."""
_LONGEST_MESSAGE = 1024


def timestamp(seconds: float | None = None) -> str:
    moment = datetime.fromtimestamp(time.time() if seconds is None else seconds, UTC)
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


class EventRecorder:
    def __init__(
        self, api: Api, component: str, worded: Callable[[str, str], str] = lambda namespace, text: text
    ) -> None:
        """`worded` gives a message as the readers of a namespace may see it."""
        self._api, self._component, self._worded = api, component, worded
        self._waiting: deque[Object] = deque(maxlen=_BACKLOG)
        self._said: OrderedDict[tuple[str, str], tuple[str, float]] = OrderedDict()
        self._changed = Condition()
        self._closing = False
        self._writer = Thread(target=self._write, name="events", daemon=True)
        self._writer.start()

    def record(self, about: Object, reason: str, message: str, warning: bool = False) -> None:
        """Dropped if it repeats the last Event with this reason about this object."""
        metadata, now = about["metadata"], time.monotonic()
        namespace = metadata.get("namespace", "default")
        message = self._worded(namespace, message)
        key = (metadata.get("uid") or metadata["name"], reason)
        reference = {field: metadata[field] for field in ("namespace", "name", "uid") if field in metadata}
        name = f"{metadata['name'][:200].rstrip('.-')}.{time.time_ns():x}"
        event = {
            "metadata": {"namespace": namespace, "name": name},
            "involvedObject": {"apiVersion": about["apiVersion"], "kind": about["kind"], **reference},
            "type": "Warning" if warning else "Normal",
            "reason": reason,
            "message": message[:_LONGEST_MESSAGE],
            "source": {"component": self._component},
            "reportingComponent": self._component,
            "firstTimestamp": timestamp(),
            "lastTimestamp": timestamp(),
            "count": 1,
        }
        with self._changed:
            last, when = self._said.get(key, (None, now))
            if last == message and now - when < _REPEAT_AFTER:
                return
            self._said[key] = (message, now)
            self._said.move_to_end(key)
            if len(self._said) > _REMEMBERED:
                self._said.popitem(last=False)
            self._waiting.append(event)
            self._changed.notify()

    def close(self, seconds: float = 3) -> None:
        """Write what waits, for at most this long."""
        with self._changed:
            self._closing = True
            self._changed.notify()
        self._writer.join(seconds)

    def _write(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._closing)
                if not self._waiting:
                    return
                event = self._waiting.popleft()
            try:
                create(self._api, EVENTS, event)
            except ApiError as error:
                if error.status != 409:
                    log.warning("cannot write an Event", extra={"error": str(error)})
            if not self._closing:
                time.sleep(1 / _PER_SECOND)
