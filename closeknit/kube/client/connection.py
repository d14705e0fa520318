"""One API server: its address, credentials and connections."""

import math
import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from threading import Event, Lock
from urllib.parse import urlencode

import orjson
import urllib3
import yaml
from kubernetes import client, config

from closeknit.kube.client.errors import ApiError, refusal
from closeknit.kube.client.resources import Object
from closeknit.kube.client.retries import retried
from closeknit.models import InputError

Query = Mapping[str, str | int | None]

_ASK_AGAIN = 1.0
CONNECTIONS = 64
PATIENCE = 30.0
"""Seconds for which a call is tried again through an outage or throttling."""


def connect(kubeconfig: Path | str | None = None, context: str | None = None) -> "Api":
    """With no file: `$KUBECONFIG`, or else the pod's ServiceAccount, or else `~/.kube/config`."""
    settings = client.Configuration()
    named = str(kubeconfig or os.environ.get("KUBECONFIG") or "")
    file = named or "~/.kube/config"
    try:
        if not named and context is None and "KUBERNETES_SERVICE_HOST" in os.environ:
            file = "the pod's ServiceAccount"
            config.load_incluster_config(settings)
        elif not any(Path(part).expanduser().is_file() for part in file.split(os.pathsep)):
            raise config.ConfigException("there is no such file")
        else:
            config.load_kube_config(file, context, settings, persist_config=False)
    except (config.ConfigException, OSError, yaml.YAMLError, TypeError, ValueError, AttributeError) as error:
        cause = f"cannot be used as a kubeconfig: {' '.join(str(error).split())}"
        raise InputError(cause, file=file) from None
    return Api(settings)


class Api:
    """Safe to share between threads."""

    def __init__(self, settings: client.Configuration) -> None:
        settings.connection_pool_maxsize = CONNECTIONS
        self.host: str = settings.host
        self.closed = Event()
        self.before_write: Callable[[str], None] = lambda path: None
        """Called before each attempt at a write, which it may forbid by raising."""
        self._settings, self._asking = settings, Lock()
        self._asked: tuple[float, dict[str, str]] = -math.inf, {}
        self._pool: urllib3.PoolManager = client.rest.RESTClientObject(settings).pool_manager
        self._streams: dict[urllib3.BaseHTTPResponse, tuple[str, float]] = {}

    def call(
        self,
        method: str,
        path: str,
        body: object = None,
        query: Query | None = None,
        content_type: str = "application/json",
        patience: float = PATIENCE,
    ) -> Object:
        encoded = None if body is None else orjson.dumps(body)

        def attempt() -> Object:
            if method != "GET":
                self.before_write(path)
            timeout = max(patience, 5) if method != "GET" or patience < PATIENCE else 70
            response = self._send(method, path, query, encoded, content_type, timeout)
            try:
                reply: Object = orjson.loads(response.data)
            except (urllib3.exceptions.HTTPError, ValueError) as error:
                raise ApiError(0, f"{self.host} gave no whole answer: {error}") from None
            return reply

        return retried(attempt, patience, self.closed)

    def stream(self, path: str, query: Query, timeout: float) -> Iterator[Object]:
        """One object for each line of the answer, as it arrives."""
        response = self._send("GET", path, query, None, "application/json", timeout)
        self._streams[response] = path, time.monotonic()
        try:
            rest = b""
            for chunk in () if self.closed.is_set() else response.stream(None):
                *lines, rest = (rest + chunk).split(b"\n")
                yield from map(orjson.loads, filter(None, lines))
        except (urllib3.exceptions.HTTPError, ValueError) as error:
            raise ApiError(0, f"{self.host} broke off a watch: {error}") from None
        finally:
            del self._streams[response]
            response.close()
            response.release_conn()

    def streaming(self) -> dict[str, float]:
        """The paths that are being watched, and for how many seconds they have been without a break."""
        return {path: time.monotonic() - since for path, since in list(self._streams.values())}

    def close(self) -> None:
        """End all watches and all waiting between retries."""
        self.closed.set()
        for response in list(self._streams):
            with suppress(OSError, ValueError, RuntimeError):
                response.shutdown()

    def _credentials(self) -> dict[str, str]:
        """Asking renews a token that has expired. It costs nearly as much as a call, so it is done seldom."""
        with self._asking:
            if time.monotonic() - self._asked[0] > _ASK_AGAIN:
                found = self._settings.auth_settings().values()
                self._asked = time.monotonic(), {one["key"]: one["value"] for one in found if one["value"]}
            return self._asked[1]

    def _send(
        self, method: str, path: str, query: Query | None, body: bytes | None, kind: str, timeout: float
    ) -> urllib3.BaseHTTPResponse:
        given = urlencode({name: value for name, value in (query or {}).items() if value is not None})
        headers = {"Accept": "application/json", "Content-Type": kind, "User-Agent": "closeknit"}
        headers |= self._credentials()
        try:
            response = self._pool.urlopen(
                method,
                f"{self.host}{path}?{given}" if given else self.host + path,
                redirect=False,
                body=body,
                headers=headers,
                retries=False,
                timeout=urllib3.Timeout(connect=5, read=timeout),
                preload_content=False,
            )
            if response.status >= 300:
                raise refusal(response.status, response.data, response.headers)
        except urllib3.exceptions.HTTPError as error:
            raise ApiError(0, f"cannot reach {self.host}: {error.__cause__ or error}") from None
        return response
