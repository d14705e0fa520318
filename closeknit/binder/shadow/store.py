"""Where the watcher's record lies: in a file, or in the ConfigMap that the chart makes for it."""

import base64
import gzip
import hashlib
import os
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Protocol

import orjson

from closeknit.adapters.core.decode import decode
from closeknit.adapters.core.files import load, save
from closeknit.binder.shadow.record import ShadowRecord
from closeknit.kube.client.connection import Api
from closeknit.kube.client.errors import ApiError
from closeknit.kube.client.fetching import get
from closeknit.kube.client.resources import CONFIG_MAPS
from closeknit.kube.client.writing import MERGE
from closeknit.models import InputError

NAME, KEY = "closeknit-shadow", "record.json.gz"
IN_THE_CLUSTER = "configmap"
_MOST_BYTES = 900_000
"""A ConfigMap holds 1 MiB."""
_PATIENCE = 3


class RecordStore(Protocol):
    def read(self) -> ShadowRecord | None: ...

    def write(self, record: ShadowRecord) -> int:
        """Gives the bytes that it took."""


class RecordFile:
    def __init__(self, path: Path) -> None:
        self.path = path

    @classmethod
    def of_cluster(cls, api: Api) -> "RecordFile":
        """One for each API server, among the user's own state."""
        folder = Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"))  # noqa: PTH111
        return cls(folder / "closeknit" / f"shadow-{hashlib.sha256(api.host.encode()).hexdigest()[:12]}.json")

    def read(self) -> ShadowRecord | None:
        return read_record(self.path) if os.access(self.path, os.F_OK) else None

    def write(self, record: ShadowRecord) -> int:
        with suppress(OSError):  # saving reports it
            self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
        save(self.path, text := _serialised(record))
        return len(text)


class RecordConfigMap:
    """It is never created here, so the watcher needs a right to this one name only."""

    def __init__(self, api: Api, namespace: str) -> None:
        self._api, self._namespace = api, namespace

    def read(self) -> ShadowRecord | None:
        stored = get(self._api, CONFIG_MAPS, self._namespace, NAME, _PATIENCE) or {}
        if not (packed := (stored.get("binaryData") or {}).get(KEY)):
            return None
        where = f"ConfigMap {self._namespace}/{NAME}"
        try:
            text = gzip.decompress(base64.b64decode(packed))
        except (ValueError, OSError, EOFError, zlib.error) as error:
            raise InputError(f"cannot be read ({error}). Remove this key.", (KEY,), where) from None
        return _parsed(text, where)

    def write(self, record: ShadowRecord) -> int:
        """If the twin does not fit, the totals still do."""
        packed = gzip.compress(_serialised(record), 6, mtime=0)
        if len(packed) > _MOST_BYTES:
            packed = gzip.compress(_serialised(record.closed()), 6, mtime=0)
        change = {"binaryData": {KEY: base64.b64encode(packed).decode()}}
        self._api.call("PATCH", CONFIG_MAPS.path(self._namespace, NAME), change, None, MERGE, _PATIENCE)
        return len(packed)


def store_at(place: str | None, api: Api, namespace: str) -> RecordStore:
    """What `--record` names."""
    if place == IN_THE_CLUSTER:
        return RecordConfigMap(api, namespace)
    return RecordFile(Path(place)) if place else RecordFile.of_cluster(api)


def newest_record(api: Api, namespace: str | None) -> ShadowRecord:
    """Of the chart's watcher, or of one that this user has run. Hers needs no rights, and no server."""
    own, namespace = RecordFile.of_cluster(api).read(), namespace or "closeknit"
    try:
        charts = RecordConfigMap(api, namespace).read()
    except ApiError:
        if own is None:
            raise
        charts = None
    if found := max(filter(None, (own, charts)), key=lambda one: one.ended.until, default=None):
        return found
    cause = f"no watcher has left a record here, or in the namespace {namespace}"
    raise InputError(f"{cause}. Run closeknit bind --shadow, or name the chart's --namespace.")


def read_record(path: str | Path) -> ShadowRecord:
    name, data = load(path)
    return _parsed(decode(name, data).content, name)


def _parsed(text: bytes | str, where: str) -> ShadowRecord:
    try:
        raw = orjson.loads(text)
    except ValueError as error:
        raise InputError(f"is no record of closeknit bind --shadow: {error}", file=where) from None
    if not isinstance(raw, dict) or not raw.keys() & {"version", "ended"}:
        raise InputError("is no record of closeknit bind --shadow", file=where)
    try:
        return ShadowRecord.parse(raw)
    except InputError as error:
        raise error.at(error.place, where) from None


def _serialised(record: ShadowRecord) -> bytes:
    return orjson.dumps({"version": record.version} | record.model_dump(mode="json", exclude_defaults=True))
