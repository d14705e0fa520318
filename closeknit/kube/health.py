"""Prometheus metrics and the health probes, on one port."""

import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ssl import SSLContext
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

    with listening(Handler, host, port, "--port"):
        yield


@contextmanager
def listening(
    handler: type[BaseHTTPRequestHandler], host: str, port: int, flag: str, tls: SSLContext | None = None
) -> Iterator[int]:
    """Gives the port, for which 0 is any that is free. `flag` is named if it cannot be had."""

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        request_queue_size = socket.SOMAXCONN

        def handle_error(self, *_: object) -> None:
            """A client that hangs up is no news."""

    try:
        server = Server((host, port), handler)
    except OSError as error:
        raise InputError(f"cannot listen on {host}, port {port}: {error.strerror}", (flag,)) from None
    if tls:  # each connection's own thread shakes hands
        server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    with server:
        Thread(target=server.serve_forever, args=(0.1,), name="server", daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()
