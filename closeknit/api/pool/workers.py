"""The server's side of its worker processes: it starts them, lends them out, and replaces those that end."""

import asyncio
import logging
import signal
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any

from closeknit.api.messages import Accepted, Fallback, Ready, Reply, WorkRequest
from closeknit.solver.process.child import Child, Exited

PROGRAM = "from closeknit.api.pool.worker import main; main({memory})"
_GRACE = 1.0
"""Seconds that a worker gets to drop a request that nobody waits for, before it is killed."""
_SILENCE = 2.0
"""Seconds that an idle worker gets to take up a request."""
_PAUSE = 0.5
"""Seconds between attempts to start a worker."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Died:
    status: int
    at_work: bool
    """It had taken up the request, which may be what killed it."""


_Inbox = asyncio.Queue[Reply | Fallback | Ready | Died]


class Worker:
    def __init__(self, program: str) -> None:
        self.loaded = self.ended = False
        self._inbox: _Inbox | None = None
        self._expected: dict[type, asyncio.TimerHandle] = {}
        self._messages = messages = asyncio.Queue[Any]()
        loop = asyncio.get_running_loop()

        def receive(message: object) -> None:
            with suppress(RuntimeError):  # the service has stopped
                loop.call_soon_threadsafe(messages.put_nowait, message)

        self.child = Child(program, receive, logs=True)

    @asynccontextmanager
    async def working_on(self, request: WorkRequest, body: Sequence[bytes]) -> AsyncIterator[_Inbox]:
        """Its reports, which end with `Ready` or `Died`. If the caller leaves sooner, it is made to stop."""
        inbox = self._inbox = _Inbox()
        self._expect(Accepted, _SILENCE)
        self.child.send((request, sum(map(len, body))), body)
        try:
            yield inbox
        except asyncio.CancelledError:
            if self._inbox is inbox:
                self.child.process.send_signal(signal.SIGINT)
                self._expect(Ready, _GRACE)
            raise

    async def listen(self, idle: asyncio.Queue["Worker"]) -> int:
        """Pass its reports on until it ends. Returns its exit status."""
        try:
            while not isinstance(report := await self._messages.get(), Exited):
                if killing := self._expected.pop(type(report), None):
                    killing.cancel()
                if self._inbox and not isinstance(report, Accepted):
                    self._inbox.put_nowait(report)
                if isinstance(report, Ready):
                    self._inbox, self.loaded = None, True
                    idle.put_nowait(self)
        finally:
            self.child.close()
            self.ended = True
            if self._inbox:
                self._inbox.put_nowait(Died(self.child.process.returncode, Accepted not in self._expected))
        return report.status

    def _expect(self, report: type, within: float) -> None:
        self._expected[report] = asyncio.get_running_loop().call_later(within, self.child.process.kill)


class Workers:
    def __init__(self, count: int, memory: int) -> None:
        self.count, self.replaced = count, 0
        self._program = PROGRAM.format(memory=memory)
        self._running: set[Worker] = set()
        self._idle = asyncio.Queue[Worker]()

    @property
    def loaded(self) -> int:
        return sum(worker.loaded and not worker.ended for worker in self._running)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        keepers = [asyncio.create_task(self._keep_one()) for _ in range(self.count)]
        try:
            yield
        finally:
            for keeper in keepers:
                keeper.cancel()
            await asyncio.gather(*keepers, return_exceptions=True)

    async def take(self) -> Worker:
        """It comes back by itself, once it has been given a request and is done with it."""
        while (worker := await self._idle.get()).ended:
            pass
        return worker

    async def _keep_one(self) -> None:
        while True:
            try:
                worker = Worker(self._program)
            except OSError as error:
                log.error("a worker could not start", extra={"error": error})
                await asyncio.sleep(_PAUSE)
                continue
            self._running.add(worker)
            status = await worker.listen(self._idle)
            self._running.remove(worker)
            self.replaced += 1
            log.warning("replacing a worker", extra={"pid": worker.child.process.pid, "exitStatus": status})
            await asyncio.sleep(0 if worker.loaded else _PAUSE)
