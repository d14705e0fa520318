"""A worker process: it takes one request after another on standard input, and ends when its input does.

SIGINT asks it to drop the request in hand.
"""

import gc
import json
import logging
import os
import signal
import sys
import warnings
from collections.abc import Callable
from dataclasses import replace
from select import select

from closeknit.adapters.read import InputWarning, faults_in
from closeknit.api import examples
from closeknit.api.messages import OUT_OF_MEMORY, Accepted, Fallback, Ready, Reply, WorkRequest
from closeknit.api.pool.memory import confine
from closeknit.api.problems import RefusalError, bad_input, refusal
from closeknit.api.request.call import Call
from closeknit.api.routes import WITH_THE_PAGES
from closeknit.logs import log_as_json
from closeknit.models import InputError, Round
from closeknit.solver.api import solve
from closeknit.solver.process.caches import forget_rounds
from closeknit.solver.process.child import Parent
from closeknit.solver.process.supervisor import STARTUP, warm_up

_IDLE_CHECK = 0.25
"""Seconds between looks at the search process, which is replaced if it has died."""
_HEADER_SIZE = 3000

log = logging.getLogger(__name__)


def main(memory: int) -> None:
    parent = Parent()
    _prepare(memory)
    while True:
        parent.send(Ready())
        while not select([parent.source], [], [], _IDLE_CHECK)[0]:
            warm_up()
        request, size = parent.receive()
        parent.send(Accepted())
        try:
            answer = _interruptibly(request, parent.source.read(size), parent.send)
        except MemoryError:
            os._exit(OUT_OF_MEMORY)
        if answer:
            parent.send(answer)
        del answer
        forget_rounds()
        gc.collect()
        warm_up()


def _prepare(memory: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    log_as_json()
    confine(memory)
    warm_up(STARTUP)
    solve(Round.parse(examples.ROUND), 1)
    gc.freeze()


def _interruptibly(request: WorkRequest, body: bytes, offer: Callable[[Fallback], None]) -> Reply | None:
    modules = len(sys.modules)
    try:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        return _answer(request, body, offer)
    except KeyboardInterrupt:
        if len(sys.modules) != modules:  # an import may have been left half done
            os._exit(0)
        return None
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)


def _answer(request: WorkRequest, body: bytes, offer: Callable[[Fallback], None]) -> Reply | None:
    route = WITH_THE_PAGES[request.path]
    call = Call(request, body, list(route.members), offer)

    def note(message: Warning | str, category: type[Warning], *_: object, **__: object) -> None:
        if issubclass(category, InputWarning) and str(message) not in call.warnings[-100:]:
            call.warnings.append(str(message))

    try:
        with warnings.catch_warnings(action="always", category=InputWarning), faults_in(call.parts):
            warnings.showwarning = note
            answer = route.work(call, route.parse_query(request.query))
    except InputError as error:
        return bad_input(error)
    except RefusalError as error:
        return error.answer
    except MemoryError:
        raise
    except Exception:
        log.exception("a request failed", extra={"requestId": request.request_id})
        return refusal(500, "this is a bug in closeknit. Its log has the details, under this request's id.")
    if answer and call.warnings:
        return replace(answer, headers={**answer.headers, "X-Warnings": _for_a_header(call.warnings)})
    return answer


def _for_a_header(remarks: list[str]) -> str:
    """A JSON list in ASCII, short enough for any proxy."""
    shown = min(len(remarks), 50)
    while True:
        rest = [f"and {len(remarks) - shown:,} more"] * (shown < len(remarks))
        if len(text := json.dumps(remarks[:shown] + rest)) <= _HEADER_SIZE:
            return text.replace("\x7f", "\\u007f")
        shown -= 1
