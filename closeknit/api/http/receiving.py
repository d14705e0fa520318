"""From HTTP to the pool and back. The event loop only counts a body's bytes, and never looks at them."""

import asyncio
import time
from collections.abc import Coroutine
from typing import Any

from fastapi import Request, Response
from starlette.requests import ClientDisconnect

from closeknit.api.http.in_flight import InFlight
from closeknit.api.messages import Reply, WorkRequest
from closeknit.api.pool.dispatch import WorkerPool
from closeknit.api.problems import RefusalError, bad_input, too_large
from closeknit.api.request.endpoint import Endpoint
from closeknit.api.settings import BODY_SECONDS, SLOWEST, RequestLimits
from closeknit.models import InputError
from closeknit.models.errors import quoted

HUNG_UP = 499
"""The status in the log and the metrics, as in nginx. Nobody receives it."""
_BODIES = 2
"""The server holds at most this many times the largest body, over all requests."""
_LEAST_ROOM = 256 * 2**20


class BodyReceiver:
    def __init__(self, pool: WorkerPool, limits: RequestLimits, in_flight: InFlight) -> None:
        self._pool, self._limits, self._in_flight = pool, limits, in_flight
        self._room = max(_BODIES * limits.body, _LEAST_ROOM)

    async def answer(self, route: Endpoint[Any], request: Request) -> Reply:
        body: list[bytes] = []
        try:
            query, gzipped = _query(route, request), _is_gzipped(request)
            if int(request.headers.get("content-length", 0)) > self._limits.body:
                raise too_large(self._limits.body)
            self._pool.check_room()  # a slow upload holds no place, so the pool checks again
            await self._receive(request, body)
            kind = request.headers.get("content-type", "")
            arrived = time.monotonic()
            work = WorkRequest(request.state.id, route.path, query, kind, gzipped, arrived, self._limits)
            return await _unless_hung_up(request, self._pool.answer(route, work, body))
        except InputError as error:
            return bad_input(error)
        except RefusalError as error:
            return error.answer
        except ClientDisconnect:
            return Reply(b"", status=HUNG_UP)
        finally:
            self._room += sum(map(len, body))
            body.clear()

    async def _receive(self, request: Request, body: list[bytes]) -> None:
        try:
            async with asyncio.timeout(BODY_SECONDS) as timer:
                self._in_flight.uploads.add(timer)
                await self._keep_chunks(request, body, timer)
        except TimeoutError:
            if not self._in_flight.takes_bodies:
                raise RefusalError(503, "the service is shutting down") from None
            raise RefusalError(408, "the body came too slowly") from None
        finally:
            self._in_flight.uploads.discard(timer)

    async def _keep_chunks(self, request: Request, body: list[bytes], timer: asyncio.Timeout) -> None:
        clock = asyncio.get_running_loop().time
        size, began = 0, clock()
        async for chunk in request.stream():
            size += len(chunk)
            if size > self._limits.body:
                raise too_large(self._limits.body)
            if len(chunk) > self._room:
                raise RefusalError(429, "the service holds too many large bodies already")
            self._room -= len(chunk)
            body.append(chunk)
            if self._in_flight.takes_bodies:
                timer.reschedule(min(clock(), began + size / SLOWEST) + BODY_SECONDS)


def response(answer: Reply) -> Response:
    return Response(answer.body, answer.status, answer.headers, answer.media_type)


def _query(route: Endpoint[Any], request: Request) -> dict[str, str]:
    query: dict[str, str] = {}
    for name, value in request.query_params.multi_items():
        if name in query:
            raise InputError("is given twice", (name,), "query", code="duplicate")
        query[name] = value
    route.parse_query(query)
    return query


def _is_gzipped(request: Request) -> bool:
    encoding = request.headers.get("content-encoding", "").strip().lower()
    if encoding not in ("", "identity", "gzip", "x-gzip"):
        raise RefusalError(415, f"the only Content-Encoding is gzip, not {quoted(encoding)}")
    return encoding.endswith("gzip")


async def _unless_hung_up(request: Request, answering: Coroutine[Any, Any, Reply]) -> Reply:
    """Once the body is read, the only thing left to receive is the end of the connection."""
    work, hang_up = asyncio.create_task(answering), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([work, hang_up], return_when=asyncio.FIRST_COMPLETED)
        if not work.done():
            raise ClientDisconnect
        return work.result()
    finally:
        work.cancel()
        hang_up.cancel()
