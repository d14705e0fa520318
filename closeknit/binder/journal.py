"""What the binder has set out to do, kept in a ConfigMap so that its successor can finish it."""

import base64
import gzip
import zlib
from typing import Any

import orjson
from pydantic import Field

from closeknit.binder.client.connection import Api
from closeknit.binder.client.errors import ApiError
from closeknit.binder.client.fetching import get
from closeknit.binder.client.resources import CONFIG_MAPS, Object
from closeknit.binder.client.writing import create, replace
from closeknit.binder.election import DeposedError
from closeknit.models import Gang, InputError, Pod, Reservation
from closeknit.models.document import Document
from closeknit.models.round import Version

NAME = "closeknit-journal"
KEY = "journal.json.gz"
_MOST_BYTES = 900_000
"""A ConfigMap holds 1 MiB."""


class Intent(Document):
    """A gang's part of a plan, until it is carried out. Times are in seconds since 1970."""

    gang: str
    pods: tuple[Pod, ...] = ()
    """The places that are held for it."""
    uids: tuple[str | None, ...] = ()
    """The pod of each place, where it is known."""
    until: float
    """When those are given up."""
    victims: dict[str, str] = Field(default_factory=dict)
    """The pods that must go first, by uid, each with the gang that it goes for."""
    moved: Gang | None = None
    """A gang that is moved holds its new places also while it has no pods."""
    owner: str | None = None
    """The uid of a moved pod's controller, whose next pod may have another name."""
    selected: bool = False
    """Its volumes have been told their nodes."""


class Attempt(Document):
    """From before a gang's first binding is sent, until it has been whole and undisputed for a while."""

    gang: str
    uids: tuple[str, ...]
    """The pods that may have been sent a binding."""
    since: float
    whole: bool = False


class Contents(Document):
    version: Version = 1
    intents: tuple[Intent, ...] = ()
    attempts: tuple[Attempt, ...] = ()
    evictions: tuple[tuple[float, int], ...] = ()
    """When, and how many pods."""
    reservations: tuple[Reservation, ...] = ()
    sharing: dict[str, Any] = Field(default_factory=dict)
    """What time-sharing remembers. It has a version of its own."""


def read_contents(stored: Object | None) -> Contents:
    packed = ((stored or {}).get("binaryData") or {}).get(KEY)
    try:
        return Contents.parse(orjson.loads(gzip.decompress(base64.b64decode(packed))) if packed else {})
    except (ValueError, OSError, EOFError, zlib.error) as error:
        cause = f"cannot be read ({error}). Run the closeknit that wrote it, or remove this key."
        raise InputError(cause, (KEY,), f"ConfigMap {NAME}") from None


class Journal:
    """Change its fields, then `save`. A new leader's first save shuts the last one out."""

    def __init__(self, api: Api, namespace: str, writer: str) -> None:
        self._api, self._writer = api, writer
        self._metadata = {"namespace": namespace, "name": NAME}
        self._stored = get(api, CONFIG_MAPS, namespace, NAME)
        self._saved: Contents | None = None
        contents = read_contents(self._stored)
        self.intents = {intent.gang: intent for intent in contents.intents}
        self.attempts = {attempt.gang: attempt for attempt in contents.attempts}
        self.evictions, self.reservations = contents.evictions, contents.reservations
        self.sharing = contents.sharing

    def amend(self, intent: Intent, **fields: object) -> None:
        self.intents[intent.gang] = intent.model_copy(update=fields)

    def is_full(self) -> bool:
        return len(_packed(self._contents())) > _MOST_BYTES

    def save(self) -> None:
        contents = self._contents()
        if contents == self._saved:
            return
        body = {
            "data": {"writer": self._writer},
            "binaryData": {KEY: base64.b64encode(_packed(contents)).decode()},
        }
        try:
            self._write(body)
        except ApiError as error:
            if error.status not in (404, 409):
                raise
            # Our own write may have landed unanswered, or helm may have touched a label.
            self._stored = get(self._api, CONFIG_MAPS, self._metadata["namespace"], NAME)
            if (self._stored or {}).get("data", {}).get("writer", self._writer) != self._writer:
                raise DeposedError from None
            self._write(body)
        self._saved = contents

    def _contents(self) -> Contents:
        return Contents(
            intents=tuple(self.intents.values()),
            attempts=tuple(self.attempts.values()),
            evictions=self.evictions,
            reservations=self.reservations,
            sharing=self.sharing,
        )

    def _write(self, body: Object) -> None:
        if self._stored is None:
            self._stored = create(self._api, CONFIG_MAPS, {"metadata": self._metadata} | body)
        else:
            self._stored = replace(self._api, CONFIG_MAPS, self._stored | body)


def _packed(contents: Contents) -> bytes:
    fields = {"version": contents.version} | contents.model_dump(mode="json", exclude_defaults=True)
    return gzip.compress(orjson.dumps(fields), 6, mtime=0)
