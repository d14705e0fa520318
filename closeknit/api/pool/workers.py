"""The server's side of its worker processes: it starts them, lends them out, and replaces those that end."""

import asyncio
import logging
import os
import pickle
import signal
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from closeknit.api.messages import FRAME, Accepted, Fallback, Ready, Reply, WorkRequest, framed

PROGRAM = "import sys; sys.path[:] = sys.argv[1:]; from closeknit.api.pool.worker import main; main({memory})"
_GRACE = 1.0
"""Seconds that a worker gets to drop an order that nobody waits for, before it is killed."""
_SILENCE = 2.0
"""Seconds that an idle worker gets to take up an order."""
_PAUSE = 0.5
"""Seconds between attempts to start a worker."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Died:
    status: int
    at_work: bool
    """It had taken up the order, which may be what killed it."""


_Inbox = asyncio.Queue[Reply | Fallback | Ready | Died]


class Worker:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        self.process, self.loaded, self.ended = process, False, False
        self._inbox: _Inbox | None = None
        self._expected: dict[type, asyncio.TimerHandle] = {}

    @asynccontextmanager
    async def working_on(self, request: WorkRequest, body: Sequence[bytes]) -> AsyncIterator[_Inbox]:
        """Its reports, which end with `Ready` or `Died`. If the caller leaves sooner, it is made to stop."""
        inbox = self._inbox = _Inbox()
        pipe = self.process.stdin
        assert pipe is not None
        self._expect(Accepted, _SILENCE)
        try:
            with suppress(ConnectionError):  # `listen` reports the death
                for chunk in (framed(request, sum(map(len, body))), *body):
                    pipe.write(chunk)
                    await pipe.drain()
            yield inbox
        except asyncio.CancelledError:
            if self._inbox is inbox:
                self._signal(signal.SIGINT)
                self._expect(Ready, _GRACE)
            raise

    async def listen(self, idle: asyncio.Queue["Worker"]) -> int:
        """Pass its reports on until it ends. Returns its exit status."""
        pipe = self.process.stdout
        assert pipe is not None
        try:
            with suppress(asyncio.IncompleteReadError):
                while True:
                    size, _ = FRAME.unpack(await pipe.readexactly(FRAME.size))
                    report = pickle.loads(await pipe.readexactly(size))
                    if killing := self._expected.pop(type(report), None):
                        killing.cancel()
                    if self._inbox and not isinstance(report, Accepted):
                        self._inbox.put_nowait(report)
                    if isinstance(report, Ready):
                        self._inbox, self.loaded = None, True
                        idle.put_nowait(self)
        finally:
            self._signal(signal.SIGKILL)
            self.ended = True
            status = await self.process.wait()
            if self._inbox:
                self._inbox.put_nowait(Died(status, at_work=Accepted not in self._expected))
        return status

    def _expect(self, report: type, within: float) -> None:
        self._expected[report] = asyncio.get_running_loop().call_later(within, self._signal, signal.SIGKILL)

    def _signal(self, number: int) -> None:
        """Not `send_signal`, which may reap the process and so hide its status from the event loop."""
        if not self.ended and self.process.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self.process.pid, number)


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
        """It comes back by itself, once it has been given an order and is done with it."""
        while (worker := await self._idle.get()).ended:
            pass
        return worker

    async def _keep_one(self) -> None:
        while True:
            try:
                worker = Worker(await self._start())
            except OSError as error:
                log.error("a worker could not start", extra={"error": error})
                await asyncio.sleep(_PAUSE)
                continue
            self._running.add(worker)
            status = await worker.listen(self._idle)
            self._running.remove(worker)
            self.replaced += 1
            log.warning("replacing a worker", extra={"pid": worker.process.pid, "exitStatus": status})
            await asyncio.sleep(0 if worker.loaded else _PAUSE)

    async def _start(self) -> asyncio.subprocess.Process:
        return await asyncio.create_subprocess_exec(
            *(sys.executable, "-c", self._program, *map(str, sys.path)),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            limit=2**20,
            start_new_session=True,  # Ctrl-C is for the server, which drains
        )
