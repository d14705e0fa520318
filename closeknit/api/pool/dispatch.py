"""Who runs when, and what a caller gets when a worker fails it.

There is one more worker than there are search slots. So a request that has to wait for a slot can still be
read and given greedy's plan, and then waits no longer than its own time limit allows.

A worker hands greedy's verified plan to the server before it waits for the search. So a solve answers with:

- greedy's plan, if no turn to search comes within the time limit, or at once if the worker dies after
  greedy;
- the best verified plan so far, if the search overruns, dies or runs out of memory;
- another worker's answer, if the worker dies before greedy, and 503 if three die on the request;
- greedy's plan, if the worker hangs: 0.2 s past the limit, or for a large round half the time that reading
  and greedy took;
- 429 at once, if the service holds `--workers` + `--queue` requests, or its queue would take over 1 s to
  read;
- 503, if all workers stay busy with other requests for 1 s.

If the caller hangs up, the worker drops the request, or is replaced after 1 s. The other routes have no
fallback. They wait up to 10 s for a worker, and get 503 two minutes after the longest time limit. With
`effort`, a solve that gets no turn or outlasts the longest time limit also answers with greedy's plan.
"""

import asyncio
import logging
import signal
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from closeknit.api.messages import OUT_OF_MEMORY, Fallback, Ready, Reply, WorkRequest
from closeknit.api.pool.workers import Died, Worker, Workers
from closeknit.api.problems import RefusalError, refusal
from closeknit.api.request.endpoint import Endpoint
from closeknit.api.settings import ServiceSettings

_ATTEMPTS = 3
_STARVED = (OUT_OF_MEMORY, -signal.SIGSEGV, -signal.SIGABRT)
"""How a worker ends when it is refused memory. Native code does not end politely."""
_OVERRUN = 0.2
"""Seconds past its time limit after which a caller gets the fallback, or for a large round half its cost."""
_READING = 120.0
"""Seconds beyond the longest time limit after which any request is given up."""
_PATIENCE = 10.0
"""Seconds that a request with no fallback waits for a slot or a worker. A solve waits `_SOLVE_PATIENCE`."""
_SOLVE_PATIENCE = 1.0

log = logging.getLogger(__name__)


class WorkerPool:
    def __init__(self, settings: ServiceSettings) -> None:
        self.workers = Workers(settings.workers + 1, settings.limits.memory)
        self.search_slots = asyncio.Semaphore(settings.workers)
        self.admitted = self.working = 0
        self.unread = 0
        """Requests that wait for their first worker."""
        self.pace = 0.0
        """Seconds that requests for greedy alone have taken of late."""
        self._capacity = settings.workers + settings.queue

    def check_room(self) -> None:
        if self.admitted >= self._capacity:
            raise RefusalError(429, f"the service already holds its limit of {self._capacity} requests")
        if self.unread and (self.unread + 1) * self.pace > _SOLVE_PATIENCE:
            raise RefusalError(429, "more requests wait than the service can answer in time")

    async def answer(self, route: Endpoint[Any], request: WorkRequest, body: Sequence[bytes]) -> Reply:
        self.check_room()
        self.admitted += 1
        try:
            return await _Dispatch(self, route, request, body).answer()
        finally:
            self.admitted -= 1


class _Dispatch:
    """One request's way through the pool."""

    def __init__(
        self, pool: WorkerPool, route: Endpoint[Any], request: WorkRequest, body: Sequence[bytes]
    ) -> None:
        self._pool, self._load, self._request, self._body = pool, route.load, request, body
        self._patience = _SOLVE_PATIENCE if route.load == "searches or falls back" else _PATIENCE
        self._timer = asyncio.timeout(request.limits.seconds + _READING)
        self._fallback: Fallback | None = None

    async def answer(self) -> Reply:
        try:
            async with self._timer:
                answer = await self._with_slot()
        except TimeoutError:
            answer = None
        if self._fallback and (answer is None or answer.status != 200):
            return self._fallback.answer
        return answer or refusal(503, "no worker could answer in time")

    async def _with_slot(self) -> Reply | None:
        search_slots = self._pool.search_slots
        if self._load == "reads":
            return await self._work(self._request)
        must_wait = search_slots.locked() and self._load == "searches or falls back"
        if must_wait and (answer := await self._work(replace(self._request, greedy_only=True))):
            return answer
        held = self._fallback
        if held and held.deadline - held.cost < time.monotonic():
            return None
        async with asyncio.timeout(held.deadline - held.cost - time.monotonic() if held else self._patience):
            await search_slots.acquire()
        try:
            return await self._work(self._request)
        finally:
            search_slots.release()

    async def _work(self, request: WorkRequest) -> Reply | None:
        """A worker that dies before there is a fallback is not the end: the request goes to another."""
        workers, deaths = self._pool.workers, 0
        worker = await (workers.take() if self._fallback else self._first_worker())
        while isinstance(outcome := await self._attempt(worker, request), Died):
            log.warning("a request lost its worker", extra={"requestId": request.request_id})
            if outcome.at_work:
                if self._fallback:
                    return self._fallback.answer
                if outcome.status in _STARVED:
                    return refusal(413, "the request needs more memory than a worker may use")
                if (deaths := deaths + 1) == _ATTEMPTS:
                    detail = f"{deaths} workers died on this request. They may be short of memory."
                    return refusal(503, detail)
            worker = await workers.take()
        return outcome

    async def _first_worker(self) -> Worker:
        """To wait long behind other requests is overload. To wait for a replacement is not."""
        workers = self._pool.workers
        self._pool.unread += 1
        try:
            async with asyncio.timeout(self._patience):
                return await workers.take()
        except TimeoutError:
            if self._pool.working >= workers.count:
                raise
        finally:
            self._pool.unread -= 1
        return await workers.take()

    async def _attempt(self, worker: Worker, request: WorkRequest) -> Reply | Died | None:
        self._pool.working += 1
        began = time.monotonic()
        try:
            async with worker.working_on(request, self._body) as reports:
                while isinstance(report := await reports.get(), Fallback):
                    self._hold(report)
                    if request.greedy_only:
                        return None
                return None if isinstance(report, Ready) else report
        finally:
            self._pool.working -= 1
            if request.greedy_only:
                self._pool.pace = (self._pool.pace + time.monotonic() - began) / 2

    def _hold(self, fallback: Fallback) -> None:
        self._fallback = fallback
        left = max(0, fallback.deadline - time.monotonic()) + max(_OVERRUN, fallback.cost / 2)
        self._timer.reschedule(asyncio.get_running_loop().time() + left)
