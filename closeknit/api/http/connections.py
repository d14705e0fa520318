"""A cap on connections, and a deadline for each one that has no request under way.

uvicorn's own limits begin once a request's headers are whole. Before that, and in a TLS handshake, only the
listening socket knows of the connection.
"""

import math
import resource
import socket
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from starlette.types import Scope

from closeknit.api.settings import HEADER_SECONDS, KEEP_ALIVE_SECONDS, MAX_CONNECTIONS, SLOWEST


@dataclass
class Connection:
    socket: socket.socket
    deadline: float
    requests: int = 0
    """Under way. The next may begin just before the last has been accounted for."""

    def answered(self, size: int) -> None:
        """The caller now has to read the answer, and then to send its next headers."""
        self.requests -= 1
        self.deadline = time.monotonic() + size / SLOWEST + KEEP_ALIVE_SECONDS + HEADER_SECONDS

    @property
    def due(self) -> float:
        return math.inf if self.requests else self.deadline


class Listener(socket.socket):
    """At the cap, the idle connection that is due first makes room."""

    def __init__(self, bound: socket.socket) -> None:
        super().__init__(fileno=bound.detach())
        self.cap = min(MAX_CONNECTIONS, resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 2)
        self._open: dict[object, Connection] = {}
        """By the caller's address and ours."""

    def accept(self) -> tuple[socket.socket, Any]:
        if len(self._open) > self.cap:
            self.end_overdue(time.monotonic())
        if len(self._open) > self.cap:
            self._end(min(self._open, key=lambda ends: self._open[ends].due))
            raise BlockingIOError  # so that the event loop closes that one before it takes another
        accepted, caller = super().accept()
        ends = caller[:2], accepted.getsockname()[:2]
        self._open[ends] = Connection(accepted, time.monotonic() + HEADER_SECONDS)
        return accepted, caller

    def begin(self, request: Scope) -> Connection | None:
        """Its connection, which is spared until it is `answered`. `None` if that has ended."""
        if connection := self._open.get((request["client"], request["server"])):
            connection.requests += 1
        return connection

    def end_overdue(self, now: float) -> None:
        for ends in [ends for ends, one in self._open.items() if one.due <= now or one.socket.fileno() < 0]:
            self._end(ends)

    def _end(self, ends: object) -> None:
        """The socket is the event loop's to close."""
        with suppress(OSError):
            self._open.pop(ends).socket.shutdown(socket.SHUT_RDWR)
