"""The service from start to end: listen, warm the workers, serve, drain."""

import asyncio
import logging
import socket
import ssl
import time
from ipaddress import ip_address
from pathlib import Path
from types import FrameType

import uvicorn

from closeknit.api.http.app import application
from closeknit.api.http.connections import Listener
from closeknit.api.http.in_flight import InFlight
from closeknit.api.pool.dispatch import WorkerPool
from closeknit.api.settings import KEEP_ALIVE_SECONDS, ServiceSettings
from closeknit.models import InputError

_FAILED_STARTS = 3
"""For each worker, before the service gives up starting."""

log = logging.getLogger(__name__)


def listen(host: str, port: int, loopback_only: bool) -> Listener:
    """Callers can connect from now on, and are answered once the workers are warm."""
    try:
        found = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda one: one[0] != socket.AF_INET)
        if loopback_only and not ip_address(address[0]).is_loopback:
            cause = "other machines could call it. Give --token-file or CLOSEKNIT_TOKEN, or else --no-auth."
            raise InputError(f"at {host}, {cause}", ("--host",))
        both = address[0] == "::"
        listener = socket.create_server(address, family=family, backlog=2048, dualstack_ipv6=both)
    except (OSError, UnicodeError) as error:
        reason = str(getattr(error, "strerror", None) or error).partition(" (while")[0].lower()
        raise InputError(f"cannot listen on {host}, port {port}: {reason}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)  # connections inherit it
    return Listener(listener)


def check_tls(certificate: Path, key: Path) -> None:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, password="")
    except ssl.SSLError:
        cause = f"{certificate} and {key} are not a PEM certificate and its key, without a passphrase"
        raise InputError(cause, ("--tls-cert",)) from None


class _Server(uvicorn.Server):
    """On a signal it keeps listening, so that probes see it drain, until the requests in hand are done."""

    def __init__(
        self, config: uvicorn.Config, pool: WorkerPool, in_flight: InFlight, listener: Listener
    ) -> None:
        super().__init__(config)
        self._workers, self._in_flight, self._listener = pool.workers, in_flight, listener

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        workers = self._workers
        while workers.loaded < workers.count and not self._in_flight.draining:
            if workers.replaced >= _FAILED_STARTS * workers.count:
                raise InputError("the workers cannot start. Do they have enough memory?")
            await asyncio.sleep(0.02)
        await super().startup(sockets)
        log.info("ready")

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self.should_exit = self.force_exit = self._in_flight.draining
        self._in_flight.drain()

    async def on_tick(self, counter: int) -> bool:
        self._listener.end_overdue(time.monotonic())
        self._in_flight.end_late_uploads()
        return await super().on_tick(counter) or self._in_flight.is_drained()


async def serve(settings: ServiceSettings, listener: Listener, tls: tuple[Path, Path] | None) -> None:
    pool, in_flight = WorkerPool(settings), InFlight(settings.limits.seconds)
    host, port = listener.getsockname()[:2]
    url = f"{'https' if tls else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"
    log.info("listening", extra={"url": url, "workers": settings.workers, "queue": settings.queue})
    async with pool.workers.running():
        config = uvicorn.Config(
            application(settings, pool, in_flight, listener),
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,  # the listener knows a connection by its true address
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=10,
            ssl_certfile=tls[0] if tls else None,
            ssl_keyfile=tls[1] if tls else None,
        )
        await _Server(config, pool, in_flight, listener).serve([listener])
    log.info("stopped")
