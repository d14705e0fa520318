"""Prometheus metrics and the health probes, on one port."""

import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from closeknit.metrics import Instruments
from closeknit.models import InputError

_STUCK = 300
"""Seconds without a sign of life. No single step of the loop waits that long."""


class Health(Instruments):
    def __init__(self) -> None:
        super().__init__()
        self.ready = False
        """Standing by, or leading with a full cache."""
        self._beat = time.monotonic()

    def beat(self) -> None:
        self._beat = time.monotonic()

    def answer(self, path: str) -> tuple[int, str, bytes]:
        if path == "/metrics":
            return 200, CONTENT_TYPE_LATEST, generate_latest(self.registry)
        probes = {"/healthz": time.monotonic() - self._beat < _STUCK, "/readyz": self.ready}
        if path not in probes:
            return 404, "text/plain", b"There are /metrics, /healthz and /readyz.\n"
        return (200, "text/plain", b"ok\n") if probes[path] else (503, "text/plain", b"not ok\n")


@contextmanager
def serving(health: Health, host: str, port: int) -> Iterator[None]:
    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            status, kind, body = health.answer(self.path.partition("?")[0])
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            """Probes would drown the log."""

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

        def handle_error(self, *_: object) -> None:
            """A client that hangs up is no news."""

    try:
        server = Server((host, port), Handler)
    except OSError as error:
        raise InputError(f"cannot listen on {host}, port {port}: {error.strerror}", ("--port",)) from None
    with server:
        Thread(target=server.serve_forever, args=(0.1,), name="health", daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
