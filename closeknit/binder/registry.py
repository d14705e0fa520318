"""Which namespace's binders have each scheduler name. One object holds all, so names are taken at once."""

import time
from collections.abc import Collection
from contextlib import suppress

import orjson

from closeknit.binder.writes.conflicts import TRIES
from closeknit.kube.client.connection import Api
from closeknit.kube.client.errors import ApiError
from closeknit.kube.client.fetching import get
from closeknit.kube.client.resources import LEASES, Object
from closeknit.kube.client.writing import replace
from closeknit.models import InputError
from closeknit.models.document import Document

NAMESPACE, NAME = "kube-system", "closeknit-schedulers"
_KEY = "binder.closeknit.io/leaders"


class Leader(Document):
    schedulers: tuple[str, ...]
    holder: str
    """Empty once it has resigned or been replaced."""
    renewed: float
    seconds: float


def leaders_in(lease: Object | None) -> dict[str, Leader]:
    """By namespace."""
    try:
        stated = orjson.loads((lease or {}).get("metadata", {}).get("annotations", {}).get(_KEY, "{}"))
        return {namespace: Leader.parse(one) for namespace, one in stated.items()}
    except (ValueError, AttributeError) as error:
        cause = f"cannot be read ({error}). Remove this annotation."
        raise InputError(cause, (_KEY,), f"Lease {NAMESPACE}/{NAME}") from None


class Registry:
    """Only the holder of a namespace's own lease writes that namespace's entry."""

    def __init__(self, api: Api, namespace: str, schedulers: Collection[str]) -> None:
        self._api, self._namespace, self._schedulers = api, namespace, tuple(sorted(schedulers))
        self._lease: Object | None = None
        self._seen: dict[str, tuple[Leader, float]] = {}

    def rivals(self) -> list[str]:
        """The other namespaces that have, or have had, one of our names."""
        shared = (name for name, (one, _) in self._seen.items() if {*one.schedulers} & {*self._schedulers})
        return [name for name in shared if name != self._namespace]

    def rival_leader(self) -> str | None:
        """Reads the registry. An entry expires by our clock alone."""
        began = time.monotonic()
        self._lease = get(self._api, LEASES, NAMESPACE, NAME, patience=0)
        self._seen = {
            name: last if (last := self._seen.get(name)) and last[0] == one else (one, time.monotonic())
            for name, one in leaders_in(self._lease).items()
        }
        for name in self.rivals():
            one, since = self._seen[name]
            if one.holder and began - since <= one.seconds:
                return f"{one.holder} of namespace {name}"
        return None

    def take(self, holder: str, seconds: float) -> bool:
        """After `rival_leader` has found none."""
        for _ in range(TRIES):
            ours = Leader(schedulers=self._schedulers, holder=holder, renewed=time.time(), seconds=seconds)
            if self._write(self.rivals(), {self._namespace: ours}):
                return True
            if self.rival_leader():
                break
        return False

    def resign(self, holder: str) -> None:
        with suppress(ApiError):
            self.rival_leader()
            self._write([name for name, (one, _) in self._seen.items() if one.holder == holder], {})

    def _write(self, ended: list[str], new: dict[str, Leader]) -> bool:
        leaders = {name: one for name, (one, _) in self._seen.items()}
        leaders |= {name: leaders[name].replace(holder="") for name in ended} | new
        text = orjson.dumps({name: one.model_dump() for name, one in leaders.items()}).decode()
        # A PUT also creates a Lease, and unlike a POST it can be granted for one name.
        metadata = (self._lease or {}).get("metadata") or {"namespace": NAMESPACE, "name": NAME}
        metadata = metadata | {"annotations": metadata.get("annotations", {}) | {_KEY: text}}
        try:
            replace(self._api, LEASES, {"metadata": metadata}, patience=0)
        except ApiError as error:
            if error.status != 409 and (self._lease or error.status != 422):
                raise
            return False
        return True
