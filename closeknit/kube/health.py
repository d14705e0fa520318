"""Prometheus metrics and the health probes, on one port."""

import logging
import re
import socket
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ssl import SSLContext
from threading import Thread

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from closeknit.metrics import Instruments
from closeknit.models import InputError

log = logging.getLogger(__name__)

HttpAnswer = tuple[int, str, bytes]
"""A status, a content type and a body."""
LocalPages = Callable[[str], HttpAnswer | None]

_LOOPBACK = ("127.0.0.1", "::1", "::ffff:127.0.0.1")
_WITH_LOOPBACK = ("127.0.0.1", "localhost", "0.0.0.0", "::", "")
_LOCAL_HOST = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d+)?", re.IGNORECASE)
_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff", "X-Frame-Options": "DENY"}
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

    def answer(self, path: str) -> HttpAnswer:
        if path == "/metrics":
            return 200, CONTENT_TYPE_LATEST, generate_latest(self.registry)
        probes = {"/healthz": time.monotonic() - self._beat < _STUCK, "/readyz": self.ready}
        if path not in probes:
            return 404, "text/plain", b"There are /metrics, /healthz and /readyz.\n"
        return (200, "text/plain", b"ok\n") if probes[path] else (503, "text/plain", b"not ok\n")


@contextmanager
def serving(health: Health, host: str, port: int, pages: LocalPages | None = None) -> Iterator[None]:
    """`pages` are only for callers on loopback, as `kubectl port-forward` is. It then listens there too."""

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            status, kind, body = (pages(path) if pages and self._is_local() else None) or health.answer(path)
            self.send_response(status)
            for name, value in (_HEADERS | {"Content-Type": kind, "Content-Length": str(len(body))}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        def _is_local(self) -> bool:
            """A web page can point a name of its own at loopback, so the name counts too."""
            is_ours = _LOCAL_HOST.fullmatch(self.headers.get("Host", ""))
            return self.connection.getsockname()[0] in _LOOPBACK and bool(is_ours)

        def log_message(self, *_: object) -> None:
            """Probes would drown the log."""

    with ExitStack() as stack:
        for address in [host, *["127.0.0.1"] * bool(pages and host not in _WITH_LOOPBACK)]:
            stack.enter_context(listening(Handler, address, port, "--port"))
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
            if not isinstance(sys.exception(), OSError):  # a client that hangs up is no news
                log.exception("cannot answer")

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
