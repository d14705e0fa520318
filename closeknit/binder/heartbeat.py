"""The sign that somebody tends the gates. A pass gives it, so a leader whose passes hang or fail does not."""

import math
import time
from datetime import UTC, datetime

from closeknit import defaults
from closeknit.kube.client.connection import Api
from closeknit.kube.client.errors import ApiError
from closeknit.kube.client.fetching import get
from closeknit.kube.client.resources import LEASES, Object
from closeknit.kube.client.writing import replace

NAMESPACE, NAME = "kube-system", "closeknit-gates"
"""Of a Lease. A cluster has one, since any binder's gates are the same."""
_BEATS = 4
"""In each timeout."""


class Heartbeat:
    def __init__(self, api: Api, timeout: float) -> None:
        self._api, self._timeout = api, timeout
        self.due = 0.0

    def beat(self) -> None:
        """If one is due."""
        if (now := time.time()) < self.due:
            return
        lease = get(self._api, LEASES, NAMESPACE, NAME) or {
            "metadata": {"namespace": NAMESPACE, "name": NAME}
        }
        renewed = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        spec = {"renewTime": renewed, "leaseDurationSeconds": math.ceil(self._timeout)}
        replace(self._api, LEASES, lease | {"spec": spec})  # which also creates it
        self.due = now + self._timeout / _BEATS


class Pulse:
    """The heartbeat as an onlooker sees it: by its own clock, and not while the API server is away."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._spec: Object | None = None
        self._since = time.monotonic()
        self.beats = 0
        """Those that it has seen come."""

    @property
    def timeout(self) -> float:
        return float((self._spec or {}).get("leaseDurationSeconds", defaults.GATE_TIMEOUT))

    def has_stopped(self) -> bool:
        try:
            spec = (get(self._api, LEASES, NAMESPACE, NAME, patience=0) or {}).get("spec", {})
        except ApiError:
            self._since = time.monotonic()
            raise
        if spec != self._spec:
            self.beats += self._spec is not None and bool(spec)
            self._spec, self._since = spec, time.monotonic()
        return time.monotonic() - self._since > self.timeout
