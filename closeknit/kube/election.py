"""One writer at a time, by a Lease. The API server only compares and swaps: expiry is ours to judge."""

import logging
import math
import secrets
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from threading import Event, Thread
from typing import Protocol

from closeknit.defaults import LEASE
from closeknit.kube.client.connection import Api
from closeknit.kube.client.errors import ApiError, ignoring
from closeknit.kube.client.fetching import get
from closeknit.kube.client.resources import LEASES, Object
from closeknit.kube.client.writing import create, replace

log = logging.getLogger(__name__)


class LeaseLostError(Exception):
    """Another process may be writing by now."""


class SecondLock(Protocol):
    """What a leader must hold besides its lease, against rivals whose lease lies in another namespace."""

    def rival_leader(self) -> str | None: ...

    def take(self, holder: str, seconds: float) -> bool: ...

    def resign(self, holder: str) -> None: ...


class LeaderElector:
    """Call `try_acquire` every `period` until it wins. Then work `with leading()`; `check` each write."""

    def __init__(
        self, api: Api, namespace: str, name: str, seconds: float = LEASE, lock: SecondLock | None = None
    ) -> None:
        self.identity = f"{socket.gethostname()}_{secrets.token_hex(4)}"
        self.holder = ""
        self.period = seconds / 8
        self._api, self._namespace, self._name, self._seconds = api, namespace, name, seconds
        self._seen: tuple[Object | None, float] = (None, 0)
        self._safe_until = 0.0
        self._lock = lock

    def check(self) -> None:
        """We stop writing a third of the lease before anyone may take it."""
        if time.monotonic() >= self._safe_until:
            raise LeaseLostError

    def try_acquire(self) -> bool:
        """Take or renew the lease, if it is free, ours or expired."""
        began = time.monotonic()
        if self._lock and (rival := self._lock.rival_leader()):
            self.holder, self._safe_until = rival, 0
            return False
        lease = get(self._api, LEASES, self._namespace, self._name, patience=0)
        spec = (lease or {}).get("spec", {})
        if spec != self._seen[0]:  # by our clock alone, so that skew between machines does not matter
            self._seen = (spec, time.monotonic())
        self.holder = spec.get("holderIdentity", "")
        expired = began - self._seen[1] > spec.get("leaseDurationSeconds", 0)
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        if self.holder != self.identity:
            self._safe_until = 0
            if self.holder and not expired:
                return False
            spec = {"acquireTime": now, "leaseTransitions": spec.get("leaseTransitions", -1) + 1}
        ours = {"holderIdentity": self.identity, "renewTime": now}
        if not self._write(lease, spec | ours | {"leaseDurationSeconds": math.ceil(self._seconds)}):
            return False
        self.holder = self.identity
        if self._lock and not self._lock.take(self.identity, self._seconds):
            return False
        self._safe_until = began + self._seconds * 2 / 3
        return True

    @contextmanager
    def leading(self) -> Iterator[None]:
        """Keep a lease that has been won, and give it up at the end, so that a standby need not wait."""
        over = Event()
        renewer = Thread(target=self._renew, args=(over,), name="lease", daemon=True)
        renewer.start()
        try:
            yield
        finally:
            over.set()
            renewer.join()
            self._safe_until = 0
            if self._lock:
                self._lock.resign(self.identity)
            with suppress(ApiError):
                lease = get(self._api, LEASES, self._namespace, self._name, patience=0)
                if lease and lease["spec"].get("holderIdentity") == self.identity:
                    self._write(lease, lease["spec"] | {"holderIdentity": ""})

    def _renew(self, over: Event) -> None:
        while not over.wait(self.period):
            try:
                if not self.try_acquire() and self.holder != self.identity:
                    return
            except ApiError as error:
                log.warning("cannot renew the lease", extra={"error": str(error)})

    def _write(self, lease: Object | None, spec: Object) -> bool:
        with ignoring(409):
            if lease is None:
                metadata = {"namespace": self._namespace, "name": self._name}
                create(self._api, LEASES, {"metadata": metadata, "spec": spec}, patience=0)
            else:
                replace(self._api, LEASES, lease | {"spec": spec}, patience=0)
            return True
        return False
