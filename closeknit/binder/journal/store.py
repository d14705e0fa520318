"""What the binder has set out to do, kept in a ConfigMap so that its successor can finish it."""

import base64
import gzip
import zlib
from collections.abc import Iterable
from typing import TypeVar

import orjson

from closeknit.binder.journal.records import Contents, Intent, Memory
from closeknit.kube.client.connection import Api
from closeknit.kube.client.errors import ApiError
from closeknit.kube.client.fetching import get
from closeknit.kube.client.resources import CONFIG_MAPS, Object
from closeknit.kube.client.writing import create, replace
from closeknit.kube.election import LeaseLostError
from closeknit.models import InputError

NAME = "closeknit-journal"
KEY = "journal.json.gz"
_MEMORY_KEY = "memory.json.gz"
"""Apart, so that a binder of the first release can still read the rest after a rollback."""
_MOST_BYTES, _MOST_MEMORY = 900_000, 140_000
"""A ConfigMap holds 1 MiB."""

Part = TypeVar("Part", "Contents", Memory)


def read_contents(stored: Object | None) -> Contents:
    return _read(Contents, stored, KEY)


def read_memory(stored: Object | None) -> Memory:
    return _read(Memory, stored, _MEMORY_KEY)


def _read(part: type[Part], stored: Object | None, key: str) -> Part:
    packed = ((stored or {}).get("binaryData") or {}).get(key)
    try:
        return part.parse(orjson.loads(gzip.decompress(base64.b64decode(packed))) if packed else {})
    except (ValueError, OSError, EOFError, zlib.error) as error:
        cause = f"cannot be read ({error}). Run the closeknit that wrote it, or remove this key."
        raise InputError(cause, (key,), f"ConfigMap {NAME}") from None


class Journal:
    """Change its fields, then `save`. This one lives in memory only."""

    def __init__(self, stored: Object | None = None) -> None:
        self.memory, contents = read_memory(stored), read_contents(stored)
        self.intents = {intent.gang: intent for intent in contents.intents}
        self.attempts = {attempt.gang: attempt for attempt in contents.attempts}
        self.evictions, self.reservations = contents.evictions, contents.reservations
        self.sharing = contents.sharing

    def amend(self, intent: Intent, **fields: object) -> None:
        self.intents[intent.gang] = intent.replace(**fields)

    def remember(self, **fields: object) -> None:
        self.memory = self.memory.replace(**fields)

    def is_full(self) -> bool:
        return len(_packed(self._contents())) > _MOST_BYTES

    def save(self) -> None:
        """There is nowhere to write it."""

    def _contents(self) -> Contents:
        return Contents(
            intents=tuple(self.intents.values()),
            attempts=tuple(self.attempts.values()),
            evictions=self.evictions,
            reservations=self.reservations,
            sharing=self.sharing,
        )


class FencedJournal(Journal):
    """A leader's. Its first save shuts the last leader out."""

    def __init__(self, api: Api, namespace: str, writer: str) -> None:
        self._api, self._namespace, self._writer = api, namespace, writer
        self._stored = get(api, CONFIG_MAPS, namespace, NAME)
        self._saved: tuple[Contents, Memory] | None = None
        super().__init__(self._stored)

    def adopt(self, namespaces: Iterable[str]) -> None:
        """The work of leaders in other namespaces, if they have written since this journal was."""
        stored = filter(None, (get(self._api, CONFIG_MAPS, namespace, NAME) for namespace in namespaces))
        for theirs in sorted((one for one in stored if _version(one) > _version(self._stored)), key=_version):
            contents, self.memory = read_contents(theirs), read_memory(theirs)
            self.intents |= {intent.gang: intent for intent in contents.intents}
            self.attempts |= {attempt.gang: attempt for attempt in contents.attempts}
            self.evictions = tuple(sorted({*self.evictions, *contents.evictions}))
            self.reservations, self.sharing = contents.reservations, contents.sharing

    def save(self) -> None:
        contents = self._contents()
        if (contents, self.memory) == self._saved:
            return
        parts = {KEY: _packed(contents), _MEMORY_KEY: _packed_memory(self.memory)}
        body = {
            "data": {"writer": self._writer},
            "binaryData": {key: base64.b64encode(part).decode() for key, part in parts.items()},
        }
        try:
            self._write(body)
        except ApiError as error:
            if error.status not in (404, 409):
                raise
            # Our own write may have landed unanswered, or helm may have touched a label.
            self._stored = get(self._api, CONFIG_MAPS, self._namespace, NAME)
            if (self._stored or {}).get("data", {}).get("writer", self._writer) != self._writer:
                raise LeaseLostError from None
            self._write(body)
        self._saved = contents, self.memory

    def _write(self, body: Object) -> None:
        if self._stored is None:
            metadata = {"namespace": self._namespace, "name": NAME}
            self._stored = create(self._api, CONFIG_MAPS, {"metadata": metadata} | body)
        else:
            self._stored = replace(self._api, CONFIG_MAPS, self._stored | body)


def _version(stored: Object | None) -> int:
    return int(stored["metadata"]["resourceVersion"]) if stored else 0


def _packed_memory(memory: Memory) -> bytes:
    """What does not fit is left out, the least needed first."""
    if len(packed := _packed(memory)) <= _MOST_MEMORY:
        return packed
    memory = memory.replace(seatings={gang: one for gang, one in memory.seatings.items() if one.left})
    needed = (
        "history",
        "holds",
        "refusals",
        "stopped",
        "seatings",
        "gpu_faults",
        "victims",
        "finished",
        "broken",
        "growing",
    )
    for field in needed:
        if len(packed := _packed(memory)) <= _MOST_MEMORY:
            return packed
        memory = memory.replace(**{field: getattr(Memory(), field)})
    return _packed(memory)


def _packed(contents: Contents | Memory) -> bytes:
    fields = {"version": contents.version} | contents.model_dump(mode="json", exclude_defaults=True)
    return gzip.compress(orjson.dumps(fields), 6, mtime=0)
