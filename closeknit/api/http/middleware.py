"""What every request passes through: its id, who may call, draining, a log line and the metrics."""

import asyncio
import logging
import re
import time
import uuid
from collections.abc import Container
from contextlib import suppress
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from closeknit.api.http.access import PROBES, denial
from closeknit.api.http.connections import Listener
from closeknit.api.http.in_flight import InFlight
from closeknit.api.http.metrics import ServiceMetrics
from closeknit.api.http.receiving import response
from closeknit.api.messages import Reply
from closeknit.api.problems import refusal
from closeknit.api.settings import ServiceSettings

_ID = re.compile(r"[A-Za-z0-9._:=/+-]{1,128}")
_QUIET = (*PROBES, "/metrics")
_LINGER = 5.0

log = logging.getLogger(__name__)


@dataclass
class RequestMiddleware:
    app: ASGIApp
    settings: ServiceSettings
    listener: Listener
    in_flight: InFlight
    metrics: ServiceMetrics
    paths: Container[str]
    """Those that the metrics name."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        began, path, headers = time.monotonic(), scope["path"], Headers(scope=scope)
        exchange = _Exchange(headers, receive, send)
        logged = {"requestId": exchange.id, "method": scope["method"], "path": path[:200]}
        scope["state"] = {"id": exchange.id, "logged": logged}
        refused = denial(self.settings, path, headers) or self._no_room(scope["method"])
        self.in_flight.requests += not refused
        connection = self.listener.begin(scope)
        try:
            await (response(refused) if refused else self.app)(scope, exchange.receive, exchange.send)
        finally:
            self.in_flight.requests -= not refused
            if connection:
                connection.answered(exchange.sent)
            status, seconds = exchange.status, time.monotonic() - began
            self.metrics.note_request(path if path in self.paths else "other", status, seconds)
            if path not in _QUIET or status != 200:
                log.info("answered", extra=logged | {"status": status, "seconds": round(seconds, 4)})
        await exchange.finish()

    def _no_room(self, method: str) -> Reply | None:
        if method != "POST":
            return None
        if self.in_flight.draining:
            return refusal(503, "the service is shutting down")
        if self.in_flight.requests >= self.listener.cap // 2:  # the rest are left for probes
            return refusal(429, "too many requests are under way")
        return None


class _Exchange:
    def __init__(self, headers: Headers, receive: Receive, send: Send) -> None:
        given = headers.get("x-request-id", "")
        self.id, self.status = given if _ID.fullmatch(given) else uuid.uuid4().hex, 500
        self._unread = headers.get("content-length", "0") != "0" or "transfer-encoding" in headers
        self._receive, self._send, self._held_open = receive, send, False
        self.sent = 0

    async def receive(self) -> Message:
        message = await self._receive()
        self._unread = message.get("more_body", False)
        return message

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self.status = message["status"]
            added = [(b"x-request-id", self.id.encode()), (b"x-content-type-options", b"nosniff")]
            message["headers"] = [*message["headers"], *added]
        elif self._unread and not message.get("more_body"):
            message["more_body"] = self._held_open = True
        self.sent += len(message.get("body", b""))
        await self._send(message)

    async def finish(self) -> None:
        """To close on a caller that is still sending resets the connection, and it never sees the refusal."""
        if self._held_open:
            with suppress(TimeoutError):
                async with asyncio.timeout(_LINGER):
                    while self._unread:
                        await self.receive()
            await self._send({"type": "http.response.body"})
