"""The cap on connections, and the deadlines for headers and bodies."""

import asyncio
import resource
import socket
import time
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from fastapi import Request

from benchmarks.served import served
from closeknit.api.http import receiving
from closeknit.api.http.in_flight import InFlight
from closeknit.api.routes import ROUTES
from closeknit.api.server import listen
from closeknit.api.settings import RequestLimits


@pytest.fixture
def listener():
    with listen("127.0.0.1", 0, loopback_only=True) as listener:
        yield listener


@pytest.fixture
def call(listener):
    """Gives the caller's socket, and the scope that a request on it would have."""
    with ExitStack() as sockets:

        def call():
            caller = sockets.enter_context(socket.create_connection(listener.getsockname()))
            sockets.enter_context(listener.accept()[0])
            return caller, {"client": caller.getsockname(), "server": caller.getpeername()}

        yield call


def is_ended(caller):
    try:
        return caller.recv(1, socket.MSG_DONTWAIT) == b""
    except BlockingIOError:
        return False


def test_a_connection_has_a_deadline_unless_a_request_is_under_way(listener, call):
    (silent, _), (answered, first), (waiting, second) = call(), call(), call()
    listener.begin(first).answered(100)
    listener.begin(second)
    ended = []
    for seconds in (0, 11, 86):
        listener.end_overdue(time.monotonic() + seconds)
        ended.append([is_ended(caller) for caller in (silent, answered, waiting)])
    assert ended == [[False, False, False], [True, False, False], [True, True, False]]


def test_at_the_cap_the_oldest_idle_connection_goes_and_never_a_busy_one(listener, call):
    listener.cap = 2
    (busy, request), (old, _), (new, _) = call(), call(), call()
    listener.begin(request)
    with pytest.raises(BlockingIOError):
        listener.accept()
    assert [is_ended(caller) for caller in (busy, old, new)] == [False, True, False]


def test_more_silent_callers_than_it_may_open_files_do_not_keep_others_out():
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    with ExitStack() as stack:
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, before[1]))
        try:
            service = stack.enter_context(served("--workers=1"))
        finally:
            resource.setrlimit(resource.RLIMIT_NOFILE, before)
        for sent in (b"", b"POST /v1/solve HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n"):
            for _ in range(300):
                caller = socket.create_connection(("127.0.0.1", service.client.base_url.port))
                stack.enter_context(caller).sendall(sent)
            assert service.client.get("/healthz", headers={"Connection": "close"}).status_code == 200
        assert not service.logged(level="error")


def test_a_body_that_never_pauses_for_long_still_has_a_deadline(monkeypatch):
    monkeypatch.setattr(receiving, "BODY_SECONDS", 0.05)

    async def trickle():
        await asyncio.sleep(0.001)
        return {"type": "http.request", "body": b" ", "more_body": True}

    taking = receiving.BodyReceiver(
        SimpleNamespace(check_room=lambda: None), RequestLimits(2000, 1, 1), InFlight(1)
    )
    request = Request({"type": "http", "headers": [], "query_string": b""}, trickle)
    assert asyncio.run(taking.answer(ROUTES["/v1/solve"], request)).status == 408
